// Package param declares, checks and decodes the arguments of modules, actions and roles, with Ansible's coercions
// and messages.
//
// A [Schema] comes from data ([FromData]) or from the tags of a struct ([Of]):
//
//	type group struct {
//		Name  string `arg:"name,required" aliases:"group" doc:"The group's name."`
//		State string `arg:"state" choices:"present,absent" default:"present" doc:"Whether it should exist."`
//		GID   *int64 `arg:"gid" doc:"Its numeric id."`
//	}
//
// After the name, the arg tag may hold "required", "secret" (masked in all output), "url" (the credentials of each URL
// in it are masked), "path" (~ and $VAR are expanded, in each item of a list too) and "blank" (an empty string is a list
// of one item, and not of none). A native tag lists the values that the module knows, where Ansible's own knows more.
// A field's Go type gives the parameter's: string, bool, int, int64, float64,
// any (raw), *value.Dict, a struct (suboptions), or a slice of or pointer to one of those. A type tag names another,
// such as "bytes" or "json". A pointer or slice is nil where the argument was not given. Embedded structs add their
// parameters, and a Rules method adds [Rules].
package param

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/lang/value"
)

// Schema describes a set of arguments.
type Schema struct {
	Params []Param
	Rules
}

// Param describes one argument.
type Param struct {
	Name     string
	Aliases  []string
	Type     string // str, path, bool, int, float, list, dict, raw, json, jsonarg, bytes or bits
	Elements string // the type of a list's items, if they have one
	Default  any
	Choices  []any
	Native   []any
	Required bool
	Secret   bool
	URL      bool
	Options  *Schema // the suboptions of a dict, or of each dict in a list
	Doc      string

	blankItem     bool  // an empty string is a list of one, and not of none
	applyDefaults bool  // check the suboptions even where the dict was not given
	field         []int // where Decode stores it
}

// Internal reports whether the parameter is muster's own, and so is left out of documentation.
func (p Param) Internal() bool { return strings.HasPrefix(p.Name, "_") }

// Rules relate parameters to each other.
type Rules struct {
	Exclusive [][]string // at most one of each set
	Together  [][]string // all of each set, or none
	OneOf     [][]string // at least one of each set
	If        []If
	By        []By
}

// If requires parameters where another has a certain value.
type If struct {
	Name  string
	Is    any
	Needs []string
	Any   bool // one of Needs is enough
}

// By requires parameters where another is given.
type By struct {
	Name  string
	Needs []string
}

// Find returns the parameter with a name or alias, or nil.
func (s *Schema) Find(name string) *Param {
	for i := range s.Params {
		if p := &s.Params[i]; p.Name == name || slices.Contains(p.Aliases, name) {
			return p
		}
	}
	return nil
}

// schemas remembers the schema of each struct type, since a module runs many times.
var schemas sync.Map

// Of returns the schema that the tags of struct T declare. The caller must not change it.
func Of[T any]() *Schema { return schemaOf(reflect.TypeFor[T]()) }

func schemaOf(t reflect.Type) *Schema {
	if s, ok := schemas.Load(t); ok {
		return s.(*Schema)
	}
	s := &Schema{}
	for _, field := range reflect.VisibleFields(t) {
		if field.Tag.Get("arg") != "" {
			s.Params = append(s.Params, paramOf(field))
		}
	}
	if ruled, ok := reflect.New(t).Interface().(interface{ Rules() Rules }); ok {
		s.Rules = ruled.Rules()
	}
	schemas.Store(t, s)
	return s
}

func paramOf(field reflect.StructField) Param {
	flags := strings.Split(field.Tag.Get("arg"), ",")
	p := Param{
		Name:     flags[0],
		Required: slices.Contains(flags[1:], "required"),
		Secret:   slices.Contains(flags[1:], "secret"),
		URL:      slices.Contains(flags[1:], "url"),
		Doc:      field.Tag.Get("doc"),
		field:    field.Index,
	}
	p.blankItem = slices.Contains(flags[1:], "blank")
	if aliases := field.Tag.Get("aliases"); aliases != "" {
		p.Aliases = strings.Split(aliases, ",")
	}
	item, itemType := field.Type, &p.Type
	if item.Kind() == reflect.Slice {
		p.Type, item, itemType = "list", item.Elem(), &p.Elements
	}
	*itemType, p.Options = typeOf(item)
	if slices.Contains(flags[1:], "path") {
		*itemType = "path"
	}
	*itemType = cmp.Or(field.Tag.Get("type"), *itemType)
	listed := func(tag string) (values []any) {
		if text, ok := field.Tag.Lookup(tag); ok {
			for item := range strings.SplitSeq(text, ",") {
				values = append(values, tagValue(*itemType, item))
			}
		}
		return values
	}
	p.Choices, p.Native = listed("choices"), listed("native")
	if text, ok := field.Tag.Lookup("default"); ok {
		p.Default = tagValue(p.Type, text)
	}
	return p
}

// tagValue reads the text of a tag as a value of a type. Paths stay unexpanded, for each host to expand.
func tagValue(typeName, text string) any {
	v, err := convert(typeName, text, nil)
	if err != nil {
		panic("param: " + err.Error())
	}
	return v
}

func typeOf(t reflect.Type) (name string, options *Schema) {
	if t == reflect.TypeFor[*value.Dict]() {
		return "dict", nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeOf(t.Elem())
	case reflect.String:
		return "str", nil
	case reflect.Bool:
		return "bool", nil
	case reflect.Int, reflect.Int64:
		return "int", nil
	case reflect.Float64:
		return "float", nil
	case reflect.Interface:
		return "raw", nil
	case reflect.Struct:
		return "dict", schemaOf(t)
	}
	panic("param: no parameter type for a field of type " + t.String())
}
