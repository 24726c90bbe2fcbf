package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

func (c *Console) result(r *event.Result) {
	switch r.State {
	case taskresult.OK, taskresult.Changed:
		c.succeeded(r)
	case taskresult.Skipped:
		c.skipped(r)
	case taskresult.Failed, taskresult.Unreachable:
		c.failed(r)
	}
	if max(c.Verbosity, c.LogVerbosity) >= 3 && !r.Looped {
		c.printCommon(&event.Trace{Host: r.Host, Stage: diag.Evaluation, Msg: explanation(r)})
	}
}

func (c *Console) succeeded(r *event.Result) {
	color := c.Palette.OK
	switch {
	case r.Task.Builtin == "include_tasks" || r.Task.Builtin == "include_role" || r.Looped:
		return
	case r.State == taskresult.Changed:
		color = c.Palette.Changed
	case c.HideOK:
		return
	}
	c.announce(r.Task)
	if r.ShowDiff && r.State == taskresult.Changed {
		c.diff(r.Values.At("diff"), c.DiffContext)
	}
	line := string(r.State) + ": [" + hostLabel(r) + "]"
	if r.Item != nil {
		line += " => " + itemLabel(r)
	}
	c.Print(color, line+c.details(r))
	if r.State == taskresult.Changed && c.Tally != nil {
		c.note(color, whyChanged(r))
	}
}

func (c *Console) skipped(r *event.Result) {
	if c.HideSkipped {
		return
	}
	c.announce(r.Task)
	line := "skipping: [" + r.Host + "]"
	if r.Item != nil {
		line += " => " + itemLabel(r) + " "
	}
	c.Print(c.Palette.Skip, line+c.details(r))
}

func (c *Console) failed(r *event.Result) {
	c.announce(r.Task)
	stream, color, verdict := c.Out, c.Palette.Error, "FAILED!"
	if c.FailuresToStderr {
		stream = c.Err
	}
	if r.State == taskresult.Unreachable {
		color, verdict = c.Palette.Unreachable, "UNREACHABLE!"
	}
	c.failure(stream, r)
	switch {
	case r.Item != nil:
		c.write(stream, "ERROR", c.Palette.Error, "failed: ["+hostLabel(r)+"] "+itemLabel(r)+" => "+c.dump(r))
	case !r.Looped || r.State == taskresult.Unreachable || r.Task.Builtin == "debug" && !r.NoLog:
		if c.PathOnFailure && c.Verbosity < 2 {
			c.taskPath(r.Task)
		}
		c.write(stream, "ERROR", color, "fatal: ["+hostLabel(r)+"]: "+verdict+" => "+c.dump(r))
	}
	if !r.Looped && c.Tally != nil {
		c.note(color, whereFailed(r))
		c.note(color, r.Advice)
	}
	if r.Ignored && r.Item == nil {
		c.Print(c.Palette.Skip, "...ignoring")
	}
}

// failure shows the cause of a failed result, once however many hosts share it.
func (d *Display) failure(stream io.Writer, r *event.Result) {
	if r.Failure != nil && !r.Looped && !r.NoLog {
		d.once(stream, "ERROR", d.Palette.Error, "[ERROR]: "+describeFailure(r.Failure, r.Task.Pos))
	}
}

// explanation says why a task was skipped, where it failed, or what it proves and why it changed.
func explanation(r *event.Result) string {
	switch f := r.Failure; {
	case r.State == taskresult.Skipped && r.Skip != "":
		return strings.TrimSuffix("skipped by "+string(r.Skip)+": "+r.Condition, ": ")
	case f != nil:
		return fmt.Sprintf("failed at the stage %s, on the %s, at %s", f.Stage, f.Stage.Machine(), f.Pos)
	}
	text := "evidence: " + r.Evidence.String()
	if r.Acted && r.State == taskresult.OK {
		text += "; acted, though that counts as no change"
	}
	for _, change := range r.Changes {
		text += "; " + change.String()
	}
	return text
}

// details returns the values of a result that did not fail, where they are asked for.
func (c *Console) details(r *event.Result) string {
	quiet := r.Task.Builtin == "gather_facts" || r.Task.Builtin == "setup" || r.Task.Builtin == "assert"
	if !r.Expand && (c.Verbosity == 0 || quiet && r.State != taskresult.Skipped && !r.NoLog) {
		return ""
	}
	return " => " + c.dump(r)
}

func (c *Console) dump(r *event.Result) string {
	return c.Format.Dump(Shown(r, c.Verbosity), r.Expand || c.Verbosity > 2)
}

func hostLabel(r *event.Result) string {
	label := r.Host
	if r.Delegate != "" && r.Delegate != r.Host {
		label += " -> " + r.Delegate
		if r.DelegateAddress != "" {
			label += "(" + r.DelegateAddress + ")"
		}
	}
	return label
}

func itemLabel(r *event.Result) string { return "(item=" + value.Str(r.Item.Label) + ")" }
