package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Minimal prints each host's result and nothing else, as the callbacks minimal and oneline do.
type Minimal struct {
	*Display
	Options
	OneLine bool
}

// Emit implements [event.Sink].
func (m *Minimal) Emit(e event.Event) {
	r, isResult := e.(*event.Result)
	if !isResult {
		m.printCommon(e)
		return
	}
	if r.Item != nil {
		return
	}
	if r.ShowDiff && r.State == taskresult.Changed && !m.OneLine {
		m.diff(r.Values.At("diff"), m.DiffContext)
	}
	if !m.OneLine {
		m.failure(m.Out, r)
	}
	color, _ := m.verdict(r.State)
	m.Print(color, r.Host+" | "+m.answer(r))
}

func isCommand(r *event.Result) bool {
	return slices.Contains([]string{"command", "shell", "raw"}, r.Task.Builtin) && !r.Values.Has("ansible_job_id")
}

// answer is what stands after the host's name.
func (m *Minimal) answer(r *event.Result) string {
	_, verdict := m.verdict(r.State)
	switch {
	case r.State == taskresult.Skipped:
		return "SKIPPED"
	case r.State == taskresult.Unreachable && m.OneLine:
		return "UNREACHABLE!: " + Text(r.Values, "msg")
	case r.State != taskresult.Unreachable && isCommand(r):
		return m.commandOutput(r, strings.TrimSuffix(verdict, "!"))
	case m.OneLine:
		style := value.JSONStyle{SortKeys: true, Unicode: true, ItemSep: ","}
		return verdict + " => " + value.JSON(Shown(r, m.Verbosity), style)
	}
	return verdict + " => " + m.Format.Dump(Shown(r, m.Verbosity), true)
}

// ReadsValues implements [event.ValueReader].
func (*Minimal) ReadsValues() bool { return true }

func (m *Minimal) verdict(state taskresult.State) (color, word string) {
	switch state {
	case taskresult.Changed:
		return m.Palette.Changed, "CHANGED"
	case taskresult.Failed:
		return m.Palette.Error, "FAILED!"
	case taskresult.Unreachable:
		return m.Palette.Unreachable, "UNREACHABLE!"
	case taskresult.Skipped:
		return m.Palette.Skip, "SKIPPED"
	}
	return m.Palette.OK, "SUCCESS"
}

func (m *Minimal) commandOutput(r *event.Result, verdict string) string {
	code, ok := r.Values.Get("rc")
	if !ok {
		code = -1
	}
	head := fmt.Sprintf("%s | rc=%v", verdict, code)
	if !m.OneLine {
		return head + " >>\n" + Text(r.Values, "stdout") + Text(r.Values, "stderr") + Text(r.Values, "msg") + "\n"
	}
	line := head + " | (stdout) " + OneLine(Text(r.Values, "stdout"))
	if stderr := Text(r.Values, "stderr"); stderr != "" {
		line += " (stderr) " + OneLine(stderr)
	}
	return line
}
