package files

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/e2e/differential"
	"github.com/muster/muster/internal/testbed"
)

var (
	cache    = flag.String("answers", "", "keep Ansible's answers in this `file`, and ask only for those that it lacks")
	only     = flag.String("modules", "", "generate calls of these modules only, with commas between them")
	shrunk   = flag.Int("shrink", 3, "how many of the differences to shrink")
	record   = flag.Bool("record", false, "add the shrunk differences to "+recorded)
	programs = flag.String("programs", "", "the `folder` of the muster to test, such as one built with -cover; by default this tree's")
	coverage = flag.String("coverdir", "", "the `folder` in which a muster built with -cover leaves its counts")
)

const recorded = "testdata/recorded.jsonl"

func TestGenerated(t *testing.T) {
	bin := differential.Ansible(t)
	j := newJudge(t, *cache)
	j.ansible = &engine{command: []string{bin + "/ansible-playbook"}, connection: "warm"}
	calls := installed(t, bin, differential.Generate(100, generate))
	var differing []call
	excused := map[string]int{}
	for i, v := range j.judge(calls) {
		for _, words := range v.excuses {
			excused[words]++
		}
		if len(v.disagreements) > 0 {
			t.Errorf("seed %d: %s\n%s", calls[i].seed, calls[i], strings.Join(v.disagreements, "\n"))
			differing = append(differing, calls[i])
		}
	}
	for _, words := range slices.Sorted(maps.Keys(excused)) {
		t.Logf("listed, %d times: %s", excused[words], words)
	}
	t.Logf("%d calls, %d with a difference that is not listed", len(calls), len(differing))
	smallest := j.shrink(differing[:min(len(differing), *shrunk)])
	for i, v := range j.judge(smallest) {
		t.Logf("seed %d, shrunk: %s\n%s", smallest[i].seed, smallest[i], strings.Join(v.disagreements, "\n"))
	}
	if *record {
		j.record(smallest)
	}
}

// TestRecorded holds muster to what Ansible answered where the two once differed.
func TestRecorded(t *testing.T) {
	testbed.Need(t, "file", "unzip")
	j := newJudge(t, recorded)
	var calls []call
	for _, key := range slices.Sorted(maps.Keys(j.known)) {
		// The answers are root's, and only root gives a file away or gets the modes that a tar has.
		if c := j.known[key].Call; os.Geteuid() == 0 || c.text("owner") != "4321" && c.text("group") != "4321" && !c.unpacksTar() {
			calls = append(calls, c)
		}
	}
	if len(calls) == 0 {
		t.Fatal(recorded, "holds no call")
	}
	for i, v := range j.judge(calls) {
		if len(v.disagreements) > 0 {
			t.Errorf("%s\n%s", calls[i], strings.Join(v.disagreements, "\n"))
		}
	}
}

func TestExcusesAreListed(t *testing.T) {
	var page []byte
	for _, path := range []string{"docs/differences/modules.md", "internal/cli/doc/differences.md"} {
		text, err := os.ReadFile("../../../" + path)
		must(t, err)
		page = append(page, text...)
	}
	for _, e := range excuses {
		if !strings.Contains(strings.Join(strings.Fields(string(page)), " "), e.words) {
			t.Errorf("neither page says: %s", e.words)
		}
	}
}

// installed leaves out the calls of collections that this Ansible lacks.
func installed(t *testing.T, bin string, calls []call) []call {
	cmd := exec.CommandContext(t.Context(), bin+"/ansible-galaxy", "collection", "list")
	cmd.Env = append(os.Environ(), "ANSIBLE_LOCAL_TEMP="+t.TempDir(), "LC_ALL=C.UTF-8")
	list, _ := cmd.CombinedOutput() // it fails where there is no collection at all
	return slices.DeleteFunc(calls, func(c call) bool { return !strings.Contains(string(list), collections[c.Module]) })
}
