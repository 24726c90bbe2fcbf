package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/output/event"
)

// progressInterval is also how long a run lasts before it gets a status line at all.
const progressInterval = 250 * time.Millisecond

// Progress is a sink that keeps a terminal's status line up to date: where the run is, and whom it is waiting for.
type Progress struct {
	display *Display
	ticker  *time.Timer

	mu          sync.Mutex
	began       time.Time
	play, plays int
	playID      int
	// tasks holds those that have started. Finished counts the results of the latest, out of expected.
	tasks              map[int]bool
	finished, expected int
	lockstep           bool
	busy               map[string]activity
	stopped            bool
}

type activity struct {
	task  *event.TaskStart
	since time.Time
}

// NewProgress starts the status line. [Progress.Close] takes it away.
func NewProgress(d *Display) *Progress {
	p := &Progress{display: d, began: time.Now(), tasks: map[int]bool{}, busy: map[string]activity{}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ticker = time.AfterFunc(progressInterval, p.tick)
	return p
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopped {
		p.display.SetStatus(p.line(time.Now()))
		p.ticker.Reset(progressInterval)
	}
}

// Close removes the status line for good.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.display.SetStatus("")
}

// Emit implements [event.Sink].
func (p *Progress) Emit(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := e.(type) {
	case *event.PlaybookStart:
		p.play, p.plays = 0, e.Plays
	case *event.PlayStart:
		if e.ID != p.playID {
			p.play++
		}
		p.playID, p.lockstep, p.finished, p.expected = e.ID, e.Lockstep, 0, 0
	case *event.TaskStart:
		if p.tasks[e.ID] = true; p.lockstep {
			p.finished, p.expected = 0, 0
		}
		p.expected += len(e.Hosts)
	case *event.HostStart:
		p.busy[e.Host] = activity{e.Task, time.Now()}
	case *event.Result:
		if e.Item == nil {
			delete(p.busy, e.Host)
			p.finished++
		}
	}
}

// line names the hosts that have been at their task longest. It is empty while no host is at work.
func (p *Progress) line(now time.Time) string {
	hosts := slices.SortedFunc(maps.Keys(p.busy), func(a, b string) int {
		return cmp.Or(p.busy[a].since.Compare(p.busy[b].since), strings.Compare(a, b))
	})
	if len(hosts) == 0 {
		return ""
	}
	oldest := p.busy[hosts[0]]
	return fmt.Sprintf("%s | play %d/%d, task %d, %d/%d done | waiting %s for %s | %s",
		now.Sub(p.began).Truncate(time.Second), p.play, p.plays, len(p.tasks), p.finished, p.expected,
		now.Sub(oldest.since).Truncate(time.Second), Listed(hosts), oldest.task.Title)
}
