package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/wire/taskresult"
)

// debuggerModes are the values of the keyword debugger.
var debuggerModes = []string{"always", "never", "on_failed", "on_unreachable", "on_skipped"}

const debuggerHelp = `p EXPRESSION            show task, task.args, task_vars['name'], host or result._result
task.args['name'] = X   change an argument; del task.args['name'] removes one
task_vars['name'] = X   change a variable for this task
r, redo                 run the task again
c, continue             keep the result
q, quit                 end the run`

// stopsAt reports whether the task debugger stops at a result.
func (r *round) stopsAt(res *job.Result) bool {
	mode, state := r.task.Keywords[playbook.Debugger].Text(), res.State()
	if state == taskresult.Failed && res.Policy.IgnoreErrors && config.TaskDebuggerIgnoreErrors.In(r.engine.Config) {
		state = taskresult.OK
	}
	if mode == "" {
		return r.batch.outline.debug && (state == taskresult.Failed || state == taskresult.Unreachable)
	}
	return mode == "always" || mode == "on_"+string(state)
}

// debug shows a job's result and lets the operator change the task and run it again, for as long as the debugger stops.
// It reports whether the last result has been shown.
func (r *round) debug(j *job.Job) (shown bool) {
	for !r.batch.halted() && r.stopsAt(j.Result) {
		if r.engine.jobs.Interceptor != nil || r.engine.Ask == nil {
			r.engine.warn.Warnf(r.task.Pos, "The task debugger does not stop here, since there is nobody to ask.")
			break
		}
		j.Flush()
		e := j.Result.Event(r.start, j.Host)
		e.Ignored = j.Result.Policy.IgnoreErrors
		if r.engine.emit(e); !r.debugPrompt(j) {
			return true
		}
		r.runJob(j)
	}
	return false
}

// debugPrompt obeys the operator, and reports whether the task is to run again.
func (r *round) debugPrompt(j *job.Job) (redo bool) {
	for {
		line, err := r.engine.Ask(r.batch.ctx, fmt.Sprintf("[%s] TASK: %s (debug)> ", j.Host, r.start.Title), true)
		if err != nil && !errors.Is(err, action.ErrNoTerminal) {
			r.batch.abort(err)
			return false
		}
		command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		var reply string
		switch {
		case err != nil || command == "q" || command == "quit":
			r.batch.abort(context.Canceled)
			return false
		case slices.Contains([]string{"c", "continue", "r", "redo"}, command):
			return command[0] == 'r'
		case slices.Contains([]string{"", "u", "update_task"}, command): // every redo evaluates the task anew
		case command == "h" || command == "help":
			reply = debuggerHelp
		case command == "p" || command == "pprint":
			reply, err = j.Inspect(rest)
		default:
			err = j.Amend(strings.TrimSpace(line))
		}
		if err != nil {
			reply = "***" + err.Error()
		}
		if reply != "" {
			r.engine.emit(&event.Notice{Msg: reply})
		}
	}
}
