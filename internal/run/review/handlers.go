package review

import (
	"cmp"
	"maps"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
)

// topics are what handlers answer to.
type topics struct {
	fixed map[string]bool
	// templated holds the handlers of each topic that has markup.
	templated map[string][]*task
}

func (ts *topics) add(t *task) {
	if ts.fixed == nil {
		ts.fixed, ts.templated = map[string]bool{}, map[string][]*task{}
	}
	for _, name := range append(slices.Clip(t.ListensTo()), t.Name()) {
		for _, topic := range t.Topics(name) {
			if ts.fixed[topic] = true; value.HasMarkup(topic) {
				ts.templated[topic] = append(ts.templated[topic], t)
			}
		}
	}
}

// mayAnswer reports whether some handler may answer a topic, given the right variables.
func (ts *topics) mayAnswer(topic string) bool {
	return ts.fixed[topic] || slices.ContainsFunc(slices.Collect(maps.Keys(ts.templated)), func(text string) bool { return MayGive(text, topic) })
}

// guess returns the topics as the play's own variables make them, and reports whether that left none open which may be topic.
func (ts *topics) guess(topic string) (all []string, settled bool) {
	all, settled = slices.Collect(maps.Keys(ts.fixed)), true
	for text, handlers := range ts.templated {
		if !MayGive(text, topic) {
			continue
		}
		for _, handler := range handlers {
			var name any
			if value.HasMarkup(handler.Name()) {
				name = handler.guess(handler.Keywords[playbook.Name].Value)
			}
			if settled = settled && name != nil; name != nil {
				all = append(all, handler.Topics(value.Str(name))...)
			}
		}
	}
	return all, settled
}

func (t *task) noteTopics() {
	if t.Handler {
		t.play.topics.add(t)
		t.play.reviewer.topics.add(t)
	}
}

// notification is a topic that a task notifies, with the weight that it would have if nothing answered.
type notification struct {
	*task
	topic  string
	pos    diag.Pos
	weight Weight
	// sight is that of the play when the task runs.
	sight sight
}

func (t *task) noteNotifications() {
	r := t.play.reviewer
	for _, item := range t.Keywords[playbook.Notify].Items() {
		may, must := t.changes()
		weight := t.weight(!may || !config.ErrorOnMissingHandler.In(r.Engine.Config) || t.Conditional && !Fixed(item.Value))
		if !must {
			weight = min(weight, Failing)
		}
		values := t.values(item.Value)
		if values == nil && r.Thorough {
			values, weight = []any{t.guess(item.Value)}, Doubtful
		}
		for _, v := range slices.DeleteFunc(values, func(v any) bool { return v == value.Omit }) {
			for _, topic := range value.Strings(v) {
				r.notifications = append(r.notifications, notification{t, topic, item.Pos, weight, t.play.sight})
			}
		}
	}
}

// changes reports whether the task may report a change when it succeeds, and whether it must.
func (t *task) changes() (may, must bool) {
	e := t.play.reviewer.Engine
	runs := !e.Check && t.Keywords[playbook.CheckMode] == nil && t.Keywords[playbook.Async] == nil && t.Action != nil && t.Action.Native &&
		t.whole() && !t.Args.Has("creates") && !t.Args.Has("removes")
	if setting := t.Keywords[playbook.ChangedWhen]; setting != nil {
		return setting.Value != false, runs && setting.Value == true && (t.Action.RunsCommand || !t.Args.Has("verbosity") && t.Action.Local)
	}
	return t.Action == nil || !slices.Contains([]string{"debug", "assert", "fail", "set_fact", "stat", "ping", "meta"}, t.Action.Name), runs && t.Action.RunsCommand
}

// Finish judges the notifications, now that all handlers are known.
func (r *Reviewer) Finish() {
	for _, n := range r.notifications {
		p := n.play
		if p.topics.fixed[n.topic] || n.topic == "" || n.weight == Doubtful && !r.Thorough {
			continue
		}
		known, settled := p.topics.guess(n.topic)
		if !settled || slices.Contains(known, n.topic) {
			continue
		}
		if n.Handler { // it may run after every include
			n.sight = p.sight
		}
		switch partial := n.sight.unseen || n.sight.hidesRoles || p.setting != Whole; {
		case partial && r.topics.mayAnswer(n.topic):
			continue
		case n.sight.hidesRoles || p.setting != Whole || partial && !r.Thorough || p.topics.mayAnswer(n.topic):
			n.weight = Doubtful
		}
		n.report(Handler, n.weight, diag.Errorf(diag.Playbook, n.pos,
			"The requested handler '%s' was not found in either the main handlers list nor in the listening handlers list", n.topic).
			WithHint(cmp.Or(diag.DidYouMean(n.topic, known), "Give the play a handler that has this name, or listens to it.")))
	}
	r.notifications = nil
}
