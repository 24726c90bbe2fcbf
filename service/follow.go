package service

import (
	"errors"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/run/ipc"
)

var errBadFrame = errors.New("a frame makes no sense")

// follower turns one child's frames into events and a result. Every host's name comes from the review.
type follower struct {
	review *Review
	emit   func(Event)

	// opening is Started or Joined, once there is a run.
	opening      ipc.Kind
	play         *Play
	tasks        map[int]*Task
	totals, told Totals
	stats        runresult.Stats
	lost         []string

	// One of these is set when follow returns no error.
	result  *RunResult
	refusal *ServiceError
}

func (f *follower) follow(c channels) error {
	f.tasks, f.stats = map[int]*Task{}, runresult.Stats{}
	defer f.tellTotals()
	for {
		frame, err := c.frames.Read()
		switch {
		case err != nil:
			return err
		case frame.Kind == ipc.End:
			return f.end(frame, c)
		case !f.take(frame):
			return errBadFrame
		}
	}
}

// take reports whether the frame makes sense where it stands.
func (f *follower) take(frame ipc.Frame) bool {
	targets, plays, i := f.review.Targets, f.review.Plays, frame.Index
	switch kind := frame.Kind; {
	case f.opening == "":
		if frame.Name == "" || kind != ipc.Started && kind != ipc.Joined {
			return false
		}
		f.opening = kind
		f.emit(Event{Type: EventType(kind), RunID: frame.Name})
	case kind == ipc.Play && 0 <= i && i < len(plays):
		f.tellTotals()
		f.play = &Play{Index: i, Name: plays[i].Name}
		f.emit(Event{Type: EventPlay, Play: f.play})
	case kind == ipc.Task && f.play != nil:
		f.tellTotals()
		f.totals.Tasks++
		f.tasks[frame.Task] = &Task{ID: frame.Task, Name: frame.Name, Action: frame.Action, Handler: frame.Handler}
		f.emit(Event{Type: EventTask, Play: f.play, Task: f.tasks[frame.Task]})
	case kind == ipc.Host && 0 <= i && i < len(targets) && f.tasks[frame.Task] != nil && f.totals.add(frame.State):
		f.emit(Event{Type: EventHost, Play: f.play, Task: f.tasks[frame.Task], Host: &Host{Index: i, Name: targets[i], State: frame.State}})
	case kind == ipc.Lost && 0 <= i && i < len(targets):
		f.lost = append(f.lost, targets[i])
	case kind == ipc.Stats && 0 <= i && i < len(targets):
		c := frame.Counts
		_, repeated := f.stats[targets[i]]
		f.stats[targets[i]] = c
		return !repeated && min(c.OK, c.Changed, c.Failures, c.Unreachable, c.Skipped, c.Rescued, c.Ignored) >= 0
	default:
		return false
	}
	return true
}

func (f *follower) tellTotals() {
	if f.totals != f.told {
		f.told = f.totals
		f.emit(Event{Type: EventTotals, Totals: new(f.totals)})
	}
}

func (f *follower) end(frame ipc.Frame, c channels) error {
	var answer ipc.Answer[ServiceError, ipc.Reports]
	if err := c.answer(frame, &answer); err != nil {
		return err
	}
	targets, ending := f.review.Targets, frame.Ending
	switch {
	case answer.Error != nil && f.opening != ipc.Started:
		f.refusal = answer.Error
	case ending == nil || f.opening == "" || ending.Final && ending.ExitCode == nil && f.opening != ipc.Joined:
		return errBadFrame
	case !ending.Launched:
		f.result = new(runresult.NotLaunched(targets, statusOf(ending.Cancelled)))
	case !ending.Final:
		f.result = new(runresult.Interrupted(targets, statusOf(ending.Cancelled), ending.ExitCode))
	case ending.ExitCode == nil:
		f.result = new(runresult.Abandoned(targets, f.stats, statusOf(ending.Cancelled)))
	case ending.Cancelled:
		f.result = new(runresult.Stopped(targets, f.stats, *ending.ExitCode).WithReports(answer.Value.Valid, answer.Value.Problems))
	default:
		f.result = new(runresult.Finished(targets, f.stats, *ending.ExitCode).WithReports(answer.Value.Valid, answer.Value.Problems))
	}
	if f.result != nil {
		*f.result = f.result.WithLost(f.lost)
		f.result.Unfinished, f.result.Moved = answer.Value.Unfinished, answer.Value.Moved
	}
	return nil
}

func statusOf(cancelled bool) runresult.Status {
	if cancelled {
		return runresult.StatusCancelled
	}
	return runresult.StatusFailed
}
