package inventory

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/muster/muster/internal/lang/value"
)

// graph is one reading of the sources. Once it is shared, its inventory's lock guards it.
type graph struct {
	inv        *Inventory
	hosts      []*Host
	groups     []*Group
	hostNamed  map[string]*Host
	groupNamed map[string]*Group
	localhost  atomic.Pointer[Host] // the first host with a local name, or else the implicit one once it is asked for
	mismatches atomic.Int64         // counts the patterns that have matched nothing
	edits      uint64               // counts changes, and so dates what is derived from the graph

	hostNames, groupNames derived[[]string]
}

func (g *graph) all() *Group       { return g.groups[0] }
func (g *graph) ungrouped() *Group { return g.groups[1] }

// IsLocalName reports whether a name stands for the controller where no host has it.
func IsLocalName(name string) bool {
	return name == "localhost" || name == "127.0.0.1" || name == "::1"
}

// findHost returns a host, or nil. The implicit localhost answers to each local name until [graph.useHost] settles one.
func (g *graph) findHost(name string) *Host {
	if host := g.hostNamed[name]; host != nil || !IsLocalName(name) {
		return host
	}
	if host := g.localhost.Load(); host != nil {
		return host
	}
	vars := value.DictOf("ansible_connection", "local")
	if python := g.inv.opts.Python; python != "" {
		vars.Set("ansible_python_interpreter", python)
	}
	return &Host{Name: name, listed: name, Implicit: true, graph: g, vars: vars}
}

// useHost is findHost for a host that is to join a play or a group.
func (g *graph) useHost(name string) *Host {
	if host := g.findHost(name); host == nil || !host.Implicit {
		return host
	} else if g.localhost.CompareAndSwap(nil, host) {
		return host
	}
	return g.localhost.Load()
}

// derived caches something that is worked out from the graph, until a count of its changes moves on.
type derived[T any] struct{ last atomic.Pointer[versioned[T]] }

type versioned[T any] struct {
	edits uint64
	value T
}

func (d *derived[T]) get(edits uint64, derive func() T) T {
	last := d.last.Load()
	if last == nil || last.edits != edits {
		last = &versioned[T]{edits, derive()}
		d.last.Store(last)
	}
	return last.value
}

// read returns what f finds while nothing changes.
func read[T any](g *graph, f func() T) T {
	g.inv.mu.RLock()
	defer g.inv.mu.RUnlock()
	return f()
}

// Host is a machine to manage.
type Host struct {
	Name string
	// Implicit marks the localhost that is there without being in any source.
	Implicit bool

	// number counts from 1 in the order of first mention, and listed is the name as an item of a list.
	number  int
	listed  any
	graph   *graph
	vars    *value.Dict
	parents []*Group
	lineage derived[[]*Group]
}

// Vars returns the variables that the sources set on the host itself, with inventory_file and inventory_dir.
func (h *Host) Vars() *value.Dict { return read(h.graph, func() *value.Dict { return h.vars }) }

// Groups returns the groups that the host is in, directly or not, in the order in which their variables apply: by
// depth, priority and name. The first is always all.
func (h *Host) Groups() []*Group { return read(h.graph, h.groups) }

func (h *Host) groups() []*Group {
	return h.lineage.get(h.graph.edits, func() []*Group {
		groups := withAncestors(append([]*Group{h.graph.all()}, h.parents...))
		slices.SortFunc(groups[1:], func(a, b *Group) int {
			return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), cmp.Compare(a.Name, b.Name))
		})
		return groups
	})
}

// GroupNames returns the variable group_names: the host's groups but all, sorted.
func (h *Host) GroupNames() []string { return sortedNames(h.Groups()[1:]) }

func sortedNames(groups []*Group) []string {
	names := GroupNames(groups)
	slices.Sort(names)
	return names
}

// GroupNames returns the name of each group.
func GroupNames(groups []*Group) []string {
	names := make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.Name
	}
	return names
}

// Names returns the name of each host.
func Names(hosts []*Host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return names
}

// Group is a named set of hosts and of other groups.
type Group struct {
	Name string

	graph             *graph
	vars              *value.Dict
	parents, children []*Group
	joined            []*Host // with those that have since left ungrouped
	listed            []any   // the names of joined
	depth, priority   int
	// edits dates the last change to who is inside the group, at any depth.
	edits   uint64
	members derived[[]*Host]
	names   derived[*value.List]
}

// Vars returns the variables that the sources set on the group itself.
func (g *Group) Vars() *value.Dict { return read(g.graph, func() *value.Dict { return g.vars }) }

// Priority returns the group's ansible_group_priority, which is not among its variables.
func (g *Group) Priority() int { return read(g.graph, func() int { return g.priority }) }

// Children returns the groups directly inside this one.
func (g *Group) Children() []*Group {
	return read(g.graph, func() []*Group { return slices.Clip(g.children) })
}

// Parents returns the groups that this one is directly inside.
func (g *Group) Parents() []*Group {
	return read(g.graph, func() []*Group { return slices.Clip(g.parents) })
}

// Depth returns the length of the longest way from all to the group.
func (g *Group) Depth() int { return read(g.graph, func() int { return g.depth }) }

// OwnHosts returns the hosts directly inside the group.
func (g *Group) OwnHosts() []*Host { return read(g.graph, g.ownHosts) }

// ownHosts drops the hosts that have left. Doing so as each one leaves would make group_by quadratic.
func (g *Group) ownHosts() []*Host {
	if g != g.graph.ungrouped() {
		return slices.Clip(g.joined)
	}
	return slices.DeleteFunc(slices.Clone(g.joined), func(h *Host) bool { return !slices.Contains(h.parents, g) })
}

// Hosts returns the group's hosts: its own, then its children's, then their children's.
func (g *Group) Hosts() []*Host { return read(g.graph, g.hosts) }

func (g *Group) hosts() []*Host {
	return g.members.get(g.edits, func() []*Host {
		var hosts []*Host
		for _, inner := range walk([]*Group{g}, func(g *Group) []*Group { return g.children }) {
			hosts = append(hosts, inner.ownHosts()...)
		}
		if g == g.graph.all() {
			hosts = slices.DeleteFunc(hosts, func(h *Host) bool { return h.Implicit })
		}
		return g.graph.distinct(hosts)
	})
}

// HostNames returns the names of [Group.Hosts].
func (g *Group) HostNames() *value.List {
	return read(g.graph, func() *value.List {
		return g.names.get(g.edits, func() *value.List {
			if holder := g.soleHolder(); holder != nil {
				return &value.List{Items: slices.Clip(holder.listed)}
			}
			hosts := g.hosts()
			names := make([]any, len(hosts))
			for i, host := range hosts {
				names[i] = host.listed
			}
			return &value.List{Items: names}
		})
	})
}

// soleHolder returns the one group that all of this one's hosts have joined, if there is one that no host can leave. Its
// list only grows, so reading it after each new member costs nothing.
func (g *Group) soleHolder() *Group {
	holders := slices.DeleteFunc(walk([]*Group{g}, func(g *Group) []*Group { return g.children }), func(g *Group) bool { return len(g.joined) == 0 })
	local := g.graph.localhost.Load()
	if len(holders) != 1 || g == g.graph.all() || holders[0] == g.graph.ungrouped() ||
		local != nil && local.Implicit && g.graph.hostNamed[local.Name] != nil { // two hosts that count as one
		return nil
	}
	return holders[0]
}

// touch notes that the members of the group have changed, and so those of all that it is inside.
func (g *Group) touch() {
	g.graph.edits++
	g.date(g.graph.edits)
}

func (g *Group) date(edits uint64) {
	if g.edits != edits {
		g.edits = edits
		for _, parent := range g.parents {
			parent.date(edits)
		}
	}
}

// walk returns the given groups and all that next leads to, each once, breadth first.
func walk(from []*Group, next func(*Group) []*Group) []*Group {
	var found []*Group
	seen := map[*Group]bool{}
	visit := func(groups []*Group) {
		for _, g := range groups {
			if !seen[g] {
				seen[g], found = true, append(found, g)
			}
		}
	}
	visit(from)
	for done := 0; done < len(found); {
		done++
		visit(next(found[done-1]))
	}
	return found
}

// withAncestors returns some groups and all that they are inside.
func withAncestors(groups []*Group) []*Group {
	return walk(groups, func(g *Group) []*Group { return g.parents })
}

// distinct drops the repeats from hosts, in place. The implicit localhost is one with a host that add_host gave its name.
func (g *graph) distinct(hosts []*Host) []*Host {
	if len(hosts) < 2 {
		return slices.Clip(hosts)
	}
	seen := make([]uint64, len(g.hosts)/64+1) // a bit for each host
	return slices.Clip(slices.DeleteFunc(hosts, func(h *Host) bool {
		if h.Implicit {
			h = g.findHost(h.Name)
		}
		word, bit := &seen[h.number/64], uint64(1)<<(h.number%64)
		repeat := *word&bit != 0
		*word |= bit
		return repeat
	}))
}
