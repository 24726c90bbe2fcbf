package ahead

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// lab is a real server, and a folder that it shares with the test.
type lab struct {
	t      *testing.T
	server *testbed.SSHD
	dir    string
}

func newLab(t *testing.T) *lab {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() }) // or the folder cannot be removed
	return &lab{t, testbed.StartSSHD(t), dir}
}

type output struct {
	text string
	code int
}

func (l *lab) run(dir string, env []string, args ...string) output {
	l.t.Helper()
	cmd := exec.CommandContext(l.t.Context(), filepath.Join(testbed.Programs(l.t), "muster"), args...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"MUSTER_HOST_NOTICE=0", "HOME=" + l.dir, "XDG_STATE_HOME=" + l.dir, "MUSTER_UNDO_DIR=" + l.dir}, env)
	text, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		l.t.Fatal(err)
	}
	return output{string(text), cmd.ProcessState.ExitCode()}
}

// count returns how many lines of the trace of connections start in some way.
func (o output) count(start string) int {
	return len(regexp.MustCompile(`(?m)^<\S+> \[connection[^]]*] (`+start+`)`).FindAllString(o.text, -1))
}

func (o output) trips() int { return o.count("CALL |READ AHEAD ") }

func (o output) untraced() string {
	return regexp.MustCompile(`(?m)^<\S+> \[connection.*\n`).ReplaceAllString(o.text, "")
}

// play runs some tasks on hosts that are all the lab's server, with the variable dir.
func (l *lab) play(hosts int, tasks string, args ...string) output {
	l.t.Helper()
	return l.command("playbook", hosts, tasks, args...)
}

func (l *lab) command(name string, hosts int, tasks string, args ...string) output {
	l.t.Helper()
	l.write("hosts", fmt.Sprintf("h[1:%d] dir=%s %s\n", hosts, l.dir, l.server.Vars()))
	l.write("site.yml", "- hosts: all\n  gather_facts: false\n  tasks:\n"+tasks)
	return l.run(l.dir, nil, append([]string{name, "-i", "hosts", "site.yml", "-vvv"}, args...)...)
}

func (l *lab) write(name, text string) string {
	l.t.Helper()
	path := filepath.Join(l.dir, name)
	// No child of another test may be forked while the file is open, or it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		l.t.Fatal(err)
	}
	return path
}

func (l *lab) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(l.dir, name)) // one that is missing is empty
	return string(text)
}

func (l *lab) want(o output, code int) output {
	l.t.Helper()
	if o.code != code {
		l.t.Fatalf("the run ended with %d, not %d:\n%s", o.code, code, o.text)
	}
	return o
}
