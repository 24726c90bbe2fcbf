// Package config is the first stage of a run: the settings. One table lists them all, and each value comes from the
// environment, else from the first ansible.cfg that is found, else from its default.
package config

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/ini"
	"github.com/muster/muster/internal/lang/value"
)

// Config is the settings of one run. Read it through the keys, as in Forks.In(cfg).
type Config struct {
	// File is the configuration file in force, or "".
	File string
	// Lost lists the configuration files that exist and are not read, because File came first.
	Lost []string
	// Warnings are for the caller to show, once the settings have told it how.
	Warnings []diag.Warning
	// INI is the content of File.
	INI ini.File
	// PluginOptions, if set, returns the options in the documentation of a plugin that is not native, or nil.
	PluginOptions func(kind, name string) *value.Dict
	// Worker is set where this process makes a run for a client on another machine.
	Worker Worker

	dir     string
	envLock sync.RWMutex
	env     map[string]string
	values  []Value
	index   map[string]int
}

// Value is a setting with what it is set to.
type Value struct {
	*Setting
	// Value is nil, or a string, bool, int, float64, []string or *value.Dict.
	Value any
	// Origin is one of the constants below, "env: NAME", "var: NAME", or the path of the file.
	Origin string
	Pos    diag.Pos
}

// The origins that have no name of their own.
const (
	FromDefault = "default"
	FromFlag    = "cli"
)

// Data returns the value in the data model.
func (v *Value) Data() any { return value.Of(v.Value) }

// Load finds and reads the settings, given an environment as [os.Environ] returns it and the working folder.
func Load(environ []string, dir string) (*Config, error) {
	c := newConfig(environ, dir)
	c.locate()
	return c, c.read()
}

// LoadFile is [Load] with the configuration file given. An empty name stands for none.
func LoadFile(environ []string, dir, file string) (*Config, error) {
	c := newConfig(environ, dir)
	if file != "" {
		c.File = c.absolute(file, dir)
	}
	return c, c.read()
}

func newConfig(environ []string, dir string) *Config {
	c := &Config{dir: dir, env: make(map[string]string, len(environ))}
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		c.env[name] = text
	}
	return c
}

var defaults = sync.OnceValue(func() *Config {
	c, _ := LoadFile(nil, "/", "") // a test proves that the defaults are valid
	return c
})

func (c *Config) orDefaults() *Config {
	if c == nil {
		return defaults()
	}
	return c
}

// LookupEnv reads the environment from which the settings were loaded.
func (c *Config) LookupEnv(name string) (string, bool) {
	if c == nil {
		return "", false
	}
	c.envLock.RLock()
	defer c.envLock.RUnlock()
	text, found := c.env[name]
	return text, found
}

// SetEnv sets or removes a variable for [Config.LookupEnv]. The settings stay as they were read.
func (c *Config) SetEnv(name, text string, set bool) {
	c.envLock.Lock()
	defer c.envLock.Unlock()
	if c.env[name] = text; !set {
		delete(c.env, name)
	}
}

// Lookup returns a setting by its name in Ansible. The plugin is empty, or such as "connection/ssh".
func (c *Config) Lookup(plugin, name string) (*Value, bool) {
	c = c.orDefaults()
	i, found := c.index[(&Setting{Plugin: plugin, Name: name}).ID()]
	if !found {
		return c.lookupForeign(plugin, name)
	}
	return &c.values[i], true
}

// All yields every setting: the base ones, then those of plugins, then muster's own.
func (c *Config) All() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for i := range c.values {
			if !yield(&c.values[i]) {
				return
			}
		}
	}
}

func (c *Config) read() error {
	if err := c.readFile(); err != nil {
		return err
	}
	size := len(base) + len(ofPlugins) + len(ofMuster)
	c.values, c.index = make([]Value, 0, size), make(map[string]int, size)
	if err := c.add(base[:]); err != nil {
		return err
	}
	if c.File != "" {
		c.values[c.index["CONFIG_FILE"]] = Value{Setting: c.values[c.index["CONFIG_FILE"]].Setting, Value: c.File}
	}
	return cmp.Or(c.add(c.galaxyServerSettings()), c.add(ofPlugins[:]), c.add(ofMuster[:]))
}

func (c *Config) add(table []Setting) error {
	for i := range table {
		v, err := c.resolve(&table[i])
		if err != nil {
			return err
		}
		c.index[v.ID()] = len(c.values)
		c.values = append(c.values, v)
	}
	return nil
}

func (c *Config) readFile() error {
	if c.File == "" {
		return nil
	}
	pos := diag.Pos{File: c.File}
	if extension := filepath.Ext(c.File); extension != ".cfg" && extension != ".ini" {
		return diag.Errorf(diag.Config, pos, "Unsupported configuration file extension for %s: %s", c.File, extension).
			WithHint("The name must end in .cfg or .ini.")
	}
	text, err := os.ReadFile(c.File)
	if err != nil {
		return diag.Errorf(diag.Config, diag.Pos{}, "The provided configuration file is missing or not accessible: %w", err)
	}
	if c.INI, err = (ini.Dialect{InlineComments: true}).Parse(string(text), c.File); err != nil {
		return diag.Errorf(diag.Config, pos, "Error reading config file (%s): %w", c.File, err)
	}
	return nil
}

func (c *Config) resolve(s *Setting) (Value, error) {
	v, raw, dir := Value{Setting: s, Origin: FromDefault}, c.rawDefault(s), c.dir
	for place := range strings.FieldsSeq(s.INI) {
		if entry, found := c.INI.Get(SplitPlace(place)); found {
			if s.Type != List { // whose items have their own quotes
				entry.Value = shell.Unquote(entry.Value)
			}
			raw, dir, v.Origin, v.Pos = entry.Value, filepath.Dir(c.File), c.File, entry.Pos
		}
	}
	for name := range strings.FieldsSeq(s.Env) {
		text, found := c.env[name]
		if name == "NO_COLOR" { // by its own convention, any text means yes
			text, found = "true", text != ""
		}
		if found && (text != "" || s.Type != Int && s.Type != Float) {
			raw, dir, v.Origin, v.Pos = text, c.dir, "env: "+name, diag.Pos{}
		}
	}
	err := c.assign(&v, raw, dir)
	return v, err
}

func (c *Config) rawDefault(s *Setting) any {
	if text, ok := s.Default.(string); ok && strings.HasPrefix(text, "{home}") {
		home, _ := c.values[c.index[string(Home)]].Value.(string) // it is earlier in the table
		return home + text[len("{home}"):]
	}
	return s.Default
}

// Default returns, in the data model, the value that a setting has where nothing sets it.
func (c *Config) Default(s *Setting) any {
	usual, _ := c.convert(s, c.rawDefault(s), c.dir) // a test proves that the defaults are valid
	return value.Of(usual)
}

func (c *Config) assign(v *Value, raw any, dir string) (err error) {
	if v.Value, err = c.convert(v.Setting, raw, dir); err != nil {
		return diag.Errorf(diag.Config, v.Pos, "Config '%s' from '%s' has an invalid value: %w", v.Name, v.Origin, err)
	}
	return nil
}

// SplitPlace divides one of a setting's places in the file into its section, which may have dots, and its key.
func SplitPlace(place string) (section, key string) {
	dot := strings.LastIndexByte(place, '.')
	return place[:max(dot, 0)], place[dot+1:]
}
