package python

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/native/catalog/full"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/testbed"
)

// bridgeWithoutPython returns a bridge for a playbook's folder with some files. Its interpreter does not exist, so what
// it answers takes none.
func bridgeWithoutPython(t *testing.T, files map[string]string) *Bridge {
	t.Helper()
	dir := testbed.Tree(t, files)
	cfg, err := config.LoadFile([]string{"HOME=" + dir, "MUSTER_PYTHON=" + filepath.Join(dir, "no-python")}, dir, "")
	if err != nil {
		t.Fatal(err)
	}
	b := New(Options{Context: t.Context(), Config: cfg, Files: &userfile.Loader{}, Actions: action.NewCatalog(full.Catalog())})
	t.Cleanup(b.Close)
	b.AddPlaybookDir(dir)
	return b
}

func TestRouting(t *testing.T) {
	b := bridgeWithoutPython(t, map[string]string{
		"library/own.py": "", "library/nested/deep.sh": "", "library/ping.py": "", "library/debug.py": "", "library/notes.md": "",
		"action_plugins/copy.py": "",
	})
	const native, needsPython = "", "needs Python"
	for name, want := range map[string]string{
		"file": native, "ansible.builtin.file": native, "ansible.posix.sysctl": native,
		"own": "ansible.legacy.own", "ansible.legacy.own": "ansible.legacy.own", "deep": "ansible.legacy.deep",
		"ping": "ansible.legacy.ping", "ansible.builtin.ping": native,
		"debug": native, // which never reaches a module
		"notes": native, // and so nothing
		"copy":  needsPython, "ansible.builtin.copy": native, "some.collection.module": needsPython,
	} {
		got := native
		if act, err := b.Action(&playbook.Task{}, name, b.opts.Actions.Find(name)); err != nil {
			got = needsPython
		} else if act != nil {
			got = act.Name
		}
		if got != want {
			t.Errorf("%s routes to %q, want %q", name, got, want)
		}
	}
}

func TestTheCollectionsKeywordOrdersTheSearch(t *testing.T) {
	b := bridgeWithoutPython(t, map[string]string{
		"library/ping.py": "",
		"collections/ansible_collections/acme/old/meta/runtime.yml": "plugin_routing: {modules: {stat: {redirect: acme.new.stat}}}",
	})
	for _, c := range []struct {
		name, collections string
		native            bool
	}{
		{"ping", "ansible.builtin", true}, {"ping", "acme.old ansible.builtin ansible.legacy", true},
		{"ping", "ansible.legacy ansible.builtin", false}, {"ping", "acme.old", false},
		{"stat", "acme.old", false}, {"stat", "ansible.builtin acme.old", true}, {"file", "acme.old", true},
	} {
		r, err := b.route(c.name, strings.Fields(c.collections), b.opts.Actions.Find(c.name))
		if native := r == nil && err == nil; native != c.native {
			t.Errorf("%s under %s: got %v and %v", c.name, c.collections, r, err)
		}
	}
}

func TestALaterFolderAddsRoutes(t *testing.T) {
	b := bridgeWithoutPython(t, map[string]string{"site.yml": ""})
	if act, _ := b.Action(&playbook.Task{}, "own", nil); act != nil {
		t.Fatalf("got %s before its role", act.Name)
	}
	b.AddDir(testbed.Tree(t, map[string]string{"library/own.py": ""}))
	if act, err := b.Action(&playbook.Task{}, "own", nil); act == nil {
		t.Errorf("got nothing after its role, with %v", err)
	}
}

func TestWhichPluginsAreReplaced(t *testing.T) {
	b := bridgeWithoutPython(t, map[string]string{
		"filter_plugins/own.py":  "def lower(x): ...\nclass FilterModule:\n    def filters(self):\n        return {'upper': lower}\n",
		"lookup_plugins/file.py": "",
	})
	if !b.Replaces(template.Filter, "upper") || !b.Replaces(template.Lookup, "ansible.legacy.file") {
		t.Error("a plugin of the project's is passed over")
	}
	if b.Replaces(template.Filter, "lower") || b.Replaces(template.Test, "upper") || b.Replaces(template.Lookup, "ansible.builtin.file") {
		t.Error("a native plugin is taken for replaced")
	}
}
