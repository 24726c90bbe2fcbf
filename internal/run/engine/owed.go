package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/wire/taskresult"
)

// A handler is owed to a host from the task that notifies it until it has run there. What an earlier run left owed is
// notified again where it was then, so that it comes after the same tasks.

// sectionNames are those of [playbook.Play.Sections].
var sectionNames = []string{"pre_tasks", "tasks", "post_tasks"}

// debt is a handler that a host is owed.
type debt struct {
	runresult.Owed
	// at is the handler's place, or inherited until an earlier run's notification has been given again.
	at int
}

const inherited = -1

// PlayKeys names each play in a way that holds from one run to the next.
func (e *Engine) PlayKeys(playbooks []*playbook.Playbook) map[*playbook.Play]string {
	keys, uses := map[*playbook.Play]string{}, map[string]int{}
	for _, pb := range playbooks {
		for _, play := range pb.Plays {
			key := play.Keywords[playbook.Name].Text()
			if hosts := play.Keywords[playbook.Hosts]; key == "" && hosts != nil {
				key = strings.Join(value.Strings(hosts.Value), ",")
			}
			key = e.publicName(key, play.Pos)
			if uses[key]++; uses[key] > 1 {
				key = fmt.Sprintf("%s (%d)", key, uses[key])
			}
			keys[play] = key
		}
	}
	return keys
}

// publicName returns a name as it was written or, where its file is encrypted, its place.
func (e *Engine) publicName(name string, pos diag.Pos) string {
	encrypted, known := e.encrypted[pos.File]
	if !known {
		encrypted = userfile.Encrypted(pos.File)
		e.encrypted[pos.File] = encrypted
	}
	if encrypted {
		return pos.Short()
	}
	return name
}

// taskKey names a task or a handler as it was written. A handler without a name goes by what it listens to.
func (e *Engine) taskKey(t *playbook.Task) string {
	return e.publicName(t.Title(cmp.Or(t.Name(), strings.Join(t.ListensTo(), ", "))), t.Pos)
}

func (b *batch) owedBy(t *playbook.Task, h *host, at int) runresult.Owed {
	e := b.engine
	return runresult.Owed{Handler: e.taskKey(b.handlers.list[at]), Play: e.playKeys[b.play], Task: e.taskKey(t), Section: sectionNames[h.section]}
}

// inherit gives a host what an earlier run left owed in this play.
func (b *batch) inherit(h *host) {
	for _, owed := range b.engine.Owed[h.name] {
		if owed.Play == b.engine.playKeys[b.play] {
			h.debts = append(h.debts, debt{owed, inherited})
		}
	}
}

// mayNotify returns the handlers that the round's task can be seen to notify, with no effect on the run.
func (r *round) mayNotify(templar *template.Templar, first *host) (all []runresult.Owed) {
	setting := r.task.Keywords[playbook.Notify]
	if setting == nil || r.start.Check || structural(r.task) {
		return nil
	}
	var topics []string
	if _, pure := template.Reads(setting.Value, false); pure {
		topics = keyword.Read(&r.task.Keywords, templar).List(playbook.Notify)
	}
	for _, topic := range topics {
		found := r.batch.handlers.answering(topic)
		if len(found) == 0 {
			found = r.batch.handlers.unnamed
		}
		for _, at := range found {
			all = append(all, r.batch.owedBy(r.task, first, at))
		}
	}
	return all
}

// noteDebts follows what a result does to the handlers that its host is owed. A task that takes the host out of the
// play may have acted first.
func (r *round) noteDebts(h *host, res *job.Result, e *event.Result) {
	b, failed := r.batch, e.State == taskresult.Failed || e.State == taskresult.Unreachable
	stopped := failed && !e.Ignored && !e.Rescued
	if len(h.debts) > 0 && !stopped {
		key, section := r.engine.taskKey(r.task), sectionNames[h.section]
		b.notifyAgain(h, func(d debt) bool { return d.Task == key && d.Section == section })
	}
	untouched := e.Failure != nil && connection.NeverReached(e.Failure) && !res.Changed()
	if r.start.Check || e.State != taskresult.Changed && (!stopped || untouched) {
		return
	}
	var owed []int
	for _, part := range res.Parts() {
		for _, topic := range part.Notify {
			owed = append(owed, b.handlers.answering(topic)...)
		}
	}
	for _, at := range owed {
		h.debts = append(slices.DeleteFunc(h.debts, func(d debt) bool { return d.at == at }), debt{b.owedBy(r.task, h, at), at})
	}
	if len(owed) > 0 {
		b.tellDebts(h)
	}
}

// notifyAgain makes due those of a host's inherited handlers that are chosen, and that the play has by now.
func (b *batch) notifyAgain(h *host, chosen func(debt) bool) {
	var debts []debt
	for _, d := range h.debts {
		var places []int
		if d.at == inherited && chosen(d) {
			places = b.handlersCalled(d.Handler)
		}
		for _, at := range places {
			debts = append(debts, debt{d.Owed, at})
			b.setDue(h, at)
		}
		if len(places) == 0 {
			debts = append(debts, d)
		}
	}
	h.debts = debts
}

// notifyOverdue gives, as a section ends, the inherited notifications whose tasks have not come.
func (b *batch) notifyOverdue(hosts []*host) {
	for _, h := range b.active(hosts) {
		b.notifyAgain(h, func(d debt) bool { return slices.Index(sectionNames, d.Section) <= h.section })
	}
}

// handlersCalled returns the places of the handlers that a key stands for. Of those that share a name, one counts.
func (b *batch) handlersCalled(key string) (places []int) {
	for at, handler := range b.handlers.list {
		if b.engine.taskKey(handler) == key {
			places = append(places, at)
		}
	}
	if len(places) > 1 && b.handlers.list[places[0]].Name() != "" && !value.HasMarkup(key) {
		return []int{slices.MinFunc(places, b.handlers.byRank)}
	}
	return places
}

// pay notes that a handler has been through a host, unless it failed or was cut short there.
func (b *batch) pay(h *host, at int) {
	if h.state == running && !b.halted() && !slices.ContainsFunc(h.topics.Names(), func(topic string) bool {
		return slices.Contains(b.handlers.answering(topic), at)
	}) {
		b.dropDebts(h, func(d debt) bool { return d.at == at })
	}
}

func (b *batch) dropDebts(h *host, drop func(debt) bool) {
	before := len(h.debts)
	if h.debts = slices.DeleteFunc(h.debts, drop); len(h.debts) < before {
		b.tellDebts(h)
	}
}

func (b *batch) tellDebts(h *host) {
	e := &event.Owed{Host: h.name}
	for _, d := range h.debts {
		if !slices.ContainsFunc(e.Handlers, func(o runresult.Owed) bool { return o.Handler == d.Handler }) {
			e.Handlers = append(e.Handlers, d.Owed)
		}
	}
	b.engine.emit(e)
}

// close tells which hosts have finished the play. A handler that the playbook itself drops, as end_host does, is not owed.
// Dropped are the hosts that the play no longer selected for this batch, and waiting those of the later ones.
func (b *batch) close(dropped, waiting []string) {
	e, end := b.engine, &event.BatchEnd{}
	out := func(name string) bool { return e.failed[name] || e.unreachable[name] }
	for _, h := range b.hosts {
		if out(h.name) || !h.finished() {
			continue
		}
		end.Finished = append(end.Finished, h.name)
		b.dropDebts(h, func(d debt) bool { return d.at != inherited })
		for _, d := range h.debts {
			e.warn.Warnf(b.play.Pos, "The handler '%s' is still owed: this time the play did not have it, or ended before it.", d.Handler)
		}
	}
	end.Finished = append(end.Finished, slices.DeleteFunc(dropped, out)...)
	if b.end == endPlay {
		end.Finished = append(end.Finished, slices.DeleteFunc(slices.Clone(waiting), out)...)
	}
	e.emit(end)
}
