// Package faults breaks one host of two, or the controller, under the built muster and over a real sshd.
package faults

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

// patience is far more than any fault should take, on a machine that is busy with other tests.
const patience = 3 * time.Minute

// A lab is a folder, and a server whose sessions can be told from all others. Playbooks know the folder as lab.
// Both sides keep their temporary files in its folder tmp, and tasks write to out.
type lab struct {
	t      *testing.T
	dir    string
	server *testbed.SSHD
	output bytes.Buffer
}

func newLab(t *testing.T) *lab {
	t.Helper()
	t.Parallel()
	l := &lab{t: t, dir: t.TempDir()}
	l.server = testbed.StartSSHD(t, "SetEnv "+l.mark())
	l.check(os.Mkdir(l.path("tmp"), 0o700))
	l.check(os.Mkdir(l.path("out"), 0o700))
	return l
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

// mark is in the environment of every process on either side.
func (l *lab) mark() string { return "TMPDIR=" + l.path("tmp") }

func (l *lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// write makes a file that can also be run, and returns its path.
func (l *lab) write(name, content string) string {
	l.t.Helper()
	// No child of another test may be forked while the file is open, or it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	l.check(os.WriteFile(l.path(name), []byte(content), 0o755))
	return l.path(name)
}

// pair returns an inventory of the hosts victim, with more variables, and bystander. Each has a login of its own.
func (l *lab) pair(victim string) string {
	return "victim " + l.server.Vars() + " ansible_ssh_timeout=60 " + victim + "\n" +
		"bystander " + l.server.Vars() + " ansible_ssh_timeout=61\n"
}

// command returns muster, ready to run tasks on all hosts. The shell that starts it runs before first.
func (l *lab) command(before, inventory string, tasks ...string) *exec.Cmd {
	l.write("hosts", inventory)
	l.write("play.yml", "- hosts: all\n  gather_facts: false\n  tasks:\n    - "+strings.Join(tasks, "\n    - ")+"\n")
	muster := filepath.Join(testbed.Programs(l.t), "muster")
	ctx, cancel := context.WithTimeout(l.t.Context(), patience)
	l.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", "-c", before+`
		exec "$0" playbook -i hosts -f 50 -e "lab=$PWD" play.yml`, muster)
	cmd.Dir, cmd.Env = l.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.dir, "MUSTER_HOST_NOTICE=0", l.mark()}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &l.output, &l.output, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (l *lab) wantExit(cmd *exec.Cmd, code int) {
	l.t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code {
		l.t.Fatalf("want exit code %d, got %v:\n%.4000s", code, err, &l.output)
	}
}

func (l *lab) run(code int, cmd *exec.Cmd) {
	l.t.Helper()
	l.check(cmd.Start())
	l.wantExit(cmd, code)
}

func (l *lab) wantSaid(patterns ...string) {
	l.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(l.output.Bytes()) {
			l.t.Errorf("nothing matches %s in:\n%.4000s", pattern, &l.output)
		}
	}
}

// await waits until probe returns the wanted text.
func (l *lab) await(what, want string, probe func() string) {
	l.t.Helper()
	for deadline := time.Now().Add(patience / 3); ; time.Sleep(20 * time.Millisecond) {
		got := probe()
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			l.t.Fatalf("%s: %q, want %q", what, got, want)
		}
	}
}

func (l *lab) awaitFile(path string) {
	l.t.Helper()
	l.await("the error of stat", "<nil>", func() string {
		_, err := os.Stat(path)
		return fmt.Sprint(err)
	})
}

func (l *lab) wantFiles(dir, names string) {
	l.t.Helper()
	l.await("the files in "+dir, names, func() string {
		entries, err := os.ReadDir(l.path(dir))
		l.check(err)
		var found []string
		for _, entry := range entries {
			found = append(found, entry.Name())
		}
		return strings.Join(found, " ")
	})
}

// wantTidy checks that no process and no temporary file is left, and that out holds just these names.
func (l *lab) wantTidy(names string) {
	l.t.Helper()
	l.await("processes left", "", func() (left string) {
		paths, _ := filepath.Glob("/proc/[0-9]*")
		for _, path := range paths {
			if env, _ := os.ReadFile(path + "/environ"); bytes.Contains(env, []byte(l.mark()+"\x00")) {
				argv, _ := os.ReadFile(path + "/cmdline")
				left += string(argv) + "\n"
			}
		}
		return left
	})
	l.wantFiles("tmp", "")
	l.wantFiles("out", names)
}

func (l *lab) wantContent(name, want string) {
	l.t.Helper()
	if got, err := os.ReadFile(l.path(name)); err != nil || string(got) != want {
		l.t.Errorf("%s holds %.40q (%d bytes, %v), want %q", name, got, len(got), err, want)
	}
}
