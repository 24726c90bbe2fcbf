package standing

import (
	"reflect"
	"slices"
	"time"

	"github.com/muster/muster/internal/output/runresult"
)

// Dossier is a host's standing, with what is needed to carry it on.
type Dossier struct {
	Host
	// LastFailed says that the latest outcome which was certain is a failure.
	LastFailed bool `json:"last_failed,omitempty"`
	// Open has the latest entry of each source, to which another like it may yet be added.
	Open []Entry `json:"open,omitempty"`
	// Closed counts the entries that have left it for the history.
	Closed int `json:"closed,omitempty"`
}

// take brings a dossier up to date, and returns the entry that this has closed, if any.
func (d *Dossier) take(o Occasion, seen *Seen) (closed *Entry) {
	entry := Entry{Occasion: o, Outcome: seen.Outcome, Failure: seen.Failure, Changed: seen.Changed}
	for _, drift := range seen.Drift[:min(len(seen.Drift), maxNamed)] {
		entry.Tasks = append(entry.Tasks, drift.Task)
	}
	if o.Kind == Plan || o.Kind == Run {
		certain := !seen.Pending && seen.Outcome != runresult.Indeterminate
		if d.Last == nil || !seen.Pending && !o.At.Before(d.Last.At) { // an older one comes from an import
			if d.Last = &entry; certain {
				d.LastFailed = seen.failed()
			}
		}
		if o.Schedule != "" {
			d.watch(o.Source).take(o, seen, certain)
		}
		d.settle(o.At)
	}
	return d.enter(entry)
}

func (d *Dossier) watch(source Source) *Watch {
	i := slices.IndexFunc(d.Watches, func(w *Watch) bool { return w.Source == source })
	if i < 0 {
		i, d.Watches = len(d.Watches), append(d.Watches, &Watch{Source: source})
	}
	return d.Watches[i]
}

func (w *Watch) take(o Occasion, seen *Seen, certain bool) {
	if o.At.Before(w.Compared) {
		return
	}
	if certain {
		if w.Failure = seen.Failure; w.Failure == nil && seen.failed() {
			w.Failure = &Failure{}
		}
	}
	if o.Kind == Run {
		if seen.Finished {
			w.Drift, w.MoreDrift = nil, 0
		}
		return
	}
	// Tasks are matched by name, since lines move.
	found := slices.Clone(seen.Drift)
	for _, old := range w.Drift {
		known := false
		for i := range found {
			if found[i].Task == old.Task {
				if known = true; old.Since.Before(found[i].Since) {
					found[i].Since = old.Since
				}
			}
		}
		if !known && !seen.Finished && len(found) < maxDrift { // a plan that was cut short cannot say that it is gone
			found = append(found, old)
		}
	}
	if w.Drift = found; seen.Finished {
		w.Compared, w.Uncompared, w.MoreDrift = o.At, seen.Uncompared, 0
	}
	w.MoreDrift = max(w.MoreDrift, seen.Changed-len(seen.Drift))
}

// settle starts or ends the host's failing and its drift.
func (d *Dossier) settle(at time.Time) {
	since := func(start *time.Time, holds bool) {
		if !holds {
			*start = time.Time{}
		} else if start.IsZero() {
			*start = at
		}
	}
	since(&d.FailingSince, d.LastFailed || slices.ContainsFunc(d.Watches, func(w *Watch) bool { return w.Failure != nil }))
	since(&d.DriftedSince, d.DriftedTasks() > 0)
}

// enter adds an entry to the history.
func (d *Dossier) enter(e Entry) (closed *Entry) {
	i := slices.IndexFunc(d.Open, func(open Entry) bool { return open.Source == e.Source })
	switch {
	case i < 0:
		d.Open = append(d.Open, e)
		return nil
	case e.At.Before(d.Open[i].At):
		closed = &e
	case e.repeats(d.Open[i]):
		if e.Earlier, e.First = d.Open[i].Earlier+1, d.Open[i].First; e.First.IsZero() {
			e.First = d.Open[i].At
		}
		d.Open[i] = e
		return nil
	default:
		closed, d.Open[i] = new(d.Open[i]), e
	}
	return closed
}

// repeats reports whether an entry says nothing that an earlier one does not. A run that changed something always does.
func (e Entry) repeats(earlier Entry) bool {
	earlier.At, earlier.Run, earlier.Earlier, earlier.First = e.At, e.Run, 0, time.Time{}
	return (e.Kind == Plan || e.Changed == 0) && e.Kind != Adhoc && reflect.DeepEqual(e, earlier)
}

// unwatch drops what some schedules know, and reports whether there was any. A failure that only they had seen goes too.
func (d *Dossier) unwatch(gone func(Source) bool, at time.Time) bool {
	before := len(d.Watches)
	if d.Watches = slices.DeleteFunc(d.Watches, func(w *Watch) bool { return gone(w.Source) }); len(d.Watches) == before {
		return false
	}
	if d.Last != nil && gone(d.Last.Source) {
		if d.LastFailed = false; len(d.Watches) == 0 {
			d.Last = nil
		}
	}
	d.settle(at)
	return true
}
