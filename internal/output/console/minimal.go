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
	color, verdict := m.verdict(r.State)
	isCommand := slices.Contains([]string{"command", "shell", "raw"}, r.Task.Builtin) && !r.Values.Has("ansible_job_id")
	switch {
	case r.State == taskresult.Skipped:
		m.Print(color, r.Host+" | SKIPPED")
	case r.State == taskresult.Unreachable && m.OneLine:
		m.Print(color, r.Host+" | UNREACHABLE!: "+Text(r.Values, "msg"))
	case r.State != taskresult.Unreachable && isCommand:
		m.Print(color, m.commandOutput(r, strings.TrimSuffix(verdict, "!")))
	case m.OneLine:
		style := value.JSONStyle{SortKeys: true, Unicode: true, ItemSep: ","}
		m.Print(color, r.Host+" | "+verdict+" => "+value.JSON(Shown(r, m.Verbosity), style))
	default:
		m.Print(color, r.Host+" | "+verdict+" => "+m.Format.Dump(Shown(r, m.Verbosity), true))
	}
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
	head := fmt.Sprintf("%s | %s | rc=%v", r.Host, verdict, code)
	if !m.OneLine {
		return head + " >>\n" + Text(r.Values, "stdout") + Text(r.Values, "stderr") + Text(r.Values, "msg") + "\n"
	}
	line := head + " | (stdout) " + oneLine(Text(r.Values, "stdout"))
	if stderr := Text(r.Values, "stderr"); stderr != "" {
		line += " (stderr) " + oneLine(stderr)
	}
	return line
}
