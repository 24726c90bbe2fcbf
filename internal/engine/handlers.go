package engine

import (
	"slices"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/event"
	"github.com/muster/muster/internal/outcome"
	"github.com/muster/muster/internal/playbook"
	"github.com/muster/muster/internal/value"
)

// handlers are those of a play, in the order in which they run.
type handlers struct {
	list []*playbook.Task
	// names holds each handler's own name, evaluated. One whose name cannot be evaluated yet has no entry.
	names map[*playbook.Task]string
	// byTopic remembers which handlers answer each topic, until more are added.
	byTopic map[string][]*playbook.Task
}

func (hs *handlers) add(more []*playbook.Task) {
	if len(more) > 0 {
		hs.list, hs.byTopic = append(hs.list, more...), nil
	}
}

// byRank returns the handlers in the order in which they win a name that they share.
func (hs *handlers) byRank() []*playbook.Task {
	ranked := make([]*playbook.Task, 0, len(hs.list))
	end := len(hs.list)
	for i, handler := range slices.Backward(hs.list) {
		if i == 0 || hs.list[i-1].Group != handler.Group {
			ranked, end = append(ranked, hs.list[i:end]...), i
		}
	}
	return ranked
}

// notifyFrom queues the notifications of a task that changed something.
func (r *round) notifyFrom(h *host, res *result) {
	if res.state() != outcome.Changed {
		return
	}
	for _, part := range res.parts() {
		for _, topic := range part.notify {
			switch {
			case len(r.answering(topic)) == 0:
				r.missingHandler(topic)
			case !slices.Contains(h.topics, topic):
				h.topics = append(h.topics, topic)
			}
		}
	}
}

func (r *round) missingHandler(topic string) {
	err := diag.Errorf(diag.Evaluation, r.task.Keywords[playbook.Notify].Pos,
		"The requested handler '%s' was not found in either the main handlers list nor in the listening handlers list", topic)
	if !r.settings.needHandlers {
		r.warn.Warnf(diag.Pos{}, "%v", err)
		return
	}
	var known []string
	for _, handler := range r.handlers.list {
		known = append(append(known, handler.Name()), listensTo(handler)...)
	}
	r.abort(err.WithHint(diag.DidYouMean(topic, known)))
}

// answering returns the handlers that a topic notifies: the one that has it as a name, and all that listen to it. Of
// listeners that share a name, too, only one counts.
func (b *batch) answering(topic string) []*playbook.Task {
	if found := b.handlers.byTopic[topic]; found != nil {
		return found
	}
	var found []*playbook.Task
	named, seen := false, map[string]bool{}
	for _, handler := range b.handlers.byRank() {
		name := b.handlerName(handler)
		addresses := func(name string) bool {
			return name != "" && (topic == name || topic == handler.Title(name) || handler.Role != nil && topic == handler.Role.Name+" : "+name)
		}
		byName := !named && addresses(name)
		listens := !seen[name] && slices.ContainsFunc(listensTo(handler), addresses)
		if byName || listens {
			found = append(found, handler)
		}
		named = named || byName
		if listens && name != "" {
			seen[name] = true
		}
	}
	if b.handlers.byTopic == nil {
		b.handlers.byTopic = map[string][]*playbook.Task{}
	}
	b.handlers.byTopic[topic] = found
	return found
}

func listensTo(handler *playbook.Task) []string {
	if setting := handler.Keywords[playbook.Listen]; setting != nil {
		return value.Strings(setting.Value)
	}
	return nil
}

// handlerName evaluates a handler's name without a host, since it must be the same for all.
func (b *batch) handlerName(handler *playbook.Task) string {
	setting := handler.Keywords[playbook.Name]
	if setting == nil || !value.HasMarkup(setting.Text()) {
		return setting.Text()
	}
	if name, known := b.handlers.names[handler]; known {
		return name
	}
	static, err := b.frame(handler).For(nil)
	var name any
	if err == nil {
		name, err = b.templates.With(static).Value(setting.Value)
	}
	if err != nil {
		if handler.Keywords[playbook.Listen] == nil {
			b.warn.Warnf(setting.Pos, "Handler '%s' is unusable because it has no listen topics and the name could not be templated "+
				"(host-specific variables are not supported in handler names). The error: %v", setting.Text(), err)
		}
		return ""
	}
	if b.handlers.names == nil {
		b.handlers.names = map[*playbook.Task]string{}
	}
	b.handlers.names[handler] = value.Str(name)
	return value.Str(name)
}

// makeDue turns a host's notifications into the handlers that answer them.
func (b *batch) makeDue(h *host) {
	for _, topic := range h.topics {
		for _, handler := range b.answering(topic) {
			if h.due == nil {
				h.due = map[*playbook.Task]bool{}
			}
			if !h.due[handler] {
				h.due[handler] = true
				b.emit(&event.Notified{Handler: handler.Title(b.handlerName(handler)), Host: h.name})
			}
		}
	}
	h.topics = nil
}

// flush runs the handlers that are due, each once, in the order in which they were defined. A handler that notifies
// a later one has it run in the same flush, and an earlier one in the next.
func (b *batch) flush(hosts []*host, at place, implicit bool) {
	hosts = filter(b.active(hosts), func(h *host) bool { return len(h.topics)+len(h.due) > 0 })
	for _, h := range hosts {
		if b.makeDue(h); implicit {
			b.emit(&event.Meta{Msg: "triggered running handlers for " + h.name})
		}
	}
	for i := 0; len(hosts) > 0 && i < len(b.handlers.list); i++ {
		handler := b.handlers.list[i]
		due := filter(b.active(hosts), func(h *host) bool { return h.due[handler] })
		b.steps([]playbook.Step{handler}, due, at)
		for _, h := range due {
			b.makeDue(h)
			delete(h.due, handler)
		}
	}
}
