//go:build privileged

package system

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/muster/muster/internal/module/moduletest"
	"github.com/muster/muster/internal/testbed"
)

// TestRoot gives each scenario the test keys in /srv/keys, and a web server for /srv as the variable web.
func TestRoot(t *testing.T) {
	keys, _ := filepath.Abs("testdata/keys")
	forEachScenario(t, "root", func(t *testing.T) place {
		t.Parallel()
		dir := t.TempDir()
		shared := []string{dir, keys}
		if *moduletest.Ansible == "" {
			shared = append(shared, testbed.Programs(t))
		}
		root := testbed.NewRoot(t, shared...)
		root.Sh(t, "mkdir -p /srv; cp -r '"+keys+"' /srv/keys")
		web := httptest.NewServer(http.FileServer(http.Dir(root.Path("/srv"))))
		t.Cleanup(web.Close)
		return place{dir, "ansible_connection=local web=" + web.URL, root.Command}
	})
}
