package wire

import "time"

// Journal asks a helper to keep what a call replaces, so that the call can be taken back.
type Journal struct {
	// Run names the journal, and Dir is the folder that holds each account's journals; empty for the usual one.
	Run, Dir string
	// MaxBytes bounds what the run may keep, and MaxAge how long other runs' journals stay.
	MaxBytes int64
	MaxAge   time.Duration

	// Route is the controller's number for the host and the way to it. Order grows from each call to the next.
	Route, Order int64
	// Task is the task's name as written, which holds no variable's value.
	Task string
	// Handler says that the call's commands are to be run again after an undo, and ReadsOnly that they change nothing.
	Handler, ReadsOnly, NoLog bool
	// Timer, if set, names the timer that guards the call. Nothing is changed unless that is still running.
	Timer string
}

func (e *encoder) journal(j *Journal) {
	if e.bool(j != nil); j == nil {
		return
	}
	e.string(j.Run)
	e.string(j.Dir)
	e.int(j.MaxBytes)
	e.int(int64(j.MaxAge))
	e.int(j.Route)
	e.int(j.Order)
	e.string(j.Task)
	e.bool(j.Handler)
	e.bool(j.ReadsOnly)
	e.bool(j.NoLog)
	e.string(j.Timer)
}

func (d *decoder) journal() *Journal {
	if !d.bool() {
		return nil
	}
	return &Journal{
		Run: d.string(), Dir: d.string(), MaxBytes: d.int(), MaxAge: time.Duration(d.int()), Route: d.int(), Order: d.int(),
		Task: d.string(), Handler: d.bool(), ReadsOnly: d.bool(), NoLog: d.bool(), Timer: d.string(),
	}
}
