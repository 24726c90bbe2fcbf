// Package catalog lists the everyday modules: those in the small helper that every host is sent. What a module here
// imports, every run pays for, so anything that needs the network, TLS or archives belongs in package full.
package catalog

import (
	"context"
	"slices"
	"sync"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/native/account"
	"github.com/muster/muster/internal/host/native/apt"
	"github.com/muster/muster/internal/host/native/async"
	"github.com/muster/muster/internal/host/native/command"
	"github.com/muster/muster/internal/host/native/files"
	"github.com/muster/muster/internal/host/native/service"
	"github.com/muster/muster/internal/host/native/system"
	"github.com/muster/muster/internal/wire"
)

var modules = sync.OnceValue(func() module.Catalog {
	return slices.Concat(
		async.Modules(),
		command.Modules(),
		files.Modules(),
		facts.Modules(),
		account.Modules(),
		apt.Modules(),
		service.Modules(),
		system.Modules(),
	)
})

// Everyday returns the everyday modules.
func Everyday() module.Catalog { return modules() }

// Find returns the everyday module with a short or qualified name, or nil.
func Find(name string) *module.Spec { return modules().Find(name) }

// Run carries out a call to an everyday module.
func Run(ctx context.Context, call *wire.Call) *wire.Result { return modules().Run(ctx, call) }
