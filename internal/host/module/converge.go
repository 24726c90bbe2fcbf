package module

import (
	"errors"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Report is what a [Resource] has at hand for its return values, which it gives to [Reader.Return].
type Report[S any] struct {
	*Reader
	// Before is what Read found.
	Before S
	// Differences is what Compare found. Unless in check mode, they have been removed.
	Differences []Difference
	// Diff is what --diff shows, for a module that must give it another shape. It is empty without --diff.
	Diff []*value.Dict

	read func(*Reader) (S, error)
	err  error
}

// Changed reports whether anything differed.
func (r *Report[S]) Changed() bool { return len(r.Differences) > 0 }

// After returns the state as the task leaves it, which takes another Read only where something was done.
func (r *Report[S]) After() S {
	if !r.Changed() || r.CheckMode() {
		return r.Before
	}
	after, err := r.read(r.Reader)
	if r.err = err; err != nil {
		return r.Before
	}
	return after
}

// maxRounds bounds how often a task starts again because something else has changed what it read.
const maxRounds = 100

func converge[S any](m Resource[S], host *Host) error {
	defer host.turn.end()
	report, err := settle(m, host)
	for host.round = 1; errors.Is(err, ErrChanged) && host.round < maxRounds; host.round++ {
		report, err = settle(m, host)
	}
	if err != nil {
		return err
	}
	if len(host.changes) > 0 { // perhaps only in an earlier round
		host.Return("changed", true)
	}
	host.evidence = taskresult.Verified
	if reporter, ok := m.(interface{ Report(*Report[S]) }); ok {
		reporter.Report(report)
	}
	return report.err
}

// settle reads, compares and acts once. A task that finds nothing to do takes no lock.
func settle[S any](m Resource[S], host *Host) (*Report[S], error) {
	host.basis, host.claims = nil, nil
	have, err := m.Read(host.Reader)
	if err != nil {
		return nil, err
	}
	differences, err := m.Compare(have)
	if err == nil && len(differences) > 0 && !host.CheckMode() {
		err = host.takeTurn()
	}
	if err != nil {
		return nil, err
	}
	report := &Report[S]{Reader: host.Reader, Before: have, Differences: differences, read: m.Read}
	report.Diff, err = host.apply(differences)
	return report, err
}

// Apply removes differences as the mechanism does for a [Resource], so that a [Procedure] can be exact about the
// part of its work that it can foresee. In check mode it only reports them.
func (h *Host) Apply(differences []Difference) error {
	_, err := h.apply(differences)
	return err
}

func (h *Host) apply(differences []Difference) (diff []*value.Dict, err error) {
	if h.DiffMode() {
		diff = diffOf(differences)
	}
	// A failed task still says what it did change: the differences up to the last action that succeeded.
	done := 0
	for i, d := range differences {
		if d.Action != nil && !h.CheckMode() {
			if err = h.ctx.Err(); err == nil {
				err = d.Action.Do(h)
			}
			if err != nil {
				break
			}
		}
		if d.Action != nil || i == len(differences)-1 {
			done = i + 1
		}
	}
	var undone map[string]bool
	if err != nil && !errors.Is(err, ErrChanged) {
		undone = h.folders.Remove()
	}
	for _, d := range differences[:done] {
		if len(undone) == 0 || !undone[strings.TrimRight(h.Abs(d.Subject), "/")] {
			h.changes = append(h.changes, d.change())
		}
	}
	if err != nil {
		return nil, err
	}
	h.diff = append(h.diff, diff...)
	if len(differences) > 0 {
		h.Return("changed", true)
	}
	return diff, nil
}
