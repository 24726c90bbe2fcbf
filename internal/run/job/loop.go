package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire/taskresult"
)

// loop is a task's items with its loop_control, evaluated.
type loop struct {
	items              *value.List
	origin             *value.Origin
	itemVar, indexVar  string
	pause              time.Duration
	extended, allItems bool
	// learnt holds the variables and facts that earlier items have set.
	learnt *value.Dict
}

// loop runs the task once for each item. It also returns the attempt of the last.
func (a *attempt) loop(ctx context.Context) (*Result, *attempt) {
	l, err := a.newLoop()
	a.reportWarnings(a.job.assigned.Start.NoLog)
	if err != nil {
		return a.withoutItems(err), a
	}
	last, stop := a, false
	var setter *Result
	finish := func(item *attempt, r *Result) {
		stop = item.finishItem(l, r)
		a.job.report(a.job.eventOf(r))
		if r.Effects.SetVars != nil && !a.itemsAreRead() && !r.is("failed") && !r.DelegateFacts {
			setter.forgetVarsIf(r.Effects.SetVars)
			setter = r
		}
	}
	if a.canPipeline(l) {
		a.progress.pipeline = &pipeline{ctx: ctx, fleet: a.runner.Fleet, finish: finish}
	}
	for i := range l.items.Items {
		if stop || i > 0 && l.pause > 0 && (a.runner.Guide == nil || !a.runner.Guide.Planning()) && a.sleep(ctx, l.pause) != nil || ctx.Err() != nil {
			break
		}
		if last = a.forItem(l, i); a.progress.pipeline != nil {
			a.progress.pipeline.start(last)
		} else {
			finish(last, last.run(ctx))
		}
	}
	a.progress.pipeline.settle()
	if len(l.items.Items) == 0 {
		const reason = "No items in the list"
		r := newResult("changed", false, "failed", false, "skipped", true, "skip_reason", reason, "skipped_reason", reason, "results", []any{})
		r.Skip, r.Policy.NoLog = taskresult.ByEmptyLoop, a.job.assigned.Start.NoLog
		return r, a
	}
	return summed(a.progress.done), last
}

// itemsAreRead reports whether anything may look at what an earlier item of the loop returned.
func (a *attempt) itemsAreRead() bool {
	return len(a.task.Register) > 0 || a.job.assigned.Rescuable || a.progress.named || a.runner.ValuesAreRead()
}

// forgetVarsIf lets go of the variables that an item has set, if later ones replace them all. A loop that builds up a list
// would otherwise hold every stage of it.
func (r *Result) forgetVarsIf(later *value.Dict) {
	if r != nil && !slices.ContainsFunc(r.Effects.SetVars.Names(), func(name string) bool { return !later.Has(name) }) {
		r.Effects.SetVars = nil
		r.Values.Delete("ansible_facts")
	}
}

// withoutItems returns the result of a task whose loop is undefined or wrong. A condition that guards against the
// undefined skips the task.
func (a *attempt) withoutItems(loopErr error) *Result {
	r := failedWith(loopErr, diag.Template, a.task.Keywords[playbook.Loop].Pos)
	if !template.IsUndefined(loopErr) {
		r.Values.Set("msg", loopErr.Error())
	} else if ok, condition, err := keyword.Holds(a.templar, "when", a.task.Keywords[playbook.When]); !ok && err == nil {
		r = skipped(condition)
	}
	a.explainUndefined(r)
	a.applyPolicy(r)
	return r
}

func (a *attempt) newLoop() (*loop, error) {
	control, k := a.task.LoopControl, a.keywords()
	l := &loop{learnt: &value.Dict{}}
	variable := func(option string, setting *playbook.Setting, fallback string) string {
		v := k.Evaluate(option, setting)
		if v == nil {
			return fallback
		}
		if err := playbook.CheckVariableName(v, setting.Pos); err != nil {
			k.Err = fmt.Errorf("Invalid '%s': %w", option, err)
		}
		return value.Str(v)
	}
	l.itemVar, l.indexVar = variable("loop_var", control.LoopVar, "item"), variable("index_var", control.IndexVar, "")
	l.pause = time.Duration(k.NumberOption("pause", control.Pause, 0) * float64(time.Second))
	l.extended, l.allItems = k.FlagOption("extended", control.Extended, false), k.FlagOption("extended_allitems", control.ExtendedAllItems, true)
	if k.Err != nil {
		return nil, k.Err
	}
	if _, taken := a.stack.Get(l.itemVar); taken {
		a.warnings.warn(diag.Warning{
			Msg: fmt.Sprintf("The loop variable '%s' is already in use.", l.itemVar), Pos: a.task.Pos,
			Hint: "Set loop_var under loop_control to another name, so that this loop does not hide it.",
		})
	}
	var err error
	if l.items, l.origin, err = a.loopItems(); err == nil {
		a.evaluateKeys(l)
	}
	return l, err
}

// evaluateKeys evaluates the keys in a loop over a dict's keys or entries, where the user wrote them as templates. A key is text
// until it becomes the value of a variable. One that cannot be evaluated stays so, since the task may never read it.
func (a *attempt) evaluateKeys(l *loop) {
	written := l.origin
	for i, item := range l.items.Items {
		key, _ := item.(string)
		entry, _ := item.(*value.Dict)
		if entry.Len() == 2 && entry.Has("value") {
			key, _ = entry.At("key").(string)
		}
		if !value.HasMarkup(key) || !written.Wrote(key) {
			continue
		}
		v, origin, err := a.templar.Evaluate(value.Trusted(key, a.task.Pos), nil)
		if err != nil {
			continue
		}
		if l.items.Items[i], l.origin = v, value.Derived(l.origin, origin); entry != nil {
			entry = entry.Clone()
			entry.Set("key", v)
			l.items.Items[i] = entry
		}
	}
}

func (a *attempt) loopItems() (*value.List, *value.Origin, error) {
	setting := a.task.Keywords[playbook.Loop]
	if a.task.LoopLookup != "" {
		items, origin, err := a.templar.Loop(a.task.LoopLookup, setting.Value, setting.Origin)
		return &value.List{Items: items}, origin, err
	}
	switch v, origin, err := a.templar.Evaluate(setting.Value, setting.Origin); v.(type) {
	case *value.List, value.Tuple:
		return &value.List{Items: slices.Clone(value.Items(v))}, origin, nil
	default:
		if err == nil {
			err = diag.Errorf(diag.Template, setting.Pos, "The `loop` value must resolve to a 'list', not '%s'.", value.TypeName(v)).
				WithHint("Provide a list of items/templates, or a template resolving to a list.")
		}
		return nil, nil, err
	}
}

func (a *attempt) forItem(l *loop, i int) *attempt {
	items := l.items.Items
	own := &value.Dict{}
	own.Put(value.Entry{Key: l.itemVar, Value: items[i], Origin: l.origin})
	own.Set("ansible_loop_var", l.itemVar)
	if l.indexVar != "" {
		own.Update(value.DictOf(l.indexVar, i, "ansible_index_var", l.indexVar))
	}
	if n := len(items); l.extended {
		facts := value.DictOf("index", i+1, "index0", i, "first", i == 0, "last", i == n-1, "length", n, "revindex", n-i, "revindex0", n-i-1)
		if l.allItems {
			facts.Set("allitems", l.items)
		}
		if i+1 < n {
			facts.Set("nextitem", items[i+1])
		}
		if i > 0 {
			facts.Set("previtem", items[i-1])
		}
		own.Put(value.Entry{Key: "ansible_loop", Value: facts, Origin: l.origin})
	}
	item := a.job.newAttempt(a.base.With(l.learnt, own), a.progress)
	item.loopVars = own
	item.templar.Read(l.origin) // its result will hold the item
	return item
}

// finishItem completes an item's result, and reports whether break_when ends the loop.
func (a *attempt) finishItem(l *loop, r *Result) (stop bool) {
	r.Values.Update(a.loopVars)
	if act := a.job.assigned.Action; act != nil && act.Local {
		r.written = value.Derived(r.written, l.origin)
	} else if l.origin != nil { // the item alone keeps its trust: a host could repeat it elsewhere in the result
		r.Values.Put(value.Entry{Key: l.itemVar, Value: a.loopVars.At(l.itemVar), Origin: &value.Origin{Sources: []*value.Origin{l.origin}}})
	}
	a.progress.done, a.progress.current = append(a.progress.done, r), nil
	r.item = &event.Item{Label: a.loopVars.At(l.itemVar)}
	if label := a.task.LoopControl.Label; label != nil {
		var problems []error
		r.item.Label, problems = a.templar.Lenient(label.Value)
		action.WarnTemplateErrors(a.warnings.warn, problems, label.Pos)
		a.passOnWarnings(r)
	}
	if r.Secret = a.templar.HasReadSecret(); r.Include != nil {
		r.Include.Item = a.job.eventOf(r).Item
	}
	a.learn(l.learnt, r)
	setting := a.task.LoopControl.BreakWhen
	if setting == nil {
		return false
	}
	stop, _, err := keyword.Holds(a.templar, "break_when", setting)
	if err == nil {
		r.Values.Set("break_when_result", stop)
		return stop
	}
	r.conditionFailed("break_when", err, a.task.Pos)
	return true
}

// learn adds to a layer the variables and facts that a result sets on the task's own host, so that the rest of the
// task sees them. It does so even of a failure, whose values go no further.
func (a *attempt) learn(layer *value.Dict, r *Result) {
	if r.DelegateFacts && r.Delegate.Name != "" {
		return
	}
	if r.Facts.Len() > 0 {
		known, _ := a.stack.Get("ansible_facts")
		namespace, _ := known.(*value.Dict)
		layer.Update(vars.FactVars(namespace, r.Facts, a.runner.InjectFacts))
	}
	layer.Update(r.Effects.IncludeVars)
	layer.Update(r.Effects.SetVars)
	layer.Update(r.Effects.OwnVars)
}
