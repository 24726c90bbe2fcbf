package apt

import (
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire/taskresult"
)

// What changes a system is tested in e2e/system.

const status = `Package: dpkg
Status: install ok installed
Architecture: amd64
Version: 1.21

Package: libc6
Status: hold ok triggers-pending
Section: libs
Architecture: i386
Version: 2:2.36-9
Description: text
 Version: not this

Package: gone
Status: deinstall ok config-files
Architecture: all
Version: 1
`

func TestParseStatus(t *testing.T) {
	want := Database{
		"dpkg":       {"dpkg", "amd64", "1.21", "", "install", "installed"},
		"libc6:i386": {"libc6", "i386", "2:2.36-9", "libs", "hold", "triggers-pending"},
		"gone":       {"gone", "all", "1", "", "deinstall", "config-files"},
	}
	if got := parseStatus(status); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSimulatedChanges(t *testing.T) {
	got := simulatedChanges(parseStatus(status), "Purg gone\nInst dpkg [1.21] (1.22 Debian:12 [amd64])\nConf dpkg:amd64 (1.22 Debian:12 [amd64])\n")
	if want := []taskresult.Change{{What: "dpkg", Before: "1.21", After: "1.22"}, {What: "gone", Before: "config-files", After: "absent"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestVersionsOrderAsInDpkg(t *testing.T) {
	testbed.Need(t, "dpkg")
	version := rapid.StringMatching(`([01]:)?[01][019a.~+]{0,4}(-[01a~]{1,2})?`)
	for seed := range 60 {
		a, b := version.Example(seed), version.Example(seed+1000)
		relation := []string{"lt", "eq", "gt"}[compareVersions(a, b)+1]
		if exec.CommandContext(t.Context(), "dpkg", "--compare-versions", a, relation, b).Run() != nil {
			t.Errorf("dpkg denies that %s %s %s", a, relation, b)
		}
	}
}

func TestRequestsThatCouldBeOptions(t *testing.T) {
	for _, spec := range []string{"-oAPT::Get::x=1", " --purge", "a=1=2"} {
		if _, err := parseRequests([]string{spec}); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(status, "a:\n  Candidate: 1\n *** 1 500\n")
	f.Add("deb [a] http://x y", "1:1~a-1")
	f.Fuzz(func(t *testing.T, a, b string) {
		simulatedChanges(parseStatus(a), b)
		parsePolicy(b)
		if source, _, _ := parseSource(a); source != "" {
			listName(source)
		}
		if compareVersions(a, b) != -compareVersions(b, a) {
			t.Errorf("%q and %q have no order", a, b)
		}
	})
}

func TestPolicyWithRemarks(t *testing.T) {
	got := parsePolicy(`a:
  Installed: 1
  Candidate: 1
  Version table:
     2 1 (phased 10%)
        500 http://host/ubuntu noble-updates/main amd64 Packages
 *** 1 500 (phased 0%)
       1001 /var/lib/dpkg/status
`)["a"]
	if want := (&offer{"1", []string{"2", "1"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASourceIncludesOrExcludes(t *testing.T) {
	_, err := param.Decode[deb822](value.DictOf("name", "a", "include", "b", "exclude", "c"), param.Context{})
	if err == nil || !strings.Contains(err.Error(), "mutually exclusive: exclude|include") {
		t.Errorf("got %v", err)
	}
}
