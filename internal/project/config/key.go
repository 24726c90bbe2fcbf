package config

import (
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Key names a setting and the Go type of its value.
type Key[T any] string

// Vars returns the evaluated value of a variable, if it is defined.
type Vars func(name string) (v any, found bool, err error)

// In returns the setting's value, or the zero value where it has none. A nil Config has the defaults.
func (k Key[T]) In(c *Config) T {
	v, _ := k.Of(c).Value.(T)
	return v
}

// Of returns the setting's value with its origin.
func (k Key[T]) Of(c *Config) *Value {
	c = c.orDefaults()
	return &c.values[c.index[string(k)]]
}

// IsSet reports whether the value comes from anywhere but the defaults.
func (k Key[T]) IsSet(c *Config) bool { return k.Of(c).Origin != FromDefault }

// Set overrides the setting, as a command-line flag does. Call it only before the Config is shared.
func (k Key[T]) Set(c *Config, v T) {
	target := k.Of(c)
	target.Value, target.Origin, target.Pos = v, FromFlag, diag.Pos{}
}

// Variables returns the names of the variables that override the setting, the strongest first.
func (k Key[T]) Variables(c *Config) []string { return k.Of(c).variables() }

// For returns the setting's value for a host: from a variable, or else as [Key.In] does.
func (k Key[T]) For(c *Config, vars Vars) (T, error) {
	v, found, err := k.FromVars(c, vars)
	if !found && err == nil {
		v = k.In(c)
	}
	return v, err
}

// FromVars returns the value that a variable gives the setting. It serves the settings that also have a keyword, which
// ranks below variables and above the rest.
func (k Key[T]) FromVars(c *Config, vars Vars) (v T, found bool, err error) {
	overridden, err := c.For(k.Of(c), vars)
	if err != nil || overridden == k.Of(c) {
		return v, false, err
	}
	v, _ = overridden.Value.(T)
	return v, true, nil
}

// For returns the value that a variable gives a setting, or else v itself. A variable that is null or omitted counts as unset.
func (c *Config) For(v *Value, vars Vars) (*Value, error) {
	c = c.orDefaults()
	for _, name := range v.variables() {
		raw, found, err := vars(name)
		if err != nil {
			return nil, err
		}
		if found && raw != nil && raw != value.Omit {
			overridden := &Value{Setting: v.Setting, Origin: "var: " + name}
			return overridden, c.assign(overridden, raw, c.dir)
		}
	}
	return v, nil
}

func (s *Setting) variables() []string {
	names := strings.Fields(s.Vars)
	slices.Reverse(names)
	return names
}

// IsVariable reports whether a variable of that name overrides some setting.
func IsVariable(name string) bool { return overriding()[name] }

var overriding = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, table := range [][]Setting{base[:], ofPlugins[:], ofMuster[:]} {
		for i := range table {
			for name := range strings.FieldsSeq(table[i].Vars) {
				names[name] = true
			}
		}
	}
	return names
})
