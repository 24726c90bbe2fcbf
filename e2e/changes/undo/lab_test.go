// Package undo_test takes runs of the built program back.
package undo_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/e2e/changes/generate"
	"github.com/muster/muster/internal/testbed"
)

// A lab is a project, a tree for it to change, a record and a place for journals.
type lab struct {
	testing.TB
	bin, dir, tree, journals string
	env                      []string
	// alone says that no other test's run is on its host, which an undo can then lock.
	alone bool
	// enter starts a program where the lab is.
	enter func(program string, args ...string) *exec.Cmd
}

func newLab(t testing.TB) *lab {
	t.Helper()
	dir := t.TempDir()
	l := &lab{TB: t, bin: testbed.Programs(t), dir: dir, tree: dir + "/tree", journals: dir + "/journals", enter: exec.Command}
	l.env = []string{"MUSTER_UNDO_DIR=" + l.journals, "MUSTER_RECORD_PATH=" + dir + "/runs.db", "ANSIBLE_INVENTORY=hosts.ini", "MUSTER_HOST_NOTICE=0"}
	l.must(os.Chmod(dir, 0o755), os.Mkdir(l.tree, 0o755), os.Mkdir(l.journals, 0o755))
	l.write("hosts.ini", "one\n[all:vars]\nansible_connection=local\nroot="+l.tree+"\n")
	return l
}

func (l *lab) must(errs ...error) {
	l.Helper()
	for _, err := range errs {
		if err != nil {
			l.Fatal(err)
		}
	}
}

func (l *lab) write(name, text string) {
	l.Helper()
	l.must(os.MkdirAll(filepath.Dir(filepath.Join(l.dir, name)), 0o755), os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o644))
}

func (l *lab) holds(name, want string) {
	l.Helper()
	if text, _ := os.ReadFile(filepath.Join(l.dir, name)); string(text) != want {
		l.Errorf("%s holds %q, want %q", name, text, want)
	}
}

// play writes site.yml, from the lines under tasks.
func (l *lab) play(tasks string) {
	l.write("site.yml", "- hosts: all\n  gather_facts: false\n  tasks:"+tasks+"\n")
}

func (l *lab) command(args ...string) *exec.Cmd {
	if args[0] == "undo" && !l.alone {
		args = append(args, "--lock=off")
	}
	cmd := l.enter("sh", append([]string{"-c", `cd "$0" && exec "$@"`, l.dir, l.bin + "/muster"}, args...)...)
	cmd.Env = append(os.Environ(), l.env...)
	return cmd
}

// muster runs a command that must exit with a code, and returns all that it printed.
func (l *lab) muster(code int, line string) string {
	l.Helper()
	cmd := l.command(strings.Fields(line)...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		l.Fatalf("muster %s: %v, want %d\n%s", line, cmd.ProcessState, code, out)
	}
	return string(out)
}

func (l *lab) says(out string, phrases ...string) {
	l.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.ReplaceAll(out, l.tree, "ROOT"), phrase) {
			l.Errorf("%q is not in:\n%s", phrase, out)
		}
	}
}

// latest returns the id of the latest run.
func (l *lab) latest() string {
	return regexp.MustCompile(`\b[0-9a-f]{12}\b`).FindString(l.muster(0, "runs -n 1"))
}

func (l *lab) state() generate.State {
	l.Helper()
	state, err := generate.Snapshot(l.tree, true)
	l.must(err)
	return state
}

func (l *lab) isAs(want generate.State, told string) {
	l.Helper()
	if diff := want.Diff(l.state()); diff != "" {
		l.Fatalf("the tree is not as it was:\n%s\n%s", diff, told)
	}
}
