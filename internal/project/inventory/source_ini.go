package inventory

import (
	"slices"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/ini"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
)

type iniReader struct {
	*Builder
	trust yaml.Options
	pos   diag.Pos

	group *Group
	kind  string      // of the section: hosts, vars or children
	vars  *value.Dict // of a vars section, so far

	// A group may be named before the section that declares it, which must then follow.
	undeclared map[string]*groupReference
}

type groupReference struct {
	pos     diag.Pos
	parents []*Group
}

func (b *Builder) readINI(s source) error {
	if s.info == nil || s.hasExtension(".toml") {
		return errNotMine
	}
	text, encrypted, err := b.inv.opts.Files.Read(s.name)
	if err != nil {
		return err
	}
	r := iniReader{
		Builder: b, trust: b.inv.opts.Files.Options(s.name), pos: diag.Pos{File: s.name},
		group: b.ungrouped(), kind: "hosts", undeclared: map[string]*groupReference{},
	}
	r.trust.Encrypted = encrypted
	for line := range ini.Lines(string(text)) {
		r.pos.Line++
		if err := r.line(strings.TrimSpace(line)); err != nil {
			if encrypted {
				b.inv.opts.Files.Secrets.AddQuoted(err, line)
			}
			return diag.Locate(err, diag.Inventory, r.pos)
		}
	}
	r.endSection()
	return r.checkDeclared()
}

func (r *iniReader) line(line string) error {
	if line == "" || line[0] == '#' || line[0] == ';' {
		return nil
	}
	if name, kind, ok := sectionHeader(line); ok {
		return r.startSection(name, kind)
	}
	switch {
	case line[0] == '[' && line[len(line)-1] == ']':
		return failf(r.pos, "Invalid section entry: '%s'.", line).
			WithHint("A section's name has no spaces, and no colon but the one before 'vars' or 'children'.")
	case r.kind == "vars":
		name, text, ok := strings.Cut(line, "=")
		if !ok {
			return failf(r.pos, "Expected key=value, got: %s", line)
		}
		r.assign(r.vars, strings.TrimSpace(name), strings.TrimSpace(text))
		return nil
	case r.kind == "children":
		return r.child(line)
	}
	return r.host(line)
}

func isGroupName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r == ':' || r == ']' || unicode.IsSpace(r) })
}

func sectionHeader(line string) (name, kind string, ok bool) {
	inside, rest, closed := strings.Cut(line[1:], "]")
	if rest = strings.TrimSpace(rest); line[0] != '[' || !closed || rest != "" && rest[0] != '#' {
		return "", "", false
	}
	name, kind, hasKind := strings.Cut(inside, ":")
	if !hasKind {
		kind = "hosts"
	}
	return name, kind, isGroupName(name) && isGroupName(kind)
}

// startsAsINI reports whether the first thing in a file is a section's header, which no YAML mapping can start with.
func startsAsINI(text []byte) bool {
	for line := range ini.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			_, _, isHeader := sectionHeader(line)
			return isHeader
		}
	}
	return false
}

func (r *iniReader) startSection(name, kind string) (err error) {
	if kinds := []string{"hosts", "vars", "children"}; !slices.Contains(kinds, kind) {
		return failf(r.pos, "Section [%s:%s] has unknown type: %s", name, kind, kind).WithHint(diag.DidYouMean(kind, kinds))
	}
	r.endSection()
	if kind == "vars" && r.findGroup(name) == nil {
		r.mention(name)
	}
	if r.group, err = r.AddGroup(name); err != nil {
		return err
	}
	r.kind, r.vars = kind, &value.Dict{Pos: r.pos}
	if earlier := r.undeclared[name]; earlier != nil && kind != "vars" {
		delete(r.undeclared, name)
		for _, parent := range earlier.parents {
			if err := r.Nest(parent, r.group); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *iniReader) endSection() { r.SetGroupVars(r.group, r.vars) }

func (r *iniReader) mention(name string) *groupReference {
	if r.undeclared[name] == nil {
		r.undeclared[name] = &groupReference{pos: r.pos}
	}
	return r.undeclared[name]
}

func (r *iniReader) checkDeclared() error {
	var name string
	var first *groupReference
	for other, m := range r.undeclared {
		if first == nil || m.pos.Line < first.pos.Line {
			name, first = other, m
		}
	}
	if first == nil {
		return nil
	}
	err := failf(first.pos, "Section [%s:vars] not valid for undefined group '%s'.", name, name)
	if len(first.parents) > 0 {
		err = failf(first.pos, "Section [%s:children] includes undefined group '%s'.", first.parents[0].Name, name)
	}
	return err.WithHint(diag.DidYouMean(name, sortedNames(r.groups)))
}

func (r *iniReader) child(line string) error {
	name := line
	if space := strings.IndexFunc(line, unicode.IsSpace); space >= 0 && strings.TrimSpace(line[space:])[0] == '#' {
		name = line[:space]
	}
	if !isGroupName(name) {
		return failf(r.pos, "Expected group name, got: %s", line)
	}
	if child := r.findGroup(name); child != nil {
		return r.Nest(r.group, child)
	}
	m := r.mention(name)
	m.parents = append(m.parents, r.group)
	return nil
}

func (r *iniReader) host(line string) error {
	words, err := shell.Split(withoutComment(line))
	if err != nil {
		return failf(r.pos, "Error parsing host definition: %w", err)
	}
	pattern := words[0]
	switch {
	case pattern == "---":
		return failf(r.pos, "Invalid host pattern '---' supplied, '---' is normally a sign this is a YAML file.")
	case strings.HasSuffix(pattern, ":") && !isAddress(pattern):
		return failf(r.pos, "Invalid host pattern '%s' supplied, ending in ':' is not allowed, "+
			"this character is reserved to provide a port.", pattern)
	}
	vars := &value.Dict{}
	for _, word := range words[1:] {
		name, text, ok := strings.Cut(word, "=")
		if !ok {
			return failf(r.pos, "Expected key=value host variable assignment, got: %s", word).
				WithHint("A value with spaces needs quotes.")
		}
		r.assign(vars, name, text)
	}
	return r.addPattern(pattern, r.group, vars)
}

// withoutComment cuts a host's line at the first # that is neither quoted nor escaped, even inside a word.
func withoutComment(line string) string {
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '#':
			return line[:i]
		}
	}
	return line
}

// assign stores text as the Python literal that it is, or else as a string.
func (r *iniReader) assign(vars *value.Dict, name, text string) {
	v, ok := value.Literal(text)
	if !ok {
		v = text
	}
	e := r.trust.AdoptEntry(value.Entry{Key: name, Value: asYAML(v), Where: &value.Span{Key: r.pos, Value: r.pos}}, r.pos)
	if vars.Put(e); r.trust.Encrypted {
		r.inv.opts.Files.Secrets.AddValue(e.Value)
	}
}

// asYAML replaces, in place, the types of Python that a variable does not have.
func asYAML(v any) any {
	switch v := v.(type) {
	case value.Bytes:
		return string(v)
	case value.Tuple:
		return asYAML(&value.List{Items: v})
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = asYAML(item)
		}
	case *value.Dict:
		for _, e := range v.Entries() {
			v.Put(value.Entry{Key: e.Key, Value: asYAML(e.Value)})
		}
	}
	return v
}
