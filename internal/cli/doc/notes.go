package doc

import (
	"embed"
	"fmt"
	"strings"
	"sync"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
)

// notes holds what the declarations that muster runs on do not say. The file of a module has these keys:
//
//   - example: tasks, which the tests run.
//   - returns: its return values, each with description, type, returned and perhaps contains. A name in <> stands for
//     those that vary.
//   - also_returns: from names another file whose return values it shares, and returned says when, where that file does not.
//   - no_result: true for a statement that leaves nothing to register.
//
//go:embed keywords.yml modules/*.yml
var notes embed.FS

// readNotes returns nil for a file that is not there.
func readNotes(path string) *value.Dict {
	data, err := notes.ReadFile(path)
	if err != nil {
		return nil
	}
	parsed, err := yaml.Parse(data, yaml.Options{})
	if err != nil {
		panic(fmt.Sprintf("%s: %v", path, err)) // the tests read each one
	}
	return parsed.(*value.Dict)
}

var keywords = sync.OnceValue(func() *value.Dict { return readNotes("keywords.yml") })

func keywordPage(name string, places []string) *Page {
	text, _ := keywords().At(name).(string)
	summary, _, _ := strings.Cut(text, ". ")
	return &Page{Kind: "keyword", Name: name, Doc: value.DictOf(
		"applies_to", places, "description", text, "short_description", strings.TrimSuffix(summary, ".")+".")}
}

func moduleNotes(name string) *value.Dict { return readNotes("modules/" + name + ".yml") }

// addNotes gives the page of a native module its example, its return values and its differences from Ansible.
func (p *Page) addNotes(module string) {
	own := moduleNotes(module)
	p.Examples, _ = own.At("example").(string)
	if p.Returns = returns(own); own.At("no_result") != true && !p.Returns.Has("changed") {
		p.Returns.Set("changed", value.DictOf("description", "Whether the task changed something.", "type", "bool", "returned", "always"))
	}
	if listed := Differences(module); listed != nil {
		p.Doc.Set("differences", listed)
	}
}

func returns(notes *value.Dict) *value.Dict {
	all := &value.Dict{}
	if shared := notes.Dict("also_returns"); shared != nil {
		all = returns(moduleNotes(value.Str(shared.At("from"))))
		for name := range all.All() {
			if entry := all.Dict(name); !entry.Has("returned") {
				entry.Set("returned", shared.At("returned"))
			}
		}
	}
	all.Update(notes.Dict("returns"))
	return all
}
