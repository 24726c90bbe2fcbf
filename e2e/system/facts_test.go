//go:build privileged && distros

package system

import (
	"encoding/json"
	"flag"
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
	for name := range strings.FieldsSeq("rhel rocky stream fedora amazon leap sles arch") {
		t.Run(name, func(t *testing.T) {
			root := otherSystem(t, "../../internal/host/facts/testdata/"+name+".txtar", func(file string) (string, bool) {
				return file, strings.HasPrefix(file, "etc/") && strings.Count(file, "/") == 1
			})
			root.Sh(t, "rpm --initdb")
			sameFacts(t, root, systemFacts)
		})
	}
}

var databases = flag.String("rpmdb", "/usr/share/gocode/src/github.com/knqyf263/go-rpmdb/pkg/testdata", "the rpm databases of real installations")

// Each system has the rpm database of a real installation, and release files that are the same to the byte as those it had.
func TestFactsOfCentOS(t *testing.T) {
	if _, err := os.Stat(*databases); err != nil {
		testbed.Lacks(t, "rpm databases", "apt-get install golang-github-knqyf263-go-rpmdb-dev python3-rpm")
	}
	for name, packages := range map[string]int{"centos6-plain": 129, "centos7-plain": 144, "centos8-modularitylabel": 518} {
		t.Run(name, func(t *testing.T) {
			root := otherSystem(t, "testdata/centos.txtar", func(file string) (string, bool) { return strings.CutPrefix(file, name+"/") })
			differing := root.Sh(t, `rm -rf /var/lib/rpm; mkdir -p /etc/rpm /var/lib/rpm; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
				cp `+filepath.Join(*databases, name)+`/Packages /var/lib/rpm; rpm --rebuilddb 2>/dev/null
				rpm -q --qf '[%{FILELINKTOS} %{FILENAMES}\n]' centos-release | grep '^[^ ].* /etc/.*release$' | xargs -n 2 ln -s
				rpm -V --nodeps --nomtime centos-release | grep -E ' /(etc|usr/lib)/[a-z-]*release$' || true`)
			if differing != "" {
				t.Fatalf("these are not the installation's files:\n%s", differing)
			}
			if facts := sameFacts(t, root, systemFacts); facts["ansible_distribution"] != "CentOS" {
				t.Errorf("got %v", facts)
			}
			count := 0
			for _, versions := range sameFacts(t, root, "package_facts")["packages"].(map[string]any) {
				count += len(versions.([]any))
			}
			if count != packages {
				t.Errorf("got %d packages, want %d", count, packages)
			}
		})
	}
}

// otherSystem returns this one without what makes it Debian, and with the chosen files of an archive.
func otherSystem(t *testing.T, archive string, choose func(file string) (path string, wanted bool)) *testbed.Root {
	t.Parallel()
	release, err := txtar.ParseFile(archive)
	if err != nil {
		t.Fatal(err)
	}
	root := testbed.NewRoot(t, testbed.Programs(t))
	root.Sh(t, "rm -rf /etc/debian_version /etc/os-release /usr/lib/os-release /usr/bin/lsb_release /usr/bin/apt* /usr/bin/dpkg* /usr/lib/python3/dist-packages/apt")
	for _, f := range release.Files {
		if path, wanted := choose(f.Name); wanted {
			write(t, root.Path("/"+path), string(f.Data))
		}
	}
	return root
}

const systemFacts = "setup -a 'gather_subset=!all filter=ansible_distribution*,*os_family,*_mgr,ansible_lsb,ansible_selinux*'"

// sameFacts returns the facts of a module, which must be those of Ansible's.
func sameFacts(t *testing.T, root *testbed.Root, module string) map[string]any {
	gather := func(program string) map[string]any {
		_, text, _ := strings.Cut(root.Sh(t, "HOME=/root LC_ALL=C.UTF-8 "+program+
			" localhost -i localhost, -c local -e ansible_python_interpreter=/usr/bin/python3 -m "+module+" </dev/null 2>/dev/null | cat"), "=> ")
		var result struct {
			Facts map[string]any `json:"ansible_facts"`
		}
		if err := json.NewDecoder(strings.NewReader(text)).Decode(&result); err != nil || result.Facts == nil {
			t.Fatalf("%s: %v\n%s", program, err, text)
		}
		return result.Facts
	}
	want, got := gather(filepath.Dir(testbed.AnsiblePython(t))+"/ansible"), gather(testbed.Programs(t)+"/muster adhoc")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	return got
}
