package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/wire/taskresult"
)

// handlers are those of a play, in the order in which they run. Each is known by its place in that order.
type handlers struct {
	list []*playbook.Task
	// groupStart has, for each, the place of the first that was written in one run with it.
	groupStart []int
	// names holds each handler's own name, evaluated. The unnamed are those whose names have not been evaluated yet.
	names   []string
	unnamed []int
	// named and listening give the handlers that a topic may notify.
	named, listening map[string][]int
	// byTopic remembers which handlers do answer each topic, until another may.
	byTopic map[string][]int
}

func (hs *handlers) add(more []*playbook.Task) {
	if hs.named == nil && len(more) > 0 {
		hs.named, hs.listening, hs.byTopic = map[string][]int{}, map[string][]int{}, map[string][]int{}
	}
	for _, handler := range more {
		at := len(hs.list)
		start := at
		if at > 0 && hs.list[at-1].Group == handler.Group {
			start = hs.groupStart[at-1]
		}
		hs.list, hs.groupStart, hs.names = append(hs.list, handler), append(hs.groupStart, start), append(hs.names, "")
		for _, topic := range handler.ListensTo() {
			hs.file(hs.listening, at, topic)
		}
		if value.HasMarkup(handler.Name()) {
			hs.unnamed = append(hs.unnamed, at)
		} else {
			hs.name(at, handler.Name())
		}
	}
}

func (hs *handlers) name(at int, name string) {
	hs.names[at] = name
	hs.file(hs.named, at, name)
}

// file enters a handler in an index under a name, alone and after the name of its role.
func (hs *handlers) file(index map[string][]int, at int, name string) {
	for _, topic := range hs.list[at].Topics(name) {
		index[topic] = append(index[topic], at)
		delete(hs.byTopic, topic)
	}
}

// byRank orders handlers as they win a name that they share.
func (hs *handlers) byRank(a, b int) int {
	return cmp.Or(cmp.Compare(hs.groupStart[b], hs.groupStart[a]), cmp.Compare(a, b))
}

// notifyFrom queues the notifications of a task that changed something.
func (r *round) notifyFrom(h *host, res *job.Result) {
	if res.State() != taskresult.Changed {
		return
	}
	for _, part := range res.Parts() {
		for _, topic := range part.Notify {
			switch {
			case len(r.batch.answering(topic)) == 0:
				r.missingHandler(topic)
			default:
				h.topics.Set(topic, nil)
			}
		}
	}
}

func (r *round) missingHandler(topic string) {
	err := diag.Errorf(diag.Evaluation, r.task.Keywords[playbook.Notify].Pos,
		"The requested handler '%s' was not found in either the main handlers list nor in the listening handlers list", topic)
	if !r.engine.settings.needHandlers {
		r.engine.warn.Warnf(diag.Pos{}, "%v", err)
		return
	}
	var known []string
	for _, handler := range r.batch.handlers.list {
		known = append(append(known, handler.Name()), handler.ListensTo()...)
	}
	r.batch.abort(err.WithHint(diag.DidYouMean(topic, known)))
}

// answering returns the handlers that a topic notifies: the one that has it as a name, and all that listen to it. Of
// listeners that share a name, too, only one counts.
func (b *batch) answering(topic string) []int {
	hs := &b.handlers
	if found := hs.byTopic[topic]; found != nil {
		return found
	}
	hs.unnamed = slices.DeleteFunc(hs.unnamed, b.evaluateName)
	found := hs.answering(topic)
	if found != nil {
		hs.byTopic[topic] = found
	}
	return found
}

// answering is [batch.answering] among the names that have been evaluated so far.
func (hs *handlers) answering(topic string) (found []int) {
	if found := hs.byTopic[topic]; found != nil {
		return found
	}
	if named := hs.named[topic]; len(named) > 0 {
		found = append(found, slices.MinFunc(named, hs.byRank))
	}
	seen := map[string]bool{}
	for _, at := range slices.SortedFunc(slices.Values(hs.listening[topic]), hs.byRank) {
		if name := hs.names[at]; !seen[name] {
			found, seen[name] = append(found, at), name != ""
		}
	}
	slices.SortFunc(found, hs.byRank)
	return found
}

// evaluateName names a handler without a host, since the name must be the same for all. It reports whether it could.
func (b *batch) evaluateName(at int) bool {
	handler := b.handlers.list[at]
	setting := handler.Keywords[playbook.Name]
	static, err := b.frame(handler).For(nil)
	var name any
	if err == nil {
		name, err = b.engine.templates.With(static).Value(setting.Value)
	}
	if err == nil {
		b.handlers.name(at, value.Str(name))
	} else if handler.Keywords[playbook.Listen] == nil {
		b.engine.warn.Warnf(setting.Pos, "Handler '%s' is unusable because it has no listen topics and the name could not be templated "+
			"(host-specific variables are not supported in handler names). The error: %v", setting.Text(), err)
	}
	return err == nil
}

// makeDue turns a host's notifications into the handlers that answer them, and returns those that were not due yet.
func (b *batch) makeDue(h *host) (fresh []int) {
	for topic := range h.topics.All() {
		for _, at := range b.answering(topic) {
			if b.setDue(h, at) {
				fresh = append(fresh, at)
			}
		}
	}
	h.topics = value.Dict{}
	return fresh
}

// setDue reports whether a handler was not due yet.
func (b *batch) setDue(h *host, at int) bool {
	if h.due[at] {
		return false
	}
	if h.due == nil {
		h.due = map[int]bool{}
	}
	h.due[at] = true
	b.engine.emit(&event.Notified{Handler: b.handlers.list[at].Title(b.handlers.names[at]), Host: h.name})
	return true
}

// flush runs the handlers that are due, each once, in the order in which they were defined. A handler that notifies
// a later one has it run in the same flush, and itself or an earlier one in the next.
func (b *batch) flush(hosts []*host, at place, implicit bool) {
	hosts = filter(b.active(hosts), func(h *host) bool { return h.topics.Len()+len(h.due) > 0 })
	wanted := map[int]bool{}
	for _, h := range hosts {
		if b.makeDue(h); implicit {
			b.engine.emit(&event.Meta{Msg: "triggered running handlers for " + h.name})
		}
		maps.Copy(wanted, h.due)
	}
	for queue := slices.Sorted(maps.Keys(wanted)); len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		due := filter(b.active(hosts), func(h *host) bool { return h.due[next] })
		b.steps([]playbook.Step{b.handlers.list[next]}, due, at)
		for _, h := range due {
			delete(h.due, next)
			b.pay(h, next)
			for _, fresh := range b.makeDue(h) {
				if i, queued := slices.BinarySearch(queue, fresh); !queued && fresh > next {
					queue = slices.Insert(queue, i, fresh)
				}
			}
		}
	}
}
