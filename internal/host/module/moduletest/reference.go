package moduletest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Ansible is the folder with the real Ansible's commands, or empty where the tests are not to be proved with it.
var Ansible = flag.String("ansible", "", "also run the cases with the real Ansible whose commands are in this `folder`")

// incidental are the return values that tell of the time, of Ansible's own workings, or of a failure in words.
const incidental = "changed failed diff invocation warnings deprecations exception ansible_facts stdout_lines stderr_lines start end delta elapsed date"

// Varying adds names to what varies in each case.
func Varying(names string, cases []Case) []Case {
	for i := range cases {
		cases[i].Varies += " " + names
	}
	return cases
}

// agree runs the case again with Ansible, which must give the same verdict, return values and files.
func (c Case) agree(t *testing.T, dir string, ours *value.Dict, start, end map[string]entry) {
	other := c.prepare(t)
	otherStart := snapshot(t, other)
	theirs := askAnsible(t, c.call(t, other))
	state := func(result *value.Dict) string {
		if value.Truth(result.At("failed")) {
			return "failed"
		}
		return "changed=" + value.Str(value.Truth(result.At("changed")))
	}
	if state(ours) != state(theirs) {
		t.Fatalf("muster gave %s\nAnsible gave %s", value.Repr(ours), value.Repr(theirs))
	}
	if state(theirs) == "failed" {
		return
	}
	ignored := strings.Fields(incidental + " " + c.Varies)
	for name, want := range theirs.All() {
		got, found := ours.Lookup(name)
		if !slices.Contains(ignored, name) && (!found || portable(got, dir) != portable(want, other)) {
			t.Errorf("%s is %s, but Ansible gave %s", name, portable(got, dir), portable(want, other))
		}
	}
	if !slices.Contains(ignored, "FILES") {
		requireSame(t, "the files, beside Ansible's", effect(other, otherStart, snapshot(t, other)), effect(dir, start, end))
	}
}

func portable(v any, dir string) string {
	return strings.ReplaceAll(value.JSON(v, value.JSONStyle{SortKeys: true}), dir, "$DIR")
}

// effect describes each path that came, went or changed, apart from times and inodes.
func effect(dir string, start, end map[string]entry) map[string]string {
	describe := func(e entry) string {
		return fmt.Sprintf("%s %d:%d %s", e.Mode, e.UID, e.GID, strings.ReplaceAll(e.Content, dir, "$DIR"))
	}
	changes := map[string]string{}
	for path := range start {
		changes[path] = "gone"
	}
	for path, e := range end {
		if changes[path] = describe(e); changes[path] == describe(start[path]) {
			delete(changes, path)
		}
	}
	return changes
}

func askAnsible(t *testing.T, call *wire.Call) *value.Dict {
	work := t.TempDir()
	cmd := exec.CommandContext(t.Context(), *Ansible+"/ansible", "localhost", "--tree", work,
		"-e", "ansible_python_interpreter=/usr/bin/python3", "-m", call.Module, "-a", value.JSON(call.Args, value.JSONStyle{}))
	cmd.Dir = call.Dir
	cmd.Env = slices.Concat(os.Environ(), call.Env, []string{"LC_ALL=C.UTF-8", "ANSIBLE_HOME=" + work, "ANSIBLE_REMOTE_TMP=" + work, "ANSIBLE_PIPELINING=1"})
	out, status := cmd.CombinedOutput()
	text, err := os.ReadFile(work + "/localhost")
	if strings.Contains(string(out), "localhost | SKIPPED") {
		return value.DictOf("skipped", true)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	parsed, err := value.ParseJSON(string(text))
	if err != nil {
		t.Fatal(err)
	}
	result := parsed.(*value.Dict)
	result.Set("failed", status != nil)
	return result
}
