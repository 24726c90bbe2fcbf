// Package e2e runs the scripts under testdata against the built muster, or against real Ansible.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/muster/muster/internal/testbed"
)

var (
	ansible = flag.String("ansible", "", "run the scripts against the real Ansible whose commands are in this `folder`")
	update  = flag.Bool("update", false, "rewrite the files that cmp finds different")
)

func TestScripts(t *testing.T) {
	areas, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	commands := commandsFolder(t)
	for _, area := range areas {
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:           filepath.Join("testdata", area.Name()),
				UpdateScripts: *update,
				Setup:         func(env *testscript.Env) error { return setUp(env, commands) },
				Condition: func(name string) (bool, error) {
					if name != "ansible" && name != "muster" {
						return false, fmt.Errorf("unknown condition %q", name)
					}
					return (name == "ansible") == (*ansible != ""), nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"exits": exits,
					"need":  need,
					"play":  play,
					"sshd":  sshd,
				},
			})
		})
	}
}

// commandsFolder returns a folder in which the program under test has all of Ansible's command names.
func commandsFolder(t *testing.T) string {
	if *ansible != "" {
		return *ansible
	}
	dir, muster := t.TempDir(), filepath.Join(testbed.Programs(t), "muster")
	for _, name := range []string{
		"muster", "ansible", "ansible-playbook", "ansible-inventory", "ansible-vault", "ansible-config", "ansible-doc", "ansible-pull", "ansible-galaxy",
	} {
		if err := os.Symlink(muster, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// testKey is the key of a script's own test among its values.
type testKey struct{}

func setUp(env *testscript.Env, commands string) error {
	env.Values[testKey{}] = env.T()
	home := filepath.Join(env.WorkDir, ".home")
	env.Setenv("PATH", commands+string(filepath.ListSeparator)+env.Getenv("PATH"))
	env.Setenv("HOME", home)
	env.Setenv("LC_ALL", "C.UTF-8")
	env.Setenv("MUSTER_PYTHON", os.Getenv("MUSTER_PYTHON"))
	env.Setenv("MUSTER_HOST_NOTICE", "0") // the scripts share one machine
	env.Setenv("MUSTER_UNDO_DIR", home)
	env.Setenv("ANSIBLE_FORKS", "1")
	env.Setenv("ANSIBLE_DEPRECATION_WARNINGS", "false")
	env.Setenv("ANSIBLE_PYTHON_INTERPRETER", "/usr/bin/python3")
	env.Setenv("ANSIBLE_ASYNC_DIR", filepath.Join(home, "async"))
	env.Setenv("ANSIBLE_SSH_ARGS", "-o ControlMaster=no")
	env.Setenv("ANSIBLE_INVENTORY", filepath.Join(home, "hosts"))
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(home, "hosts"), []byte("[all]\none\ntwo\nthree\n[all:vars]\nansible_connection=local\n"), 0o600)
}

// run runs a command, whose exit code must be as the first argument says.
func run(ts *testscript.TestScript, args []string) (stdout, stderr string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Check(err)
		}
		got = exit.ExitCode()
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
	return ts.ReadFile("stdout"), ts.ReadFile("stderr")
}

func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE COMMAND...")
	}
	run(ts, args)
}

var (
	outlined = regexp.MustCompile(`^(PLAY|TASK|RUNNING HANDLER|NO MORE|FAILED - RETRYING|(ok|changed|skipping|fatal|failed|included):|\.\.\.ignoring|\S+ +: ok=| {4}"msg": [^\[{])`)
	trimmed  = regexp.MustCompile(` \*+$| +=> \{.*| +$|,$`)
	spaces   = regexp.MustCompile(` +`)
)

// play runs ansible-playbook, and leaves as its output only the banners, the states, the one-line messages of debug and
// assert, and the recap.
func play(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: play CODE ARGUMENT...")
	}
	stdout, stderr := run(ts, append([]string{args[0], "ansible-playbook"}, args[1:]...))
	var outline strings.Builder
	for line := range strings.SplitSeq(strings.ReplaceAll(stdout, ts.Getenv("WORK")+"/", ""), "\n") {
		if outlined.MatchString(line) {
			outline.WriteString(spaces.ReplaceAllString(trimmed.ReplaceAllString(line, ""), " ") + "\n")
		}
	}
	fmt.Fprint(ts.Stdout(), outline.String())
	fmt.Fprint(ts.Stderr(), stderr)
}

// sshd starts a real OpenSSH server, and writes the inventory ssh.ini, in which the hosts near and far lead to it.
func sshd(ts *testscript.TestScript, _ bool, options []string) {
	server := testbed.StartSSHD(ts.Value(testKey{}).(testing.TB), options...)
	ts.Setenv("SSHD_VARS", server.Vars())
	ts.Check(os.WriteFile(ts.MkAbs("ssh.ini"), []byte("near "+server.Vars()+"\nfar "+server.Vars()+"\n"), 0o600))
}

// need skips a script unless some programs are installed. The word bridge stands for a Python that has ansible-core.
func need(ts *testscript.TestScript, _ bool, programs []string) {
	t := ts.Value(testKey{}).(testing.TB)
	for _, program := range programs {
		if program != "bridge" {
			testbed.Need(t, program)
		} else if *ansible == "" {
			testbed.AnsiblePython(t)
		}
	}
}
