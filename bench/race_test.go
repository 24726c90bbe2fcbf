// Package bench times muster beside its peers, on real OpenSSH servers.
package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

var (
	ansible = flag.String("ansible", "", "the `folder` of Ansible's commands")
	mitogen = flag.String("mitogen", "", "the `folder` that holds mitogen and ansible_mitogen")
	size    = flag.Int("hosts", 10, "how many hosts to start; also the number of forks")
)

type fleet struct {
	servers   []*testbed.SSHD
	inventory string
}

func startFleet(b *testing.B) *fleet {
	f := &fleet{inventory: filepath.Join(b.TempDir(), "hosts.ini")}
	var lines strings.Builder
	for i := range *size {
		server := testbed.StartSSHD(b)
		f.servers = append(f.servers, server)
		fmt.Fprintf(&lines, "host%03d root=%s ansible_python_interpreter=/usr/bin/python3 %s\n", i, b.TempDir(), server.Vars())
	}
	if err := os.WriteFile(f.inventory, []byte(lines.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	return f
}

// play runs the workload from cold connections, and returns its time and its recap.
func (f *fleet) play(b *testing.B, command []string, env ...string) (time.Duration, []string) {
	sockets, err := os.MkdirTemp("", "cp") //nolint:usetesting // the test's own folder has too long a path for a socket
	if err != nil {
		b.Fatal(err)
	}
	defer hangUp(sockets)
	cmd := exec.Command(command[0], slices.Concat(command[1:], []string{"-i", f.inventory, "-f", strconv.Itoa(*size), "testdata/site.yml"})...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{"ANSIBLE_SSH_CONTROL_PATH_DIR=" + sockets, "LC_ALL=C.UTF-8"})
	cmd.WaitDelay = time.Second
	began := time.Now()
	out, err := cmd.Output()
	took := time.Since(began)
	if !cmd.ProcessState.Success() {
		b.Fatalf("%s: %v\n%s", command[0], err, out)
	}
	return took, regexp.MustCompile(`(?m)^host\d+ +: ok=.*`).FindAllString(string(out), -1)
}

// hangUp ends the control masters that Ansible leaves behind.
func hangUp(sockets string) {
	paths, _ := filepath.Glob(filepath.Join(sockets, "*"))
	for _, path := range paths {
		_ = exec.Command("ssh", "-S", path, "-O", "exit", "host").Run() // it may have ended by itself
	}
	os.RemoveAll(sockets)
}

// logIn times one bare login to each host, all at once.
func (f *fleet) logIn(b *testing.B) time.Duration {
	began := time.Now()
	var logins []*exec.Cmd
	for _, server := range f.servers {
		login := exec.Command("ssh", "-F", server.Config, "-p", strconv.Itoa(server.Port), server.Host, "true")
		if err := login.Start(); err != nil {
			b.Fatal(err)
		}
		logins = append(logins, login)
	}
	for _, login := range logins {
		if err := login.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	return time.Since(began)
}

// BenchmarkConverged times a run that changes nothing, and reports each peer's time as a multiple of muster's. Every
// peer must find the hosts as muster left them.
func BenchmarkConverged(b *testing.B) {
	f := startFleet(b)
	muster := []string{filepath.Join(testbed.Programs(b), "muster"), "playbook"}
	f.play(b, muster)
	var own, floor []time.Duration
	var want []string
	for b.Loop() {
		var took time.Duration
		took, want = f.play(b, muster)
		own, floor = append(own, took), append(floor, f.logIn(b))
	}
	if len(want) != *size || slices.ContainsFunc(want, func(line string) bool { return !strings.Contains(line, "changed=0 ") }) {
		b.Fatalf("the hosts did not converge: %q", want)
	}
	seconds := median(own).Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds, "s/muster")
	b.ReportMetric(median(floor).Seconds()/seconds, "x/logins")
	peer := func(name string, env ...string) {
		took, recap := f.play(b, []string{filepath.Join(*ansible, "ansible-playbook")}, env...)
		if !slices.Equal(recap, want) {
			b.Fatalf("%s ended with %q, and muster with %q", name, recap, want)
		}
		b.ReportMetric(took.Seconds()/seconds, "x/"+name)
	}
	if *ansible != "" {
		peer("ansible")
		peer("pipelining", "ANSIBLE_PIPELINING=true")
	}
	if *ansible != "" && *mitogen != "" {
		peer("mitogen", "ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS="+filepath.Join(*mitogen, "ansible_mitogen/plugins/strategy"))
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
