package plan

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// planned is a task on a host, while it is planned and afterwards.
type planned struct {
	Step
	shown   planreport.Outcome
	planner *Planner
	start   *event.TaskStart
	task    *playbook.Task
	// act is nil where the task did not come as far as its action.
	act *action.Action
	// doubt is why the outcome is not certain. ValuesDoubt concerns only what it returns.
	doubt       string
	valuesDoubt bool
	// varsDoubt is why the variables that it was evaluated with may be others.
	varsDoubt string
	// files are those whose content its diff may show.
	files []file
	// contained says that all that the step leaves unknown is marked in its machine's overlay.
	contained bool
	// ran says that it was really run, since it only reads.
	ran bool
	// setsAnything says that it may set variables whose names the plan does not know.
	setsAnything bool
}

// Wrap implements [job.Step].
func (s *planned) Wrap(act *action.Action, task *action.Task) action.Func {
	s.act = act
	remote := &plannedRemote{Remote: task.Remote, step: s, task: task}
	return func(ctx context.Context, task *action.Task) (*wire.Result, error) {
		if onlyReads(s.task, act) {
			return s.read(ctx, act, task, remote)
		}
		if why := unforeseen(s.task, act); why != "" && (!task.Check || !act.Native) {
			return nil, remote.leave(why)
		}
		dest, _ := task.Args.At("dest").(string)
		task.Remote = remote
		result, err := act.Run(ctx, task)
		if unknown, ok := errors.AsType[value.Unknown](err); ok && !remote.called && path.IsAbs(dest) && len(s.Digests) == 0 {
			s.contained = remote.contain(ctx, dest, string(unknown))
		}
		return result, err
	}
}

// read really runs what its author says only reads.
func (s *planned) read(ctx context.Context, act *action.Action, task *action.Task, remote *plannedRemote) (*wire.Result, error) {
	if m, _, err := remote.machine(); err == nil && !m.isUntouched() {
		return nil, value.Unknown("it reads a host on which changes are still pending")
	}
	s.Open, s.ran = true, true
	return act.Run(ctx, task)
}

// End implements [job.Step].
func (s *planned) End(j *job.Job) {
	r := j.Result
	unknown, failure := s.failures(r)
	if r.State() == taskresult.Skipped && s.act == nil && s.matters() {
		unknown = s.varsDoubt
	}
	dependent := value.Unknown("it depends on the result of " + s.name())
	switch {
	case failure != nil && (s.doubt == "" || connection.Unreachable(failure)):
		s.shown.Kind, s.shown.Reason, s.shown.Excused = planreport.Fails, strings.TrimPrefix(failure.Error(), "Task failed: "), r.Policy.IgnoreErrors
		if connection.Unreachable(failure) {
			s.shown.Excused = r.Policy.IgnoreUnreachable
		}
	case unknown != "" || failure != nil:
		s.shown.Kind, s.shown.Reason = planreport.Unknown, cmp.Or(unknown, s.doubt)
		j.Leave(dependent)
		s.leave(j.Result, dependent)
	case s.doubt != "":
		s.forecast(j, dependent)
	case len(s.Digests) > 0 || s.start.Handler && r.State() != taskresult.Skipped:
		s.shown.Kind = planreport.Certain
	}
	if s.valuesDoubt {
		j.Unregister(dependent)
	}
	s.hide(r)
	s.planner.keep(s)
}

// action returns the task's action, even if it did not come as far as that.
func (s *planned) action() *action.Action {
	return cmp.Or(s.act, s.planner.actions.Find(s.task.Action), &action.Action{})
}

// matters reports whether the task could change anything, if it ran.
func (s *planned) matters() bool {
	act := s.action()
	return s.task.Includes() || !act.Local && !act.Waits || act.ChangesInventory
}

// failures returns why a result is not known, and why it has failed otherwise.
func (s *planned) failures(r *job.Result) (unknown string, failure error) {
	for _, part := range append(slices.Clip(r.Parts()), r) {
		if why, ok := errors.AsType[value.Unknown](part.Failure()); ok {
			unknown = cmp.Or(unknown, string(why))
		} else if failure == nil {
			failure = part.Failure()
		}
	}
	if unknown != "" && !connection.Unreachable(failure) {
		return unknown, nil // the items after an unknown one may fail for want of it
	}
	return unknown, failure
}

// leave works out what else an unknown step makes unknown.
func (s *planned) leave(r *job.Result, dependent value.Unknown) {
	act := s.action()
	switch {
	case act.Waits, s.contained, onlyReads(s.task, act):
	case act.SetsVars && len(s.task.ArgSources) == 0 && !value.HasMarkup(strings.Join(s.task.Args.Names(), " ")):
		r.Effects.SetVars = &value.Dict{}
		for name := range s.task.Args.All() {
			r.Effects.SetVars.Set(name, &value.Failure{Err: dependent})
		}
		return
	case act.ChangesInventory, act.Once, s.task.Keywords[playbook.RunOnce] != nil && act.Local:
		s.Opens = AllHosts
	case s.Opens == "":
		s.Opens = ItsHost
	}
	s.setsAnything = !act.Native || act.SetsFacts || act.GathersFacts || act.Local && s.Opens != ""
}

// forecast is for a step that came to a result, from findings that are in doubt.
func (s *planned) forecast(j *job.Job, dependent value.Unknown) {
	r := j.Result
	s.Open = true
	if s.act == nil || s.act.Local {
		return
	}
	s.shown.Kind, s.shown.Reason = planreport.Likely, s.doubt
	if s.task.Keywords[playbook.Notify] != nil && r.State() == taskresult.OK {
		r.Values.Set("changed", true)
	}
	if j.Unregister(dependent); s.act.SetsFacts || s.act.GathersFacts {
		s.Opens, s.setsAnything = cmp.Or(s.Opens, ItsHost), true
	}
}

func (s *planned) title() string { return s.planner.secrets.Masker(s.start.Secret).Text(s.start.Title) }
func (s *planned) name() string  { return "'" + s.title() + "'" }
