// Package doc finds and renders the documentation of modules, plugins, roles and keywords. That of native parts
// comes from the declarations that muster runs on, and from the notes embedded here. That of Python content is read as
// text, without starting Python.
package doc

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/catalog/full"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/pydoc"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
)

// Kinds lists what there are pages for.
func Kinds() []string {
	return strings.Fields("module become cache callback cliconf connection filter httpapi inventory keyword lookup " +
		"netconf role shell strategy test vars")
}

// Page is the documentation of one thing.
type Page struct {
	Kind, Name string
	// File is empty for what is native.
	File string
	// Doc has the shape of Ansible's DOCUMENTATION. For a role it holds that of each entry point, by name.
	Doc      *value.Dict
	Examples string
	Returns  *value.Dict
	// Flaws are as in [pydoc.Sections].
	Flaws []string
}

// Summary returns the page's one-line description.
func (p *Page) Summary() string {
	doc := p.Doc
	if p.Kind == "role" {
		doc = doc.Dict("main")
	}
	return plain(strings.Join(value.Strings(doc.At("short_description")), " "))
}

// Library is where pages are looked for.
type Library struct {
	Actions *action.Catalog
	Config  *config.Config
	pydoc.Path
}

// files returns the files of a kind's pages: outside collections, and in one collection or, without an owner, in all.
func (l *Library) files(kind, owner string) map[string]string {
	if owner != "" {
		return l.Files(kind, owner)
	}
	var owners []string
	for _, dir := range l.Collections {
		for _, c := range galaxy.ListCollections(galaxy.CollectionsFolder(dir)) {
			owners = append(owners, c.Name)
		}
	}
	return l.Files(kind, owners...)
}

func (l *Library) read(kind, name, file string) (*Page, error) {
	s, err := l.Read(kind, name, file)
	if err != nil {
		return nil, err
	}
	return &Page{Kind: kind, Name: name, File: file, Doc: s.Doc, Examples: s.Examples, Returns: s.Returns, Flaws: s.Flaws}, nil
}

// Names lists the pages of a kind, sorted.
func (l *Library) Names(kind string) []string {
	names := slices.Concat(l.nativeNames(kind), slices.Collect(maps.Keys(l.files(kind, ""))))
	slices.Sort(names)
	return slices.Compact(names)
}

// Find returns a page, or nil.
func (l *Library) Find(kind, name string) (*Page, error) {
	page := l.native(kind, name)
	owner, _, _ := collection.Split(name)
	if own := owner == "" || owner == collection.Legacy; page == nil || own { // the user's takes over a short name
		if file := l.Files(kind, owner)[collection.Short(name)]; file != "" && owner != collection.Builtin {
			return l.read(kind, name, file)
		}
	}
	return page, nil
}

// All returns every page of a kind, or those of one collection. A page that cannot be read goes to fail, and is left
// out.
func (l *Library) All(kind, owner string, fail func(error)) (pages []*Page) {
	files := l.files(kind, owner)
	for _, name := range l.Names(kind) {
		if holder, _, _ := collection.Split(name); owner != "" && owner != cmp.Or(holder, collection.Legacy) {
			continue
		}
		page, err := l.native(kind, name), error(nil)
		if page == nil || files[name] != "" && !strings.Contains(name, ".") {
			page, err = l.read(kind, name, files[name])
		}
		if err != nil {
			fail(err)
		} else {
			pages = append(pages, page)
		}
	}
	return pages
}

func qualified(name string) string {
	if _, _, ok := collection.Split(name); ok {
		return name
	}
	return collection.Builtin + "." + name
}

// qualifiedModule names a native module by the collection that has it in Ansible.
func qualifiedModule(short string) string {
	if spec := full.Find(short); spec != nil {
		return qualified(spec.QualifiedName())
	}
	return qualified(short)
}

// nativePlugins returns the plugins of the kinds that have no catalog of their own.
func nativePlugins(kind string) []string {
	return strings.Fields(map[string]string{
		"become": "su sudo community.general.doas", "cache": "jsonfile memory", "shell": "sh", "vars": "host_group_vars",
		"callback":   "default junit minimal oneline ansible.posix.json ansible.posix.profile_tasks ansible.posix.timer",
		"connection": "local ssh community.docker.docker community.general.chroot containers.podman.podman",
		"strategy":   "free host_pinned linear",
	}[kind])
}

func (l *Library) nativeNames(kind string) (names []string) {
	switch kind {
	case "keyword":
		return slices.Collect(maps.Keys(playbook.KeywordPlaces()))
	case "module":
		for _, name := range slices.AppendSeq(l.Actions.Names(), maps.Keys(statements())) {
			names = append(names, qualifiedModule(name))
		}
	case "filter", "test", "lookup":
		names = slices.Clone(template.Names(template.Kind(kind)))
	case "inventory":
		names = inventory.PluginNames()
	default:
		names = nativePlugins(kind)
	}
	for i, name := range names {
		names[i] = qualified(name)
	}
	return names
}

func (l *Library) native(kind, name string) *Page {
	page := &Page{Kind: kind, Name: qualified(collection.Short(name))}
	switch kind {
	case "keyword":
		if places := playbook.KeywordPlaces()[name]; places != nil {
			return keywordPage(name, places)
		}
	case "module":
		return l.nativeModule(name)
	case "filter", "test", "lookup":
		if summary, header := template.Describe(template.Kind(kind), page.Name); summary != "" {
			_, short, _ := collection.Split(page.Name)
			page.Doc = value.DictOf("name", short, "short_description", summary, "description", []string{summary, "Parameters: " + header})
			return page
		}
	default:
		if slices.Contains(l.nativeNames(kind), page.Name) {
			_, short, _ := collection.Split(page.Name)
			page.Doc = value.DictOf("name", short, "short_description", "Built into muster", "options", l.settings(kind+"/"+short))
			return page
		}
	}
	return nil
}

func (l *Library) nativeModule(name string) *Page {
	short := collection.Short(name)
	summary, schema := statements()[short], undeclared(short)
	if found := l.Actions.Find(name); found != nil {
		if short, summary = found.Name, found.Summary; found.Schema != nil {
			schema = found.Schema
		}
	} else if summary == "" {
		return nil
	}
	page := &Page{Kind: "module", Name: qualifiedModule(short), Doc: value.DictOf("module", short, "short_description", summary)}
	if schema != nil {
		page.Doc.Set("options", parameters(schema()))
	}
	page.addNotes(short)
	return page
}

// present makes a dict of the pairs whose values say something.
func present(pairs ...any) *value.Dict {
	d := &value.Dict{}
	for name, v := range value.DictOf(pairs...).All() {
		if value.Truth(v) || name == "default" && v != nil {
			d.Set(name, v)
		}
	}
	return d
}

func parameters(schema *param.Schema) *value.Dict {
	options := &value.Dict{}
	for _, p := range schema.Params {
		if p.Internal() {
			continue
		}
		option := present("description", p.Doc, "type", p.Type, "elements", p.Elements, "aliases", p.Aliases,
			"choices", p.Choices, "default", p.Default, "required", p.Required, "no_log", p.Secret)
		if p.Options != nil {
			option.Set("suboptions", parameters(p.Options))
		}
		options.Set(p.Name, option)
	}
	return options
}

func (l *Library) settings(plugin string) *value.Dict {
	options := &value.Dict{}
	for v := range l.Config.All() {
		if v.Plugin == plugin {
			options.Set(v.Name, l.Config.Describe(v.Setting))
		}
	}
	return options
}
