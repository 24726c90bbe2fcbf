package module

import (
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Runner is the task of a [Procedure], which acts when it sees fit.
type Runner struct{ *Task }

// Do carries out an action. It is for the procedure to heed check mode.
func (r *Runner) Do(action act.Action) error {
	if err := r.admitUnforeseen("it runs a command"); err != nil {
		return err
	}
	return r.do(action)
}

// Run runs a program that may change the host. A status other than 0 is no error.
func (r *Runner) Run(c process.Cmd) (process.Output, error) {
	before := len(r.Done())
	err := r.Do(act.Run{Cmd: c, AnyStatus: true})
	if done := r.Done()[before:]; len(done) > 0 {
		return done[0].Output, err
	}
	return process.Output{Cmd: c}, err
}

// Apply removes differences as the mechanism does for a [Resource], so that a procedure can be exact about the part of
// its work that it can foresee. In check mode it only reports them.
func (r *Runner) Apply(differences []Difference) error {
	_, err := r.apply(differences)
	return err
}

// Acted records that the procedure has acted on something other than the host, such as a server.
func (r *Runner) Acted() { r.executor.Acted = true }

// Changed records that the procedure changed something, or in check mode that it would.
func (r *Runner) Changed(why taskresult.Change) {
	r.Return("changed", true)
	r.changes = append(r.changes, why)
}

// Verified records that the procedure did compare the host's state with what was declared.
func (r *Runner) Verified() { r.evidence = taskresult.Verified }

// Skip ends a procedure that check mode cannot foresee.
func (r *Runner) Skip(msg string) {
	r.Return("skipped", true, "msg", msg)
	r.evidence, r.skip = taskresult.None, taskresult.ByCheckMode
}
