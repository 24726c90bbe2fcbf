// Package watch takes the turns of a project's schedules: it plans each request at its times, tells the record what the
// plan has seen of the hosts, and applies the plan or leaves it waiting for an approver.
//
// How far a schedule has come is on the disk before each step. After a restart, a turn that cannot have changed a host is
// taken again, and one that may have is not.
package watch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/service"
)

// pollInterval is how often the record is asked for what other processes have done.
const pollInterval = time.Second

// Options are what a [Watcher] is given.
type Options struct {
	// Project is the project's folder, with no symbolic link in its path. With its name, it identifies a schedule.
	Project   string
	Schedules []Schedule
	Runner    Runner
	Store     *record.Store
	// StateDir is a private folder of this machine, for the plans that wait.
	StateDir string
	// MaxTurns is how many schedules may be at work at once.
	MaxTurns int
	Log      *log.Logger
}

// Watcher has the schedules of one project.
type Watcher struct {
	Options
	lock    *os.File
	keepers []*keeper
	// turns has a place for each schedule that is at work.
	turns chan struct{}
}

// New takes the project's schedules over. It refuses if another server on this machine has them.
func New(o Options) (*Watcher, error) {
	o.StateDir = filepath.Join(o.StateDir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(o.Project))))
	if err := os.MkdirAll(o.StateDir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(o.StateDir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	w := &Watcher{Options: o, lock: lock, turns: make(chan struct{}, o.MaxTurns)}
	if err := w.takeOver(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return w, nil
}

func (w *Watcher) takeOver() error {
	if err := unix.Flock(int(w.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("Another muster serve has the schedules of %s.", w.Project)
	} else if err != nil {
		return err
	}
	for _, s := range w.Schedules {
		k := &keeper{Schedule: s, watcher: w, approvals: make(chan *approval)}
		if err := k.adopt(); err != nil {
			return err
		}
		w.keepers = append(w.keepers, k)
	}
	names := make([]string, len(w.Schedules))
	for i, s := range w.Schedules {
		names[i] = s.Name
	}
	return w.retireAllBut(names)
}

// roster is the note of which schedules a project had at the last start.
type roster struct {
	Version int      `json:"version"`
	Names   []string `json:"names"`
}

// retireAllBut drops the drift and the waiting plans of the schedules that have left the file. Should one come back, it is new.
func (w *Watcher) retireAllBut(names []string) error {
	note, err := record.ReadNote[roster](w.Store, fmt.Sprintf("schedules %q", w.Project))
	if err != nil {
		return err
	}
	for _, name := range note.Value.Names {
		if slices.Contains(names, name) {
			continue
		}
		k := &keeper{Schedule: Schedule{Name: name}, watcher: w}
		if err := errors.Join(k.adopt(), w.Store.Unwatch(func(s standing.Source) bool { return s == k.source() })); err != nil {
			return err
		}
	}
	note.Value = roster{noteVersion, names}
	return note.Save()
}

// Run takes the schedules' turns until ctx ends, which cancels those under way. It returns once they have ended.
func (w *Watcher) Run(ctx context.Context) {
	var all sync.WaitGroup
	for _, k := range w.keepers {
		all.Go(func() { k.keep(ctx) })
	}
	// Other processes' runs become news too, without anyone opening the page.
	for said := ""; interrupt.Sleep(ctx, pollInterval) == nil; {
		if err := w.Store.CatchUp(); err == nil {
			said = ""
		} else if err.Error() != said {
			said = err.Error()
			w.Log.Print(err)
		}
	}
	all.Wait()
}

// Close lets another server have the schedules.
func (w *Watcher) Close() error { return w.lock.Close() }

// Standing says how each schedule stands.
func (w *Watcher) Standing() []standing.Schedule {
	all := make([]standing.Schedule, len(w.keepers))
	for i, k := range w.keepers {
		all[i], _ = k.standing()
	}
	return all
}

// Waiting returns the plan that waits under an id, or nil.
func (w *Watcher) Waiting(id string) *Waiting {
	for _, k := range w.keepers {
		if plan := k.waitingAs(id); plan != nil {
			return plan
		}
	}
	return nil
}

// Approve applies a waiting plan in someone's name, and returns the id of its run once that is on record. The run outlives
// ctx. If the schedule is planning, that gives way. Each refusal is a [*service.ServiceError].
func (w *Watcher) Approve(ctx context.Context, id, by string) (run string, err error) {
	for _, k := range w.keepers {
		if k.waitingAs(id) != nil {
			return k.approve(ctx, id, by)
		}
	}
	return "", errNotWaiting
}

var errNotWaiting = refusal(service.NotFound, "This plan no longer waits: it has been applied, or a newer one has found something else.")

func refusal(code service.Code, message string) error {
	return &service.ServiceError{Code: code, Stage: "request", Message: message}
}
