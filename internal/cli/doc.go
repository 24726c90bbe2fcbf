package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cli/doc"
	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/host/native/catalog/full"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/pydoc"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/exit"
)

type docFlags struct {
	kind, playbookDir, entryPoint  string
	dirs                           []string
	list, listFiles, snippet, json bool
	dump, lenient                  bool
	// anyKind is true without -t: a name that is no module may then be something else.
	anyKind bool
}

func docCommand(a *app) *cobra.Command {
	var f docFlags
	cmd := &cobra.Command{
		Use: "doc [NAME...]", Short: "Show the documentation of modules, plugins, roles and keywords",
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			f.anyKind = !cmd.Flags().Changed("type") && !f.snippet
			return a.doc(cmd.Context(), &f, names)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.kind, "type", "t", "module", "the `kind` of thing: "+strings.Join(doc.Kinds(), ", "))
	flags.BoolVarP(&f.list, "list", "l", false, "list them all, or those of the collection NAME")
	flags.BoolVarP(&f.listFiles, "list_files", "F", false, "the same, with their files")
	flags.BoolVarP(&f.snippet, "snippet", "s", false, "show a task that calls the module")
	flags.BoolVarP(&f.json, "json", "j", false, "write JSON")
	flags.StringVarP(&f.entryPoint, "entry-point", "e", "", "show only this `entry` point of a role")
	flags.StringArrayVarP(&f.dirs, "module-path", "M", nil, "more `folders` of modules or plugins")
	flags.VarP(flags.Lookup("module-path").Value, "roles-path", "r", "more `folders` of roles")
	flags.StringVar(&f.playbookDir, "playbook-dir", "", "also look beside the playbooks in this `folder`")
	flags.BoolVar(&f.dump, "metadata-dump", false, "have Ansible's own ansible-doc write every page as JSON")
	flags.BoolVar(&f.lenient, "no-fail-on-errors", false, "only warn of a page that has a fault")
	cmd.MarkFlagsMutuallyExclusive("list", "list_files", "snippet", "entry-point")
	return cmd
}

// library says where the pages of a kind are: in the given folders, beside the playbooks, and where the settings say.
func (a *app) library(kind string, dirs, playbookDirs []string) *doc.Library {
	path := pydoc.NewPath(a.Config, kind, dirs, playbookDirs, run.Collections(a.Config))
	return &doc.Library{Actions: action.NewCatalog(full.Catalog()), Config: a.Config, Path: path}
}

func (a *app) doc(ctx context.Context, f *docFlags, names []string) error {
	if err := checkChoice("--type", f.kind, doc.Kinds()); err != nil {
		return err
	}
	if f.dump {
		return a.handOver("doc", "--metadata-dump")
	}
	// A program that asks under Ansible's name, such as an editor or a linter, counts on all of Ansible's fields.
	if f.json && a.linked != nil {
		if err := a.tryHandOver("doc"); err != nil {
			return err
		}
	}
	var faults []error
	data, texts := &value.Dict{}, []string(nil)
	switch {
	case f.list || f.listFiles:
		library := a.docLibrary(f, f.kind)
		if err := checkOwners(library, names); err != nil {
			return err
		}
		data, texts = a.docIndex(library, f, names)
		names = nil
	case len(names) == 0:
		return exit.Optionsf("Missing name(s), incorrect options passed for detailed documentation.")
	case f.snippet && f.kind != "module":
		return exit.Optionsf("Snippets are only available for modules.")
	}
	for _, name := range names {
		pages, err := a.findPages(f, name)
		if faults = append(faults, err); pages == nil {
			continue
		}
		page := pages[0]
		if page.Flaws != nil {
			faults = append(faults, fmt.Errorf("The documentation of %s in %s is faulty: %s", name, page.File, strings.Join(page.Flaws, "; ")))
		}
		if f.kind == "role" && f.entryPoint != "" {
			page.Doc = value.DictOf(f.entryPoint, page.Doc.At(f.entryPoint))
		}
		if data.Set(name, page.Data()); f.snippet {
			texts = append(texts, page.Snippet())
		} else {
			for _, page := range pages {
				texts = append(texts, page.Text())
			}
		}
	}
	if f.json {
		text, _ := encode(data, true)
		texts = []string{text}
	}
	fault := errors.Join(faults...)
	if fault != nil && f.lenient {
		a.Warn(diag.Warning{Msg: fault.Error()})
		fault = nil
	}
	if texts == nil {
		return fault
	}
	return cmp.Or(a.page(ctx, strings.Join(texts, "\n")), fault)
}

// checkOwners requires the collections to be listed to be installed, or to have native parts.
func checkOwners(library *doc.Library, owners []string) error {
	for _, owner := range owners {
		if err := galaxy.CheckCollectionName(owner); err != nil {
			return err
		}
		hasPart := func(kind string) bool {
			return slices.ContainsFunc(library.Names(kind), func(name string) bool { return strings.HasPrefix(name, owner+".") })
		}
		if _, installed := library.Collections.Dir(owner); !installed && owner != collection.Legacy && !slices.ContainsFunc(doc.Kinds(), hasPart) {
			return fmt.Errorf("unable to locate collection %s", owner)
		}
	}
	return nil
}

func (a *app) docLibrary(f *docFlags, kind string) *doc.Library {
	return a.library(kind, filepath.SplitList(strings.Join(f.dirs, ":")),
		filepath.SplitList(cmp.Or(f.playbookDir, config.PlaybookDir.In(a.Config))))
}

// findPages returns the page of a name, or warns that there is none. Without -t, a name that is no module gets the page
// of each filter, test, lookup and keyword that has it.
func (a *app) findPages(f *docFlags, name string) (pages []*doc.Page, err error) {
	kinds := []string{f.kind}
	if f.anyKind {
		kinds = append(kinds, "filter", "test", "lookup", "keyword")
	}
	for _, kind := range kinds {
		page, err := a.docLibrary(f, kind).Find(kind, name)
		switch {
		case err != nil:
			return nil, err
		case page != nil && kind == f.kind:
			return []*doc.Page{page}, nil
		case page != nil:
			pages = append(pages, page)
		}
	}
	if pages == nil {
		var known []string
		for _, kind := range kinds {
			known = append(known, a.docLibrary(f, kind).Names(kind)...)
		}
		a.Warn(diag.Warning{Msg: name + " was not found", Hint: nearestPage(name, known)})
	}
	return pages, nil
}

func nearestPage(name string, names []string) string {
	for _, full := range slices.Clone(names) {
		names = append(names, strings.TrimPrefix(full, "ansible.builtin."))
	}
	return diag.DidYouMean(name, names)
}

func (a *app) docIndex(library *doc.Library, f *docFlags, owners []string) (*value.Dict, []string) {
	if len(owners) == 0 {
		owners = []string{""}
	}
	index, width := &value.Dict{}, 0
	for _, owner := range owners {
		for _, page := range library.All(f.kind, owner, func(err error) { a.Warn(diag.Warning{Msg: err.Error()}) }) {
			if index.Set(page.Name, cmp.Or(page.Summary(), "UNDOCUMENTED")); f.listFiles {
				index.Set(page.Name, cmp.Or(page.File, "native"))
			}
			width = max(width, len(page.Name))
		}
	}
	var lines []string
	for name, text := range index.All() {
		lines = append(lines, fmt.Sprintf("%-*s %s", width, name, text))
	}
	return index, lines
}
