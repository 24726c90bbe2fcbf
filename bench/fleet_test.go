package bench

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster/internal/testbed"
)

var size = flag.Int("hosts", 10, "how many hosts to start; also the number of forks")

// fleet is OpenSSH servers on loopback. The workload keeps to a folder for each, under root.
type fleet struct {
	servers []*testbed.SSHD
	root    string
	// playbook is in testdata.
	playbook string
}

// startServer gives logins an empty home, so that the user's own shell set-up is not what is timed.
func startServer(b *testing.B) *testbed.SSHD {
	return testbed.StartSSHD(b, "SetEnv HOME="+b.TempDir())
}

func startFleet(b *testing.B, hosts int) *fleet {
	f := &fleet{root: filepath.Join(b.TempDir(), "hosts"), playbook: "site.yml"}
	for range hosts {
		f.servers = append(f.servers, startServer(b))
	}
	return f
}

// args returns the arguments that run the workload, with a fork for each host.
func (f *fleet) args(b *testing.B) []string {
	return append(f.plainArgs(b), "-f", strconv.Itoa(len(f.servers)))
}

func (f *fleet) plainArgs(b *testing.B) []string {
	var lines strings.Builder
	for i, server := range f.servers {
		fmt.Fprintf(&lines, "host%03d root=%s/%[1]d ansible_python_interpreter=/usr/bin/python3 %[3]s\n", i, f.root, server.Vars())
	}
	dir := testbed.Tree(b, map[string]string{"hosts.ini": lines.String()})
	return []string{"-i", filepath.Join(dir, "hosts.ini"), filepath.Join("testdata", f.playbook)}
}

// logIn times one bare login to each host, all at once.
func (f *fleet) logIn(b *testing.B) sample {
	began := time.Now()
	var logins []*exec.Cmd
	for _, server := range f.servers {
		login := exec.Command("ssh", "-F", server.Config, "-p", strconv.Itoa(server.Port), server.Host, "true")
		must(b, login.Start())
		logins = append(logins, login)
	}
	for _, login := range logins {
		must(b, login.Wait())
	}
	return sample{seconds: time.Since(began).Seconds()}
}

// snapshot gives the mode and the content or target of everything under a folder.
func snapshot(b *testing.B, root string) map[string]string {
	all := map[string]string{}
	must(b, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		must(b, err)
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		target, _ := os.Readlink(path) // most are not links
		all[strings.TrimPrefix(path, root)] = fmt.Sprintf("%s %s%s", info.Mode(), target, content)
		return err
	}))
	return all
}

// race times the workload with muster and with each peer, from the state that prepare leaves. All must end in one state.
func (f *fleet) race(b *testing.B, others []runner, prepare func()) sample {
	args, ours := f.args(b), muster(b)
	ours.run(b, args...)
	// What is left with the helper already on the hosts bounds what a smaller one could save.
	caching := ours.with("", "MUSTER_HELPER_CACHE="+filepath.Join(b.TempDir(), "helpers"))
	caching.run(b, args...)
	var own, unrecorded, cached, floor samples
	for b.Loop() {
		prepare()
		unrecorded = append(unrecorded, ours.with("", "MUSTER_RECORD=0").run(b, args...))
		prepare()
		cached = append(cached, caching.run(b, args...))
		prepare()
		own, floor = append(own, ours.run(b, args...)), append(floor, f.logIn(b))
	}
	typical, want := own.median(), snapshot(b, f.root)
	typical.report(b)
	typical.beside(b, "logins", floor.median())
	typical.beside(b, "unrecorded", unrecorded.median())
	typical.beside(b, "cached", cached.median())
	for _, peer := range others {
		prepare()
		typical.beside(b, peer.name, peer.run(b, args...))
		if diff := cmp.Diff(want, snapshot(b, f.root)); diff != "" {
			b.Fatalf("%s left other files than muster:\n%s", peer.name, diff)
		}
	}
	return typical
}

// BenchmarkConverged times a run that changes nothing.
func BenchmarkConverged(b *testing.B) {
	startFleet(b, *size).race(b, peers(), func() {}).wantConverged(b, *size)
}

func (s sample) wantConverged(b *testing.B, hosts int) {
	recap := s.outline()
	if len(recap) != hosts || slices.ContainsFunc(recap, func(line string) bool { return !strings.Contains(line, "changed=0 ") }) {
		b.Fatalf("the hosts did not converge: %q", recap)
	}
}

// BenchmarkFirstRun times a run that makes everything.
func BenchmarkFirstRun(b *testing.B) {
	f := startFleet(b, *size)
	f.race(b, defaults(), func() { must(b, os.RemoveAll(f.root)) })
}

// BenchmarkWarm times a converged run that finds the logins of the last, beside an Ansible whose control masters are up.
func BenchmarkWarm(b *testing.B) {
	f, ours := startFleet(b, *size), muster(b).with("muster", "XDG_RUNTIME_DIR="+socketFolder(b))
	args := f.args(b)
	ours.run(b, append(args, "--warm", "1m")...)
	var own, floor samples
	for b.Loop() {
		own, floor = append(own, ours.run(b, append(args, "--warm", "1m")...)), append(floor, f.logIn(b))
	}
	ours.run(b, append(args, "--warm", "1ms")...)
	typical := own.median()
	typical.wantConverged(b, *size)
	typical.report(b)
	typical.beside(b, "logins", floor.median())
	for _, peer := range defaults() {
		peer = peer.with(peer.name, "ANSIBLE_SSH_CONTROL_PATH_DIR="+socketFolder(b))
		peer.run(b, append(args, "--tags", "none")...)
		typical.beside(b, peer.name, peer.run(b, args...))
	}
}

// The benchmarks are run by hand, so this keeps their workload working.
func TestTheWorkloadConverges(t *testing.T) {
	testbed.Need(t, "dpkg", "ssh")
	args := []string{"playbook", "-i", "localhost,", "-c", "local", "-e", "root=" + t.TempDir(), "testdata/site.yml"}
	for _, want := range []string{"failed=0", "changed=0"} {
		cmd := exec.Command(filepath.Join(testbed.Programs(t), "muster"), args...)
		cmd.Env = append(os.Environ(), "MUSTER_RECORD=0")
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("%v: %s", err, out)
		}
	}
}
