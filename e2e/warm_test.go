package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

// warmLab is a server, and a user whose keepers are apart from any other test's.
type warmLab struct {
	t      *testing.T
	server *testbed.SSHD
	dir    string
	env    []string
}

func newWarmLab(t *testing.T) *warmLab {
	t.Parallel()
	dir, err := os.MkdirTemp("", "warm") //nolint:usetesting // the test's own folder has too long a path for a socket
	if err != nil {
		t.Fatal(err)
	}
	l := &warmLab{t: t, server: testbed.StartSSHD(t), dir: dir}
	t.Cleanup(func() {
		l.helper("--warm", "1ms")
		os.RemoveAll(dir)
	})
	return l
}

func (l *warmLab) run(args ...string) string {
	l.t.Helper()
	cmd := exec.Command(filepath.Join(testbed.Programs(l.t), "muster"), append([]string{"adhoc", "all", "-i", "box,", "-e", l.server.Vars()}, args...)...)
	cmd.Env = slices.Concat(os.Environ(), l.env, []string{"XDG_RUNTIME_DIR=" + l.dir, "XDG_STATE_HOME=" + l.dir + "/state"})
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// helper returns the process that serves a run.
func (l *warmLab) helper(args ...string) int {
	l.t.Helper()
	out := l.run(append([]string{"-m", "shell", "-a", "echo helper $PPID"}, args...)...)
	pid, _ := strconv.Atoi(regexp.MustCompile(`helper (\d+)`).FindStringSubmatch(out)[1])
	return pid
}

func (l *warmLab) awaitNothingLeft(helper int) {
	l.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(l.dir + "/muster-warm"); err != nil && syscall.Kill(helper, 0) != nil {
			return
		} else if time.Now().After(deadline) {
			l.t.Fatalf("the helper %d or the keeper's folder is still there", helper)
		}
	}
}

func TestWarmLoginServesTheNextRunsAndThenLeavesNothing(t *testing.T) {
	l := newWarmLab(t)
	first := l.helper("--warm", "1m")
	if second := l.helper("--warm", "1m"); second != first {
		t.Errorf("the helper %d came after %d", second, first)
	}
	l.run("-m", "wait_for", "-a", "timeout=0", "--warm", "1m") // a rare module needs what is known of the host
	if last := l.helper("--warm", "200ms"); last != first || l.server.Logged("Accepted publickey") != 1 {
		t.Errorf("the helper %d came after %d, with %d logins", last, first, l.server.Logged("Accepted publickey"))
	}
	l.awaitNothingLeft(first)
}

func TestNoLoginIsKeptOrTakenByDefault(t *testing.T) {
	l := newWarmLab(t)
	l.awaitNothingLeft(l.helper())
	if kept := l.helper("--warm", "1m"); l.helper() == kept {
		t.Error("a run without --warm took the login")
	}
}

func TestWarmLoginIsNotTakenWhereItNoLongerFits(t *testing.T) {
	l := newWarmLab(t)
	kept := l.helper("--warm", "1m")
	for what, change := range map[string]func(){
		"its helper has died": func() { _ = syscall.Kill(kept, syscall.SIGKILL) },
		"ssh is set up anew": func() {
			f, _ := os.OpenFile(l.server.Config, os.O_APPEND|os.O_WRONLY, 0)
			fmt.Fprintln(f, "SendEnv OTHER")
			f.Close()
		},
		"the connection was reset": func() { l.run("-m", "meta", "-a", "reset_connection", "--warm", "1m") },
	} {
		change()
		next := l.helper("--warm", "1m")
		if next == kept {
			t.Errorf("the login was taken though %s", what)
		}
		_ = syscall.Kill(kept, syscall.SIGKILL) // it may have ended by itself
		kept = next
	}
}

func TestWarmLoginIsNotTakenAfterItsRunHasChangedTheWay(t *testing.T) {
	l := newWarmLab(t)
	l.run("-m", "shell", "-a", "echo SendEnv OTHER >>"+l.server.Config, "--warm", "20s")
	if l.helper("--warm", "1m"); l.server.Logged("Accepted publickey") != 2 {
		t.Error("the login was taken")
	}
}

func TestWarmLoginThroughAProxyGoesByTheEnvironment(t *testing.T) {
	l := newWarmLab(t)
	proxy := fmt.Sprintf("--ssh-extra-args=-o 'ProxyCommand=ssh -F %s -p %%p -W %%h:%%p %%h'", l.server.Config)
	first := l.helper("--warm", "1m", proxy)
	if l.helper("--warm", "1m", proxy) != first {
		t.Error("the login was not taken")
	}
	l.env = []string{"PROFILE=other"}
	if l.helper("--warm", "1ms", proxy) == first {
		t.Error("the login was taken")
	}
	l.env = nil
	l.helper("--warm", "1ms", proxy)

	l.env = []string{"HOME=" + l.dir}
	first = l.helper("--warm", "1m", proxy)
	if err := errors.Join(os.Mkdir(l.dir+"/.ssh", 0o700), os.WriteFile(l.dir+"/.ssh/config", []byte("Host bastion\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if l.helper("--warm", "1ms", proxy) == first {
		t.Error("the login was taken, though the file of the proxy's own ssh has changed")
	}
	os.RemoveAll(l.dir + "/.ssh")
	l.helper("--warm", "1ms", proxy)
}

func TestNoLoginIsKeptWhereOthersCouldTakeIt(t *testing.T) {
	l := newWarmLab(t)
	if err := os.Mkdir(l.dir+"/muster-warm", 0o755); err != nil {
		t.Fatal(err)
	}
	if out := l.run("-m", "ping", "--warm", "1m"); !strings.Contains(out, "not a folder of yours with mode 0700") {
		t.Errorf("no warning: %s", out)
	}
	if sockets, _ := os.ReadDir(l.dir + "/muster-warm"); len(sockets) > 0 {
		t.Errorf("there are %v", sockets)
	}
}

// A run first looks for a login under the contents of ssh's files, which must not outdo what ssh makes of them.
func TestWarmLoginGoesByWhatSSHMakesOfItsFiles(t *testing.T) {
	for name, c := range map[string]struct {
		config, other string
		taken         bool
	}{
		"an included file has appeared":    {config: "Include DIR/oth*", other: "SendEnv OTHER"},
		"a command answers anew":           {config: `Match exec "test -e DIR/other"\nSendEnv OTHER`},
		"another host has been set up":     {config: "Include DIR/oth*", other: "Host elsewhere\nPort 1", taken: true},
		"a command answers as it has done": {config: `Match exec "test -e DIR"\nSendEnv OTHER`, taken: true},
	} {
		t.Run(name, func(t *testing.T) {
			l := newWarmLab(t)
			f, _ := os.OpenFile(l.server.Config, os.O_APPEND|os.O_WRONLY, 0)
			fmt.Fprintln(f, strings.NewReplacer("DIR", l.dir, `\n`, "\n").Replace(c.config))
			f.Close()
			kept := l.helper("--warm", "1m")
			if err := os.WriteFile(l.dir+"/other", []byte(c.other+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			if taken := l.helper("--warm", "1m") == kept; taken != c.taken {
				t.Errorf("taken is %t", taken)
			}
			if !c.taken {
				os.Remove(l.dir + "/other")
				l.helper("--warm", "1ms")
			}
		})
	}
}
