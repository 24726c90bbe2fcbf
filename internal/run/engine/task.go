package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/vars"
)

// round is one task on its way through the hosts that have reached it.
type round struct {
	*batch
	task  *playbook.Task
	at    place
	frame *vars.Frame
	start *event.TaskStart
	// action is nil where the task's name routes to none, or is a template.
	action *action.Action
	// once is true where only one host runs the task, and shared where its result then counts for all.
	once, shared bool
	// fatal is true where one host's failure is everyone's.
	fatal    bool
	throttle chan struct{}
}

// task takes hosts through one task.
func (b *batch) task(t *playbook.Task, hosts []*host, at place) {
	if b.Foreign != nil {
		b.Foreign.NextTask()
	}
	r := &round{batch: b, task: t, at: at, frame: b.frame(t)}
	first, err := r.frame.For(b.vars.Host(hosts[0].name))
	if err != nil {
		b.abort(err)
		return
	}
	templar := b.templates.With(first)
	if !r.wanted(hosts) {
		return
	}
	if err := r.prepare(templar); err != nil {
		if r.hidden(templar) {
			err = diag.Errorf(diag.Evaluation, t.Pos, "A keyword of this task is wrong: %s", censored)
		}
		b.abort(err)
		return
	}
	if r.once && t.Builtin() != "meta" { // whose action decides who takes it
		hosts = hosts[:1]
	}
	r.announce(templar, hosts)
	if !b.confirmed(r.start) {
		return
	}
	if t.Builtin() == "meta" {
		r.meta(hosts)
		return
	}
	b.emit(r.start)
	results := r.dispatch(hosts)
	var included []*inclusion
	if t.Includes() {
		included = r.load(hosts, results)
	}
	r.weighFailures(hosts, results)
	for _, in := range included {
		b.steps(in.unit.Steps, in.hosts, at)
	}
}

// prepare works out what holds for the whole round, with the variables of its first host.
func (r *round) prepare(templar *template.Templar) error {
	t := r.task
	if t.ActionTemplate == nil && !structural(t) {
		r.action, _ = r.resolve(t, t.Action) // the error is each host's own, unless the task is skipped there
	}
	k := &keywords{Keywords: &t.Keywords, templar: templar}
	runOnce, bypass := k.flag(playbook.RunOnce, false), r.action != nil && r.action.Once
	r.fatal = k.flag(playbook.AnyErrorsFatal, r.settings.anyErrorsFatal)
	if k.err != nil {
		return k.err
	}
	switch {
	case r.plan.strategy == linear:
		r.once, r.shared = runOnce || bypass, runOnce
		r.fatal = r.fatal || r.once
	case bypass:
		return diag.Errorf(diag.Evaluation, t.Pos, "The '%s' module bypasses the host loop, which is currently not supported in the "+
			"free strategy and would instead execute for every host in the inventory list.", t.Action)
	case runOnce:
		r.warn.Warnf(t.Pos, "Using run_once with the free strategy is not currently supported. This task will still be executed for every host in the inventory list.")
	case r.fatal:
		r.warn.Warnf(t.Pos, "Using any_errors_fatal with the free strategy is not supported, as tasks are executed independently on each host")
		r.fatal = false
	}
	return r.prepareThrottle(templar)
}

func (r *round) prepareThrottle(templar *template.Templar) error {
	limit := 0
	for setting := r.task.Keywords[playbook.Throttle]; setting != nil; setting = setting.Outer {
		v, err := templar.Value(setting.Value)
		if v == value.Omit {
			continue
		}
		var whole bool
		if limit, whole = asInteger(v); err == nil && !whole {
			err = fmt.Errorf("invalid literal for int: %s", value.Repr(v))
		}
		if err != nil {
			return diag.Errorf(diag.Evaluation, setting.Pos, "Failed to convert the throttle value to an integer: %w", err)
		}
		break
	}
	if limit > 0 && r.throttles[r.task] == nil {
		r.throttles[r.task] = make(chan struct{}, min(limit, r.Forks))
	}
	r.throttle = r.throttles[r.task]
	return nil
}

// structural reports whether the engine itself carries out the task.
func structural(t *playbook.Task) bool { return t.Includes() || t.Builtin() == "meta" }

func (r *round) announce(templar *template.Templar, hosts []*host) {
	t := r.task
	var name string
	if setting := t.Keywords[playbook.Name]; setting != nil {
		name = r.lenient(templar, setting)
	}
	k := &keywords{Keywords: &t.Keywords, templar: templar}
	r.start = &event.TaskStart{
		ID: r.id(t), Name: name, Title: t.Title(name), RawName: cmp.Or(t.Name(), t.Action), Action: t.Action, Builtin: t.Builtin(),
		Pos: t.Pos, Handler: t.Handler, Implicit: t.Implicit, Hosts: names(hosts), Time: time.Now(),
		Check: k.flag(playbook.CheckMode, r.Check), NoLog: r.hidden(templar), Secret: templar.HasReadSecret(),
	}
	r.vars.Scene.Enter(r.start.ID, t, r.frame)
	if t.Role != nil {
		r.start.Role = t.Role.FullName()
	}
	if !r.start.NoLog {
		r.start.Args = t.Args
	}
}

// hidden reports whether the task is under no_log, or may be.
func (r *round) hidden(templar *template.Templar) bool {
	k := &keywords{Keywords: &r.task.Keywords, templar: templar}
	return k.flag(playbook.NoLog, r.settings.noLog) || k.err != nil
}

func names(hosts []*host) []string {
	list := make([]string, len(hosts))
	for i, h := range hosts {
		list[i] = h.name
	}
	return list
}
