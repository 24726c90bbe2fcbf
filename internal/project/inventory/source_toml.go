package inventory

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// readTOML reads the same tree as YAML has, except that a group's children are a list of names.
func (b *Builder) readTOML(s source) error {
	if !s.hasExtension(".toml") {
		return errNotMine
	}
	files := b.inv.opts.Files
	text, encrypted, err := files.Read(s.name)
	if err != nil {
		return err
	}
	var table map[string]any
	meta, err := toml.Decode(string(text), &table)
	if encrypted {
		files.Secrets.AddQuoted(err, string(text))
	}
	if problem, ok := errors.AsType[toml.ParseError](err); ok {
		pos := diag.Pos{File: s.name, Line: problem.Position.Line, Col: problem.Position.Col}
		return failf(pos, "TOML file (%s) is invalid: %s", s.name, problem.Message)
	} else if err != nil {
		return err
	}
	groups := orderOf(meta).convert(table, "").(*value.Dict)
	for name := range groups.All() {
		if names, ok := groups.Dict(name).At("children").(*value.List); ok {
			children := &value.Dict{}
			for _, child := range value.Strings(names) {
				children.Set(child, nil)
			}
			groups.Dict(name).Set("children", children)
		}
	}
	options := files.Options(s.name)
	options.Encrypted = encrypted
	tree := options.Adopt(groups, diag.Pos{File: s.name})
	if encrypted {
		files.Secrets.AddValue(tree)
	}
	return b.readTree(tree, "TOML")
}

// tomlOrder ranks each path of keys by where the file first has it, which the decoder's maps forget.
type tomlOrder map[string]int

const pathSeparator = "\x00"

func orderOf(meta toml.MetaData) tomlOrder {
	order := tomlOrder{}
	for _, key := range meta.Keys() {
		for i := range key {
			path := pathSeparator + strings.Join(key[:i+1], pathSeparator)
			order[path] = cmp.Or(order[path], len(order)+1)
		}
	}
	return order
}

func (o tomlOrder) convert(v any, path string) any {
	switch v := v.(type) {
	case map[string]any:
		d, prefix := &value.Dict{}, path+pathSeparator
		for _, name := range slices.SortedFunc(maps.Keys(v), func(a, b string) int {
			return cmp.Or(cmp.Compare(o[prefix+a], o[prefix+b]), cmp.Compare(a, b))
		}) {
			d.Set(name, o.convert(v[name], prefix+name))
		}
		return d
	case []map[string]any:
		return convertAll(o, v, path)
	case []any:
		return convertAll(o, v, path)
	case time.Time:
		return tomlTime(v)
	}
	return v
}

func convertAll[T any](o tomlOrder, items []T, path string) *value.List {
	l := &value.List{}
	for _, item := range items {
		l.Items = append(l.Items, o.convert(item, path))
	}
	return l
}

// tomlTime tells TOML's four kinds of time apart by the names that the decoder gives their zones.
func tomlTime(t time.Time) any {
	naive := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
	switch t.Location().String() {
	case "time-local":
		_, clock, _ := strings.Cut(value.Time{Time: naive}.ISO(" "), " ")
		return clock
	case "date-local":
		return value.Time{Time: naive, DateOnly: true}
	case "datetime-local":
		return value.Time{Time: naive}
	}
	return value.Time{Time: t, Aware: true}
}
