package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Some of a run's work on its hosts is in no playbook, such as taking it back. It is told of as a play of one task.

// OwnResult is how such work ended on a host. With neither Changed nor Err, the host was as it should be.
type OwnResult struct {
	// Connection is the kind that was used, if any.
	Connection string
	Changed    string
	Err        error
}

// OwnTask does some work on hosts under a name, counts its results, and shows the text that it returns beside them.
func (e *Engine) OwnTask(name string, hosts []string, work func() (map[string]OwnResult, string)) {
	if len(hosts) == 0 {
		return
	}
	e.emit(&event.PlayStart{ID: e.id(new(int)), Name: "muster", Hosts: hosts, Selected: hosts, Patterns: hosts, Lockstep: true})
	start := &event.TaskStart{ID: e.id(new(int)), Name: name, Title: name, RawName: name, Action: "muster", Hosts: hosts, Time: time.Now()}
	e.emit(start)
	results, text := work()
	for _, host := range hosts {
		r, n := results[host], e.counts[host]
		ev := &event.Result{
			Task: start, Host: host, State: taskresult.OK, Connection: r.Connection, Duration: time.Since(start.Time),
			Values: value.DictOf("changed", r.Changed != ""),
		}
		if r.Connection != "" {
			ev.Evidence = taskresult.Verified
		}
		if r.Changed != "" {
			ev.State, ev.Changes, n.Changed = taskresult.Changed, []taskresult.Change{{What: r.Changed}}, n.Changed+1
		}
		switch {
		case connection.Unreachable(r.Err):
			ev.State, e.unreachable[host], n.Unreachable = taskresult.Unreachable, true, n.Unreachable+1
			ev.Values.Set("unreachable", true)
		case r.Err != nil:
			ev.State, e.failed[host], n.Failures = taskresult.Failed, true, n.Failures+1
		default:
			n.OK++
		}
		if r.Err != nil {
			ev.Failure = diag.Locate(r.Err, diag.Execution, diag.Pos{})
			ev.Values.Set("msg", r.Err.Error())
		}
		e.counts[host] = n
		e.emit(ev)
	}
	if text != "" {
		e.emit(&event.Notice{Msg: text})
	}
	e.emit(&event.BatchEnd{Finished: hosts})
}

// RunOwn is [Engine.Run] for a run that has no playbook, but only work that calls [Engine.OwnTask].
func (e *Engine) RunOwn(name, dir string, work func(fleet.Fleet) error) (Summary, error) {
	hosts := e.openFleet(dir)
	defer hosts.Close()
	e.emit(&event.PlaybookStart{Path: name, Plays: 1})
	if err := work(hosts); err != nil {
		return Summary{}, err
	}
	e.recap()
	return e.summary(), nil
}

// epilogue calls [Options.Epilogue] the first time, and reports whether it did.
func (e *Engine) epilogue(ctx context.Context, err error) bool {
	epilogue := e.Epilogue
	if e.Epilogue = nil; epilogue != nil {
		epilogue(ctx, e.summary(), err)
	}
	return epilogue != nil
}

func (e *Engine) recap() {
	e.emit(&event.Stats{Hosts: maps.Clone(e.counts), Custom: copied(&e.custom.byOwner).(*value.Dict), Secret: e.custom.secret})
}

func (e *Engine) summary() Summary {
	return Summary{slices.Sorted(maps.Keys(e.failed)), slices.Sorted(maps.Keys(e.unreachable)), e.stopped}
}
