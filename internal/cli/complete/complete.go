// Package complete finds the names that a shell may offer on Tab. It only reads files: it runs no inventory script,
// plugin or template, opens no vault, asks nothing and contacts no host. What it cannot read, it leaves out in silence.
package complete

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/host/native/catalog/full"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/pydoc"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/action"
)

// Project is the working folder, as a command line that is still being typed sees it.
type Project struct {
	Inventories, Operands []string
	// Typed is the start of the name that is wanted.
	Typed string

	config *config.Config
	files  *userfile.Loader
}

// Open reads the settings, and reports whether it could.
func (p *Project) Open(ctx context.Context) bool {
	dir, err := os.Getwd()
	if err == nil {
		// These inventory plugins are the ones that only parse text.
		p.config, err = config.Load(append(os.Environ(), "ANSIBLE_INVENTORY_ENABLED=host_list,yaml,ini,toml"), dir)
	}
	p.files = &userfile.Loader{Context: ctx}
	return err == nil
}

// Plain reports whether a name, with the description that may follow a tab, is fit to go to a terminal as one line.
func Plain(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
}

// inventory calls names on the inventory, if there is one.
func (p *Project) inventory(names func(*inventory.Inventory) []string) []string {
	sources := p.Inventories
	if len(sources) == 0 {
		sources = config.Inventory.In(p.config)
	}
	inv, err := inventory.Load(sources, inventory.Options{Config: p.config, Files: p.files, Context: p.files.Context})
	if err != nil {
		return nil
	}
	return sorted(names(inv))
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// Hosts returns the inventory's hosts.
func (p *Project) Hosts() []string { return p.inventory((*inventory.Inventory).HostNames) }

// Groups returns its groups.
func (p *Project) Groups() []string { return p.inventory((*inventory.Inventory).GroupNames) }

// Patterns returns both.
func (p *Project) Patterns() []string {
	return p.inventory(func(inv *inventory.Inventory) []string { return slices.Concat(inv.GroupNames(), inv.HostNames()) })
}

// Variables returns those that the inventory gives any group, or the host that the first operand names.
func (p *Project) Variables() []string {
	return p.inventory(func(inv *inventory.Inventory) (names []string) {
		for _, group := range inv.Groups() {
			names = append(names, group.Vars().Names()...)
		}
		if host := inv.Host(p.Operands[0]); host != nil {
			names = append(names, host.Vars().Names()...)
		}
		for _, dir := range append(slices.Clone(inv.Dirs()), ".") {
			layers, _ := inv.HostVars(dir, p.Operands[0])
			for _, group := range inv.GroupNames() {
				more, _ := inv.GroupVars(dir, group)
				layers = append(layers, more...)
			}
			for _, layer := range layers {
				names = append(names, layer.Vars.Names()...)
			}
		}
		return names
	})
}

// Tags returns those of the playbooks among the operands.
func (p *Project) Tags() []string {
	tags := []string{"all", "tagged", "untagged"}
	p.walk(true, func(t *playbook.Task) {
		for _, tag := range t.Keywords[playbook.Tags].All() {
			tags = append(tags, run.CommaSeparated(value.Strings(tag.Value))...)
		}
	})
	return slices.DeleteFunc(sorted(tags), value.HasMarkup)
}

// Tasks returns the names at which a run of those playbooks can start.
func (p *Project) Tasks() (names []string) {
	p.walk(false, func(t *playbook.Task) { names = append(names, t.Name()) })
	return slices.DeleteFunc(jinja.Distinct(names), func(name string) bool { return name == "" })
}

// walk visits the tasks of the playbooks among the operands or, if there are none yet, of those in the working folder.
func (p *Project) walk(intoIncludes bool, visit func(*playbook.Task)) {
	paths := p.Operands
	if len(paths) == 0 {
		paths, _ = filepath.Glob("*.y*ml") // the pattern is well formed
	}
	loader := &playbook.Loader{
		Files: p.files, RolesPath: config.RolesPath.In(p.config), Skip: func(*playbook.Play, error) {},
		Collections: run.Collections(p.config, jinja.Map(paths, filepath.Dir)...),
		Evaluate: func(_ *playbook.Context, v any) (any, error) {
			if value.HasMarkup(value.Repr(v)) {
				return nil, errors.ErrUnsupported
			}
			return v, nil
		},
	}
	seen := map[string]bool{}
	var each func(*playbook.Task)
	each = func(t *playbook.Task) {
		if visit(t); !intoIncludes || !t.Includes() {
			return
		}
		if key := t.Target(t.Args) + value.Repr(t.Args); !seen[key] {
			seen[key] = true
			if unit, err := loader.Include(t, playbook.Inclusion{Args: t.Args}); err == nil {
				playbook.Walk(unit.Steps, each)
			}
		}
	}
	for _, path := range paths {
		if pb, err := loader.Load(path); err == nil {
			for _, play := range pb.Plays {
				playbook.Walk(slices.Concat(play.Sections[:]...), each)
			}
		}
	}
}

// Modules returns the native ones and those in library folders and, once a dot is typed, those of the collections.
func (p *Project) Modules() []string {
	names := action.NewCatalog(full.Catalog()).Names()
	path := pydoc.NewPath(p.config, "module", nil, []string{"."}, run.Collections(p.config))
	var collections []string
	if namespace, _, dotted := strings.Cut(p.Typed, "."); dotted {
		for _, name := range slices.Clone(names) {
			names = append(names, "ansible.builtin."+name)
		}
		for _, root := range path.Collections {
			for _, dir := range []string{root, filepath.Join(root, "ansible_collections")} {
				entries, _ := os.ReadDir(filepath.Join(dir, namespace)) // most roots lack the namespace
				collections = append(collections, jinja.Map(entries, func(e os.DirEntry) string { return namespace + "." + e.Name() })...)
			}
		}
	}
	return sorted(slices.AppendSeq(names, maps.Keys(path.Files("module", collections...))))
}

// Arguments returns the parameters of a native module as NAME= and, once that is typed, with each of its choices.
func (p *Project) Arguments(module string) (offers []string) {
	act := action.NewCatalog(full.Catalog()).Find(module)
	if act == nil || act.Schema == nil {
		return nil
	}
	for _, param := range act.Schema().Params {
		if !strings.HasPrefix(p.Typed, param.Name+"=") && !param.Internal() {
			offers = append(offers, param.Name+"=")
			continue
		}
		choices := param.Choices
		if param.Type == "bool" {
			choices = []any{"true", "false"}
		}
		for _, choice := range choices {
			offers = append(offers, param.Name+"="+value.Str(choice))
		}
	}
	return sorted(offers)
}

// Runs returns the ids of the latest runs, each with its time after a tab.
func (p *Project) Runs() []string {
	const latest = 50
	ids, options := []string{"last"}, record.OptionsFrom(p.config)
	if !options.Exists() { // opening would create it
		return ids
	}
	store, err := record.Open(options)
	if err != nil {
		return ids
	}
	defer store.Close()
	runs, _ := store.List(latest)
	for _, info := range runs {
		ids = append(ids, info.ID+"\t"+info.Started.Local().Format("2006-01-02 15:04"))
	}
	return ids
}
