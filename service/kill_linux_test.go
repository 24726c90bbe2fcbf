package service_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/service"
)

var kills = flag.Int("kills", 100, "at how many random moments to kill, half of them the child and half the whole service")

// processes gives the command line, by id, of each process that works in the lab's project: the service, its child,
// and that one's ssh.
func (l *lab) processes() map[int]string {
	found := map[int]string{}
	entries, err := os.ReadDir("/proc")
	l.check(err)
	for _, entry := range entries {
		dir, _ := os.Readlink("/proc/" + entry.Name() + "/cwd")
		if pid, err := strconv.Atoi(entry.Name()); err == nil && dir == l.Dir {
			line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
			found[pid] = string(line)
		}
	}
	return found
}

// killChild takes the oldest first, since a process that the child has only just forked looks the same.
func (l *lab) killChild() {
	processes := l.processes()
	for _, pid := range slices.Sorted(maps.Keys(processes)) {
		if child, err := os.FindProcess(pid); err == nil && strings.Contains(processes[pid], ipc.Flag) {
			_ = child.Kill() // it may have ended
		}
	}
}

func (l *lab) awaitNoProcess() {
	l.Helper()
	l.await("the service's processes to end", func() bool { return len(l.processes()) == 0 })
}

// victims are the ways to kill -9 a service that is executing.
var victims = map[string]func(*lab, *exec.Cmd){
	"child":  func(l *lab, _ *exec.Cmd) { l.killChild() },
	"parent": func(_ *lab, parent *exec.Cmd) { _ = parent.Process.Kill() },
	"both":   func(l *lab, parent *exec.Cmd) { l.killChild(); _ = parent.Process.Kill(); l.killChild() },
}

// executeAndKill runs muster service execute, and returns the result that it printed, if any.
func (l *lab) executeAndKill(review *service.Review, wait func(), kill func(*lab, *exec.Cmd)) *service.RunResult {
	var out bytes.Buffer
	parent := l.command(review, "service", "execute")
	parent.Stdout = &out
	l.check(parent.Start())
	wait()
	kill(l, parent)
	_ = parent.Wait()
	l.awaitNoProcess()
	var last service.Event
	for line := range bytes.Lines(out.Bytes()) {
		_ = json.Unmarshal(line, &last) // the last may be cut short
	}
	return last.Result
}

func TestKilledInATask(t *testing.T) {
	t.Parallel()
	sshd := testbed.StartSSHD(t)
	for victim, kill := range victims {
		for _, action := range []string{"shell", "raw"} {
			t.Run(victim+" "+action, func(t *testing.T) {
				t.Parallel()
				l := overSSH(t, sshd, play(strings.Replace(gate, "shell", action, 1)))
				review := l.review(service.Request{Targets: []string{"a"}})
				printed := l.executeAndKill(review, l.awaitGate, kill)
				result := l.finish(l.start(review))
				want := "failed/execution/null a=indeterminate"
				if victim == "parent" {
					want = "cancelled/execution/null a=indeterminate"
				}
				if equal(t, brief(result), want); victim == "child" {
					equal(t, string(asJSON(printed)), string(asJSON(result)))
				}
			})
		}
	}
}

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	sshd := testbed.StartSSHD(t)
	site := play(`file: {path: "{{ marks }}/{{ round }}-{{ inventory_hostname }}-first", state: touch}`, "ping:",
		`file: {path: "{{ marks }}/{{ round }}-{{ inventory_hostname }}-last", state: touch}`) + "  serial: 1\n"
	for seed, victim := range []string{"child", "both", "child", "both"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, map[string]string{"site.yml": site, "hosts": "a ansible_connection=local\nb " + sshd.Vars()})
			store, random, seen := l.store(), rand.New(rand.NewPCG(5, uint64(seed))), map[string]int{}
			began := time.Now()
			equal(t, l.run(service.Request{Variables: service.Variables{"round": "whole"}}).Status, service.StatusSucceeded)
			whole := min(time.Since(began), time.Second)
			for round := range *kills / 4 {
				review := l.review(service.Request{Variables: service.Variables{"round": round}})
				// The square favours the start, where the most happens in the least time.
				share := random.Float64()
				moment := time.Duration(1.2 * share * share * float64(whole))
				printed := l.executeAndKill(review, func() { time.Sleep(moment) }, victims[victim])
				if printed == nil && victim == "child" {
					t.Fatalf("round %d: the service gave no result", round)
				}
				seen[l.judgeKilled(store, review, round, printed)]++
			}
			t.Log(seen)
		})
	}
}

// judgeKilled holds a killed run's record against what happened on its hosts, and says how far it came.
func (l *lab) judgeKilled(store *record.Store, review *service.Review, round int, printed *service.RunResult) string {
	reached := func(host, task string) bool { return l.marked(fmt.Sprintf("%d-%s-%s", round, host, task)) }
	var info *record.Info
	var err error
	// A dying process lets go of its run a moment after it has left its folder.
	l.await("the run to be closed", func() bool {
		info, err = store.ByReview(review.ID)
		return err != nil || info.Result != nil
	})
	if errors.Is(err, record.ErrNotFound) && printed == nil && !reached("a", "first") && !reached("b", "first") {
		return "never begun"
	}
	if err != nil {
		l.Fatalf("round %d: the run is lost: %v", round, err)
	}
	if printed != nil {
		equal(l.T, string(asJSON(printed)), string(asJSON(info.Result)))
	}
	equal(l.T, info.Result.TargetSummary.Accounted, 2)
	for _, target := range info.Result.Targets {
		switch outcome := target.Outcome; {
		case outcome == service.Indeterminate:
		case outcome == service.NotStarted && !reached(target.Host, "first"):
		case outcome == service.Successful && reached(target.Host, "last") && target.Counts.OK == 3 && info.Result.ExitCode != nil:
		default:
			l.Errorf("round %d: the marks on %s belie %s", round, target.Host, asJSON(info.Result))
		}
	}
	return string(info.Result.Stage)
}

func TestSecretsGoNowhere(t *testing.T) {
	t.Parallel()
	const planted, public = "planted-", "for-all-to-see"
	const all = "{{ vaulted }} {{ requested.key }} {{ ansible_password }} " + public
	l := overSSH(t, testbed.StartSSHD(t), play(
		`{name: "Named `+all+`", fail: {msg: "`+all+`"}, ignore_errors: true}`,
		`{shell: "echo `+planted+`no-log; false", no_log: true, ignore_errors: true}`,
		`copy: {content: "`+all+`", dest: "{{ marks }}/file"}`, `set_stats: {data: {report: "{{ {vaulted: [requested, ansible_password]} }}"}}`, gate,
		`{name: Last, debug: {msg: "`+all+`"}, failed_when: true}`,
	)+`  name: "Play {{ vaulted }} {{ requested.key }}"`)
	password := filepath.Join(l.marks, "password")
	l.write(password, planted+"vault-password")
	l.write("host_vars/a/vault.yml", "vaulted: "+planted+"vault")
	l.write("host_vars/a/plain.yml", "ansible_password: "+planted+"password")
	l.Env = append(l.Env, "ANSIBLE_VAULT_PASSWORD_FILE="+password, "MUSTER_RECORD_OUTPUT=1", "MUSTER_RECORD_DIFFS=1", "ANSIBLE_DIFF_ALWAYS=1")
	l.check(l.command("", "vault", "encrypt", "host_vars/a/vault.yml").Run())

	s := l.serve()
	places := map[string]string{}
	review := s.review(service.Request{
		Playbook: "site.yml", Targets: []string{"a"}, Reports: map[string]json.RawMessage{"report": []byte("true")},
		SecretVariables: service.Variables{"requested": map[string]string{"key": planted + "request"}},
	})
	id := s.execute(review).RunID
	l.awaitGate()
	for pid, line := range l.processes() {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		places["processes"] += line + string(environment)
	}
	l.mark("open")
	places["events"] = s.get(runOf(review)+"/events?progress=detail", s.operator)
	places["review"] = string(asJSON(review))
	places["pages"] = s.get("/", s.reader) + s.get("/runs.json", s.reader) + s.get("/run.json?after=0&id="+id, s.reader)
	files, _ := filepath.Glob(filepath.Join(l.state, "muster", "runs.db*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		places["records"] += string(content)
	}
	for place, holds := range map[string]string{"processes": "ssh", "events": `"report":{"********"`, "review": "requested", "pages": public, "records": public} {
		if _, leak, found := strings.Cut(places[place], planted); found || !strings.Contains(places[place], holds) {
			t.Errorf("the %s should hold %q and no secret; secret: %.20q", place, holds, leak)
		}
	}
}
