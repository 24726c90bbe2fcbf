// Package full lists every native module: the everyday ones, and the heavy and rare ones that only the large helper
// carries.
package full

import (
	"context"
	"slices"
	"sync"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/native/access"
	"github.com/muster/muster/internal/host/native/apt"
	"github.com/muster/muster/internal/host/native/archive"
	"github.com/muster/muster/internal/host/native/catalog"
	"github.com/muster/muster/internal/host/native/files"
	"github.com/muster/muster/internal/host/native/firewall"
	"github.com/muster/muster/internal/host/native/packages"
	"github.com/muster/muster/internal/host/native/rsync"
	"github.com/muster/muster/internal/host/native/scm"
	"github.com/muster/muster/internal/host/native/system"
	"github.com/muster/muster/internal/host/native/wait"
	"github.com/muster/muster/internal/host/native/web"
	"github.com/muster/muster/internal/wire"
)

var modules = sync.OnceValue(func() module.Catalog {
	return slices.Concat(
		catalog.Everyday(),
		access.Modules(),
		archive.Modules(),
		scm.Modules(),
		wait.Modules(),
		files.Rare(),
		rsync.Modules(),
		web.Modules(),
		system.RareModules(),
		apt.RareModules(),
		packages.Modules(),
		firewall.Modules(),
	)
})

// Catalog returns every module.
func Catalog() module.Catalog { return modules() }

// Find returns the module with a short or qualified name, or nil.
func Find(name string) *module.Spec { return modules().Find(name) }

// Run carries out a call to any module.
func Run(ctx context.Context, call *wire.Call) *wire.Result { return modules().Run(ctx, call) }
