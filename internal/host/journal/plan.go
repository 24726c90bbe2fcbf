package journal

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Item is a step as its host tells of it. It holds none of what was kept.
type Item struct {
	ID           string
	Route, Order int64
	// Task is the name, as written, of the task that made the change.
	Task  string
	NoLog bool
	// Subject is a path, or a kind of thing and its name. Do is what an undo does to it.
	Subject, Do string
	Verdict     Verdict
	// Why explains any verdict but [Restore].
	Why string

	// entry and kind are the step's. key tells apart the steps that have no subject of their own.
	entry, kind, key string
	// moved and dressed say how the subject's substance and attributes differ from what the step left.
	moved, dressed string
	// inodes are the files that the path was before and after, and holds what is in a folder that is to go.
	inodes, holds []string
}

// Verdict is what becomes of an item.
type Verdict string

// The verdicts.
const (
	Restore  Verdict = "restore"  // it gets its earlier state
	Repeat   Verdict = "repeat"   // it is done again, after all else
	Settled  Verdict = "settled"  // it has its earlier state already
	Conflict Verdict = "conflict" // it has changed since, and is left
	Lost     Verdict = "lost"     // it cannot be taken back
	Failed   Verdict = "failed"   // the attempt failed
)

func (i *Item) pack() string {
	return pack(i.ID, decimal(i.Route), decimal(i.Order), i.Task, flag(i.NoLog), i.Subject, i.Do, string(i.Verdict), i.Why,
		i.entry, i.kind, i.key, i.moved, i.dressed, pack(i.inodes...), pack(i.holds...))
}

func unpackItem(text string) *Item {
	f := unpack(text)
	return &Item{
		ID: f.at(0), Route: f.number(1), Order: f.number(2), Task: f.at(3), NoLog: f.at(4) != "", Subject: f.at(5), Do: f.at(6),
		Verdict: Verdict(f.at(7)), Why: f.at(8), entry: f.at(9), kind: f.at(10), key: f.at(11), moved: f.at(12), dressed: f.at(13),
		inodes: unpack(f.at(14)), holds: unpack(f.at(15)),
	}
}

func (s *step) item() *Item {
	i := &Item{ID: s.id(), Route: s.route, Order: s.order, Task: s.task, NoLog: s.noLog, Subject: s.subject(), Verdict: Repeat, entry: s.entry.id, kind: s.kind}
	switch s.kind {
	case kindLost:
		i.Subject, i.Verdict, i.Why = "", Lost, s.name
	case kindHandler:
		i.Subject, i.Do, i.key = "", "run", fmt.Sprintf("%x", sha256.Sum256([]byte(s.how)))
	case kindRestart:
		i.Subject, i.Do = kindService+" "+s.name, unpack(s.how).at(1)
	case kindRefresh:
		i.Subject, i.Do = s.name, "reload"
	case kindAttributes:
		i.Verdict, i.Do = Restore, "restore the attributes of"
	case kindFile:
		i.Verdict, i.Do = Restore, s.verb()
	default:
		i.Verdict, i.Do = Restore, tableOf(s.kind).describe(s)
	}
	if s.mark == markDone && i.Verdict != Lost {
		i.Verdict = Settled
	}
	return i
}

func (i *Item) isRepeated() bool {
	return i.kind == kindHandler || i.kind == kindRestart || i.kind == kindRefresh
}

// Plan is what an undo does on one machine, where several accounts may each have kept a part of the run.
type Plan struct {
	// Items are in the order in which to deal with them.
	Items []*Item
	// left has the subjects that are in conflict, and the entries whose account is.
	left map[string]bool
}

// NewPlan orders items, of which those of each account are in order already, and foresees what becomes of each.
func NewPlan(items []*Item) *Plan {
	slices.SortStableFunc(items, func(a, b *Item) int { return cmp.Compare(b.Order, a.Order) })
	p := &Plan{left: map[string]bool{}}
	p.Items = slices.DeleteFunc(slices.Clone(items), func(i *Item) bool { return i.isRepeated() || i.Verdict == Settled })
	p.foreseeConflicts()
	p.foreseeFolders()
	p.Items = append(p.Items, p.repeats(items)...)
	return p
}

// foreseeConflicts judges each thing by its latest step. An earlier one rests on what the later ones will put back.
func (p *Plan) foreseeConflicts() {
	seen, whole, why := map[string]bool{}, map[string]bool{}, map[string]string{}
	for _, i := range p.Items {
		if i.Subject == "" {
			continue
		}
		shared := slices.ContainsFunc(i.inodes, func(inode string) bool { return seen[inode] })
		found := cmp.Or(when(!whole[i.Subject], i.moved), when(!seen[i.Subject] && !shared, i.dressed))
		if i.Verdict == Lost {
			found = i.Why
		}
		if found != "" && why[i.Subject] == "" {
			// A conflict in the latest step is found again in its turn, and by then a mount or a package may have ended it.
			why[i.Subject], p.left[i.Subject] = found, seen[i.Subject] && i.Verdict != Lost
		}
		seen[i.Subject], whole[i.Subject] = true, whole[i.Subject] || i.kind != kindAttributes
		for _, inode := range i.inodes {
			seen[inode] = true
		}
	}
	account := map[string]string{}
	for _, i := range p.Items {
		if found := cmp.Or(why[i.Subject], account[i.entry]); found != "" && i.Verdict == Restore {
			if i.Verdict, i.Why = Conflict, found; i.kind == kindUser {
				account[i.entry] = i.Subject + " stays as it is"
			}
		}
	}
}

// foreseeFolders finds those that cannot go, because of what will stay in them.
func (p *Plan) foreseeFolders() {
	goes := map[string]bool{}
	for _, i := range p.Items {
		if i.Verdict == Restore && slices.ContainsFunc(i.holds, func(name string) bool { return !goes[filepath.Join(i.Subject, name)] }) {
			i.Verdict, i.Why = Conflict, string(errHolds)
		}
		goes[i.Subject] = i.Verdict == Restore
	}
}

// repeats returns, in the run's own order, the last time that each thing was restarted or each handler's command run.
func (p *Plan) repeats(items []*Item) (repeats []*Item) {
	anyChange := slices.ContainsFunc(p.Items, func(i *Item) bool { return i.Verdict == Restore })
	first := map[string]string{}
	for _, i := range items {
		first[i.Subject] = i.Do
	}
	seen := map[string]*Item{}
	for _, i := range items {
		key := pack(i.Subject, i.Do, i.key)
		switch {
		case !i.isRepeated() || i.Verdict == Settled && !anyChange:
		case i.kind == kindRestart && first[i.Subject] == doStop: // it did not run before
		case seen[key] == nil:
			i.Verdict, seen[key], repeats = Repeat, i, append(repeats, i)
		default:
			seen[key].ID += "\x00" + i.ID // to be marked with it
		}
	}
	slices.Reverse(repeats)
	return repeats
}

// Next returns the items from one on that can be sent together, given which account each is for, and how many of the
// plan's they cover. Those that a conflict rules out are given that verdict instead.
func (p *Plan) Next(from int, sameAccount func(a, b *Item) bool) (batch []*Item, end int) {
	for end = from; end < len(p.Items); end++ {
		switch i := p.Items[end]; {
		case i.Verdict == Lost:
		case p.left[i.Subject] && !i.isRepeated():
			i.Verdict, i.Why = Conflict, cmp.Or(i.Why, "a later change to it stays")
		case batch != nil && !sameAccount(batch[0], i):
			return batch, end
		default:
			batch = append(batch, i)
		}
	}
	return batch, end
}

// Settle gives a batch the outcomes that its host returned.
func (p *Plan) Settle(batch []*Item, outcomes []string) {
	for n, i := range batch {
		outcome := unpack(fields(outcomes).at(n))
		switch i.Verdict, i.Why = Verdict(outcome.at(0)), outcome.at(1); i.Verdict {
		case Restore, Repeat, Settled:
		case Conflict, Lost, Failed:
			p.left[i.Subject] = true
		default:
			i.Verdict, i.Why = Failed, "the host did not say what became of it"
		}
	}
}

// IDs returns what names some items to their host.
func IDs(items []*Item) []string {
	ids := make([]string, len(items))
	for n, i := range items {
		ids[n] = i.ID
	}
	return ids
}

// String says what an undo does, or why it does not. It shows no subject of a task under no_log.
func (i *Item) String() string {
	subject := i.Subject
	if task := `"` + i.Task + `"`; subject == "" {
		subject = when(i.kind == kindHandler, "handler ") + task
	} else if i.NoLog {
		subject = "what " + task + " changed"
	}
	if i.Verdict == Restore || i.Verdict == Repeat || i.Verdict == Settled {
		return i.Do + " " + subject
	}
	return subject + when(!i.NoLog || i.Subject == "" && i.Verdict == Lost, ": "+strings.TrimSpace(i.Why))
}
