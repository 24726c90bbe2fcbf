package compare

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Watcher follows one run of muster's engine, and keeps it from acting on a host.
type Watcher struct {
	warn    diag.Warner
	prompts *Prompts

	mu    sync.Mutex
	run   *Run
	calls []*call
	// done has the calls that Ansible made for real, and muster has not come to yet.
	done map[site][]*call
}

type site struct {
	host string
	pos  diag.Pos
}

// Watch makes a Watcher the only sink of a run. It shows warnings through warn.
func Watch(options *engine.Options, prompts *Prompts, warn diag.Warner) *Watcher {
	w := &Watcher{warn: warn, prompts: prompts, run: newRun(), done: map[site][]*call{}}
	if options.Sink = w; prompts != nil {
		options.Ask = prompts.ask
	}
	return w
}

// Follow comes before the run. It gives the results of the tasks that are not to run a second time.
func (w *Watcher) Follow(ansible *Run) {
	for host, tasks := range ansible.hosts {
		for _, t := range tasks {
			for _, r := range t.parts() {
				if at := (site{host, t.pos}); r.call != nil && r.call.real {
					w.done[at] = append(w.done[at], r.call)
				}
			}
		}
	}
	w.run.Began = time.Now()
}

// End returns the run, which an error may have stopped, and which took some time to prepare.
func (w *Watcher) End(err error, preparation time.Duration) *Run {
	w.run.Version, w.run.Took = version.Muster(), preparation+time.Since(w.run.Began)-w.prompts.endRun()
	if err != nil {
		w.run.Stopped = err.Error()
	}
	return w.run
}

// Intercept implements [job.Interceptor].
func (w *Watcher) Intercept(act *action.Action, t *action.Task) (action.Func, int) {
	c := &call{args: freeze(t.Args), diff: freeze(outcomeOf(nil)), quiet: !t.Diff, real: !t.Check}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, c)
	if c.real && !act.Local && act.Name != "gather_facts" && act.Name != "setup" {
		return w.standIn(c, site{t.Host, w.run.place(t.Pos)}), len(w.calls)
	}
	return func(ctx context.Context, t *action.Task) (*wire.Result, error) {
		answer, err := act.Run(ctx, t)
		if err == nil {
			c.diff = freeze(outcomeOf(answer.Values.At("diff")))
		}
		return answer, err
	}, len(w.calls)
}

// standIn answers a call as the host answered Ansible, and skips one that Ansible did not make.
func (w *Watcher) standIn(c *call, at site) action.Func {
	answer := wire.Result{
		Values: value.DictOf("changed", false, "skipped", true, "msg", "Not run, since Ansible did not run it."), Skip: taskresult.ByCheckMode,
	}
	if done := w.done[at]; len(done) > 0 {
		i := max(0, slices.IndexFunc(done, func(theirs *call) bool { return theirs.args == c.args }))
		if answer = (wire.Result{Values: done[i].answer}); answer.Values == nil {
			answer.Values = value.DictOf("failed", true, "msg", "It failed under Ansible, and is not run again.")
		}
		done[0], done[i] = done[i], done[0]
		c.replayed, w.done[at] = true, done[1:]
	}
	return func(context.Context, *action.Task) (*wire.Result, error) {
		return &wire.Result{Values: answer.Values.Clone(), Skip: answer.Skip}, nil
	}
}

// Emit implements [event.Sink].
func (w *Watcher) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.Warning:
		w.warn(e.Warning)
	case *event.Result:
		w.note(e)
	}
}

func (w *Watcher) note(e *event.Result) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := &result{state: e.State, noLog: e.NoLog, secret: e.Secret, unchecked: e.State == taskresult.Skipped && e.Skip == taskresult.ByCheckMode}
	if e.Call > 0 {
		r.call = w.calls[e.Call-1]
		r.call.machine = e.Machine()
	}
	if e.Failure != nil {
		r.message, r.fatal = e.Failure.Error(), !e.Ignored && !e.Rescued
	}
	if e.Item != nil {
		r.label = e.Item.Label
	}
	w.run.add(e.Host, &task{pos: e.Task.Pos, name: e.Task.RawName, module: shortName(e.Task.Action), result: r}, e.Item != nil)
}
