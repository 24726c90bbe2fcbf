//go:build privileged

package system

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
)

func TestRoot(t *testing.T) { forEachScenario(t, "root", overlayOf("/", "dnf4")) }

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

// Ansible is no oracle for these: it waits for dnf's lock without end, and takes a quiet pip to have done nothing.
func TestWhereAnsibleBreaksItsDocumentation(t *testing.T) {
	scenario := moduletest.YAML(t, read(t, "testdata/root/pip.yml"))
	scenario.Set("setup", value.Str(scenario.At("setup"))+`echo 'quiet = 1' >>/etc/pip.conf
		mkdir -p /etc/dnf/vars /var/lib/dnf; echo 1 >/etc/dnf/vars/releasever; rpm --initdb; printf 1 >/var/lib/dnf/rpmdb_lock.pid
		printf 'Name: zz\nVersion: 1\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\nt\n%%files\n' >spec
		rpmbuild --quiet -bb --define '_rpmdir /srv' spec`)
	scenario.Update(moduletest.YAML(t, `tasks:
- {pip: {name: zz==1.0, virtualenv: /srv/env, virtualenv_command: python3 -m venv}, repeats: true}
- {pip: {name: zz==2.0, virtualenv: /srv/env, extra_args: -q}, repeats: true}
- {pip: {name: zz==1.0, virtualenv: /srv/env}, repeats: true}
- {dnf: {name: /srv/noarch/zz-1-1.noarch.rpm, disable_gpg_check: true, lock_timeout: 1}, repeats: true}`))
	results := overlayOf("/", "dnf4")(t).play(t, scenario)
	for _, name := range []string{"real1", "check1", "real2", "check2"} {
		if verdict(results.Dict(name)) != "changed" {
			t.Errorf("%s is %s", name, value.Repr(results.Dict(name)))
		}
	}
	if got := results.Dict("real3"); got.At("msg") != "dnf lockfile is held by another process" {
		t.Errorf("got %s", value.Repr(got))
	}
}
