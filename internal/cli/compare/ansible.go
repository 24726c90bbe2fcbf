package compare

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/secret/vault"
	"github.com/muster/muster/internal/wire/taskresult"
)

//go:embed watcher/*.py
var watcher embed.FS

// Ansible is a run of ansible-playbook that is still to be made. All of it but Env reaches Python through a pipe.
type Ansible struct {
	// Python is the interpreter that has ansible-core.
	Python    string
	Arguments []string
	Env       []string

	Vault                    []vault.Secret
	Password, BecomePassword string
	// Prompts is nil where there is no operator.
	Prompts *Prompts
	// Secrets learns what Ansible finds in vaults.
	Secrets *mask.Secrets
	// Progress is told how many results there are so far.
	Progress func(results int)
}

// stopTimeout is how long Ansible gets to end after an interruption, and its children to let go of its output.
const stopTimeout = 3 * time.Second

// Run runs it in check mode. An error of Ansible's own is not one here: it is the run's Stopped.
func (a *Ansible) Run(ctx context.Context) (*Run, error) {
	dir, err := unpackWatcher()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	cmd := exec.CommandContext(ctx, a.Python, filepath.Join(dir, "main.py"))
	// Ansible renders templates into its temporary folder, and leaves that behind when a signal ends it.
	cmd.Env = append(slices.Clip(a.Env), "ANSIBLE_LOCAL_TEMP="+dir, "ANSIBLE_LOG_PATH="+os.DevNull, "ANSIBLE_RETRY_FILES_ENABLED=0",
		"ANSIBLE_NOCOLOR=1", "ANSIBLE_FORCE_COLOR=0", "ANSIBLE_VERBOSE_TO_STDERR=0")
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, stopTimeout
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // which it passes on to its workers
	s := &session{Ansible: a, ctx: ctx, run: newRun()}
	err = s.attend(cmd)
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case s.run.Version == "":
		return nil, diag.Errorf(diag.Config, diag.Pos{}, "There is no Ansible to compare with: %s cannot load ansible-core 2.19 or later: %s",
			a.Python, cmp.Or(s.unusable, lastError(stderr.String()), fmt.Sprint(cmp.Or(err, errors.New("it gave no answer"))))).
			WithHint("Put its ansible-playbook on PATH, or set MUSTER_PYTHON to the Python that has it.")
	case err != nil && !exited && !errors.Is(err, exec.ErrWaitDelay):
		return nil, err
	case !s.ended:
		s.run.Stopped = cmp.Or(lastError(stderr.String()), cmd.ProcessState.String())
	}
	return s.run, nil
}

// unpackWatcher returns a new folder, which only this user can open.
func unpackWatcher() (string, error) {
	dir, err := os.MkdirTemp("", "muster-compare-")
	if err != nil {
		return "", err
	}
	files, _ := fs.Sub(watcher, "watcher") // it is embedded
	if err := os.CopyFS(dir, files); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// lastError picks the message from what Python or Ansible wrote as it ended, without the source lines that follow it.
func lastError(stderr string) string {
	const tag = "[ERROR]: "
	stderr = strings.TrimSpace(stderr)
	if at := strings.LastIndex(stderr, tag); at >= 0 {
		message, _, _ := strings.Cut(stderr[at+len(tag):], "\n")
		return message
	}
	return stderr[strings.LastIndex(stderr, "\n")+1:]
}

// session is the talk with one Python process.
type session struct {
	*Ansible
	ctx      context.Context
	run      *Run
	requests io.Writer
	unusable string
	ended    bool
}

func (s *session) attend(cmd *exec.Cmd) error {
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	defer requests.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return errors.Join(err, theirRequests.Close())
	}
	defer reports.Close()
	// Each of Ansible's workers starts a session of its own, so no signal reaches them all. They end when this pipe does.
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return errors.Join(err, theirRequests.Close(), theirReports.Close())
	}
	defer lifeline.Close()
	s.requests, cmd.ExtraFiles = requests, []*os.File{theirRequests, theirReports, theirLifeline}
	if err := errors.Join(cmd.Start(), theirRequests.Close(), theirReports.Close(), theirLifeline.Close()); err != nil {
		return err
	}
	waited := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		s.run.Took = time.Since(s.run.Began)
		lifeline.Close()
		_ = reports.SetReadDeadline(time.Now().Add(stopTimeout)) // the reports end with the last worker
		waited <- err
	}()
	s.send(s.request())
	if err = s.listen(reports); err != nil {
		_ = cmd.Cancel() // it may have ended already
		reports.Close()
		requests.Close()
	}
	err = cmp.Or(err, <-waited)
	s.run.Took -= s.Prompts.endRun()
	return err
}

func (s *session) request() *value.Dict {
	passwords := &value.List{}
	for _, secret := range s.Vault {
		passwords.Items = append(passwords.Items, value.Tuple{secret.ID, secret.Password})
	}
	return value.DictOf("arguments", slices.Concat([]string{"--check", "--diff"}, s.Arguments), "vault", passwords,
		"password", s.Password, "become_password", s.BecomePassword, "interactive", s.Prompts != nil)
}

func (s *session) send(v any) {
	_, _ = io.WriteString(s.requests, value.JSON(v, value.JSONStyle{})+"\n") // a process that has ended says why elsewhere
}

func (s *session) listen(reports io.Reader) error {
	for lines := bufio.NewReader(reports); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil // how the process ended tells the rest
		}
		parsed, err := value.ParseJSON(line)
		if err != nil {
			return fmt.Errorf("Ansible's report cannot be read: %w", err)
		}
		switch m, _ := parsed.(*value.Dict); {
		case m.Has("result"):
			s.note(m.Dict("result"))
		case m.Has("secrets"):
			s.Secrets.AddValue(m.At("secrets"))
		case m.Has("ask"):
			answer, err := s.Prompts.ask(s.ctx, value.Str(m.At("ask")), !value.Truth(m.At("private")))
			if err != nil {
				return err
			}
			s.send(answer)
		case m.Has("callbacks"):
			s.run.callbacks = value.Strings(m.At("callbacks"))
		case m.Has("ended"):
			s.ended = value.Truth(m.At("ended"))
		case m.Has("version"):
			s.run.Version = value.Str(m.At("version"))
		default:
			s.unusable = value.Str(m.At("unusable"))
		}
	}
}

func (s *session) note(m *value.Dict) {
	text := func(key string) string { return value.Str(m.At(key)) }
	is := func(key string) bool { return value.Truth(m.At(key)) }
	marks := value.Strings(m.At("marks"))
	r := &result{
		state: taskresult.State(text("state")), message: text("message"),
		noLog: is("no_log"), secret: slices.Contains(marks, "secret"), unordered: slices.Contains(marks, "unordered"),
		random: slices.Contains(marks, "random"),
	}
	if m.Has("args") {
		r.call = &call{args: freeze(m.At("args")), diff: freeze(outcomeOf(m.Dict("answer").At("diff"))), quiet: is("quiet"), real: is("real")}
		if r.call.machine = cmp.Or(text("delegate"), text("host")); r.call.real {
			r.call.answer = m.Dict("answer")
		}
	}
	t := &task{name: text("name"), module: shortName(text("action")), result: r}
	if path, at := text("path"), strings.LastIndex(text("path"), ":"); at >= 0 {
		t.pos.File = path[:at]
		t.pos.Line, _ = strconv.Atoi(path[at+1:])
	}
	if s.run.add(text("host"), t, is("item")); s.Progress != nil {
		s.Progress(s.run.count)
	}
}
