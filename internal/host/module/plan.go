package module

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/overlay"
	"github.com/muster/muster/internal/wire"
)

// planned is a task's part in a plan, or in applying one.
type planned struct {
	*wire.Plan
	wire.Forecast
	// allowed is Allowed in order, since it can be as long as a tree has files.
	allowed []string
	// view is nil where the plan is being applied.
	view *overlay.View
	// looked has the files whose state the task has compared.
	looked []string
	// args is a digest of the call's arguments, which can be as long as a tree has files.
	args []byte
	// admitted says that a change of this call has been found in the plan. The quiet steps that go with it need not be.
	admitted bool
}

// errUnforeseen ends a task that a plan can follow no further, and errMoved one whose change is not in the plan.
var (
	errUnforeseen = errors.New("it is known only when applied")
	errMoved      = errors.New("the host is not as the plan found it")
)

// stopped has the keys of the hosts that have moved, whose further calls may be on their way already.
var stopped sync.Map

// planning reports whether actions go to an overlay, and not to the host.
func (t *Task) planning() bool { return t.plan != nil && !t.plan.Applying }

// Planned reports whether a plan is being made or applied, so that the differences must be all that the action will do.
func (t *Task) Planned() bool { return t.plan != nil }

// joinPlan readies a task whose call has a plan.
func (t *Task) joinPlan(s *Spec) error {
	t.plan = &planned{Plan: t.call.Plan, allowed: slices.Sorted(slices.Values(t.call.Plan.Allowed))}
	if t.planning() {
		if t.plan.view = overlay.Open(t.Host, t.plan.Plan, s.Name); t.plan.view == nil {
			t.plan.Resend = true
			return errUnforeseen
		}
		t.Host = t.plan.view
	}
	if !s.CheckMode && !t.CheckMode() {
		return t.admitUnforeseen(s.Name + " learns only by acting")
	}
	return nil
}

// admitUnforeseen comes before what only the real run can do. The plan never has that among its certain changes.
func (t *Task) admitUnforeseen(why string) error {
	switch {
	case t.plan == nil:
		return nil
	case t.planning():
		t.plan.Unknown = why
		return errUnforeseen
	}
	return t.refuse([]string{why})
}

// admit comes between comparing and acting. It notes the differences in a plan, or checks that they are in it.
func (t *Task) admit(differences []Difference) error {
	p := t.plan
	if p == nil || t.CheckMode() {
		return nil
	}
	var changes, moved []string
	loud := false
	for _, d := range differences {
		if changes, loud = append(changes, d.change().String()), loud || !d.Quiet; d.Action == nil {
			continue
		}
		if d.Quiet {
			p.Quiet = append(p.Quiet, t.Mask(d.What))
		}
		digest := t.digest(d.Action, changes)
		_, isAllowed := slices.BinarySearch(p.allowed, digest)
		if _, isStopped := stopped.Load(string(p.Key)); p.Applying && (isStopped || !isAllowed && (loud || !p.admitted)) {
			moved = append(moved, changes...)
		}
		if unknownID := strconv.FormatInt(wire.FirstUnknownID, 10)[:5]; !p.Applying && strings.Contains(strings.Join(changes, " "), unknownID) {
			p.Doubt = cmp.Or(p.Doubt, "the id of a new account is not known")
		}
		p.Digests, p.admitted, changes, loud = append(p.Digests, digest), p.admitted || loud, nil, false
	}
	if moved != nil {
		return t.refuse(moved)
	}
	if t.planning() {
		p.Doubt = cmp.Or(p.Doubt, p.view.Doubt())
	}
	return nil
}

func (t *Task) refuse(changes []string) error {
	stopped.Store(string(t.plan.Key), true)
	for _, change := range changes[:min(len(changes), maxChanges)] {
		t.plan.Moved = append(t.plan.Moved, t.Mask(change))
	}
	return errMoved
}

func (t *Task) simulate(action act.Action) error {
	foreseen, err := t.plan.view.Do(action)
	_, isCrontab := action.(act.Crontab)
	t.plan.Private = t.plan.Private || isCrontab
	t.plan.ValuesUnknown = t.plan.ValuesUnknown || !foreseen
	return err
}

// forecast returns what the task's result says of the plan.
func (t *Task) forecast(s *Spec, failed bool) *wire.Forecast {
	p := t.plan
	if p == nil {
		return nil
	} else if p.view == nil {
		return &p.Forecast
	}
	if doubt := p.view.Doubt(); failed || len(p.Digests) == 0 {
		p.Doubt = cmp.Or(p.Doubt, doubt)
	} else if doubt != "" {
		p.ValuesUnknown = true // it was read after the last comparison
	}
	if p.Doubt != "" && !s.OnlyReads && p.Unknown == "" && !t.CheckMode() {
		p.view.Spread(p.Doubt, p.looked)
	}
	p.Forecast.Pending, p.SawPending = p.view.Finish()
	return &p.Forecast
}

// isPrivate reports whether others are kept from a file's content, by its mode or by a folder on the way. A folder that lies
// directly in one like /tmp does not count, since those are made private whatever they hold.
func isPrivate(host inspect.Reader, path string, inode *inspect.Inode) bool {
	if inode.IsRegular() && inode.Perm()&unix.S_IROTH == 0 {
		return true
	}
	for dir := filepath.Dir(inspect.RealPath(host, path)); len(dir) > 1 && !inode.IsDir(); dir = filepath.Dir(dir) {
		if folder, _ := host.Lstat(dir); folder.IsDir() && folder.Perm()&unix.S_IXOTH == 0 {
			above, _ := host.Lstat(filepath.Dir(dir))
			return !above.IsDir() || above.Perm()&unix.S_ISVTX == 0
		}
	}
	return false
}
