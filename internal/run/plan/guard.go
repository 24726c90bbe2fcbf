package plan

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/wire"
)

// Guard keeps the run that it guides to a plan.
type Guard struct {
	key   []byte
	steps map[visit][]Step

	mu    sync.Mutex
	turns map[visit]int
	// open has the hosts that are past what the plan could foresee, and stopped those that have moved.
	open, stopped map[string]bool
	allOpen       bool
}

// NewGuard sets a run's engine up to apply a plan.
func NewGuard(options *engine.Options, key []byte, steps []Step) *Guard {
	g := &Guard{key: key, steps: map[visit][]Step{}, turns: map[visit]int{}, open: map[string]bool{}, stopped: map[string]bool{}}
	for _, s := range steps {
		at := visit{s.Host, s.Task}
		g.steps[at] = append(g.steps[at], s)
	}
	options.Guide = g
	return g
}

// Planning implements [job.Guide].
func (*Guard) Planning() bool { return false }

// Stopped lists the hosts that were not as the plan found them.
func (g *Guard) Stopped() []string { return slices.Sorted(maps.Keys(g.stopped)) }

// guarded is a task on a host, with all that the plan has for it.
type guarded struct {
	Step
	guard *Guard
	task  *playbook.Task
}

// Begin implements [job.Guide].
func (g *Guard) Begin(start *event.TaskStart, task *playbook.Task, host string) job.Step {
	g.mu.Lock()
	defer g.mu.Unlock()
	at := visitOf(start, host)
	g.turns[at]++
	all := &guarded{Step: Step{Host: host}, guard: g, task: task}
	for _, s := range g.steps[at] {
		all.Digests, all.Changes, all.Open = append(all.Digests, s.Digests...), append(all.Changes, s.Changes...), all.Open || s.Open
		if s.Opens != "" && g.turns[at] >= s.Turn {
			g.open[host], g.allOpen = true, g.allOpen || s.Opens == AllHosts
		}
	}
	all.Open = all.Open || g.open[host] || g.allOpen
	return all
}

// Meta implements [job.Guide].
func (g *Guard) Meta(start *event.TaskStart, host string, holds bool, err error) (bool, error) {
	g.Begin(start, nil, host)
	return holds, err
}

// Rescuable implements [job.Guide].
func (*Guard) Rescuable(string) func([]*event.TaskStart) { return func([]*event.TaskStart) {} }

// Wrap implements [job.Step].
func (s *guarded) Wrap(act *action.Action, _ *action.Task) action.Func {
	return func(ctx context.Context, task *action.Task) (*wire.Result, error) {
		s.guard.mu.Lock()
		stopped := s.guard.stopped[s.Host]
		s.guard.mu.Unlock()
		switch why := unforeseen(s.task, act); {
		case act.Native && (act.Local || act.Waits):
		case stopped:
			return nil, offPlan("This host has stopped, since it is not as the plan found it.")
		case s.Open:
		case why != "" && (!task.Check || !act.Native):
			return nil, s.moved([]string{why})
		default:
			task.Remote = guardedRemote{task.Remote, s}
		}
		return act.Run(ctx, task)
	}
}

// End implements [job.Step]. The plan has not seen what follows the failure of a step that it was not certain of.
func (s *guarded) End(j *job.Job) {
	if s.Open && j.Result.Failed() && !j.Result.Policy.IgnoreErrors {
		s.guard.mu.Lock()
		defer s.guard.mu.Unlock()
		s.guard.open[s.Host] = true
	}
}

// moved stops the host, and says what has moved.
func (s *guarded) moved(changes []string) error {
	s.guard.mu.Lock()
	defer s.guard.mu.Unlock()
	s.guard.stopped[s.Host] = true
	planned := "The plan has no change for this task."
	if len(s.Changes) > 0 {
		planned = "The plan has: " + strings.Join(s.Changes, "; ") + ". If that reads the same, the old or the new content differs."
	}
	return offPlan("This host has moved since the plan, and stops before this change: " + strings.Join(changes, "; ") + ". " + planned)
}

type offPlan string

func (e offPlan) Error() string { return string(e) }
func (offPlan) Unwrap() error   { return job.ErrOffPlan }

// guardedRemote is a task's machine, on which only what the plan has may be done.
type guardedRemote struct {
	action.Remote
	step *guarded
}

func (r guardedRemote) Raw(context.Context, string, io.Reader) (connection.Output, error) {
	return connection.Output{}, r.step.moved([]string{"it runs a command"})
}

func (r guardedRemote) Call(ctx context.Context, call *wire.Call) (*wire.Result, error) {
	if !isNative(call) {
		return nil, r.step.moved([]string{"it runs a module that is not native"})
	}
	call.Plan = &wire.Plan{Key: hostKey(r.step.guard.key, r.step.Host), Applying: true, Allowed: r.step.Digests}
	result, err := r.Remote.Call(ctx, call)
	if err == nil && result.Forecast != nil && len(result.Forecast.Moved) > 0 {
		return nil, r.step.moved(result.Forecast.Moved)
	}
	return result, err
}
