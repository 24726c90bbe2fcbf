package module

import (
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Report is what a [Resource] has at hand for its return values.
type Report[S any] struct {
	*Task
	// Before is what Read found.
	Before S
	// Differences is what Compare found. Unless in check mode, they have been removed.
	Differences []Difference
	// Diff is what --diff shows, for a module that must give it another shape. It is empty without --diff.
	Diff []*value.Dict

	read func(*Task) (S, error)
	err  error
	// earlier and earlierDiffs are how many reasons and diffs the task had before this resource.
	earlier, earlierDiffs int
}

// Changed reports whether anything differed that counts as a change.
func (r *Report[S]) Changed() bool { return len(r.changes) > r.earlier }

// After returns the state as the task leaves it, which takes another Read only where something was done.
func (r *Report[S]) After() S {
	if len(r.Differences) == 0 || r.CheckMode() {
		return r.Before
	}
	after, err := r.read(r.Task)
	if r.err = err; err != nil {
		return r.Before
	}
	return after
}

// Amend replaces the resource's reasons by what its actions turned out to do, such as the packages that came with those
// which were asked for. With none, it has changed nothing. The diff is then for the resource to give.
func (r *Report[S]) Amend(changes []taskresult.Change) {
	if r.planning() && r.plan.ValuesUnknown {
		return // nothing has turned out yet
	}
	r.changes, r.diff = append(r.changes[:r.earlier], changes...), r.diff[:r.earlierDiffs]
	r.Return("changed", len(r.changes) > 0)
}

// Stages is the task of a [Staged] module. It acts only through [Converge].
type Stages struct{ *Task }

// maxRounds bounds how often a resource is read.
const maxRounds = 100

// Converge reads a resource, compares, removes the differences unless in check mode, and has it report.
func Converge[S any](s *Stages, m Resource[S]) (*Report[S], error) {
	defer s.executor.EndTurn()
	report := &Report[S]{Task: s.Task, read: m.Read, earlier: len(s.changes), earlierDiffs: len(s.diff)}
	for round := 0; ; round++ {
		s.executor.Round = round
		err := report.settle(m)
		again := errors.Is(err, act.ErrChanged) ||
			err == nil && !s.CheckMode() && slices.ContainsFunc(report.Differences, func(d Difference) bool { return d.ReadAgain })
		if again && round+1 < maxRounds {
			continue
		} else if err != nil {
			return nil, explained(m, err)
		}
		break
	}
	if report.Changed() { // perhaps only in an earlier round
		s.Return("changed", true)
	}
	if reporter, ok := m.(interface{ Report(*Report[S]) }); ok {
		reporter.Report(report)
	}
	return report, report.err
}

// explained lets a resource word the failure of one of its programs.
func explained(m any, err error) error {
	failed, ok := errors.AsType[*act.ExitError](err)
	if explainer, can := m.(interface{ Explain(*act.ExitError) error }); ok && can {
		return explainer.Explain(failed)
	}
	return err
}

// settle reads, compares and acts once. A task that finds nothing to do takes no lock.
func (r *Report[S]) settle(m Resource[S]) (err error) {
	r.basis, r.claims = nil, nil
	if r.Before, err = m.Read(r.Task); err != nil {
		return err
	}
	if r.Differences, err = m.Compare(r.Before); err == nil && len(r.Differences) > 0 && !r.CheckMode() && !r.planning() {
		err = r.takeTurn()
	}
	if err == nil {
		r.Diff, err = r.apply(r.Differences)
	}
	return err
}

func (t *Task) takeTurn() error {
	if err := t.InTurn(); err != nil {
		return err
	}
	files := make([]act.Found, len(t.basis))
	for i, f := range t.basis {
		files[i] = f.Found
	}
	return t.executor.TakeTurn(files, t.claims)
}

func (t *Task) apply(differences []Difference) (diff []*value.Dict, err error) {
	if len(differences) > 0 && !t.CheckMode() && t.InTurn() != nil {
		return nil, errAhead
	}
	if err := t.admit(differences); err != nil {
		return nil, err
	}
	if len(differences) < 2 || t.call.Journal == nil || t.CheckMode() {
		return t.applyEach(differences)
	}
	actions := make([]act.Action, len(differences))
	for i, d := range differences {
		actions[i] = d.Action
	}
	err = t.executor.Together(actions, func() (err error) {
		diff, err = t.applyEach(differences)
		return err
	})
	return diff, err
}

func (t *Task) applyEach(differences []Difference) (diff []*value.Dict, err error) {
	if t.DiffMode() {
		diff = diffOf(differences)
	}
	// A failed task still says what it did change: the differences up to the last action that succeeded.
	done := 0
	for i, d := range differences {
		if !t.CheckMode() {
			if err = t.do(d.Action); err != nil {
				break
			}
		}
		if d.Action != nil || i == len(differences)-1 {
			done = i + 1
		}
	}
	var undone map[string]bool
	if err != nil && !errors.Is(err, act.ErrChanged) {
		undone = t.executor.RemoveNewFolders()
	}
	earlier := len(t.changes)
	for _, d := range differences[:done] {
		if !d.Quiet && (len(undone) == 0 || !undone[strings.TrimRight(t.Host.Env().Abs(d.Subject), "/")]) {
			t.changes = append(t.changes, d.change())
		}
	}
	if err != nil {
		return nil, err
	}
	if t.diff = append(t.diff, diff...); len(t.changes) > earlier {
		t.Return("changed", true)
	}
	return diff, nil
}

func (t *Task) do(action act.Action) error {
	if err := t.InTurn(); err != nil {
		return err
	}
	if t.planning() {
		return t.simulate(action)
	}
	if t.executor.Live = t.call.Live; len(t.secrets) > 0 {
		t.executor.Live = nil // output on its way cannot be masked
	}
	return t.executor.Do(action)
}
