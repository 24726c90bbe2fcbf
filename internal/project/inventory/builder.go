package inventory

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

// PriorityVar is the variable with which a source orders groups of equal depth.
const PriorityVar = "ansible_group_priority"

// Builder is how a source adds to an inventory. It is for one goroutine.
type Builder struct {
	*graph
	file, dir any // inventory_file and inventory_dir of new hosts
	parsed    []string
}

func newBuilder(inv *Inventory) *Builder {
	b := &Builder{graph: &graph{inv: inv, hostNamed: map[string]*Host{}, groupNamed: map[string]*Group{}}}
	b.link(b.newGroup(All), b.newGroup(Ungrouped))
	return b
}

func failf(pos diag.Pos, format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Inventory, pos, format, args...)
}

func (b *Builder) warnf(pos diag.Pos, format string, args ...any) {
	b.inv.opts.Warn.Warnf(pos, format, args...)
}

// Known returns what earlier sources have added, for a plugin that builds on it: under "hosts" the variables of each
// host, and under "groups" the hosts, children and vars of each group.
func (b *Builder) Known() *value.Dict {
	hosts, groups := &value.Dict{}, &value.Dict{}
	for _, host := range b.hosts {
		hosts.Set(host.Name, host.vars)
	}
	for _, g := range b.groups {
		groups.Set(g.Name, value.DictOf("hosts", Names(g.ownHosts()), "children", sortedNames(g.children), "vars", g.vars.Clone()))
	}
	return value.DictOf("hosts", hosts, "groups", groups)
}

// AddHost returns the host of that name, making it if need be. A port other than 0 counts only for a new host.
func (b *Builder) AddHost(name string, port int) (*Host, error) {
	if host := b.hostNamed[name]; host != nil {
		return host, nil
	}
	if name == "" {
		return nil, failf(diag.Pos{}, "Invalid empty host name provided.")
	}
	host := &Host{Name: name, number: len(b.hosts) + 1, listed: name, graph: b.graph, vars: value.DictOf("inventory_file", b.file, "inventory_dir", b.dir)}
	if port != 0 {
		host.vars.Set("ansible_port", port)
	}
	b.hosts, b.hostNamed[name] = append(b.hosts, host), host
	b.edits++
	if IsLocalName(name) && !b.localhost.CompareAndSwap(nil, host) && !b.localhost.Load().Implicit {
		b.warnf(diag.Pos{}, "A duplicate localhost-like entry was found (%s). First found localhost was %s",
			name, b.localhost.Load().Name)
	}
	return host, nil
}

// AddGroup returns the group of that name, making it if need be. The settings may change the name.
func (b *Builder) AddGroup(name string) (*Group, error) {
	if group := b.groupNamed[name]; group != nil {
		return group, nil
	}
	if name == "" {
		return nil, failf(diag.Pos{}, "Invalid empty/false group name provided.")
	}
	if safe := safeName(name); safe != name {
		switch config.TransformInvalidGroupChars.In(b.inv.opts.Config) {
		case "never":
			b.warnf(diag.Pos{}, "Invalid characters were found in group names but not replaced, use -vvvv to see details")
		case "always":
			b.warnf(diag.Pos{},
				"Invalid characters were found in group names and automatically replaced, use -vvvv to see details")
			return b.AddGroup(safe)
		case "silently":
			return b.AddGroup(safe)
		}
	}
	return b.newGroup(name), nil
}

// findGroup returns the group that [Builder.AddGroup] gave for a name, or nil.
func (b *Builder) findGroup(name string) *Group {
	policy := config.TransformInvalidGroupChars.In(b.inv.opts.Config)
	if policy == "always" || policy == "silently" {
		name = safeName(name)
	}
	return b.groupNamed[name]
}

// safeName makes a group's name usable as a variable's.
func safeName(name string) string {
	first := true
	return strings.Map(func(r rune) rune {
		if !isWordChar(r) || first && unicode.IsDigit(r) {
			r = '_'
		}
		first = false
		return r
	}, name)
}

func isWordChar(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func (b *Builder) newGroup(name string) *Group {
	group := &Group{Name: name, graph: b.graph, priority: 1}
	b.groups, b.groupNamed[name] = append(b.groups, group), group
	b.edits++
	return group
}

// Join puts a host in a group.
func (b *Builder) Join(group *Group, host *Host) {
	if !slices.Contains(host.parents, group) {
		group.joined, host.parents = append(group.joined, host), append(host.parents, group)
		group.listed = append(group.listed, host.listed)
		group.touch()
	}
}

// joinAll puts a host in groups while the inventory is in use, which leaves no later time to settle them.
func (b *Builder) joinAll(host *Host, groups []string) error {
	for _, name := range groups {
		group, err := b.AddGroup(name)
		if err != nil {
			return err
		}
		b.Join(group, host)
		b.settleGroup(group)
	}
	b.settleHost(host)
	return nil
}

// Nest puts a group inside another.
func (b *Builder) Nest(parent, child *Group) error {
	if slices.Contains(child.parents, parent) {
		return nil
	}
	loops := child == b.all() || len(child.children) > 0 && slices.Contains(withAncestors([]*Group{parent}), child)
	if err := nestingError(parent.Name, child.Name, loops); err != nil {
		return err
	}
	b.link(parent, child)
	return nil
}

func nestingError(parent, child string, loops bool) error {
	switch {
	case parent == child:
		return failf(diag.Pos{}, "The group '%s' cannot be its own child.", child)
	case loops:
		return failf(diag.Pos{}, "Adding group '%s' as child to '%s' creates a recursive dependency loop.", child, parent)
	}
	return nil
}

func (b *Builder) link(parent, child *Group) {
	parent.children, child.parents = append(parent.children, child), append(child.parents, parent)
	child.sink(parent.depth + 1)
	parent.touch()
}

func (g *Group) sink(depth int) {
	if depth > g.depth {
		g.depth = depth
		for _, child := range g.children {
			child.sink(depth + 1)
		}
	}
}

// SetHostVars sets variables on a host.
func (b *Builder) SetHostVars(host *Host, vars *value.Dict) { host.vars = b.combine(host.vars, vars) }

// SetGroupVars sets variables on a group.
func (b *Builder) SetGroupVars(group *Group, vars *value.Dict) {
	if raw, ok := vars.Get(PriorityVar); ok {
		priority, err := strconv.Atoi(strings.TrimSpace(value.Str(raw)))
		if number, isFloat := raw.(float64); isFloat && math.Abs(number) < math.MaxInt32 {
			priority, err = int(number), nil
		} else if truth, isBool := raw.(bool); isBool {
			priority, err = map[bool]int{true: 1}[truth], nil
		}
		if err != nil {
			b.warnf(vars.Where(PriorityVar).Value, "Invalid priority value %s for group '%s': %s must be a number, and is ignored.", value.Repr(raw), group.Name, PriorityVar)
			priority = group.priority
		}
		group.priority, vars = priority, vars.Clone()
		vars.Delete(PriorityVar)
		b.edits++
	}
	group.vars = b.combine(group.vars, vars)
}

// combine returns old with vars over it, and changes neither.
func (b *Builder) combine(old, vars *value.Dict) *value.Dict {
	if vars.Len() == 0 {
		return old
	}
	combined := b.inv.combined(old, vars)
	if combined.Len() != old.Len() || !value.Equal(old, combined) {
		b.edits++
	}
	return combined
}

func (inv *Inventory) combined(old, vars *value.Dict) *value.Dict {
	combined := old.Clone()
	combined.Combine(vars, inv.merges())
	return combined
}

func (inv *Inventory) merges() bool { return config.HashBehaviour.In(inv.opts.Config) == "merge" }

// settle applies the rules that hold once all sources are read: every group is inside all, and ungrouped holds exactly
// the hosts that are in no other group.
func (b *Builder) settle() {
	for _, group := range b.groups {
		b.settleGroup(group)
		if b.hostNamed[group.Name] != nil {
			b.warnf(diag.Pos{}, "Found both group and host with same name: %s", group.Name)
		}
	}
	for _, host := range b.hosts {
		b.settleHost(host)
	}
}

func (b *Builder) settleGroup(group *Group) {
	if len(group.parents) == 0 && group != b.all() {
		b.link(b.all(), group)
	}
}

func (b *Builder) settleHost(host *Host) {
	grouped := slices.ContainsFunc(host.parents, func(g *Group) bool { return g != b.all() && g != b.ungrouped() })
	if at := slices.Index(host.parents, b.ungrouped()); grouped && at >= 0 {
		host.parents = slices.Delete(host.parents, at, at+1)
		b.ungrouped().touch()
	} else if !grouped && !host.Implicit {
		b.Join(b.ungrouped(), host)
	}
}
