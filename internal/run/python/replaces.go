package python

import (
	"os"
	"regexp"
	"strings"

	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
)

// Replaces reports whether a plugin folder has a filter, test or lookup of a short name. It reads the files as text, so
// that a project whose plugins replace nothing does not start Python to find that out.
func (b *Bridge) Replaces(kind template.Kind, name string) bool {
	names, _ := b.declared.get(pluginKey{kind, "", b.version()}, func() (map[string]bool, error) {
		names := map[string]bool{}
		for _, folder := range b.templatePluginFolders(kind) {
			for stem, path := range b.list(folder) {
				if kind == template.Lookup {
					names[stem] = true
					continue
				}
				source, _ := os.ReadFile(path) // Ansible cannot load it either
				for _, name := range declaredNames(string(source), string(kind)+"s") {
					names[name] = true
				}
			}
		}
		return names, nil
	})
	return names[strings.TrimPrefix(name, "ansible.legacy.")]
}

func (b *Bridge) templatePluginFolders(kind template.Kind) []string {
	setting := map[template.Kind]config.Key[[]string]{
		template.Filter: config.FilterPluginPath, template.Test: config.TestPluginPath, template.Lookup: config.LookupPluginPath,
	}[kind]
	return b.pluginFolders(string(kind)+"_plugins", setting)
}

// declaredNames returns the keys that a method of a plugin's class writes out, as in {'name': f} or dict(name=f). Where
// the method gets its table in another way, it returns every key and function of the file, since any may be in it.
func declaredNames(source, method string) []string {
	var body strings.Builder
	depth := -1
	for line := range strings.Lines(source) {
		code := strings.TrimLeft(line, " \t")
		switch indent := len(line) - len(code); {
		case strings.HasPrefix(code, "def "+method+"("):
			depth = indent
		case depth < 0 || strings.HasPrefix(code, "#") || strings.TrimSpace(code) == "":
		case indent > depth:
			body.WriteString(code)
		default:
			depth = -1
		}
	}
	text, keys := body.String(), `['"](\w+)['"]\s*[:\]]|[(,]\s*(\w+)\s*=[^=]`
	if !regexp.MustCompile(`return\s*(\{|dict\()`).MatchString(text) || regexp.MustCompile(`\*\*|\bfor\b`).MatchString(text) {
		text, keys = source, `['"](\w+)['"]\s*[:\],]|\bdef\s+(\w+)`
	}
	var names []string
	for _, key := range regexp.MustCompile(keys).FindAllStringSubmatch(text, -1) {
		names = append(names, key[1]+key[2])
	}
	return names
}
