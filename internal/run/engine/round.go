package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/run/vars"
)

// round is one task on its way through the hosts that have reached it.
type round struct {
	engine *Engine
	batch  *batch
	task   *playbook.Task
	at     place
	frame  *vars.Frame
	start  *event.TaskStart
	// action is nil where the task's name routes to none, or is a template.
	action *action.Action
	// once is true where only one host runs the task, and shared where its result then counts for all.
	once, shared bool
	// fatal is true where one host's failure is everyone's.
	fatal    bool
	throttle chan struct{}
	// ctx is that of its jobs. scout is nil unless they may read ahead.
	ctx   context.Context
	scout *scout
}

// task takes hosts through one task.
func (b *batch) task(t *playbook.Task, hosts []*host, at place) {
	if b.engine.Foreign != nil {
		b.engine.Foreign.NextTask()
	}
	r := &round{engine: b.engine, batch: b, task: t, at: at, frame: b.frame(t)}
	first, err := r.frame.For(b.engine.Vars.Host(hosts[0].name))
	if err != nil {
		b.abort(err)
		return
	}
	templar := b.engine.templates.With(first)
	if !r.wanted(hosts) {
		return
	}
	if err := r.prepare(templar); err != nil {
		if r.hidden(templar) {
			err = diag.Errorf(diag.Evaluation, t.Pos, "A keyword of this task is wrong: %s", job.Censored)
		}
		b.abort(err)
		return
	}
	all := hosts
	if r.once && !t.IsMeta() { // whose action decides who takes it
		hosts = hosts[:1]
	}
	r.announce(templar, hosts)
	if r.refused(all) || !r.confirmed() {
		return
	}
	if t.IsMeta() {
		r.meta(hosts)
		return
	}
	b.engine.emit(r.start)
	jobs := r.dispatch(hosts)
	if news := b.engine.Slow.News(); news != "" {
		b.engine.warn(diag.Warning{Msg: news})
	}
	var included []*inclusion
	if t.Includes() {
		included = r.load(hosts, jobs)
	}
	r.checkFailureLimits(hosts, jobs)
	for _, in := range included {
		b.steps(in.unit.Steps, in.hosts, at)
	}
}

// prepare works out what holds for the whole round, with the variables of its first host.
func (r *round) prepare(templar *template.Templar) error {
	t := r.task
	if t.ActionTemplate == nil && !structural(t) {
		r.action, _ = r.engine.router.Resolve(t, t.Action) // the error is each host's own, unless the task is skipped there
	}
	k := keyword.Read(&t.Keywords, templar)
	runOnce, bypass := k.Flag(playbook.RunOnce, false), r.action != nil && r.action.Once
	r.fatal = k.Flag(playbook.AnyErrorsFatal, r.engine.settings.anyErrorsFatal)
	if k.Err != nil {
		return k.Err
	}
	switch {
	case r.batch.outline.strategy == linear:
		r.once, r.shared = runOnce || bypass, runOnce
		r.fatal = r.fatal || r.once
	case bypass:
		return diag.Errorf(diag.Evaluation, t.Pos, "The '%s' module bypasses the host loop, which is currently not supported in the "+
			"free strategy and would instead execute for every host in the inventory list.", t.Action)
	case runOnce:
		r.engine.warn.Warnf(t.Pos, "Using run_once with the free strategy is not currently supported. This task will still be executed for every host in the inventory list.")
	case r.fatal:
		r.engine.warn.Warnf(t.Pos, "Using any_errors_fatal with the free strategy is not supported, as tasks are executed independently on each host")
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
		if limit, whole = keyword.AsInteger(v); err == nil && !whole {
			err = fmt.Errorf("invalid literal for int: %s", value.Repr(v))
		}
		if err != nil {
			return diag.Errorf(diag.Evaluation, setting.Pos, "Failed to convert the throttle value to an integer: %w", err)
		}
		break
	}
	if limit > 0 && r.batch.throttles[r.task] == nil {
		r.batch.throttles[r.task] = make(chan struct{}, min(limit, r.engine.Forks))
	}
	r.throttle = r.batch.throttles[r.task]
	return nil
}

// structural reports whether the engine itself carries out the task.
func structural(t *playbook.Task) bool { return t.Includes() || t.IsMeta() }

func (r *round) announce(templar *template.Templar, hosts []*host) {
	t := r.task
	var name string
	if setting := t.Keywords[playbook.Name]; setting != nil {
		name = r.engine.lenient(templar, setting)
	}
	k := keyword.Read(&t.Keywords, templar)
	r.start = &event.TaskStart{
		ID: r.engine.id(t), Name: name, Title: t.Title(name), RawName: cmp.Or(t.Name(), t.Action), Action: t.Action, Builtin: t.Builtin(),
		Pos: t.Pos, Handler: t.Handler, Implicit: t.Implicit, Hosts: names(hosts), Time: time.Now(),
		Check: k.Flag(playbook.CheckMode, r.engine.Check), NoLog: r.hidden(templar), Secret: templar.HasReadSecret(),
	}
	r.start.MayNotify = r.mayNotify(templar, hosts[0])
	r.engine.Vars.Position.Enter(r.start.ID, t, r.frame)
	if t.Role != nil {
		r.start.Role = t.Role.FullName()
	}
	if !r.start.NoLog {
		r.start.Args = t.Args
	}
}

// hidden reports whether the task is under no_log, or may be.
func (r *round) hidden(templar *template.Templar) bool {
	k := keyword.Read(&r.task.Keywords, templar)
	return k.Flag(playbook.NoLog, r.engine.settings.noLog) || k.Err != nil
}

// lenient evaluates a name for display. What fails in it is marked, and warned of.
func (e *Engine) lenient(templar *template.Templar, setting *playbook.Setting) string {
	if _, isTemplate := setting.Value.(*value.Template); !isTemplate {
		return setting.Text()
	}
	v, problems := templar.Lenient(setting.Value)
	action.WarnTemplateErrors(e.warn, problems, setting.Pos)
	if v == value.Omit || v == nil {
		return ""
	}
	return value.Str(v)
}
