package lookup

import (
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/ini"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

func iniFile(c jinja.Call, term string) []any {
	key, options := iniTerm(c, term)
	dialect := ini.Dialect{
		KeepCase: flag(options.At("case_sensitive")), BareKeys: flag(options.At("allow_no_value")) || flag(options.At("allow_none")),
	}
	section := iniSection(c, dialect, options)
	keys := []string{dialect.Key(key)}
	if flag(options.At("re")) {
		re := plugin.Regexp(key, false, false)
		keys = slices.DeleteFunc(section.Names(), func(name string) bool { return jinja.Must(re.Match(name)) == nil })
	} else if !section.Has(keys[0]) {
		return value.Items(options.At("default"))
	}
	var found []any
	for _, key := range keys {
		if text, ok := section.At(key).(string); ok && flag(options.At("interpolation")) {
			found = append(found, jinja.Must(dialect.Interpolate(text, section)))
		} else if ok {
			found = append(found, text)
		}
	}
	return found
}

// iniTerm reads a term in which the key may stand before, between or after the options.
func iniTerm(c jinja.Call, term string) (string, *value.Dict) {
	defaults := map[string]any{
		"type": "ini", "file": "ansible.ini", "section": "global", "re": false, "encoding": "utf-8", "default": "",
		"case_sensitive": false, "allow_no_value": false, "allow_none": false, "interpolation": true,
	}
	phrases := jinja.Must(plugin.Regexp(`\s+(?=\w+=)`, false, false).Split(strings.TrimSpace(term), 0))
	options, keys := withOptions(c, phrases, defaults, "%s is not a valid option.")
	if len(keys) == 0 {
		jinja.Failf("No key to look up was provided as first term within string inline options: %s", term)
	}
	return keys[0], options
}

// iniSection returns the options of the section that is asked for, over those that it inherits.
func iniSection(c jinja.Call, dialect ini.Dialect, options *value.Dict) *value.Dict {
	text, name, path, added := readTable(c, options), c.Str(options.At("section")), c.Str(options.At("file")), 0
	if options.At("type") == "properties" {
		text, name, added = "[properties]\n"+text, "properties", 1
	} else if options.At("type") != "ini" {
		jinja.Failf("the type must be ini or properties")
	}
	file, err := dialect.Parse(text, path)
	if err != nil {
		problem := "Source contains parsing errors"
		if errors.Is(err, ini.ErrDuplicate) {
			problem = "Duplicate option"
		}
		jinja.Failf("%s in '%s', line %d: %s", problem, path, diag.Locate(err, "", diag.Pos{}).Pos.Line-added, err.Error())
	}
	if file.Section(name) == nil && name != ini.Defaults {
		jinja.Failf("No section '%s' in %s", name, path)
	}
	values := &value.Dict{}
	for _, e := range file.Options(name) {
		if values.Set(e.Key, e.Value); e.Bare {
			values.Set(e.Key, nil)
		}
	}
	return values
}
