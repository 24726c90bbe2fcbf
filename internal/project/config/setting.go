package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/userfile"
)

// Setting is one row of the table. Its lists are words with spaces between them, and in each the last that is set
// wins.
type Setting struct {
	Plugin  string // such as connection/ssh; "muster" for muster's own; empty for Ansible's base settings
	Name    string
	Type    Type
	Default any    // as it would be written; {home} stands for ANSIBLE_HOME
	Env     string // environment variables
	INI     string // places in the file, each as section.key
	Vars    string // variables
	Choices string
	Use     Use
	Doc     string // only of what a Python plugin documents
}

// ID returns the name by which a [Key] knows the setting.
func (s *Setting) ID() string {
	if s.Plugin == "" {
		return s.Name
	}
	return s.Plugin + "/" + s.Name
}

// Use is what muster does with a setting.
type Use uint8

// The uses of a setting.
const (
	Obeyed  Use = iota
	Moot        // it tunes machinery that muster does not have
	Foreign     // it belongs to a Python plugin, which reads it itself
)

func (u Use) String() string {
	return [...]string{"obeyed", "moot", "left to Python"}[u]
}

// Type says how a setting's text is read.
type Type uint8

// The types of a setting.
const (
	Text Type = iota
	Bool
	Int
	Float
	List     // with commas
	Path     // relative to the configuration file that sets it
	PathSpec // paths with colons
	PathList // paths with commas
	Dict
)

func (t Type) String() string {
	return [...]string{"string", "boolean", "integer", "float", "list", "path", "pathspec", "pathlist", "dict"}[t]
}

// convert gives raw the Go type of the setting: string, bool, int, float64, []string or *value.Dict. Nil stays nil.
// Relative paths start from dir.
func (c *Config) convert(s *Setting, raw any, dir string) (any, error) {
	if raw = value.Of(raw); raw == nil {
		return nil, nil
	}
	text := value.Str(raw)
	switch s.Type {
	case Bool:
		truth, _ := value.Bool(raw)
		return truth, nil
	case Int, Float:
		return number(s.Type, raw)
	case Dict:
		if _, ok := raw.(*value.Dict); !ok {
			return nil, errors.New("Invalid value provided for 'dict'")
		}
		return raw, nil
	case Path:
		if text == "" {
			return nil, nil
		}
		return c.absolute(text, dir), nil
	case List:
		items := split(raw, ",")
		return items, s.allows(items...)
	case PathSpec:
		return c.absolutes(split(raw, ":"), dir), nil
	case PathList:
		return c.absolutes(split(raw, ","), dir), nil
	}
	return text, s.allows(text)
}

func number(t Type, raw any) (any, error) {
	if truth, ok := raw.(bool); ok {
		raw = 0
		if truth {
			raw = 1
		}
	}
	switch f, err := strconv.ParseFloat(strings.TrimSpace(value.Str(raw)), 64); {
	case err == nil && t == Float:
		return f, nil
	case err == nil && f == math.Trunc(f) && math.Abs(f) <= 1<<53:
		return int(f), nil
	}
	return nil, fmt.Errorf("Invalid value provided for '%s': %s", t, value.Repr(raw))
}

func (s *Setting) allows(values ...string) error {
	if s.Choices == "" {
		return nil
	}
	choices := strings.Fields(s.Choices)
	for _, v := range values {
		if !slices.Contains(choices, v) {
			return fmt.Errorf("%s is not one of the valid values: %s", value.Repr(v), strings.Join(choices, ", "))
		}
	}
	return nil
}

func split(raw any, separator string) []string {
	text, ok := raw.(string)
	if !ok {
		return value.Strings(raw)
	}
	items := []string{}
	for item := range strings.SplitSeq(text, separator) {
		if item = shell.Unquote(strings.TrimSpace(item)); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (c *Config) absolute(path, dir string) string {
	path = userfile.Expand(strings.ReplaceAll(path, "{{CWD}}", c.dir), c.LookupEnv)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (c *Config) absolutes(paths []string, dir string) []string {
	for i, path := range paths {
		paths[i] = c.absolute(path, dir)
	}
	return paths
}

// Describe returns a setting's row in the shape of Ansible's documentation.
func (c *Config) Describe(s *Setting) *value.Dict {
	d := value.DictOf("type", s.Type.String(), "default", c.Default(s), "in_muster", s.Use.String())
	each := func(name, words string, item func(string) any) {
		var items []any
		for word := range strings.FieldsSeq(words) {
			items = append(items, item(word))
		}
		if items != nil {
			d.Set(name, items)
		}
	}
	named := func(name string) any { return value.DictOf("name", name) }
	each("env", s.Env, named)
	each("vars", s.Vars, named)
	each("choices", s.Choices, func(choice string) any { return choice })
	each("ini", s.INI, func(place string) any {
		section, key := SplitPlace(place)
		return value.DictOf("section", section, "key", key)
	})
	return d
}
