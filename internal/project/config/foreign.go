package config

import (
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// AddPlugin adds the options that a Python plugin documents, so that they are shown and validated with the rest. The
// plugin is named as in "lookup/name". Call it only before the Config is shared.
func (c *Config) AddPlugin(plugin string, options *value.Dict) error {
	var settings []Setting
	for name := range options.All() {
		if s := documented(plugin, name, options.Dict(name)); s.Env+s.INI+s.Vars != "" {
			settings = append(settings, s)
		}
	}
	return c.add(settings)
}

func (c *Config) lookupForeign(plugin, name string) (*Value, bool) {
	kind, short, ok := strings.Cut(plugin, "/")
	if !ok || c.PluginOptions == nil {
		return nil, false
	}
	option := c.PluginOptions(kind, short).Dict(name)
	v, err := c.resolve(new(documented(plugin, name, option)))
	return &v, option != nil && err == nil
}

func documented(plugin, name string, option *value.Dict) Setting {
	words := func(list string, fields ...string) string {
		var words []string
		for _, item := range value.Items(option.At(list)) {
			entry, _ := item.(*value.Dict)
			var parts []string
			for _, field := range fields {
				parts = append(parts, value.Str(entry.At(field)))
			}
			words = append(words, strings.Join(parts, "."))
		}
		return strings.Join(words, " ")
	}
	types := map[string]Type{
		"bool": Bool, "boolean": Bool, "int": Int, "integer": Int, "float": Float, "list": List, "dict": Dict,
		"path": Path, "pathspec": PathSpec, "pathlist": PathList,
	}
	return Setting{
		Plugin: plugin, Name: name, Type: types[value.Str(option.At("type"))], Default: option.At("default"), Use: Foreign,
		Env: words("env", "name"), INI: words("ini", "section", "key"), Vars: words("vars", "name"),
		Doc: strings.Join(strings.Fields(strings.Join(value.Strings(option.At("description")), " ")), " "),
	}
}
