package inventory

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

func (b *Builder) readYAML(s source) error {
	if s.hasExtension("") {
		if text, _ := b.inv.opts.Files.Bytes(s.name); startsAsINI(text) {
			return errNotMine
		}
	} else if !s.hasExtension(config.YAMLExtensions.In(b.inv.opts.Config)...) {
		return errNotMine
	}
	data, err := b.inv.opts.Files.Data(s.name)
	if err != nil {
		return err
	}
	return b.readTree(data, "YAML")
}

// readTree reads a mapping of groups, each with its vars, children and hosts.
func (b *Builder) readTree(data any, format string) error {
	groups, ok := data.(*value.Dict)
	switch {
	case !value.Truth(data):
		return failf(diag.Pos{}, "Parsed empty %s file", format)
	case !ok:
		return failf(diag.Pos{}, "%s inventory has invalid structure, it should be a dictionary, got: %s",
			format, value.TypeName(data))
	case value.Truth(groups.At("plugin")):
		return failf(groups.Where("plugin").Key, "Plugin configuration %s file, not %[1]s inventory", format)
	}
	for _, e := range groups.Entries() {
		if _, err := b.readGroup(e, groups); err != nil {
			return err
		}
	}
	return nil
}

func keyPos(e value.Entry, in *value.Dict) diag.Pos {
	if e.Where == nil {
		return in.Pos
	}
	return e.Where.Key
}

// readGroup returns nil for an entry that it skips.
func (b *Builder) readGroup(e value.Entry, in *value.Dict) (*Group, error) {
	pos := keyPos(e, in)
	name, isText := e.Key.(string)
	sections, isMapping := e.Value.(*value.Dict)
	switch {
	case !isMapping && e.Value != nil:
		b.warnf(pos, "Skipping '%s' as this is not a valid group definition", value.Str(e.Key))
		return nil, nil
	case !isText:
		return nil, failf(pos, "Invalid group name supplied, expected a string but got %s for %s",
			value.TypeName(e.Key), value.Str(e.Key)).WithHint("Put the name in quotes.")
	}
	group, err := b.AddGroup(name)
	for i := 0; i < sections.Len() && err == nil; i++ {
		section := sections.Entries()[i]
		pos = keyPos(section, sections)
		err = b.readSection(group, value.Str(section.Key), section.Value, pos)
	}
	if err != nil {
		return nil, diag.Locate(err, diag.Inventory, pos)
	}
	return group, nil
}

func (b *Builder) readSection(group *Group, section string, content any, pos diag.Pos) error {
	if section != "vars" && section != "children" && section != "hosts" {
		b.warnf(pos, `Skipping unexpected key (%s) in group (%s), only "vars", "children" and "hosts" are valid`,
			section, group.Name)
		return nil
	}
	entries, ok := content.(*value.Dict)
	if name, isText := value.Text(content); isText {
		entries = value.DictOf(name, nil)
	} else if !ok && content != nil {
		return failf(pos, `Invalid "%s" entry for "%s" group, requires a dictionary, found "%s" instead.`,
			section, group.Name, value.TypeName(content)).WithHint("Write each name with a colon after it, and no dash before it.")
	}
	if section == "vars" {
		b.SetGroupVars(group, entries)
		return nil
	}
	read := b.readHost
	if section == "children" {
		read = b.readChild
	}
	for _, e := range entries.Entries() {
		if err := read(group, e, entries); err != nil {
			return diag.Locate(err, diag.Inventory, keyPos(e, entries))
		}
	}
	return nil
}

func (b *Builder) readChild(parent *Group, e value.Entry, in *value.Dict) error {
	child, err := b.readGroup(e, in)
	if err != nil {
		return err
	}
	if child == nil {
		if child = b.findGroup(value.Str(e.Key)); child == nil {
			return failf(diag.Pos{}, "%s is not a known host nor group", value.Str(e.Key))
		}
	}
	return b.Nest(parent, child)
}

func (b *Builder) readHost(group *Group, e value.Entry, _ *value.Dict) error {
	pattern, isText := e.Key.(string)
	vars, isMapping := e.Value.(*value.Dict)
	switch {
	case !isText:
		return failf(diag.Pos{}, "Host pattern %s must be a string. Enclose integers/floats in quotation marks.", value.Str(e.Key))
	case !isMapping && value.Truth(e.Value):
		return errNotVariables(e.Value)
	}
	return b.addPattern(pattern, group, vars)
}

func errNotVariables(v any) error {
	return failf(diag.Pos{}, "Invalid data from file, expected dictionary and got: %s", value.TypeName(v))
}
