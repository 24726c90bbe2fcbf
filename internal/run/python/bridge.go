// Package python runs the content that is not native: modules and plugins from collections, roles and plugin folders.
// Those import ansible-core, so they run in the user's own, in workers that start only when something needs them.
package python

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/vars"
)

// Options are what the bridge needs from the rest of the run.
type Options struct {
	// Context ends whatever plugins are doing.
	Context context.Context
	Config  *config.Config
	Files   *userfile.Loader
	Warn    diag.Warner
	// Actions are the native ones.
	Actions *action.Catalog
	// Collections is where those that are not beside a playbook lie.
	Collections collection.Path
	Verbosity   int
	// Vars has the variables of the run and, once that has been read, its inventory.
	Vars *vars.Manager
	// Arguments are the command line as Ansible would have parsed it.
	Arguments *value.Dict
}

// Bridge finds and runs foreign content for one run. Its methods may be called at the same time.
type Bridge struct {
	opts    Options
	workers pool

	mu sync.Mutex
	// seen holds every folder that was added, and dirs those that have plugin folders, in the order of their precedence.
	seen               map[string]bool
	dirs, playbookDirs []string
	// entered are those of dirs that have not only been peeked into.
	entered []string
	folders map[string][]string // the plugin folders in dirs, by their name

	failure error
	cancel  context.CancelFunc
	// exports are all that plugins have done to the environment of the run.
	exports *value.Dict

	// exported and amended count the changes that plugins have made to the environment, and to variables.
	exported, amended atomic.Int64
	varsPluginCache   varsPluginCache

	rejected func() ([]string, error)
	routes   memo[routeKey, *action.Action]
	listings memo[string, map[string]string]
	routed   memo[string, []string]
	programs memo[string, *program]
	groups   memo[string, []string]
	plugins  memo[pluginKey, bool]
	declared memo[pluginKey, map[string]bool]

	descriptions memo[pluginKey, *description]
	carriers     memo[string, connection.Carrier]
	escalations  memo[string, connection.Become]
	slow         slowState
}

// New returns a bridge that has started nothing.
func New(opts Options) *Bridge {
	interpreter := sync.OnceValue(func() string { return locate(opts.Config) })
	return &Bridge{
		rejected: sync.OnceValues(func() ([]string, error) { return rejectList(opts) }),
		opts:     opts, workers: pool{config: opts.Config, interpreter: interpreter, idle: make(chan *worker, maxIdle)},
		seen: map[string]bool{}, folders: map[string][]string{},
	}
}

// Close ends the persistent connections and the workers.
func (b *Bridge) Close() {
	b.closeSockets()
	b.workers.close()
}

// The folders of a playbook or a role that hold plugins.
const (
	library         = "library"
	actionPlugins   = "action_plugins"
	varsPlugins     = "vars_plugins"
	callbackPlugins = "callback_plugins"
)

// AddPlaybookDir is [Bridge.AddDir] for the folder of a playbook that the user named, where collections may lie too.
func (b *Bridge) AddPlaybookDir(dir string) {
	dir, _ = filepath.Abs(dir) // without a working folder there is no playbook either
	b.AddDir(dir)
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Contains(b.playbookDirs, dir) {
		b.playbookDirs = append(b.playbookDirs, dir)
	}
}

// AddDir makes the plugins in the folder of a playbook or a role available. As in Ansible they stay so for the rest of
// the run, and of two with one name the first to be added wins.
func (b *Bridge) AddDir(dir string) {
	b.PeekDir(dir)
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Contains(b.dirs, dir) && !slices.Contains(b.entered, dir) {
		b.entered = append(b.entered, dir)
	}
}

// PeekDir is [Bridge.AddDir] for a role that the run may yet include. The callbacks and vars plugins in it, which work
// without being named, do not count until it does.
func (b *Bridge) PeekDir(dir string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.seen[dir] {
		return
	}
	b.seen[dir] = true
	entries, _ := os.ReadDir(dir) // what cannot be listed has no plugins
	for _, entry := range entries {
		name := entry.Name()
		if isPlugins, _ := filepath.Match("*_plugins", name); !isPlugins && name != library && name != "module_utils" {
			continue
		}
		b.folders[name] = append(b.folders[name], filepath.Join(dir, name))
		if !slices.Contains(b.dirs, dir) {
			b.dirs = append(b.dirs, dir)
		}
	}
}

// version changes whenever a name may have come to mean something else.
func (b *Bridge) version() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.dirs) + len(b.entered) + len(b.playbookDirs)
}

// pluginFolders returns the folders of one name that were added, and then those that a setting lists.
func (b *Bridge) pluginFolders(name string, setting config.Key[[]string]) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	folders := b.folders[name]
	if name == varsPlugins || name == callbackPlugins {
		folders = slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return !slices.Contains(b.entered, filepath.Dir(folder)) })
	}
	return slices.Concat(folders, setting.In(b.opts.Config))
}

// A memo works out each value once, however many ask for it at the same time.
type memo[K comparable, V any] struct{ entries sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	entry, found := m.entries.Load(key)
	if !found {
		entry, _ = m.entries.LoadOrStore(key, sync.OnceValues(compute))
	}
	return entry.(func() (V, error))()
}
