// Package inventory holds the hosts and groups of a run: where they come from, and which of them a pattern selects.
//
// Everything here may be read from many goroutines while one changes the inventory. The slices and dicts that it
// returns are shared and never change afterwards; a change replaces them.
package inventory

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
)

// The two groups that every inventory has.
const (
	All       = "all"
	Ungrouped = "ungrouped"
)

// Options are what an inventory needs from the rest of the run. All may be left out.
type Options struct {
	Config *config.Config
	Files  *userfile.Loader
	Warn   diag.Warner
	// Context ends inventory scripts.
	Context context.Context
	// Templates evaluates the expressions of the constructed and generator sources, which may also read ExtraVars and
	// what Facts has cached for a host.
	Templates *template.Engine
	ExtraVars *value.Dict
	Facts     func(host string) *value.Dict
	// Optional has it go unsaid that there is no inventory.
	Optional bool
	// Python is the ansible_python_interpreter of the implicit localhost.
	Python  string
	Plugins Plugins
}

// Plugins runs the inventory and vars plugins that are not native.
type Plugins interface {
	// Parse adds what the named plugin finds in source. It returns false if the plugin does not take such a source,
	// and an error if there is no such plugin.
	Parse(plugin, source string, into *Builder) (bool, error)
	// Vars returns what each vars plugin says of a host or group, given a folder that may hold group_vars and
	// host_vars. The later win. A nil stands in the place of the files in those folders.
	Vars(dir, name string, group bool, stage Stage) ([]*value.Dict, error)
}

// Stage is when a vars plugin is asked.
type Stage string

// The stages. What a plugin says at the first counts as the inventory's own.
const (
	AtStart  Stage = "inventory"
	EachTask Stage = "task"
	// OutsideTasks is for listings and the constructed plugin. It leaves out the plugins that are set to one of the others.
	OutsideTasks Stage = "all"
)

// Inventory is the hosts and groups of a run.
type Inventory struct {
	opts    Options
	sources []string
	dirs    []string

	mu      sync.RWMutex
	version atomic.Uint64
	graph   *graph
	limit   []string
	changes []func(*Builder) error // what tasks added, to be done again after a reload

	confined map[string]bool  // nil until Confine
	excluded func(*Host) bool // nil until Exclude

	folders sync.Map // path of a group_vars or host_vars folder → *varsFolder
}

// Load reads the sources in order: files, folders, scripts, or hosts with commas. As in Ansible, a source that cannot
// be parsed is only a warning unless the settings say otherwise.
func Load(sources []string, opts Options) (*Inventory, error) {
	if opts.Files == nil {
		opts.Files = &userfile.Loader{Warn: opts.Warn}
	}
	if opts.Context == nil {
		opts.Context = context.Background()
	}
	inv := &Inventory{opts: opts}
	inv.sources, inv.dirs = locate(sources)
	return inv, inv.Reload()
}

// Reload reads the sources again, and keeps what tasks have added. Hosts and groups that were obtained earlier then
// describe the old inventory: look them up again by name.
func (inv *Inventory) Reload() error {
	inv.folders.Clear()
	b := newBuilder(inv)
	if err := b.readSources(); err != nil {
		return err
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, change := range inv.changes {
		if err := change(b); err != nil {
			return err
		}
	}
	inv.graph = b.graph
	inv.version.Add(1)
	return nil
}

// Version is a number that changes whenever the inventory does.
func (inv *Inventory) Version() uint64 { return inv.version.Load() }

// Snapshot tells which hosts there are. It stays equal until one is added or the sources are read again.
type Snapshot struct {
	graph *graph
	hosts int
}

// Snapshot returns the snapshot of this moment.
func (inv *Inventory) Snapshot() Snapshot {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return Snapshot{inv.graph, len(inv.graph.hosts)}
}

// AddedSince returns the hosts that tasks have added since a snapshot, to the same reading of the sources.
func (inv *Inventory) AddedSince(c Snapshot) []*Host {
	return read(c.graph, func() []*Host { return slices.Clip(c.graph.hosts[c.hosts:]) })
}

// OnlyGrows reports whether patterns are sure to select every host that they did at a snapshot. That holds of one plain
// name until the sources are read again, since no task takes a host out of a group other than ungrouped.
func (inv *Inventory) OnlyGrows(patterns []string, since Snapshot) bool {
	terms := splitPatterns(patterns)
	return len(terms) == 1 && terms[0] != Ungrouped && !strings.ContainsAny(terms[0], "!&~*?[") && inv.Snapshot().graph == since.graph
}

// Sources returns the sources, with paths made absolute.
func (inv *Inventory) Sources() []string { return inv.sources }

// Dirs returns the folder of each source that has one, in order. Each may hold group_vars and host_vars.
func (inv *Inventory) Dirs() []string { return inv.dirs }

// Hosts returns every host in the order of first mention. The implicit localhost is not among them.
func (inv *Inventory) Hosts() []*Host {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return slices.Clip(inv.graph.hosts)
}

// HostNames returns the names of [Inventory.Hosts].
func (inv *Inventory) HostNames() []string {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	g := inv.graph
	return g.hostNames.get(uint64(len(g.hosts)), func() []string { return Names(g.hosts) })
}

// GroupNames returns the names of [Inventory.Groups].
func (inv *Inventory) GroupNames() []string {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	g := inv.graph
	return g.groupNames.get(uint64(len(g.groups)), func() []string { return GroupNames(g.groups) })
}

// Groups returns every group in the order of first mention, starting with all and ungrouped.
func (inv *Inventory) Groups() []*Group {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return slices.Clip(inv.graph.groups)
}

// Host returns a host, or nil. The names localhost, 127.0.0.1 and ::1 always give one.
func (inv *Inventory) Host(name string) *Host {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return inv.graph.findHost(name)
}

// Group returns a group, or nil.
func (inv *Inventory) Group(name string) *Group {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return inv.graph.groupNamed[name]
}
