//go:build privileged

package system

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/muster/muster/internal/module/moduletest"
	"github.com/muster/muster/internal/testbed"
)

var dnf5Tree = flag.String("dnf5", "", "run the scenarios for dnf5 over the system in this `folder`")

func TestRoot(t *testing.T) { forEachScenario(t, "root", overlayOf("/", "dnf4")) }

func TestDnf5(t *testing.T) {
	if *dnf5Tree == "" {
		t.Skip("it needs a system that has dnf5; see README.md")
	}
	forEachScenario(t, "dnf5", overlayOf(*dnf5Tree, "dnf5"))
}

// overlayOf gives each scenario the test keys in /srv/keys, a web server for /srv as the variable web, and the name of
// the tree's dnf as backend.
func overlayOf(tree, backend string) func(*testing.T) place {
	return func(t *testing.T) place {
		t.Parallel()
		keys, _ := filepath.Abs("testdata/keys")
		dir, programs := t.TempDir(), filepath.Dir(*moduletest.Ansible)
		if *moduletest.Ansible == "" {
			programs = testbed.Programs(t)
		}
		root := testbed.NewRootOf(t, tree, dir, keys, programs)
		root.Sh(t, "mkdir -p /srv; cp -r '"+keys+"' /srv/keys")
		web := httptest.NewServer(http.FileServer(http.Dir(root.Path("/srv"))))
		t.Cleanup(web.Close)
		return place{dir, "ansible_connection=local backend=" + backend + " web=" + web.URL, root.Command}
	}
}
