package changes

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/muster/muster/e2e/changes/generate"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/testbed"
)

var (
	planSeed  = flag.Uint64("plan-seed", 1, "the first seed of the generated plans")
	planCases = flag.Uint64("plan-cases", 25, "how many plans to generate")
)

// planScore counts the tasks that the real run changed or failed, and for how many of those that was foretold.
type planScore struct{ events, certain, byCheck, checkWrong int }

func (s planScore) String() string {
	return fmt.Sprintf("of %d tasks that changed or failed, the plan was certain of %d; --check foretold %d, and was wrong on %d tasks",
		s.events, s.certain, s.byCheck, s.checkWrong)
}

// planCase is one generated playbook, in the place where it runs.
type planCase struct {
	t       *testing.T
	dir     string
	command func(program string, args ...string) *exec.Cmd
}

func (c planCase) muster(args ...string) (stdout []byte, code int) {
	c.t.Helper()
	cmd := c.command("env", append([]string{"-C", c.dir + "/project", "ANSIBLE_STDOUT_CALLBACK=json", "HOME=" + c.dir, "MUSTER_UNDO_DIR=" + c.dir, "XDG_STATE_HOME=" + c.dir + "/state",
		filepath.Join(testbed.Programs(c.t), "muster")}, args...)...)
	stdout, err := cmd.Output()
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		return append(stdout, exited.Stderr...), exited.ExitCode()
	} else if err != nil {
		c.t.Fatal(err)
	}
	return stdout, 0
}

// verdicts returns changed, failed or ok for each task of a run, by name.
func (c planCase) verdicts(args ...string) map[string]string {
	c.t.Helper()
	out, code := c.muster(args...)
	var run struct {
		Plays []struct {
			Tasks []struct {
				Task  struct{ Name string }
				Hosts map[string]struct{ Changed, Failed bool }
			}
		}
	}
	if err := json.Unmarshal(out, &run); err != nil && args[0] == "apply" || code != 0 && args[0] == "apply" {
		c.t.Fatalf("apply ended with %d: %s", code, out[max(len(out)-3000, 0):])
	}
	found := map[string]string{}
	for _, play := range run.Plays {
		for _, task := range play.Tasks {
			switch r := task.Hosts["localhost"]; {
			case r.Failed:
				found[task.Task.Name] = "failed"
			case r.Changed:
				found[task.Task.Name] = "changed"
			}
		}
	}
	return found
}

// check requires that a plan touches nothing, that what it is certain of happens, and that nothing else does but what it
// has marked. The guard of apply compares each action with the plan's, and would stop the run.
func (c planCase) check(generated *generate.Case, score *planScore) {
	t, tree := c.t, c.dir+"/tree"
	if err := errors.Join(generated.WriteProject(c.dir+"/project"), generated.WriteTree(tree)); err != nil {
		t.Fatal(err)
	}
	flags := []string{"-i", "localhost,", "-c", "local", "-e", "root=" + tree, "site.yml"}
	checked := c.verdicts(append([]string{"playbook", "--check"}, flags...)...)
	before, _ := generate.Snapshot(tree, true)
	out, code := c.muster(append([]string{"plan", "--json", "-o", "site.plan"}, flags...)...)
	var report planreport.Report
	if err := json.NewDecoder(bytes.NewReader(out)).Decode(&report); err != nil || code != 0 && code != 10 {
		t.Fatalf("plan ended with %d: %s", code, out)
	}
	if after, _ := generate.Snapshot(tree, true); before.Diff(after) != "" {
		t.Fatalf("the plan touched the tree: %s", before.Diff(after))
	}
	applied, planned := c.verdicts("apply", "--lock=off", "site.plan"), map[string]string{}
	for _, task := range report.Tasks {
		switch g := task.Groups[0]; {
		case g.Kind == planreport.Fails:
			planned[task.Name] = "failed"
		case g.Kind != planreport.Certain:
			planned[task.Name] = "open"
		case len(g.Changes) > 0:
			planned[task.Name] = "changed"
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(keys(applied), keys(planned), keys(checked))))) {
		if planned[name] != "open" && planned[name] != applied[name] {
			t.Errorf("%s: planned as %q, and was %q", name, planned[name], applied[name])
		}
		if checked[name] != applied[name] {
			score.checkWrong++
		} else if applied[name] != "" {
			score.byCheck++
		}
		if applied[name] != "" {
			if score.events++; planned[name] == applied[name] {
				score.certain++
			}
		}
	}
}

func keys(m map[string]string) []string { return slices.Collect(maps.Keys(m)) }

func TestApplyDoesWhatWasPlanned(t *testing.T) {
	var score planScore
	for seed := *planSeed; seed < *planSeed+*planCases; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() }) // or the folder cannot be removed
			planCase{t, dir, exec.Command}.check(generate.New(seed, generate.Options{}), &score)
		})
	}
	if t.Log(score); score.certain*2 < score.events {
		t.Error("the plan is certain of less than half")
	}
}
