package connection

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/shell"
)

// A rawKiller ends, on the host, a command that was sent over ssh with nothing around it. Without a terminal sshd lets such
// a command outlive its login. So the login is made a control master, and a second session over it does the killing.
type rawKiller struct {
	Endpoint
	dir   string // of the master's socket; "" where the user's own master carries the login
	start time.Time
}

// killSibling kills the process group of the other session that its own sshd has started in the last $0 hundredths of
// a second. Where a shared master has several, it cannot tell which is meant. After the name in a process's stat, the
// second field is its parent, the fourth its session and the twentieth its start. It is one line, for csh's sake.
var killSibling = strings.Join(strings.Fields(`
	look() { read -r line </proc/$1/stat || return; set -- ${line##*) }; parent=$2 session=$4 born=${20}; };
	look $$ || exit; me=$session; since=$((born - $0)); look $me || exit; sshd=$parent; set --;
	for dir in /proc/[0-9]*; do
	  look ${dir#/proc/} && [ $parent = $sshd ] && [ $born -ge $since ] && [ /proc/$session = $dir ] && [ $dir != /proc/$me ] && set -- "$@" $session;
	done;
	[ $# = 1 ] && kill -s TERM -- -$1 || exit;
	for try in 1 2 3 4 5 6 7 8 9 10; do kill -s 0 -- -$1 || exit; sleep 0.1; done;
	kill -s KILL -- -$1`), " ")

// newRawKiller returns one for a login that is about to start. The caller must close it.
func newRawKiller(ctx context.Context, e Endpoint) *rawKiller {
	k := &rawKiller{Endpoint: e, start: time.Now()}
	if _, err := e.askSSH(ctx, "-O", "check"); err != nil {
		k.dir, _ = os.MkdirTemp("/tmp", "muster-") // a socket's path must be short; without one the command still runs
	}
	return k
}

func (k *rawKiller) close() { os.RemoveAll(k.dir) }

// settings returns those that find the master, after some others.
func (k *rawKiller) settings(others ...string) []string {
	if k.dir == "" {
		return others
	}
	return append(others, "ControlPath="+k.dir+"/master", "ControlMaster=yes", "ControlPersist=no")
}

// command returns what runs the line. Ctrl-C reaches all that shares the terminal, and must leave the login standing.
func (k *rawKiller) command(line string) []string {
	return append([]string{"/bin/sh", "-c", `trap '' INT; exec "$@"`, "sh"}, k.argv(line, k.settings()...)...)
}

// kill ends the command, if the login has come so far.
func (k *rawKiller) kill() {
	const slack = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	// Should the master go meanwhile, ssh would log in.
	ssh := k.ssh(k.settings("ControlMaster=no", "PreferredAuthentications=none", "BatchMode=yes")...)
	run := func(args ...string) error {
		return exec.CommandContext(ctx, ssh[0], slices.Concat(ssh[1:], args)...).Run()
	}
	if run("-O", "check", k.Host) == nil {
		age := strconv.FormatInt((time.Since(k.start)+slack).Milliseconds()/10, 10)
		_ = run("-T", k.Host, "exec "+shell.Join([]string{k.Shell, "-c", killSibling, age})) // a switch has no shell, and there is no more to try
	}
}
