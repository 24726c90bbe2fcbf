package cli

import (
	"encoding/json"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
)

// encode writes data as indented JSON, or else as YAML.
func encode(data any, asJSON bool) (string, error) {
	if asJSON {
		return value.JSON(data, value.JSONStyle{Multiline: true, Indent: "    ", SortKeys: true}), nil
	}
	return yaml.Dump(data, yaml.Style{})
}

// printJSON prints a struct for programs to read.
func (a *app) printJSON(data any) error {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(data); err != nil {
		return err
	}
	a.Display.Print("", strings.TrimSuffix(out.String(), "\n"))
	return nil
}

// under returns the dict under a key, adding it if need be.
func under(d *value.Dict, name string) *value.Dict {
	if !d.Has(name) {
		d.Set(name, &value.Dict{})
	}
	return d.Dict(name)
}
