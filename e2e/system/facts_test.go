//go:build privileged && distros

package system

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/muster/muster/internal/testbed"
)

// Each system is this one with another's release files, and without apt. Its rpm, dnf, zypper and pacman are Debian's.
func TestFactsOfOtherSystems(t *testing.T) {
	ansible, programs := filepath.Dir(testbed.AnsiblePython(t))+"/ansible", testbed.Programs(t)
	for name := range strings.FieldsSeq("rhel rocky stream fedora amazon leap sles arch") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			release, err := txtar.ParseFile("../../internal/host/facts/testdata/" + name + ".txtar")
			if err != nil {
				t.Fatal(err)
			}
			root := testbed.NewRoot(t, programs)
			root.Sh(t, "rm -f /etc/debian_version /etc/os-release /usr/lib/os-release /usr/bin/lsb_release /usr/bin/apt* /usr/bin/dpkg*; rpm --initdb")
			for _, f := range release.Files {
				if strings.HasPrefix(f.Name, "etc/") && strings.Count(f.Name, "/") == 1 {
					if err := os.WriteFile(root.Path("/"+f.Name), f.Data, 0o644); err != nil {
						t.Fatal(err)
					}
				}
			}
			gather := func(program string) (facts map[string]any) {
				_, text, _ := strings.Cut(root.Sh(t, "HOME=/root LC_ALL=C.UTF-8 "+program+` localhost -i localhost, -c local -e ansible_python_interpreter=/usr/bin/python3 -m setup \
					-a 'gather_subset=!all filter=ansible_distribution*,*os_family,*_mgr,ansible_lsb,ansible_selinux*' </dev/null 2>/dev/null | cat`), "=> ")
				if err := json.NewDecoder(strings.NewReader(text)).Decode(&facts); err != nil {
					t.Fatalf("%s: %v\n%s", program, err, text)
				}
				return facts
			}
			if diff := cmp.Diff(gather(ansible), gather(programs+"/muster adhoc")); diff != "" {
				t.Error(diff)
			}
		})
	}
}
