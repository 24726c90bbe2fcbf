package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/testbed"
)

var kills = flag.Int("kills", 25, "how many plain runs to kill at random moments")

// recordedProject is a folder with a store of its own. In wait.yml, the host a stops until the file "go" exists.
type recordedProject struct {
	*testing.T
	dir, store string
}

func newRecordedProject(t *testing.T) recordedProject {
	t.Parallel()
	dir := testbed.Tree(t, map[string]string{
		"quick.yml": "- {hosts: all, gather_facts: false, tasks: [debug: ]}\n",
		"touch.yml": "- {hosts: all, gather_facts: false, tasks: [file: 'path={{ round }}{{ inventory_hostname }} state=touch']}\n",
		"wait.yml": `- hosts: a
  gather_facts: false
  tasks: [shell: "touch begun; while [ -e begun ] && [ ! -e go ]; do sleep 0.05; done"]
- {hosts: b, gather_facts: false, tasks: [debug: ]}
`})
	return recordedProject{t, dir, filepath.Join(dir, "state", "runs.db")}
}

func (p recordedProject) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p recordedProject) muster(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(testbed.Programs(p), "muster"), args...)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "MUSTER_RECORD_PATH=" + p.store, "MUSTER_HOST_NOTICE=0"}
	return cmd
}

func (p recordedProject) playbook(args ...string) *exec.Cmd {
	return p.muster(append([]string{"playbook", "-i", "a,b", "-c", "local"}, args...)...)
}

// waiting starts wait.yml, and returns once it is at work on its host.
func (p recordedProject) waiting(args ...string) *exec.Cmd {
	return p.untilBegun(p.playbook(append(args, "wait.yml")...))
}

func (p recordedProject) untilBegun(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdout = &strings.Builder{}
	p.check(cmd.Start())
	p.Cleanup(func() { _ = cmd.Process.Kill() })
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(2 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(p.dir, "begun")); err == nil {
			return cmd
		} else if time.Now().After(deadline) {
			p.Fatal("the run never reached its host")
		}
	}
}

func (p recordedProject) runs(cmd *exec.Cmd) []record.Info {
	p.Helper()
	cmd.Args = append(cmd.Args, "runs", "--json")
	out, err := cmd.CombinedOutput()
	var list struct{ Runs []record.Info }
	if err != nil || json.Unmarshal(out, &list) != nil {
		p.Fatalf("%v\n%s", err, out)
	}
	return list.Runs
}

// warnings runs a command that must succeed and come to its recap, and counts its warnings.
func (p recordedProject) warnings(cmd *exec.Cmd, cause string) int {
	out, err := cmd.CombinedOutput()
	n := bytes.Count(out, []byte("[WARNING]"))
	if err != nil || !bytes.Contains(out, []byte("PLAY RECAP")) || n > 0 && !bytes.Contains(out, []byte(cause)) {
		p.Errorf("%v\n%s", err, out)
	}
	return n
}

func TestAKilledRunIsIndeterminate(t *testing.T) {
	p := newRecordedProject(t)
	stale := filepath.Join(p.dir, "result.json")
	p.check(os.WriteFile(stale, []byte(`{"status": "succeeded"}`), 0o600))
	cmd := p.waiting("--result", "result.json")
	if runs := p.runs(p.muster()); len(runs) != 1 || runs[0].Ending != nil || !runs[0].Launched {
		t.Fatalf("while it is alive: %+v", runs)
	}
	p.check(cmd.Process.Kill())
	_ = cmd.Wait()
	if e := p.runs(p.muster())[0].Ending; e == nil || !e.Lost || e.Stage != runresult.PhaseExecution || e.TargetSummary.Indeterminate != 2 {
		t.Errorf("after its death: %+v", e)
	}
	if out, err := p.muster("runs", "retry").Output(); string(out) != "a,b\n" {
		t.Errorf("to retry: %q, %v", out, err)
	}
	if _, err := os.Stat(stale); err == nil {
		t.Error("an older result is still there")
	}
}

// Wherever the kill lands, the same must hold, so the timing decides only how much of the run is covered.
func TestAKillAtAnyMomentHidesNoWork(t *testing.T) {
	p := newRecordedProject(t)
	t.Cleanup(func() { // the task of the last run that was killed may still be writing there
		for try := 0; os.RemoveAll(p.dir) != nil && try < 100; try++ {
			time.Sleep(10 * time.Millisecond)
		}
	})
	whole := p.playbook("touch.yml", "-e", "round=first")
	start := time.Now()
	p.warnings(whole, "")
	took, random := time.Since(start), rand.New(rand.NewPCG(1, 2))
	for round := range *kills {
		tag := fmt.Sprint("round", round)
		cmd := p.playbook("touch.yml", "-e", "round="+tag, "--skip-tags", tag)
		p.check(cmd.Start())
		time.Sleep(time.Duration(random.Int64N(int64(min(took, time.Second)))))
		_, _ = cmd.Process.Kill(), cmd.Wait()

		store, err := record.Open(record.Options{Path: p.store, Timeout: time.Hour})
		p.check(err)
		var run *record.Info
		for run == nil || run.Ending == nil { // a child that has forked holds the lock until it has started its program
			latest, err := store.List(1)
			p.check(err)
			run, err = store.Get(latest[0].ID)
			p.check(err)
		}
		p.check(store.Close())
		outcomes := map[string]runresult.Outcome{}
		if slices.Contains(run.Request.SkipTags, tag) {
			for _, target := range run.Result.Targets {
				outcomes[target.Host] = target.Outcome
			}
		}
		t.Log(tag, outcomes)
		for _, host := range []string{"a", "b"} {
			_, err := os.Stat(filepath.Join(p.dir, tag+host))
			if touched, o := err == nil, outcomes[host]; o != runresult.Indeterminate && touched != (o == runresult.Successful) {
				t.Errorf("%s: %s is %q, and touched is %t", tag, host, o, touched)
			}
		}
	}
}

func TestACancelledRunWritesItsResult(t *testing.T) {
	p := newRecordedProject(t)
	cmd := p.waiting("--result", "result.json")
	p.check(cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	text, err := os.ReadFile(filepath.Join(p.dir, "result.json"))
	p.check(err)
	var r runresult.RunResult
	p.check(json.Unmarshal(text, &r))
	if r.Status != runresult.StatusCancelled || r.Stage != runresult.PhaseExecution || *r.ExitCode != cmd.ProcessState.ExitCode() || r.TargetSummary.Indeterminate != 2 {
		t.Errorf("got %s", text)
	}
	if e := p.runs(p.muster())[0].Ending; e.Status != r.Status || e.Lost {
		t.Errorf("the record has %+v", e)
	}
}

// On a slow enough disk a run may give up on the lock, so each is either recorded or has said that it is not.
func TestRunsShareTheStore(t *testing.T) {
	p := newRecordedProject(t)
	first, warned := p.waiting(), make(chan int)
	const others = 6
	for range others {
		cmd := p.playbook("quick.yml")
		go func() { warned <- p.warnings(cmd, "locked") }()
	}
	accounted := 0
	for range others {
		accounted += <-warned
	}
	runs := p.runs(p.muster())
	for _, run := range runs {
		if run.Ending != nil && run.Ending.Status == runresult.StatusSucceeded && !run.Ending.Partial {
			accounted++
		}
	}
	if accounted != others || runs[len(runs)-1].Ending != nil {
		t.Errorf("%d of %d runs are accounted for in %+v", accounted, others, runs)
	}
	p.check(os.WriteFile(filepath.Join(p.dir, "go"), nil, 0o600))
	p.check(first.Wait())
	if runs = p.runs(p.muster()); runs[len(runs)-1].Ending.TargetSummary.Successful != 2 {
		t.Errorf("the first run ended as %+v", runs[len(runs)-1].Ending)
	}
}

func TestABadStoreCostsOneWarning(t *testing.T) {
	execute := func(p recordedProject, statement string) {
		conn, err := sqlite3.Open(p.store)
		p.check(err)
		p.Cleanup(func() { conn.Close() })
		p.check(conn.Exec(statement))
	}
	for cause, spoil := range map[string]func(p recordedProject, cmd *exec.Cmd){
		"is locked":     func(p recordedProject, _ *exec.Cmd) { execute(p, "BEGIN IMMEDIATE") },
		"later release": func(p recordedProject, _ *exec.Cmd) { execute(p, "PRAGMA user_version = 999") },
		"not a database": func(p recordedProject, _ *exec.Cmd) {
			p.check(os.Remove(p.store + "-wal"))
			p.check(os.WriteFile(p.store, bytes.Repeat([]byte("junk"), 4096), 0o600))
		},
		"has no place": func(_ recordedProject, cmd *exec.Cmd) { cmd.Env = append(cmd.Env[:1], "MUSTER_HOST_NOTICE=0") },
		"runs.db": func(_ recordedProject, cmd *exec.Cmd) { // no file can grow, as on a full disk
			cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 1 && exec "$@"`, "sh"}, cmd.Args...)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			p := newRecordedProject(t)
			if n := p.warnings(p.playbook("quick.yml"), ""); n != 0 {
				t.Fatalf("%d warnings from a sound store", n)
			}
			cmd := p.playbook("quick.yml")
			spoil(p, cmd)
			if n := p.warnings(cmd, cause); n != 1 {
				t.Errorf("%d warnings", n)
			}
		})
	}
}

func TestAReadOnlyStoreCostsOneWarningAndCanBeRead(t *testing.T) {
	p := newRecordedProject(t)
	p.warnings(p.playbook("quick.yml"), "")
	// Modes do not bind root, so another account takes its place, with a copy of the program that it can reach.
	public, err := os.MkdirTemp("/tmp", "muster-record-") //nolint:usetesting // the folders above t.TempDir may be private
	p.check(err)
	t.Cleanup(func() { _ = exec.Command("sh", "-c", `chmod -R u+w "$0"; rm -r "$0"`, public).Run() })
	p.check(exec.Command("sh", "-c", `cp -R "$0/." "$2" && cp "$1" "$2" && chmod -R a=rX "$2"`, p.dir, p.muster().Path, public).Run())
	p.dir, p.store = public, filepath.Join(public, "state", "runs.db")
	unprivileged := func(cmd *exec.Cmd) *exec.Cmd {
		if cmd.Path = filepath.Join(public, "muster"); os.Getuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		return cmd
	}
	if n := p.warnings(unprivileged(p.playbook("quick.yml")), "readonly"); n != 1 {
		t.Errorf("%d warnings", n)
	}
	if runs := p.runs(unprivileged(p.muster())); len(runs) != 1 {
		t.Errorf("got %+v", runs)
	}
}
