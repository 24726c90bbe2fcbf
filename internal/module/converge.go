package module

import (
	"github.com/muster/muster/internal/outcome"
	"github.com/muster/muster/internal/value"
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

func converge[S any](m Resource[S], host *Host) error {
	have, err := m.Read(host.Reader)
	if err != nil {
		return err
	}
	differences, err := m.Compare(have)
	if err != nil {
		return err
	}
	report := &Report[S]{Reader: host.Reader, Before: have, Differences: differences, read: m.Read}
	if report.Diff, err = host.apply(differences); err != nil {
		return err
	}
	host.evidence = outcome.Verified
	if reporter, ok := m.(interface{ Report(*Report[S]) }); ok {
		reporter.Report(report)
	}
	return report.err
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
	for _, d := range differences[:done] {
		h.changes = append(h.changes, d.change())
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
