package facts

import (
	"flag"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
)

var reference = flag.String("ansible", "", "compare the facts with those of the ansible command at this `path`")

func TestAgreesWithAnsible(t *testing.T) {
	if *reference == "" {
		*reference = filepath.Join(filepath.Dir(testbed.AnsiblePython(t)), "ansible")
	}
	cmd := exec.CommandContext(t.Context(), *reference, "localhost", "-m", "setup", "-e", "ansible_python_interpreter=/usr/bin/python3")
	cmd.Env = append(cmd.Environ(), "LC_ALL=C.UTF-8")
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(out), "=> ")
	theirs, err := value.ParseJSON(text)
	if err != nil {
		t.Fatal(err)
	}
	compare(t, "", run(t, "_python", "/usr/bin/python3").Dict("ansible_facts"), theirs.(*value.Dict).Dict("ansible_facts"))
}

func compare(t *testing.T, path string, got, want any) {
	last := path[strings.LastIndex(path, ".")+1:]
	ours, isDict := got.(*value.Dict)
	theirs, _ := want.(*value.Dict)
	switch {
	case value.TypeName(got) != value.TypeName(want):
		t.Errorf("%s = %s, want %s", path, value.Repr(got), value.Repr(want))
	case last == "ansible_env":
	case isDict:
		for _, name := range sortedSet(append(ours.Names(), theirs.Names()...)) {
			compare(t, path+"."+name, ours.At(name), theirs.At(name))
		}
	case containsAny(path, "date_time", "loadavg", "free", "used", "_available", "uptime"):
	case last == "ansible_mounts" && len(value.Items(got)) == len(value.Items(want)):
		for i, mount := range value.Items(got) {
			compare(t, path, mount, value.Items(want)[i])
		}
	case containsAny(last, "interfaces", "_tech_", "_addresses") && slices.Equal(sortedSet(value.Strings(got)), sortedSet(value.Strings(want))):
	case !value.Equal(got, want):
		t.Errorf("%s = %s, want %s", path, value.Repr(got), value.Repr(want))
	}
}
