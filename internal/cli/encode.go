package cli

import (
	"github.com/muster/muster/internal/value"
	"github.com/muster/muster/internal/yaml"
)

// encode writes data as indented JSON, or else as YAML.
func encode(data any, asJSON bool) (string, error) {
	if asJSON {
		return value.JSON(data, value.JSONStyle{Multiline: true, Indent: "    ", SortKeys: true}), nil
	}
	return yaml.Dump(data, yaml.Style{})
}

// under returns the dict under a key, adding it if need be.
func under(d *value.Dict, name string) *value.Dict {
	if !d.Has(name) {
		d.Set(name, &value.Dict{})
	}
	return d.Dict(name)
}
