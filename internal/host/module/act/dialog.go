package act

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/pyregex"
)

// Dialog runs a program on a terminal, and answers its prompts. [Done.Output] has its status and all that it printed.
type Dialog struct {
	process.Cmd
	Prompts []Prompt
	Echo    bool
	// Patience is how long to wait for each prompt, and for the end. Zero is for ever.
	Patience time.Duration
}

// Prompt is a question with its answers, which are given in turn unless the first Repeats.
type Prompt struct {
	Pattern *pyregex.Regexp
	Answers []string
	Repeats bool
}

// ErrNoPrompt is the failure of a [Dialog] whose patience has run out.
var ErrNoPrompt = errors.New("command exceeded timeout")

func (e *Executor) converse(d Dialog) error {
	cmd, terminal, err := e.startOnTerminal(d)
	if err != nil {
		return fail.Errorf("The command was not found or was not executable: %s: %w", d.Argv[0], fail.Cause(err))
	}
	defer terminal.Close()
	var prompts []*Prompt
	for _, p := range d.Prompts {
		prompts = append(prompts, &p)
	}
	output, err := answerAll(terminal, prompts, d.Patience)
	if err != nil {
		_ = cmd.Cancel() // it may have ended by itself
	}
	_ = cmd.Wait() // the status is read below
	e.Done = append(e.Done, Done{Action: d, Output: process.Output{Cmd: d.Cmd, Code: process.ExitCode(cmd.ProcessState), Stdout: output}})
	return err
}

func (e *Executor) startOnTerminal(d Dialog) (*exec.Cmd, *os.File, error) {
	located, err := inspect.Locate(e.host, d.Cmd)
	if err != nil {
		return nil, nil, err
	}
	terminal, inner, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer inner.Close()
	if err = pty.Setsize(inner, &pty.Winsize{Rows: 24, Cols: 80}); err == nil && !d.Echo {
		stty := process.Command("stty", "-echo")
		stty.Stdin.Open = func() (io.ReadCloser, error) { return os.OpenFile(inner.Name(), os.O_RDWR|unix.O_NOCTTY, 0) }
		_, err = process.Succeeded(e.host.Query(stty))
	}
	cmd := located.Prepare(e.ctx)
	if cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = inner, inner, inner, true; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, terminal.Close())
	}
	return cmd, terminal, nil
}

// answerAll answers prompts until the program closes its terminal.
func answerAll(terminal *os.File, prompts []*Prompt, patience time.Duration) (string, error) {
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
	for answered := 0; output.Len() <= process.OutputLimit; {
		select {
		case <-limit.C:
			return output.String(), ErrNoPrompt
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
	return output.String(), process.TooMuchOutput()
}

// answer replies to each prompt in a text, the earliest first, and returns where the last one ends.
func answer(terminal io.Writer, prompts []*Prompt, text string) (end int, err error) {
	for {
		var first *pyregex.Match
		var asked *Prompt
		for _, p := range prompts {
			m, err := p.Pattern.Search(text[end:])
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
		if len(asked.Answers) == 0 {
			return end, fail.Errorf("No remaining responses for '%s', output was '%s'", asked.Pattern, text)
		}
		// A program that has already ended needs no answer, and its status tells the rest.
		_, _ = io.WriteString(terminal, strings.TrimRight(asked.Answers[0], "\n")+"\n")
		if end += first.End(); !asked.Repeats {
			asked.Answers = asked.Answers[1:]
		}
	}
}
