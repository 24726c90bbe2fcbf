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
	// fragmentDirs hold the shared parts of pages that are outside any collection.
	fragmentDirs []string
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
	var fragments []string
	for _, dir := range playbookDirs {
		fragments = append(fragments, filepath.Join(dir, "doc_fragments"))
		dirs, collections = append(dirs, filepath.Join(dir, beside)), append(collections, filepath.Join(dir, "collections"))
	}
	if configured, ok := cfg.Lookup("", setting); ok {
		dirs = append(dirs, value.Strings(configured.Data())...)
	}
	if configured, ok := cfg.Lookup("", "DOC_FRAGMENT_PLUGIN_PATH"); ok {
		fragments = append(fragments, value.Strings(configured.Data())...)
	}
	return Path{Collections: append(collections, installed...), Dirs: dirs, fragmentDirs: fragments}
}

// Sections are the parts of a plugin's documentation.
type Sections struct {
	// Doc has the shape of Ansible's DOCUMENTATION. For a role it holds that of each entry point, by name.
	Doc      *value.Dict
	Examples string
	Returns  *value.Dict
	// Flaws are what Ansible would refuse the page for. The rest of it is of use all the same.
	Flaws []string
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
	add := func(found map[string]string, dir, prefix string) { addPlugins(found, kind, dir, prefix) }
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

func addPlugins(found map[string]string, kind, dir, prefix string) {
	manyToAFile := kind == "filter" || kind == "test"
	here := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		extension := filepath.Ext(path)
		if err == nil && slices.Contains([]string{".py", ".yml", ".yaml"}, extension) && entry.Name()[0] != '_' {
			name := strings.ReplaceAll(strings.TrimSuffix(path, extension), "/", ".")
			if prefix == "" { // outside a collection, folders are no part of the name
				name = strings.TrimSuffix(entry.Name(), extension)
				if extension != ".py" && !manyToAFile && !hasCode(filepath.Join(dir, strings.TrimSuffix(path, extension))) {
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

// hasCode reports whether there is a plugin's file at a path that lacks its extension.
func hasCode(stem string) bool {
	return slices.ContainsFunc([]string{".py", ".ps1", ".sh", ""}, func(extension string) bool {
		info, err := os.Stat(stem + extension)
		return err == nil && !info.IsDir()
	})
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
		for _, name := range page.Doc.Names() {
			page.requireDescriptions(page.Doc.Dict(name).Dict("options"))
		}
	} else if err = page.readSource(file); err == nil {
		if page.Doc.Len() == 0 {
			page.Flaws = append(page.Flaws, "Missing documentation")
		}
		page.addFragments(p, page.Doc, "options")
		page.addFragments(p, page.Returns, "")
		page.requireDescriptions(page.Doc.Dict("options"))
		page.requireDescriptions(page.Returns)
	}
	if err != nil {
		return Sections{}, diag.Errorf("", diag.Pos{}, "The documentation of %s in %s cannot be read: %s", name, file, err.Error())
	}
	return page, nil
}

func (s *Sections) requireDescriptions(entries *value.Dict) {
	for _, name := range entries.Names() {
		entry := entries.Dict(name)
		if entry != nil && !entry.Has("description") {
			s.Flaws = append(s.Flaws, "'"+name+"' must have a 'description' field")
		}
		s.requireDescriptions(cmp.Or(entry.Dict("suboptions"), entry.Dict("options"), entry.Dict("contains")))
	}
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
	if s.Returns, err = parse([]byte(assigned(string(source), "RETURN")), file); err != nil {
		s.Flaws = append(s.Flaws, "RETURN cannot be parsed: "+err.Error())
	}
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

// addFragments merges in what a section shares with other pages: the entries under a key, or without one the return
// values. It leaves the names of the fragments that are not to be found, such as those inside ansible-core.
func (s *Sections) addFragments(p Path, section *value.Dict, key string) {
	const extends = "extends_documentation_fragment"
	if !section.Has(extends) {
		return
	}
	names, _ := section.Delete(extends)
	var missing []string
	for _, name := range value.Strings(names) {
		fragment := p.fragment(name, key == "")
		if owner, _, _ := collection.Split(collection.Short(name)); fragment == nil && owner != "" {
			s.Flaws = append(s.Flaws, "unknown doc_fragment "+name)
		}
		if fragment == nil {
			missing = append(missing, name)
		} else if key == "" {
			fragment.Combine(section, true)
			section.Update(fragment)
		} else if shared := fragment.Dict(key).Clone(); shared.Len() > 0 {
			shared.Combine(section.Dict(key), true)
			section.Set(key, shared)
		}
	}
	if missing != nil && key != "" {
		section.Set(extends, missing)
	}
}

func (p Path) fragment(name string, returns bool) *value.Dict {
	owner, rest, _ := collection.Split(collection.Short(name))
	file, variable, _ := strings.Cut(rest, ".")
	if variable == "" && returns {
		variable = "RETURN"
	}
	dirs := p.fragmentDirs
	if dir, found := p.Collections.Dir(owner); found {
		dirs = []string{filepath.Join(dir, "plugins/doc_fragments")}
	} else if owner != "" {
		return nil
	}
	for _, dir := range dirs {
		// After the first dot comes a variable, or the rest of a path.
		for _, place := range [][2]string{{file, strings.ToUpper(variable)}, {strings.ReplaceAll(rest, ".", "/"), ""}} {
			source, _ := os.ReadFile(filepath.Join(dir, place[0]+".py"))
			if fragment, _ := parse([]byte(assigned(string(source), cmp.Or(place[1], "DOCUMENTATION"))), file); fragment != nil {
				return fragment
			}
		}
	}
	return nil
}
