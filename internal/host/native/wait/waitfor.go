// Package wait holds the modules that watch for something: wait_for a port or a file, and expect for a prompt.
package wait

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
)

// Modules lists the package's modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewProcedure[waitFor]("wait_for", "Wait for a port, a file or some text to appear or go, or just wait."),
		module.NewProcedure[expect]("expect", "Run a program on a terminal, and answer its prompts."),
	}
}

type waitFor struct {
	Host           string   `arg:"host" default:"127.0.0.1" doc:"The machine whose port is watched."`
	Port           *int     `arg:"port" doc:"The TCP port to watch."`
	Path           string   `arg:"path,path" doc:"The file to watch."`
	State          string   `arg:"state" choices:"absent,drained,present,started,stopped" default:"started" doc:"What to wait for. drained is a port without connections."`
	SearchRegex    *string  `arg:"search_regex" doc:"Text that the file or the connection must show. ^ and $ match at each line."`
	Timeout        int      `arg:"timeout" default:"300" doc:"How many seconds to wait in all."`
	Delay          int      `arg:"delay" default:"0" doc:"How many seconds to let pass before the first look."`
	Sleep          int      `arg:"sleep" default:"1" doc:"How many seconds to let pass between looks."`
	ConnectTimeout int      `arg:"connect_timeout" default:"5" doc:"How many seconds one attempt to connect may take."`
	ActiveStates   []string `arg:"active_connection_states" default:"ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT" doc:"The TCP states that count, for drained."`
	ExcludeHosts   []string `arg:"exclude_hosts" doc:"The machines whose connections do not count, for drained."`
	Msg            string   `arg:"msg" doc:"The message to fail with when the time is up."`
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func (w waitFor) check() error {
	switch {
	case w.Port != nil && w.Path != "":
		return fail.Errorf("port and path parameter can not both be passed to wait_for")
	case w.Path != "" && (w.State == "stopped" || w.State == "drained"):
		return fail.Errorf("state=%s should only be used for checking a port in the wait_for module", w.State)
	case w.ExcludeHosts != nil && w.State != "drained":
		return fail.Errorf("exclude_hosts should only be with state=drained")
	}
	return nil
}

func (w waitFor) Run(runner *module.Runner) error {
	start := time.Now()
	defer func() { runner.Return("elapsed", int(time.Since(start).Seconds())) }()
	err := w.check()
	var re *pyregex.Regexp
	if w.SearchRegex != nil && err == nil {
		if re, err = pyregex.Compile(*w.SearchRegex, pyregex.Multiline); err != nil {
			err = fail.Errorf("Invalid regular expression: %w", err)
		}
	}
	if err != nil {
		return err
	}
	if err := interrupt.Sleep(runner.Context(), seconds(w.Delay)); err != nil {
		return err
	}
	if w.Port == nil && w.Path == "" {
		err = interrupt.Sleep(runner.Context(), seconds(w.Timeout))
		w.report(runner, nil, nil)
		return err
	}
	// However short the time, there is one real look.
	deadline := time.Now().Add(max(seconds(w.Timeout)-time.Since(start), time.Second))
	ctx, cancel := context.WithDeadline(runner.Context(), deadline)
	defer cancel()
	for {
		done, match, err := w.look(ctx, runner.Host, re)
		if err != nil {
			return err
		}
		// A connection cut off by the deadline proves nothing, and the dialer can notice it before ctx does.
		if done && ctx.Err() == nil && time.Now().Before(deadline) {
			runner.Verified()
			w.report(runner, re, match)
			return nil
		}
		if interrupt.Sleep(ctx, max(seconds(w.Sleep), 10*time.Millisecond)) != nil {
			return cmp.Or[error](runner.Context().Err(), fail.Errorf("%s", cmp.Or(w.Msg, w.timeoutMessage())))
		}
	}
}

// maxSearched bounds what is kept of a connection's output.
const maxSearched = 16 << 20

func (w waitFor) look(ctx context.Context, host inspect.Reader, re *pyregex.Regexp) (done bool, match *pyregex.Match, err error) {
	gone := w.State == "absent" || w.State == "stopped"
	if w.State == "drained" {
		n, err := w.connections(ctx, host)
		return n == 0, nil, err
	}
	if w.Path != "" {
		inode, err := host.Stat(w.Path)
		if gone || inode == nil || re == nil {
			return (inode == nil) == gone, nil, err
		}
		text, _ := host.ReadFile(w.Path) // it may become readable
		match, err = re.Search(text)
		return match != nil, match, err
	}
	dialer := net.Dialer{Timeout: seconds(w.ConnectTimeout)}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(w.Host, strconv.Itoa(*w.Port)))
	if err != nil {
		return gone, nil, nil
	}
	defer conn.Close()
	if gone || re == nil {
		return !gone, nil, nil
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var seen []byte
	for from, chunk := io.LimitReader(conn, maxSearched), make([]byte, 64<<10); ; {
		n, readErr := from.Read(chunk)
		seen = append(seen, chunk[:n]...)
		if match, err = re.Search(string(seen)); match != nil || err != nil || readErr != nil {
			return match != nil, match, err
		}
	}
}

func (w waitFor) timeoutMessage() string {
	subject := w.Path
	if w.Port != nil {
		subject = fmt.Sprintf("%s:%d", w.Host, *w.Port)
	}
	switch gone := w.State == "absent" || w.State == "stopped"; {
	case w.State == "drained":
		subject += " to drain"
	case gone && w.Port != nil:
		subject += " to stop."
	case gone:
		subject += " to be absent."
	case w.SearchRegex != nil:
		subject = "search string " + *w.SearchRegex + " in " + subject
	case w.Port == nil:
		subject = "file " + subject
	}
	return "Timeout when waiting for " + subject
}

func (w waitFor) report(runner *module.Runner, re *pyregex.Regexp, match *pyregex.Match) {
	groups, named := []any{}, &value.Dict{}
	for i := 1; match != nil && i <= re.Groups(); i++ {
		var text any
		if match.Matched(i) {
			text = match.Group(i)
		}
		if groups = append(groups, text); re.Names()[i] != "" {
			named.Set(re.Names()[i], text)
		}
	}
	runner.Return("state", w.State, "port", w.Port, "search_regex", w.SearchRegex, "match_groups", groups, "match_groupdict", named, "path", nil)
	if w.Path != "" {
		runner.Return("path", w.Path)
		runner.ReturnFile(w.Path)
	}
}
