package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/service"
)

const (
	noteVersion = 1
	// retryPause follows a failure of the record.
	retryPause = 5 * time.Second
	// maxSleep bounds one wait, since a timer does not notice a clock that is set, or a machine that slept.
	maxSleep = 10 * time.Second
)

// progress is a schedule's note in the record.
type progress struct {
	Version int `json:"version"`
	// When is the timetable by which Since counts. All of its times up to Since have been dealt with.
	When  string    `json:"when"`
	Since time.Time `json:"since"`
	// Begun is when the turn that is under way began. Since passes it only once that turn is over.
	Begun time.Time `json:"begun,omitzero"`
	// Review is that of a plan which may be being applied.
	Review string         `json:"review,omitempty"`
	Last   *standing.Turn `json:"last,omitempty"`
}

// keeper has one schedule. All its turns and approved plans go through one goroutine, so no two overlap.
type keeper struct {
	Schedule
	watcher   *Watcher
	approvals chan *approval
	// note is the goroutine's.
	note *record.Note[progress]

	mu      sync.Mutex
	shown   progress
	busy    time.Time
	waiting *Waiting
	counts  Counts
	// approving says that an approval is on its way or being applied. Planning gives way to it, through stopPlanning.
	approving    bool
	stopPlanning context.CancelFunc
}

// Counts are those of a schedule's turns since the server's start. One that was Skipped came while the schedule was at work,
// or could not begin within its time.
type Counts struct{ Done, Failed, Skipped int }

func (k *keeper) source() standing.Source {
	return standing.Source{Project: k.watcher.Project, Schedule: k.Name}
}

func (k *keeper) logf(format string, args ...any) {
	k.watcher.Log.Printf("schedule %s: %q", k.Name, fmt.Sprintf(format, args...))
}

// adopt takes up what an earlier server has left. A schedule that is new, or has other times, starts from now: its last turn
// says nothing of when its next is due.
func (k *keeper) adopt() error {
	if err := k.load(); err != nil {
		return err
	}
	if p := &k.note.Value; p.When != k.When() {
		p.Version, p.When, p.Since = noteVersion, k.When(), time.Now()
		if err := k.save(); err != nil {
			return err
		}
	}
	k.waiting = readWaiting(k.waitingPath())
	if k.waiting != nil && (k.Mode != Plan || k.waiting.Request != ipc.Fingerprint(k.Request)) {
		k.dropWaiting()
	}
	return nil
}

func (k *keeper) load() error {
	note, err := record.ReadNote[progress](k.watcher.Store, fmt.Sprintf("schedule %q %s", k.watcher.Project, k.Name))
	if err != nil {
		return err
	} else if note.Value.Version > noteVersion {
		return fmt.Errorf("A later release of muster has had the schedule %s.", k.Name)
	}
	k.note = note
	k.locked(func() { k.shown = note.Value })
	return nil
}

func (k *keeper) save(news ...standing.News) error {
	err := k.note.Save(news...)
	if err == nil {
		k.locked(func() { k.shown = k.note.Value })
	}
	return err
}

func (k *keeper) locked(do func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	do()
}

// keep does the schedule's work until ctx ends. Each step starts from what the record says, so an error is like a restart.
func (k *keeper) keep(ctx context.Context) {
	for ctx.Err() == nil {
		err := k.load()
		if err == nil {
			err = k.step(ctx)
		}
		if k.locked(func() { k.busy = time.Time{} }); err != nil && ctx.Err() == nil {
			k.logf("%v", err)
			_ = interrupt.Sleep(ctx, retryPause) // the loop sees the end of ctx
		}
	}
}

// step takes the schedule one step on: it settles a run, applies an approved plan, takes a turn, or waits.
func (k *keeper) step(ctx context.Context) error {
	p, now := &k.note.Value, time.Now()
	if p.Review != "" {
		return k.settle(ctx)
	}
	var approving bool
	k.locked(func() { approving = k.approving })
	wait := k.Next(p.Since).Sub(now)
	switch {
	case approving:
		wait = pollInterval // in which it comes, unless it is abandoned
	case wait > 0:
	case k.tooLate(now):
		k.logf("a turn is skipped, since it could not begin within %v", k.StartWithin)
		k.locked(func() { k.counts.Skipped++ })
		p.Since, p.Begun = now, time.Time{}
		return k.save()
	default:
		return k.takeTurn(ctx)
	}
	select {
	case a := <-k.approvals:
		return k.applyApproved(ctx, a)
	case <-time.After(min(wait, maxSleep)):
	case <-ctx.Done():
	}
	return nil
}

// tooLate reports whether the latest of the schedule's times lies further back than a turn may be late.
func (k *keeper) tooLate(now time.Time) bool {
	if k.times.interval > 0 { // which has no times of its own, but counts from the last turn
		return k.StartWithin > 0 && now.Sub(k.Next(k.note.Value.Since)) > k.StartWithin
	}
	return k.StartWithin > 0 && k.Next(now.Add(-k.StartWithin)).After(now)
}

// settle waits for the end of the run that the note names, and notes that. If that run has not begun, it never will.
func (k *keeper) settle(ctx context.Context) error {
	p, store := &k.note.Value, k.watcher.Store
	unused := func() error {
		p.Review = ""
		return k.save()
	}
	if err := store.Void(p.Review); err == nil {
		return unused()
	} else if !errors.Is(err, record.ErrExecuted) {
		return err
	}
	for {
		switch run, err := store.ByReview(p.Review); {
		case errors.Is(err, record.ErrExpired):
			return k.conclude(standing.Turn{Summary: "The record of its run is no longer kept."}, false)
		case err != nil:
			return err
		case run.Ending == nil:
			k.locked(func() { k.busy = run.Started })
		case !run.Launched && run.Ending.Error == "":
			return unused() // it was cancelled, or lost, before it reached a host
		default:
			return k.conclude(turnOf(run), false)
		}
		if err := interrupt.Sleep(ctx, pollInterval/10); err != nil {
			return err
		}
	}
}

// conclude notes the end of a turn, or of an approved plan's run. With lived, this server saw it from its start, so that the
// times which have come since are skipped and not missed.
func (k *keeper) conclude(turn standing.Turn, lived bool) error {
	p, now := &k.note.Value, time.Now()
	turn.At = now.UTC()
	var news []standing.News
	if failing := turn.Error != ""; failing != (p.Last != nil && p.Last.Error != "") {
		event := map[bool]standing.Event{true: standing.ScheduleFailingStarted, false: standing.ScheduleFailingStopped}[failing]
		news = append(news, standing.NewNews(event, now, standing.About{Schedule: k.Name, Run: turn.Run}))
	}
	skipped := 0
	if p.Begun.After(p.Since) {
		p.Since = p.Begun
	}
	for lived && !p.Begun.IsZero() && !k.Next(p.Since).After(now) {
		p.Since, skipped = k.Next(p.Since), skipped+1
	}
	p.Begun, p.Review, p.Last = time.Time{}, "", &turn
	if err := k.save(news...); err != nil {
		return err
	}
	k.locked(func() {
		if k.counts.Skipped += skipped; turn.Error == "" {
			k.counts.Done++
		} else {
			k.counts.Failed++
		}
	})
	if turn.Error != "" {
		k.logf("failed: %s", turn.Error)
	} else {
		k.logf("%s", turn.Summary)
	}
	return nil
}

func (k *keeper) standing() (standing.Schedule, Counts) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := standing.Schedule{Name: k.Name, Mode: string(k.Mode), Playbook: k.Request.Playbook, When: k.When(), BusySince: k.busy, Last: k.shown.Last}
	if s.Next = k.Next(k.shown.Since); !k.busy.IsZero() {
		s.Next = k.Next(time.Now())
	}
	if k.waiting != nil {
		s.Waiting = k.waiting.ID
	}
	return s, k.counts
}

// approval asks the keeper's goroutine to apply the waiting plan.
type approval struct {
	id, by string
	// run or err is set once answered is closed.
	run      string
	err      error
	answered chan struct{}
}

func (k *keeper) approve(ctx context.Context, id, by string) (run string, err error) {
	var second bool
	k.locked(func() {
		if second, k.approving = k.approving, true; k.stopPlanning != nil {
			k.stopPlanning()
		}
	})
	if second {
		return "", refusal(service.Busy, "This plan is being applied already.")
	}
	a := &approval{id: id, by: by, answered: make(chan struct{})}
	select {
	case k.approvals <- a:
		<-a.answered
		return a.run, a.err
	case <-ctx.Done():
		k.locked(func() { k.approving = false })
		return "", refusal(service.Interrupted, "The request ended before the plan could be applied.")
	}
}

func (k *keeper) applyApproved(ctx context.Context, a *approval) error {
	answer := sync.OnceFunc(func() {
		k.locked(func() { k.approving = false })
		close(a.answered)
	})
	defer answer()
	waiting := k.waitingAs(a.id)
	if waiting == nil {
		a.err = errNotWaiting
		return nil
	}
	k.locked(func() { k.busy = time.Now() })
	k.note.Value.Begun = time.Time{} // a turn that gave way is still due, and this run is not that turn's
	run, err := k.start(ctx, waiting.Plan, a.by)
	refused, _ := errors.AsType[*service.ServiceError](err)
	if a.err = err; refused != nil {
		if refused.Code != service.Unavailable && refused.Code != service.StoreUnavailable { // it will be refused each time
			k.dropWaiting()
		}
		k.note.Value.Review = ""
		return k.save()
	} else if err != nil {
		a.err = refusal(service.StoreUnavailable, err.Error())
		return err
	}
	a.run = run.ID()
	k.dropWaiting()
	answer()
	return k.finish(ctx, run, "")
}
