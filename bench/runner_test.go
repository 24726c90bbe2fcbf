// Package bench times muster beside its peers. Each benchmark checks that they all gave the same result.
package bench

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

var (
	programs = flag.String("muster", "", "the `folder` of muster and its helpers (default: build them)")
	ansible  = flag.String("ansible", "", "the `folder` of Ansible's commands")
	mitogen  = flag.String("mitogen", "", "the `folder` that holds mitogen and ansible_mitogen")
)

// runner is a program that takes the arguments of ansible-playbook.
type runner struct {
	name         string
	command, env []string
}

func muster(b *testing.B) runner {
	dir := *programs
	if dir == "" {
		dir = testbed.Programs(b)
	}
	return runner{"muster", []string{filepath.Join(dir, "muster"), "playbook"}, []string{"XDG_STATE_HOME=" + b.TempDir()}}
}

// defaults is Ansible as it is installed, if the flags name one.
func defaults() []runner {
	if *ansible == "" {
		return nil
	}
	return []runner{{"ansible", []string{filepath.Join(*ansible, "ansible-playbook")}, nil}}
}

// peers adds the usual ways to speed Ansible up.
func peers() []runner {
	all := defaults()
	if all != nil {
		all = append(all, all[0].with("pipelining", "ANSIBLE_PIPELINING=true"))
	}
	if all != nil && *mitogen != "" {
		plugins := filepath.Join(*mitogen, "ansible_mitogen/plugins/strategy")
		all = append(all, all[0].with("mitogen", "ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS="+plugins))
	}
	return all
}

func (r runner) with(name string, env ...string) runner {
	return runner{name, r.command, slices.Concat(r.env, env)}
}

// socketFolder returns one for sockets, whose control masters end with the benchmark.
func socketFolder(b *testing.B) string {
	sockets, err := os.MkdirTemp("", "cp") //nolint:usetesting // the test's own folder has too long a path for a socket
	must(b, err)
	b.Cleanup(func() {
		paths, _ := filepath.Glob(filepath.Join(sockets, "*"))
		for _, path := range paths {
			_ = exec.Command("ssh", "-S", path, "-O", "exit", "host").Run() // it may have ended by itself
		}
		os.RemoveAll(sockets)
	})
	return sockets
}

// cmd returns a command that starts from cold connections, unless its environment names others.
func (r runner) cmd(b *testing.B, args ...string) *exec.Cmd {
	cmd := exec.Command(r.command[0], slices.Concat(r.command[1:], args)...)
	cmd.Env = slices.Concat(os.Environ(), []string{"ANSIBLE_SSH_CONTROL_PATH_DIR=" + socketFolder(b), "LC_ALL=C.UTF-8"}, r.env)
	cmd.WaitDelay = time.Second
	return cmd
}

func (r runner) run(b *testing.B, args ...string) sample { return measure(b, r.cmd(b, args...)) }

// sample is one run of a command.
type sample struct {
	seconds float64
	// mebibytes is the peak of the largest process, among the command and its children.
	mebibytes float64
	output    string
}

func measure(b *testing.B, cmd *exec.Cmd) sample {
	var out, log strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &log
	began := time.Now()
	err := cmd.Run()
	took := time.Since(began)
	if cmd.ProcessState == nil || !cmd.ProcessState.Success() {
		b.Fatalf("%s: %v\n%s%s", cmd, err, &out, &log)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024
	}
	return sample{took.Seconds(), peak, out.String()}
}

// outline is the recap and the messages of debug tasks, which is what the runners must agree on.
func (s sample) outline() []string {
	return regexp.MustCompile(`(?m)^\S+ +: ok=.*|^ +"msg": .*`).FindAllString(s.output, -1)
}

type samples []sample

func (all samples) median() sample {
	return slices.SortedFunc(slices.Values(all), func(a, b sample) int { return int((a.seconds - b.seconds) * 1e9) })[len(all)/2]
}

// report gives muster's own figures, in the place of the time of the whole loop.
func (s sample) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(s.seconds, "s")
	b.ReportMetric(s.mebibytes, "MiB")
}

// beside reports a peer's time as a multiple of muster's.
func (s sample) beside(b *testing.B, name string, peer sample) {
	if want, got := s.outline(), peer.outline(); len(got) > 0 && !slices.Equal(got, want) {
		b.Fatalf("%s ended with %q, and muster with %q", name, got, want)
	}
	b.ReportMetric(peer.seconds/s.seconds, "x/"+name)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
