// Package cluster tests runs on many machines, with a real Temporal server, PostgreSQL and sshd.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/testbed"
)

const vaultPassword = "the-workers-vault-password"

// lab is a cluster with a worker for each of the zones a and b, and a server that all their hosts lead to.
type lab struct {
	*testbed.Cluster
	sshd      *testbed.SSHD
	vaultFile string
}

// TestCluster shares the servers, which take seconds to start.
func TestCluster(t *testing.T) {
	t.Parallel()
	l := &lab{Cluster: testbed.StartCluster(t, "max_connections=1000"), sshd: testbed.StartSSHD(t), vaultFile: filepath.Join(testbed.Tree(t, map[string]string{"vault": vaultPassword}), "vault")}
	l.Env = append(l.Env, "MUSTER_HOST_NOTICE=0") // the tests' hosts are all one machine
	l.StartWorker(t, "a", []string{"ANSIBLE_VAULT_PASSWORD_FILE=" + l.vaultFile}, "--zone", "a")
	l.StartWorker(t, "b", nil, "--zone", "b", "--max-runs", "0")
	for name, test := range map[string]func(*testing.T){
		"ties": l.ties, "rolling update": l.rollingUpdate, "files": l.files, "secrets": l.secrets, "refusals": l.refusals,
		"attach": l.attach, "cancel": l.cancel, "stop and resume": l.stopAndResume, "prompts": l.prompts, "schedule": l.schedule,
		"one address in two zones": l.oneAddress, "scheduled password": l.scheduledPassword, "second workflow": l.secondWorkflow,
		"service": l.service, "tls": l.tls, "many targets": l.manyTargets, "generated": l.generated,
		"whole folders": l.wholeFolders, "environment": l.environment, "unclaimed": l.unclaimed,
		"overlapping passwords": l.overlappingPasswords, "absolute paths": l.absolutePaths,
		"lost relay": l.lostRelay, "lost controller": l.lostController, "controller lost before the launch": l.controllerLostEarly, "drain": l.drain,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// bounded is the context of what a test waits for, other than through its testbed.
func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// project is a folder in which muster is run.
type project struct {
	t       testing.TB
	cluster *testbed.Cluster
	dir     string
	// out is a folder outside it, which the playbooks know as a variable.
	out string
	env []string
	// running is the command that was last started to run beside the test.
	running *testbed.Process
}

func newProject(t testing.TB, c *testbed.Cluster, files map[string]string) *project {
	p := &project{t: t, cluster: c, dir: jinja.Must(filepath.EvalSymlinks(testbed.Tree(t, files))), out: t.TempDir()}
	p.write("group_vars/all/out.yml", "out: "+p.out+"\n")
	return p
}

// project has the hosts a1, a2, b1 and b2, unless the files say otherwise. Only the lab's own worker controls it.
func (l *lab) project(t *testing.T, files map[string]string) *project {
	all := map[string]string{"hosts": "[a]\na[1:2] muster_zone=a\n[b]\nb[1:2] muster_zone=b\n", "ansible.cfg": "[defaults]\ninventory = hosts\ngathering = explicit\n"}
	maps.Copy(all, files)
	p := newProject(t, l.Cluster, all)
	p.write("group_vars/all/ssh.yml", fmt.Sprintf("{ansible_host: %s, ansible_port: %d, ansible_ssh_common_args: -F %s}", l.sshd.Host, l.sshd.Port, l.sshd.Config))
	p.env = []string{"MUSTER_CLUSTER_ZONE=a"}
	return p
}

func (p *project) write(name, content string) {
	p.t.Helper()
	path := p.path(name)
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
		p.t.Fatal("cannot write ", path)
	}
}

func (p *project) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.dir, name)
}

// read returns nothing for a file that is not there.
func (p *project) read(name string) string {
	content, _ := os.ReadFile(p.path(name))
	return string(content)
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := p.cluster.Muster(p.t, p.env, args...)
	cmd.Dir = p.dir
	return cmd
}

func (p *project) start(args ...string) *testbed.Process {
	p.running = testbed.Start(p.t, p.command(args...))
	return p.running
}

// muster runs a command, requires its exit code, and returns all that it has printed.
func (p *project) muster(code int, args ...string) string {
	p.t.Helper()
	return p.ends(testbed.Start(p.t, p.command(args...)), code)
}

func (p *project) ends(process *testbed.Process, code int) string {
	p.t.Helper()
	if got := process.Wait(p.t); got != code {
		p.t.Fatalf("it ended with %d, not %d:\n%s", got, code, process.Output())
	}
	return process.Output()
}

// awaitFile returns once a host has made a file in the folder out.
func (p *project) awaitFile(name string) {
	p.t.Helper()
	testbed.Eventually(p.t, name+" exists", func() bool {
		ended := p.running != nil && p.running.Ended()
		_, err := os.Stat(filepath.Join(p.out, name))
		if err != nil && ended {
			p.t.Fatalf("the run has ended without %s:\n%s", name, p.running.Output())
		}
		return err == nil
	})
}

func (p *project) result(name string) (result runresult.RunResult) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.read(name)), &result); err != nil {
		p.t.Fatalf("%s: %v", name, err)
	}
	if s := result.TargetSummary; s.Accounted != s.Requested || len(result.Targets) != s.Requested {
		p.t.Errorf("not every target is accounted for: %+v", s)
	}
	return result
}

func outcomes(result runresult.RunResult) string {
	return strings.Join(jinja.Map(result.Targets, func(t runresult.Target) string { return t.Host + "=" + string(t.Outcome) }), " ")
}

var (
	runID    = regexp.MustCompile(`\b[0-9a-f]{12}\b`)
	banner   = regexp.MustCompile(`\*{20,}\n`)
	ownLines = regexp.MustCompile(`(?m)^(This is the run|The play '.*' ties hosts together) .*\n`)
)

// same runs a playbook on the cluster and on this machine, requires the same of both, and returns the console. The
// results of one task may come in any order.
func (p *project) same(code int, args ...string) string {
	p.t.Helper()
	var consoles, results []string
	for _, where := range []string{"--cluster=" + p.cluster.Temporal.Address(), "--cluster="} {
		result := filepath.Join(p.t.TempDir(), "result.json")
		console := ownLines.ReplaceAllString(p.muster(code, slices.Concat([]string{"playbook", where, "--result", result}, args)...), "")
		sections := banner.Split(runID.ReplaceAllString(console, "RUN"), -1)
		for i, section := range sections {
			sections[i] = strings.Join(slices.Sorted(strings.SplitSeq(section, "\n")), "\n")
		}
		consoles, results = append(consoles, strings.Join(sections, "\n\n")), append(results, p.read(result))
	}
	if diff := cmp.Diff(consoles[1], consoles[0]); diff != "" {
		p.t.Errorf("-this machine +the cluster:\n%s", diff)
	}
	equal(p.t, results[0], results[1])
	return consoles[0]
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// held is a task that says that it has begun, and waits for a file.
const held = `shell: echo begun >> {{ out }}/{{ inventory_hostname }}; until test -e {{ out }}/go; do test -d {{ out }} || exit; sleep 0.05; done`
