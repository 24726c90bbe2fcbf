package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/vars"
)

// wanted reports whether tags and --start-at-task let the round's task run.
func (r *round) wanted(hosts []*host) bool {
	t := r.task
	if t.Handler {
		return true
	}
	tags, err := r.engine.tags(t.Keywords[playbook.Tags], r.frame)
	if err != nil {
		r.batch.abort(err)
		return false
	}
	if !r.engine.selects(tags) {
		r.engine.emit(&event.Excluded{Title: t.Title(t.Name()), Pos: t.Pos, Hosts: names(hosts)})
		return false
	}
	if r.engine.seeking && !t.Implicit && !slices.Contains(r.batch.play.Prelude, playbook.Step(t)) {
		r.engine.seeking = !slices.ContainsFunc([]string{t.Name(), t.Title(t.Name())}, func(name string) bool {
			return name == r.engine.StartAt || glob.Match(r.engine.StartAt, name)
		})
		if r.engine.seeking {
			return false
		}
	}
	return true
}

// selectsAny reports whether tags let any task of some steps run. One whose tags are wrong says so when it is reached.
func (b *batch) selectsAny(steps []playbook.Step) (found bool) {
	playbook.Walk(steps, func(t *playbook.Task) {
		if !found {
			tags, err := b.engine.tags(t.Keywords[playbook.Tags], b.frame(t))
			found = t.Handler || err != nil || b.engine.selects(tags)
		}
	})
	return found
}

// importsRole reports whether there is a role among some steps.
func importsRole(steps []playbook.Step) bool {
	return slices.ContainsFunc(steps, func(step playbook.Step) bool {
		block, ok := step.(*playbook.Block)
		return ok && (block.Role != nil || importsRole(slices.Concat(block.Steps, block.Rescue, block.Always)))
	})
}

// tags returns the tags of every level, sorted. They are evaluated without a host.
func (e *Engine) tags(setting *playbook.Setting, frame *vars.Frame) ([]string, error) {
	return tagsOf(setting, frame, e.templates)
}

func tagsOf(setting *playbook.Setting, frame *vars.Frame, templates *template.Engine) ([]string, error) {
	var tags []string
	for ; setting != nil; setting = setting.Outer {
		v := setting.Value
		if slices.ContainsFunc(value.Items(v), func(tag any) bool { _, plain := tag.(string); return !plain }) {
			static, err := frame.For(nil)
			if err == nil {
				v, err = templates.With(static).Value(v)
			}
			if err != nil {
				return nil, diag.Locate(err, diag.Selection, setting.Pos)
			}
		}
		if text, ok := v.(string); ok {
			v = value.Of(strings.Split(text, ","))
		}
		for _, item := range value.Items(v) {
			for _, tag := range value.Strings(item) {
				tags = append(tags, strings.TrimSpace(tag))
			}
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags), nil
}

// selects is [Engine.lets], and notes that the tags are in use.
func (e *Engine) selects(tags []string) bool {
	for _, tag := range tags {
		e.metTags[tag] = true
	}
	return e.lets(tags)
}

// lets reports whether --tags and --skip-tags let a task with these tags run.
func (e *Engine) lets(tags []string) bool {
	tagged := len(tags) > 0
	if !tagged {
		tags = []string{"untagged"}
	}
	has := func(tag string) bool { return slices.Contains(tags, tag) }
	only := func(tag string) bool { return slices.Contains(e.Tags, tag) }
	skip := func(tag string) bool { return slices.Contains(e.SkipTags, tag) }
	switch {
	case skip("all") && (!has("always") || skip("always")), slices.ContainsFunc(tags, skip), skip("tagged") && tagged:
		return false
	case has("always"), slices.ContainsFunc(tags, only):
		return true
	}
	return !has("never") && (only("all") || only("tagged") && tagged)
}

// UnmatchedTags describes each of the given tags that no task has, of those that have been reviewed or reached.
func (e *Engine) UnmatchedTags(given []string) (unmatched []*diag.Error) {
	for _, tag := range given {
		if !e.metTags[tag] && !slices.Contains([]string{"all", "always", "never", "tagged", "untagged"}, tag) {
			unmatched = append(unmatched, diag.Errorf(diag.Selection, diag.Pos{}, "No task has the tag '%s'.", tag).
				WithHint(cmp.Or(diag.DidYouMean(tag, slices.Collect(maps.Keys(e.metTags))), "--list-tags shows those that there are.")))
		}
	}
	return unmatched
}

// confirmed asks, under --step, whether to run a task.
func (r *round) confirmed() bool {
	if !r.engine.stepping || r.task.IsMeta() {
		return true
	}
	answer, err := r.engine.Ask(r.batch.ctx, "Perform task: TASK: "+r.start.Title+" (N)o/(y)es/(c)ontinue: ", true)
	if errors.Is(err, action.ErrNoTerminal) {
		err = diag.Errorf(diag.Config, diag.Pos{}, "--step asks before each task, and standard input has ended.")
	}
	if err != nil {
		r.batch.abort(err)
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "c", "continue":
		r.engine.stepping = false
		return true
	case "y", "yes":
		return true
	}
	return false
}
