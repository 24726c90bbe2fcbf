package unfinished

import (
	"slices"
	"sync"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/runresult"
)

// Tracker is a sink that keeps a run's ledger. It is safe for concurrent use, and the zero Tracker is ready.
type Tracker struct {
	// Also, if set, is given each entry as it is made.
	Also func(Entry)

	mu     sync.Mutex
	ledger Ledger
	// unsaved are the entries that [Tracker.Take] has not handed out.
	unsaved []Entry

	playID int
	play   string
	// hosts holds what is known of the current play's hosts, and changed names those of which the ledger may not know it.
	hosts   map[string]*debts
	changed []string
	// grew is true if a host may be owed more than has been handed out.
	grew bool
}

type debts struct {
	// certain is what the engine has said, and atRisk what the task under way would add.
	certain, atRisk []runresult.Owed
	changed         bool
}

// Add takes in what no event tells: the plays to come, and what an earlier run has left.
func (t *Tracker) Add(e Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(e)
}

func (t *Tracker) add(e Entry) {
	t.ledger.Add(e)
	if t.unsaved = append(t.unsaved, e); t.Also != nil {
		t.Also(e)
	}
}

// Emit implements [event.Sink].
func (t *Tracker) Emit(e event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := e.(type) {
	case *event.PlayStart:
		if e.ID != t.playID {
			t.settle()
			t.playID, t.play, t.hosts = e.ID, e.Key, map[string]*debts{}
			t.add(Entry{Kind: Expected, Play: e.Key, Hosts: e.Selected})
		}
	case *event.TaskStart:
		for i := 0; i < len(e.Hosts) && len(e.MayNotify) > 0; i++ {
			t.change(e.Hosts[i]).atRisk, t.grew = e.MayNotify, true
		}
	case *event.Owed:
		d := t.change(e.Host)
		d.certain, t.grew = e.Handlers, t.grew || len(e.Handlers) > len(d.certain)
	case *event.Result:
		if e.Item == nil && len(e.Task.MayNotify) > 0 {
			t.change(e.Host).atRisk = nil
		}
	case *event.BatchEnd:
		t.add(Entry{Kind: Finished, Play: t.play, Hosts: e.Finished})
	}
}

func (t *Tracker) change(host string) *debts {
	d := t.hosts[host]
	if d == nil {
		d = &debts{certain: t.ledger.play(t.play).owed[host]}
		t.hosts[host] = d
	}
	if !d.changed {
		d.changed, t.changed = true, append(t.changed, host)
	}
	return d
}

// settle enters what has changed, with one entry for neighbours that are owed the same.
func (t *Tracker) settle() {
	var entries []Entry
	for _, host := range t.changed {
		d := t.hosts[host]
		owed := slices.Clip(d.certain)
		for _, risk := range d.atRisk {
			if !slices.ContainsFunc(d.certain, func(o runresult.Owed) bool { return o.Handler == risk.Handler }) {
				owed = append(owed, risk)
			}
		}
		d.changed = false
		switch last := len(entries) - 1; {
		case slices.Equal(owed, t.ledger.play(t.play).owed[host]):
		case last >= 0 && slices.Equal(owed, entries[last].Owed):
			entries[last].Hosts = append(entries[last].Hosts, host)
		default:
			entries = append(entries, Entry{Kind: Owes, Play: t.play, Hosts: []string{host}, Owed: owed})
		}
	}
	t.changed = nil
	for _, e := range entries {
		t.add(e)
	}
}

// Urgent reports whether a crash now could lose a handler, unless [Tracker.Take] is saved first.
func (t *Tracker) Urgent() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.grew
}

// Take returns the entries since its last call.
func (t *Tracker) Take() (entries []Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	entries, t.unsaved, t.grew = t.unsaved, nil, false
	return entries
}

// Ledger enters all that is pending. What it returns may be read once the run has ended.
func (t *Tracker) Ledger() *Ledger {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	return &t.ledger
}
