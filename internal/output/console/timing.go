package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/output/event"
)

// Timer says under the recap how long the run took.
type Timer struct {
	*Display
	began time.Time
}

// Emit implements [event.Sink].
func (t *Timer) Emit(e event.Event) {
	if t.began.IsZero() {
		t.began = time.Now()
	}
	if _, ok := e.(*event.Stats); ok {
		s := int(time.Since(t.began).Seconds())
		t.Banner("PLAYBOOK RECAP")
		t.Print("", fmt.Sprintf("Playbook run took %d days, %d hours, %d minutes, %d seconds", s/86400, s/3600%24, s/60%60, s%60))
	}
}

// Profile shows the time at each task, and the slowest tasks under the recap, as the callback profile_tasks does.
type Profile struct {
	*Display
	// Limit is how many tasks the summary shows; zero for all. Order is descending, ascending or none.
	Limit       int
	Order       string
	SummaryOnly bool

	began, last time.Time
	tasks       []*timedTask
	byID        map[int]*timedTask
	current     *timedTask
}

type timedTask struct {
	title string
	took  time.Duration
}

// Emit implements [event.Sink].
func (p *Profile) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.TaskStart:
		if line := p.lap(); !p.SummaryOnly {
			p.Print("", line)
		}
		if p.current = p.byID[e.ID]; p.current == nil {
			p.current = &timedTask{title: e.Title}
			p.byID[e.ID], p.tasks = p.current, append(p.tasks, p.current)
		}
	case *event.Stats:
		p.Banner("TASKS RECAP")
		p.Print("", p.lap())
		p.summarize()
	}
}

// lap charges the time since the last one to the current task, and returns the line that tells of it.
func (p *Profile) lap() string {
	now := time.Now()
	if p.began.IsZero() {
		p.began, p.last, p.byID = now, now, map[int]*timedTask{}
	}
	took := now.Sub(p.last)
	if p.last = now; p.current != nil {
		p.current.took += took
	}
	line := fmt.Sprintf("%s (%s)       %s ", now.Format("Monday 02 January 2006  15:04:05 -0700"), clock(took), clock(now.Sub(p.began)))
	return line + strings.Repeat("*", max(3, p.columns()-len(line)))
}

func clock(d time.Duration) string {
	return fmt.Sprintf("%d:%02d:%06.3f", int(d.Hours()), int(d.Minutes())%60, (d % time.Minute).Seconds())
}

func (p *Profile) summarize() {
	tasks := slices.Clone(p.tasks)
	if p.Order != "none" {
		slices.SortStableFunc(tasks, func(a, b *timedTask) int { return cmp.Compare(b.took, a.took) })
	}
	if p.Order == "ascending" {
		slices.Reverse(tasks)
	}
	if p.Limit > 0 {
		tasks = tasks[:min(p.Limit, len(tasks))]
	}
	p.Print("", strings.Repeat("=", p.columns()))
	for _, task := range tasks {
		took := fmt.Sprintf(" %.2fs", task.took.Seconds())
		p.Print("", task.title+" "+strings.Repeat("-", max(3, p.columns()-width(task.title)-1-len(took)))+took)
	}
}
