package packages

import (
	"slices"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
)

// What changes a system is tested in e2e/system.
func TestConformance(t *testing.T) {
	const repo = "yum_repository: {name: a, reposdir: $DIR, "
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "same options", Given: `printf '[a]\n# kept\nname=A\nbaseurl=u\n  v\n' >a.repo`, Task: repo + "description: A, baseurl: [u, v]}", OK: true},
		{
			Name: "other sections stay", Given: `printf '[a]\nname=old\n[b]\nname=B # kept\n' >a.repo`, Task: repo + "description: A, baseurl: u, enabled: false}",
			Then:    `printf '[a]\nbaseurl = u\nenabled = 0\nname = A\n\n[b]\nname=B # kept\n' | cmp - a.repo`,
			Differs: "Ansible reformats the other sections, and moves this one to the end",
		},
		{Name: "last section", Given: `printf '[a]\nname=A\n' >a.repo`, Task: repo + "state: absent}", Then: "test ! -e a.repo"},
		{Name: "no folder", Task: "yum_repository: {name: a, reposdir: $DIR/none, state: absent}", Fails: "does not exist"},
	})
}

func TestTransactionTable(t *testing.T) {
	rows := parseTransaction(`Package   Arch   Version   Repository   Size
Removing:
 old   x86_64 0:1-1 fedora 1.0 MiB
Upgrading:
 a-very-long-name
       noarch 2:3.0-1 updates 5 k
   replacing a-very-long-name noarch 2:2.0-1 fedora 5.0 KiB
Skipping packages with conflicts:
 clash noarch 1-1 updates 5 k

Transaction Summary:
 Upgrading: 1 package is here now
`)
	got := dnfRun{}.describe(rows, rpmSet{"a-very-long-name-2:2.0-1.noarch": "a-very-long-name.noarch"})
	want := []string{"Installed: a-very-long-name-2:3.0-1.noarch", "Removed: old-1-1.x86_64", "Removed: a-very-long-name-2:2.0-1.noarch"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
