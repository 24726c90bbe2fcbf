package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/run/exit"
)

// conclude records the end of a run whose last step returned err, and returns the error with which the command ends.
func (r *Run) conclude(ctx context.Context, err error) error {
	c := r.recording
	defer c.closeStore()
	if r.request.Reviewed != nil && c.run == nil {
		return err // the review's run is another's, or was refused
	}
	var result runresult.RunResult
	var notes record.Notes
	if r.summary != nil {
		result, notes = r.finished()
	} else {
		result, notes, err = r.cutShort(ctx, err)
	}
	if r.Engine != nil {
		c.lookAgain(r.Project.Vars.Inventory)
	}
	if sum := c.tracker.Ledger(); !sum.Empty() {
		result.Unfinished = sum.Unfinished()
	}
	if c.cluster != nil {
		c.cluster.Conclude(&result, &notes, r.summary == nil)
	}
	notes.Gates = r.failedGates
	r.Result, notes.Error = &result, c.secrets.Masker(true).Text(notes.Error)
	if c.finish(result, notes); c.err != nil {
		r.operator.Warn(diag.Warning{
			Msg:  "This run was not recorded in full: " + c.err.Error() + ".",
			Hint: "MUSTER_RECORD_PATH or MUSTER_RECORD_URL names another, and MUSTER_RECORD=0 turns the record off.",
		})
	}
	r.showUnfinished(&result)
	if failure := WriteResult(r.request.ResultPath, result); failure != nil {
		r.operator.Display.Error(failure)
		return cmp.Or(err, error(exit.Failure))
	}
	return err
}

// finished returns the result of a run that came to its end.
func (r *Run) finished() (result runresult.RunResult, notes record.Notes) {
	c, code := r.recording, r.hostsCode()
	if r.request.Reviewed != nil && code == 0 {
		code = r.operator.Finish(nil) // a program learns of lost output in no other way
	}
	result = runresult.Finished(slices.Clip(c.start.Targets), c.final.Hosts, int(code))
	if r.summary.Stopped {
		result = runresult.Stopped(slices.Clip(c.start.Targets), c.final.Hosts, int(code))
	}
	result = result.WithLost(r.operator.lostHosts())
	if r.BeforeRecord != nil {
		notes.Error = diag.Describe(r.BeforeRecord(&result, c.final))
	}
	return result, notes
}

// cutShort returns the result of a run that was cancelled, or that an error ended. It shows that error.
func (r *Run) cutShort(ctx context.Context, err error) (_ runresult.RunResult, notes record.Notes, _ error) {
	c, status := r.recording, runresult.StatusCancelled
	var code *int
	if ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		shown := r.operator.Report(err)
		status, code, notes.Error, err = runresult.StatusFailed, new(int(shown)), diag.Describe(err), shown
	} else if r.request.Reviewed == nil {
		code = new(int(exit.Interrupted))
	}
	if c.launched {
		return runresult.Interrupted(slices.Clip(c.start.Targets), status, code), notes, err
	}
	return runresult.NotLaunched(slices.Clip(c.start.Targets), status), notes, err
}

// showUnfinished ends the console's text with what is left to do.
func (r *Run) showUnfinished(result *runresult.RunResult) {
	if r.soFar == nil || r.request.Adhoc != nil || r.request.Undoes != nil || r.request.Check || !result.RemoteWorkMayHaveStarted || len(result.Unfinished) == 0 {
		return
	}
	d := r.operator.Display
	if lines := r.soFar.Lines(); r.summary == nil && len(lines) > 0 {
		d.Banner("DONE SO FAR")
		d.Print("", strings.Join(lines, "\n"))
	}
	d.Banner("UNFINISHED")
	if r.summary != nil && r.summary.Stopped {
		d.Print(d.Palette.Warn, "  stopped after a batch, as it was told to")
	}
	d.Print(d.Palette.Warn, strings.Join(console.UnfinishedLines(result.Unfinished), "\n"))
	if c := r.recording; r.request.planned {
		d.Print("", "  to finish: make a new plan")
	} else if c.run != nil && c.err == nil {
		d.Print("", "  to finish: muster resume "+c.run.ID)
	}
}
