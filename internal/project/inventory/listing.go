package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
)

// Format is a form in which an inventory can be written, and read back.
type Format uint8

// The formats of a [Listing].
const (
	JSON Format = iota
	YAML
	TOML
)

// Listing writes an inventory out, with its templates unevaluated and its inline secrets still encrypted.
type Listing struct {
	Inventory *Inventory
	// Export keeps each variable with the group that sets it. Otherwise each host has all that it inherits.
	Export bool
	// PlaybookDir, if set, is one more folder with group_vars and host_vars.
	PlaybookDir string
	// Above, if set, returns the layers that override a host's own variables. An export leaves them out.
	Above func(host string) []*value.Dict
}

// lister is one use of a Listing. It keeps its first error, so that the walks stay short.
type lister struct {
	Listing
	dirs       []string // the inventory's, and from beside on the playbook's
	beside     int
	selected   map[*Host]bool
	seenHosts  map[*Host]bool
	seenGroups map[*Group]bool
	err        error
}

func (l Listing) start() *lister {
	dirs := l.Inventory.Dirs()
	if l.PlaybookDir != "" {
		dirs = append(slices.Clip(dirs), l.PlaybookDir)
	}
	return &lister{Listing: l, dirs: dirs, beside: len(l.Inventory.Dirs()), selected: map[*Host]bool{}, seenHosts: map[*Host]bool{}, seenGroups: map[*Group]bool{}}
}

// own returns an entity's variables with those of its files, and nothing inherited.
func (l *lister) own(vars *value.Dict, name string, group bool) *value.Dict {
	vars = vars.Clone()
	more, err := l.Inventory.StartVars(name, group)
	l.err = cmp.Or(l.err, err)
	for _, layer := range more {
		vars.Combine(layer, l.Inventory.merges())
	}
	for _, dir := range l.dirs {
		layers, err := l.Inventory.entityVars(dir, group, OutsideTasks, name)
		l.err = cmp.Or(l.err, err)
		for _, layer := range layers {
			vars.Combine(layer.Vars, l.Inventory.merges())
		}
	}
	return vars
}

func (l *lister) hostVars(host *Host) (vars *value.Dict) {
	if l.Export {
		vars = l.own(host.Vars(), host.Name, false)
	} else {
		var err error
		vars, err = l.Inventory.flatten(host, l.dirs[:l.beside], l.dirs[l.beside:])
		if l.err = cmp.Or(l.err, err); l.Above != nil {
			for _, layer := range l.Above(host.Name) {
				vars.Combine(layer, l.Inventory.merges())
			}
		}
	}
	vars.Delete("inventory_file")
	vars.Delete("inventory_dir")
	return vars
}

func (l *lister) groupVars(group *Group) *value.Dict {
	vars := l.own(group.Vars(), group.Name, true)
	if priority := group.Priority(); priority != 1 {
		vars.Set(PriorityVar, priority)
	}
	return vars
}

// Host writes the variables of one host.
func (l Listing) Host(host *Host, format Format) (string, error) {
	run := l.start()
	return run.encode(run.hostVars(host), format)
}

// List writes the groups, and the hosts that are within the limit.
func (l Listing) List(format Format) (string, error) {
	hosts, err := l.Inventory.Select([]string{All})
	if err != nil {
		return "", err
	}
	run, top := l.start(), &value.Dict{}
	for _, host := range hosts {
		run.selected[host] = true
	}
	if format == YAML {
		run.nested(top, l.Inventory.Group(All))
		return run.encode(top, format)
	}
	run.flat(top, l.Inventory.Group(All), format)
	if format == JSON {
		hostvars := &value.Dict{}
		for _, host := range hosts {
			setUnlessEmpty(hostvars, host.Name, marked(run.hostVars(host)))
		}
		top.Set("_meta", value.DictOf("hostvars", hostvars, "profile", ScriptProfile))
	}
	return run.encode(top, format)
}

func setUnlessEmpty(d *value.Dict, name string, v any) {
	if v = value.Of(v); value.Truth(v) {
		d.Set(name, v)
	}
}

// members returns a group's own hosts. Those of all are in ungrouped or in another group too.
func (l *lister) members(group *Group) []*Host {
	return slices.DeleteFunc(slices.Clone(group.OwnHosts()), func(h *Host) bool { return group.Name == All || !l.selected[h] })
}

// withVars gives each host its variables, the first time that it is met.
func (l *lister) withVars(hosts []*Host) *value.Dict {
	entries := &value.Dict{}
	for _, host := range hosts {
		vars := &value.Dict{}
		if !l.seenHosts[host] {
			vars, l.seenHosts[host] = l.hostVars(host), true
		}
		entries.Set(host.Name, vars)
	}
	return entries
}

// flat adds a group and those inside it side by side, as JSON and TOML have them.
func (l *lister) flat(top *value.Dict, group *Group, format Format) {
	l.seenGroups[group] = true
	entry, children := &value.Dict{}, []string(nil)
	if format == JSON {
		setUnlessEmpty(entry, "hosts", Names(l.members(group)))
	} else {
		setUnlessEmpty(entry, "hosts", l.withVars(l.members(group)))
	}
	for _, child := range group.Children() {
		if format == JSON || group.Name != All {
			children = append(children, child.Name)
		}
		if !l.seenGroups[child] {
			l.flat(top, child, format)
		}
	}
	if setUnlessEmpty(entry, "children", children); l.Export && format == JSON {
		setUnlessEmpty(entry, "vars", marked(l.groupVars(group)))
	} else if l.Export {
		setUnlessEmpty(entry, "vars", l.groupVars(group))
	}
	setUnlessEmpty(top, group.Name, entry)
}

// nested adds a group with those inside it, as YAML has them.
func (l *lister) nested(siblings *value.Dict, group *Group) {
	entry, children := &value.Dict{}, &value.Dict{}
	for _, child := range group.Children() {
		if l.seenGroups[child] {
			children.Set(child.Name, &value.Dict{})
		} else {
			l.nested(children, child)
		}
		l.seenGroups[child] = true
	}
	setUnlessEmpty(entry, "children", children)
	if setUnlessEmpty(entry, "hosts", l.withVars(l.members(group))); l.Export {
		setUnlessEmpty(entry, "vars", l.groupVars(group))
	}
	setUnlessEmpty(siblings, group.Name, entry)
}

// Graph draws a group as a tree, whatever the limit.
func (l Listing) Graph(group *Group, withVars bool) (string, error) {
	run := l.start()
	var lines []string
	add := func(depth int, text string) {
		if depth > 0 {
			text = strings.Repeat("  |", depth) + "--" + text
		}
		lines = append(lines, text)
	}
	addVars := func(depth int, vars *value.Dict) {
		for _, name := range slices.Sorted(slices.Values(vars.Names())) {
			add(depth, "{"+name+" = "+value.Str(vars.At(name))+"}")
		}
	}
	var draw func(group *Group, depth int)
	draw = func(group *Group, depth int) {
		add(depth, "@"+group.Name+":")
		for _, child := range group.Children() {
			draw(child, depth+1)
		}
		for _, host := range group.OwnHosts() {
			if group.Name == All {
				break
			}
			if add(depth+1, host.Name); withVars {
				addVars(depth+2, run.hostVars(host))
			}
		}
		if withVars {
			addVars(depth+1, run.groupVars(group))
		}
	}
	draw(group, 0)
	return strings.Join(lines, "\n"), run.err
}

func (l *lister) encode(data *value.Dict, format Format) (string, error) {
	if l.err != nil {
		return "", l.err
	}
	switch format {
	case YAML:
		return yaml.Dump(data, yaml.Style{})
	case TOML:
		native, err := forTOML(data)
		if err != nil {
			return "", err
		}
		var text strings.Builder
		encoder := toml.NewEncoder(&text)
		encoder.Indent = ""
		err = encoder.Encode(native)
		return text.String(), err
	}
	return value.JSON(data, value.JSONStyle{Multiline: true, Indent: "    ", SortKeys: true, Unicode: true}), nil
}

// marked flags the strings that the user did not write, which whoever reads the JSON back must not take as templates.
func marked(vars *value.Dict) *value.Dict {
	all := &value.Dict{}
	for _, e := range vars.Entries() {
		all.Put(value.Entry{Key: e.Key, Value: value.MapLeaves(e.Value, func(leaf any) any {
			if text, ok := leaf.(string); ok && (value.HasMarkup(text) || !e.Origin.Wrote(text)) {
				return value.DictOf("__ansible_unsafe", text)
			}
			return leaf
		})})
	}
	return all
}

func forTOML(v any) (native any, err error) {
	switch v := v.(type) {
	case bool, int64, float64:
		return v, nil
	case string, *value.Template, value.Time:
		return value.Str(v), nil
	case *value.List:
		items := make([]any, len(v.Items))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = forTOML(v.Items[i])
		}
		return items, err
	case *value.Dict:
		table := map[string]any{}
		for name, item := range v.All() {
			if table[name], err = forTOML(item); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		return table, nil
	}
	return nil, fmt.Errorf("this value cannot be represented in TOML: %.40s", value.Repr(v))
}
