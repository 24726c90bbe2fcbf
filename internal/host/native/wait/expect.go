package wait

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/creack/pty"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/native/command"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

type expect struct {
	Command   string      `arg:"command,required" doc:"The program and its arguments. No shell is used."`
	Responses *value.Dict `arg:"responses,required" doc:"For each prompt, as a regular expression, the answer, or a list of answers to give in turn."`
	Timeout   any         `arg:"timeout" default:"30" doc:"How many seconds to wait for the next prompt, or null for no limit."`
	Echo      bool        `arg:"echo" default:"false" doc:"Let the terminal show the answers, so that they are in the output."`
	command.Guards
}

// prompt is a question with the answers that are left for it.
type prompt struct {
	pattern *pyregex.Regexp
	answers []string
	repeats bool
}

func (e expect) Run(host *module.Host) error {
	argv, err := shell.Split(e.Command)
	if err != nil || len(argv) == 0 {
		return cmp.Or[error](err, module.Failf("no command given").With("rc", 256))
	}
	host.Return("cmd", e.Command)
	if path, why := e.Unneeded(host.Reader); path != "" {
		host.Return("stdout", "skipped, since "+path+" "+why, "rc", 0)
		host.Verified()
		return nil
	}
	var prompts []*prompt
	for pattern, answers := range e.Responses.All() {
		re, err := pyregex.Compile(pattern, pyregex.DotAll)
		if err != nil {
			return module.Failf("%s is not a valid regular expression: %w", pattern, err)
		}
		_, inTurn := answers.(*value.List)
		prompts = append(prompts, &prompt{re, value.Strings(cmp.Or(answers, "")), !inTurn})
	}
	patience, err := strconv.ParseFloat(value.Str(cmp.Or(e.Timeout, "0")), 64)
	if err != nil {
		return module.Failf("argument 'timeout' must be a number of seconds, or null")
	}
	start := time.Now()
	cmd, terminal, err := e.start(host, argv)
	if err != nil {
		return module.Failf("The command was not found or was not executable: %s: %w", argv[0], module.Cause(err))
	}
	defer terminal.Close()
	output, err := converse(terminal, prompts, time.Duration(patience*float64(time.Second)))
	if err != nil {
		_ = cmd.Cancel() // it may have ended by itself
	}
	_ = cmd.Wait() // the status is read below
	host.Changed(taskresult.Change{What: "ran"})
	command.ReturnTimes(host, start)
	code := module.ExitCode(cmd.ProcessState)
	switch host.Return("stdout", strings.TrimRight(output, "\r\n"), "rc", code); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return module.Failf("command exceeded timeout").With("rc", nil)
	case err == nil && code != 0:
		return module.Failf("non-zero return code")
	}
	return err
}

func (e expect) start(host *module.Host, argv []string) (*exec.Cmd, *os.File, error) {
	cmd, err := host.Process(module.Cmd{Argv: argv, Dir: e.Chdir, AsWritten: true})
	if err != nil {
		return nil, nil, err
	}
	terminal, inner, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer inner.Close()
	if err = pty.Setsize(inner, &pty.Winsize{Rows: 24, Cols: 80}); err == nil && !e.Echo {
		_, err = module.Succeeded(host.Query(module.Cmd{Argv: []string{"stty", "-echo"}, Stdin: inner}))
	}
	if cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = inner, inner, inner, true; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, terminal.Close())
	}
	return cmd, terminal, nil
}

// converse answers prompts until the program closes its terminal.
func converse(terminal *os.File, prompts []*prompt, patience time.Duration) (string, error) {
	chunks, done := make(chan string), make(chan struct{})
	defer close(done)
	go func() {
		defer close(chunks)
		for buffer := make([]byte, 64<<10); ; {
			n, err := terminal.Read(buffer)
			if err != nil { // EIO is how a terminal ends
				return
			}
			select {
			case chunks <- string(buffer[:n]):
			case <-done:
				return
			}
		}
	}()
	var output strings.Builder
	limit := time.NewTimer(cmp.Or(patience, 1<<62))
	for answered := 0; output.Len() <= module.OutputLimit; {
		select {
		case <-limit.C:
			return output.String(), os.ErrDeadlineExceeded
		case chunk, open := <-chunks:
			if !open {
				return output.String(), nil
			}
			output.WriteString(chunk)
		}
		// A prompt is near the end, so a long output is not searched again and again.
		answered = max(answered, output.Len()-128<<10)
		end, err := answer(terminal, prompts, output.String()[answered:])
		if err != nil {
			return output.String(), err
		}
		if answered += end; end > 0 {
			limit.Reset(cmp.Or(patience, 1<<62))
		}
	}
	return output.String(), module.TooMuchOutput()
}

// answer replies to each prompt in a text, the earliest first, and returns where the last one ends.
func answer(terminal io.Writer, prompts []*prompt, text string) (end int, err error) {
	for {
		var first *pyregex.Match
		var asked *prompt
		for _, p := range prompts {
			m, err := p.pattern.Search(text[end:])
			if err != nil {
				return end, err
			}
			if m != nil && m.End() > 0 && (first == nil || m.Start() < first.Start()) {
				first, asked = m, p
			}
		}
		if first == nil {
			return end, nil
		}
		if len(asked.answers) == 0 {
			return end, module.Failf("No remaining responses for '%s', output was '%s'", asked.pattern, text)
		}
		// A program that has already ended needs no answer, and its status tells the rest.
		_, _ = io.WriteString(terminal, strings.TrimRight(asked.answers[0], "\n")+"\n")
		if end += first.End(); !asked.repeats {
			asked.answers = asked.answers[1:]
		}
	}
}
