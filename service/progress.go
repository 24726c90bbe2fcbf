package service

import (
	"context"
	"iter"
	"sync"
	"time"
)

// Mode is how much progress to receive. The [RunResult] is the same in both.
type Mode string

// The modes.
const (
	Summary Mode = "summary" // plays and totals, whatever the number of hosts
	Detail  Mode = "detail"  // also each task, and how it ended on each host: play_task_host_v1
)

// Event is one step of a run, for showing progress. Only the [RunResult] says how a target ended.
type Event struct {
	// Sequence rises through a run, from 1. Summary mode skips the numbers of the events that it leaves out.
	Sequence int       `json:"sequence,omitzero"`
	Type     EventType `json:"type"`
	Time     time.Time `json:"time,omitzero"`

	RunID  string        `json:"run_id,omitempty"`
	Play   *Play         `json:"play,omitempty"`
	Task   *Task         `json:"task,omitempty"`
	Host   *Host         `json:"host,omitempty"`
	Totals *Totals       `json:"totals,omitempty"`
	Result *RunResult    `json:"result,omitempty"`
	Error  *ServiceError `json:"error,omitempty"`
}

// EventType says which fields an [Event] has. Ignore the types that you do not know: later versions may add some.
type EventType string

// The types of event. The last event of a run is an EventResult or an EventError.
const (
	EventStarted EventType = "started" // RunID: this call started the run
	EventJoined  EventType = "joined"  // RunID: an earlier call did, and only its result follows
	EventPlay    EventType = "play"    // Play: a play, or its next serial batch, begins
	EventTask    EventType = "task"    // Play and Task, in Detail mode
	EventHost    EventType = "host"    // Play, Task and Host, in Detail mode
	EventTotals  EventType = "totals"  // Totals, after each task
	EventGap     EventType = "gap"     // the reader fell behind, and events up to this Sequence are gone
	EventResult  EventType = "result"  // Result
	EventError   EventType = "error"   // Error, as from Run.Wait
)

// Play names one of [Review.Plays].
type Play struct {
	Index int    `json:"index"`
	Name  string `json:"name"`
}

// Task names a task as it was written. Includes can bring in tasks that no review saw, so ID counts within the run.
type Task struct {
	ID      int    `json:"id"`
	Name    string `json:"name"`
	Action  string `json:"action"`
	Handler bool   `json:"handler,omitempty"`
}

// Host says how a task ended on one of [Review.Targets].
type Host struct {
	Index int    `json:"index"`
	Name  string `json:"name"`
	// State is ok, changed, skipped, failed, unreachable, ignored or rescued.
	State string `json:"state"`
}

// Totals counts the tasks that have begun so far, and their results on all targets by [Host.State].
type Totals struct {
	Tasks       int `json:"tasks"`
	OK          int `json:"ok"`
	Changed     int `json:"changed"`
	Skipped     int `json:"skipped"`
	Failed      int `json:"failed"`
	Unreachable int `json:"unreachable"`
	Ignored     int `json:"ignored"`
	Rescued     int `json:"rescued"`
}

// add counts a result, and reports whether its state is one.
func (t *Totals) add(state string) bool {
	count := map[string]*int{
		"ok": &t.OK, "changed": &t.Changed, "skipped": &t.Skipped, "failed": &t.Failed,
		"unreachable": &t.Unreachable, "ignored": &t.Ignored, "rescued": &t.Rescued,
	}[state]
	if count != nil {
		*count++
	}
	return count != nil
}

// keptEvents is how far a reader can fall behind a run and miss nothing.
const keptEvents = 50_000

// journal keeps a run's latest events. Adding one never waits for a reader.
type journal struct {
	mu     sync.Mutex
	ring   []Event // the event numbered n is at (n-1) % keptEvents
	last   int
	closed bool
	// grown, if some reader waits, is closed by the next event.
	grown chan struct{}
}

func (j *journal) add(e Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Sequence, e.Time = j.last+1, time.Now().UTC()
	if len(j.ring) < keptEvents {
		j.ring = append(j.ring, e)
	} else {
		j.ring[j.last%keptEvents] = e
	}
	j.last, j.closed = e.Sequence, e.Type == EventResult || e.Type == EventError
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

// next returns the event that follows the one numbered after. If there is none, it returns a channel to wait on, or
// nothing once the run is over.
func (j *journal) next(after int) (*Event, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case after < j.last-keptEvents:
		// Skipping to the oldest event that is kept would leave a slow reader with a new gap after every event.
		return &Event{Sequence: j.last - keptEvents/2, Type: EventGap, Time: time.Now().UTC()}, nil
	case after < j.last:
		return new(j.ring[after%keptEvents]), nil
	case !j.closed && j.grown == nil:
		j.grown = make(chan struct{})
	}
	return nil, j.grown
}

func (j *journal) events(ctx context.Context, mode Mode, after int) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for seen, ended := max(after, 0), false; ; {
			e, grown := j.next(seen)
			switch {
			case e != nil:
				seen = e.Sequence
				if wanted := mode == Detail || e.Type != EventTask && e.Type != EventHost; wanted && !yield(*e) {
					return
				}
			case grown == nil || ended:
				return
			default:
				select {
				case <-grown:
				case <-ctx.Done():
					ended = true // but what has happened by now is still told
				}
			}
		}
	}
}
