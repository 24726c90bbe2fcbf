// Package full lists every native module: the everyday ones, and the heavy and rare ones that only the large helper
// carries.
package full

import (
	"context"
	"slices"
	"sync"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/module/access"
	"github.com/muster/muster/internal/module/apt"
	"github.com/muster/muster/internal/module/archive"
	"github.com/muster/muster/internal/module/catalog"
	"github.com/muster/muster/internal/module/files"
	"github.com/muster/muster/internal/module/firewall"
	"github.com/muster/muster/internal/module/packages"
	"github.com/muster/muster/internal/module/rsync"
	"github.com/muster/muster/internal/module/scm"
	"github.com/muster/muster/internal/module/system"
	"github.com/muster/muster/internal/module/wait"
	"github.com/muster/muster/internal/module/web"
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
