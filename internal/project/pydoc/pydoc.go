// Package pydoc finds Python plugins and roles, and reads their documentation as text, without starting Python.
package pydoc

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
)

// Path is where the plugins or roles of one kind are looked for.
type Path struct {
	Collections collection.Path
	// Dirs hold those that are outside any collection.
	Dirs []string
}

// NewPath returns the path of a kind: the given folders, those beside the playbooks, and those that the settings name.
func NewPath(cfg *config.Config, kind string, dirs, playbookDirs []string, installed collection.Path) Path {
	beside, setting := kind+"_plugins", "DEFAULT_"+strings.ToUpper(kind)+"_PLUGIN_PATH"
	switch kind {
	case "module":
		beside, setting = "library", string(config.ModulePath)
	case "role":
		beside, setting = "roles", string(config.RolesPath)
	}
	var collections collection.Path
	for _, dir := range playbookDirs {
		dirs, collections = append(dirs, filepath.Join(dir, beside)), append(collections, filepath.Join(dir, "collections"))
	}
	if configured, ok := cfg.Lookup("", setting); ok {
		dirs = append(dirs, value.Strings(configured.Data())...)
	}
	return Path{Collections: append(collections, installed...), Dirs: dirs}
}

// Sections are the parts of a plugin's documentation.
type Sections struct {
	// Doc has the shape of Ansible's DOCUMENTATION. For a role it holds that of each entry point, by name.
	Doc      *value.Dict
	Examples string
	Returns  *value.Dict
}

// Options returns the options that a plugin documents, or nil.
func (p Path) Options(kind, name string) *value.Dict {
	owner, _, _ := collection.Split(name)
	file := p.Files(kind, owner)[collection.Short(name)]
	if file == "" {
		return nil
	}
	sections, _ := p.Read(kind, name, file) // what cannot be read documents nothing
	return sections.Doc.Dict("options")
}

// Files returns, by name, the file of each plugin or the folder of each role: outside collections, and in the named ones.
func (p Path) Files(kind string, collections ...string) map[string]string {
	found := map[string]string{}
	inside := "plugins/" + kind
	if kind == "module" {
		inside += "s"
	}
	add := addPlugins
	if kind == "role" {
		inside, add = "roles", addRoles
	}
	for _, dir := range p.Dirs {
		add(found, dir, "")
	}
	for _, name := range collections {
		if dir, ok := p.Collections.Dir(name); ok {
			add(found, filepath.Join(dir, inside), name+".")
		}
	}
	return found
}

func addRoles(found map[string]string, dir, prefix string) {
	entries, _ := os.ReadDir(dir) // most of the folders of a search path do not exist
	for _, entry := range entries {
		if meta := filepath.Join(dir, entry.Name(), "meta"); found[prefix+entry.Name()] == "" {
			if _, err := os.Stat(meta); err == nil {
				found[prefix+entry.Name()] = filepath.Dir(meta)
			}
		}
	}
}

func addPlugins(found map[string]string, dir, prefix string) {
	here := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		extension := filepath.Ext(path)
		if err == nil && slices.Contains([]string{".py", ".yml", ".yaml"}, extension) && entry.Name()[0] != '_' {
			name := strings.ReplaceAll(strings.TrimSuffix(path, extension), "/", ".")
			if prefix == "" { // outside a collection, folders are no part of the name
				name = strings.TrimSuffix(entry.Name(), extension)
				if extension != ".py" && here[name] != filepath.Join(dir, strings.TrimSuffix(path, extension)+".py") {
					return nil // and YAML that is not beside a plugin's code may be anything
				}
			}
			here[prefix+name] = filepath.Join(dir, path) // a YAML file beside the code sorts later, and wins
		}
		return nil
	})
	for name, path := range here {
		found[name] = cmp.Or(found[name], path)
	}
}

func parse(text []byte, file string) (*value.Dict, error) {
	data, err := yaml.Parse(text, yaml.Options{File: file, Duplicates: yaml.IgnoreDuplicates})
	d, _ := data.(*value.Dict)
	return d, err
}

// Read returns the documentation in one of the places that [Path.Files] gave.
func (p Path) Read(kind, name, file string) (page Sections, err error) {
	if kind == "role" {
		page.Doc, err = entryPoints(file)
	} else if err = page.readSource(file); err == nil {
		p.addFragments(page.Doc)
	}
	if err != nil {
		return Sections{}, diag.Errorf("", diag.Pos{}, "The documentation of %s in %s cannot be read: %s", name, file, err.Error())
	}
	return page, nil
}

func entryPoints(role string) (*value.Dict, error) {
	for _, name := range []string{"argument_specs.yml", "argument_specs.yaml", "main.yml", "main.yaml"} {
		file := filepath.Join(role, "meta", name)
		if text, err := os.ReadFile(file); err == nil {
			meta, err := parse(text, file)
			if specs := meta.Dict("argument_specs"); specs != nil {
				return specs, err
			}
			main := &value.Dict{}
			if description := meta.Dict("galaxy_info").At("description"); value.Truth(description) {
				main.Set("short_description", description)
			}
			return value.DictOf("main", main), err
		}
	}
	return &value.Dict{}, nil
}

func (s *Sections) readSource(file string) error {
	source, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if filepath.Ext(file) != ".py" {
		sections, err := parse(source, file)
		s.Doc, s.Returns = sections.Dict("DOCUMENTATION").Clone(), sections.Dict("RETURN")
		s.Examples, _ = sections.At("EXAMPLES").(string)
		return err
	}
	s.Examples = assigned(string(source), "EXAMPLES")
	s.Returns, _ = parse([]byte(assigned(string(source), "RETURN")), file) // the page is of use without it
	s.Doc, err = parse([]byte(assigned(string(source), "DOCUMENTATION")), file)
	s.Doc = s.Doc.Clone()
	return err
}

// assigned returns the triple-quoted string that Python source gives a variable.
func assigned(source, variable string) string {
	m := regexp.MustCompile(`(?m)^[ \t]*` + regexp.QuoteMeta(variable) + `(?:: str)? *= *([rRuU]?)("""|''')`).FindStringSubmatchIndex(source)
	if m == nil {
		return ""
	}
	body, _, _ := strings.Cut(source[m[5]:], source[m[4]:m[5]])
	literal, _ := value.Literal(source[m[2]:m[5]] + body + source[m[4]:m[5]])
	text, _ := literal.(string)
	return text
}

// addFragments merges in the options that a page shares with others, and names those that are not to be found, which
// are the ones inside ansible-core.
func (p Path) addFragments(doc *value.Dict) {
	const key = "extends_documentation_fragment"
	fragments, _ := doc.Delete(key)
	var missing []string
	for _, name := range value.Strings(fragments) {
		owner, rest, _ := collection.Split(name)
		file, variable, _ := strings.Cut(rest, ".")
		dir, found := p.Collections.Dir(owner)
		if !found {
			missing = append(missing, name)
			continue
		}
		source, _ := os.ReadFile(filepath.Join(dir, "plugins/doc_fragments", file+".py"))
		fragment, _ := parse([]byte(assigned(string(source), cmp.Or(strings.ToUpper(variable), "DOCUMENTATION"))), file)
		if fragment == nil {
			missing = append(missing, name)
		} else if options := fragment.Dict("options").Clone(); options.Len() > 0 {
			options.Combine(doc.Dict("options"), true)
			doc.Set("options", options)
		}
	}
	if missing != nil {
		doc.Set(key, missing)
	}
}
