package doc

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/collection"
)

// files returns, by name, the file of each plugin or the folder of each role: outside collections, and in one
// collection or, without an owner, in all.
func (l *Library) files(kind, owner string) map[string]string {
	found := map[string]string{}
	inside := "plugins/" + kind
	if kind == "module" {
		inside += "s"
	}
	add := addPlugins
	if kind == "role" {
		inside, add = "roles", addRoles
	}
	for _, dir := range l.Dirs {
		add(found, dir, "")
	}
	for _, name := range l.owners(owner) {
		if dir, ok := l.Collections.Dir(name); ok {
			add(found, filepath.Join(dir, inside), name+".")
		}
	}
	return found
}

func (l *Library) owners(only string) (names []string) {
	if only != "" {
		return []string{only}
	}
	for _, dir := range l.Collections {
		for _, c := range galaxy.ListCollections(galaxy.CollectionsFolder(dir)) {
			names = append(names, c.Name)
		}
	}
	return names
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

func (l *Library) read(kind, name, file string) (*Page, error) {
	page := &Page{Kind: kind, Name: name, File: file}
	var err error
	if kind == "role" {
		page.Doc, err = entryPoints(file)
	} else if err = page.readSource(); err == nil {
		l.addFragments(page.Doc)
	}
	if err != nil {
		return nil, diag.Errorf("", diag.Pos{}, "The documentation of %s in %s cannot be read: %s", name, file, err.Error())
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
			return value.DictOf("main", present("short_description", meta.Dict("galaxy_info").At("description"))), err
		}
	}
	return &value.Dict{}, nil
}

func (p *Page) readSource() error {
	source, err := os.ReadFile(p.File)
	if err != nil {
		return err
	}
	if filepath.Ext(p.File) != ".py" {
		sections, err := parse(source, p.File)
		p.Doc, p.Returns = sections.Dict("DOCUMENTATION").Clone(), sections.Dict("RETURN")
		p.Examples, _ = sections.At("EXAMPLES").(string)
		return err
	}
	p.Examples = assigned(string(source), "EXAMPLES")
	p.Returns, _ = parse([]byte(assigned(string(source), "RETURN")), p.File) // the page is of use without it
	p.Doc, err = parse([]byte(assigned(string(source), "DOCUMENTATION")), p.File)
	p.Doc = p.Doc.Clone()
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
func (l *Library) addFragments(doc *value.Dict) {
	const key = "extends_documentation_fragment"
	fragments, _ := doc.Delete(key)
	var missing []string
	for _, name := range value.Strings(fragments) {
		owner, rest, _ := collection.Split(name)
		file, variable, _ := strings.Cut(rest, ".")
		dir, found := l.Collections.Dir(owner)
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
