package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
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
func (r *round) stopsAt(res *result) bool {
	mode, state := r.task.Keywords[playbook.Debugger].Text(), res.state()
	if state == taskresult.Failed && res.ignoreErrors && config.TaskDebuggerIgnoreErrors.In(r.Config) {
		state = taskresult.OK
	}
	if mode == "" {
		return r.plan.debug && (state == taskresult.Failed || state == taskresult.Unreachable)
	}
	return mode == "always" || mode == "on_"+string(state)
}

// debug shows a job's result and lets the operator change the task and run it again, for as long as the debugger stops.
func (r *round) debug(j *job) {
	for !r.halted() && r.stopsAt(j.result) {
		if _, intercepted := r.Sink.(Interceptor); intercepted || r.Ask == nil {
			r.warn.Warnf(r.task.Pos, "The task debugger does not stop here, since there is nobody to ask.")
			return
		}
		for _, e := range j.pending {
			r.emit(e)
		}
		shown := j.result.event(r.start, j.host)
		shown.Ignored, j.pending = j.result.ignoreErrors, nil
		r.emit(shown)
		if j.shown = !r.converse(j); j.shown {
			return
		}
		j.work()
	}
}

// converse obeys the operator, and reports whether the task is to run again.
func (r *round) converse(j *job) (redo bool) {
	for {
		line, err := r.Ask(r.ctx, fmt.Sprintf("[%s] TASK: %s (debug)> ", j.host, r.start.Title), true)
		if err != nil && !errors.Is(err, action.ErrNoTerminal) {
			r.abort(err)
			return false
		}
		command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		var reply string
		switch {
		case err != nil || command == "q" || command == "quit":
			r.abort(context.Canceled)
			return false
		case slices.Contains([]string{"c", "continue", "r", "redo"}, command):
			return command[0] == 'r'
		case slices.Contains([]string{"", "u", "update_task"}, command): // every redo evaluates the task anew
		case command == "h" || command == "help":
			reply = debuggerHelp
		case command == "p" || command == "pprint":
			reply, err = j.inspect(rest)
		default:
			err = j.amend(strings.TrimSpace(line))
		}
		if err != nil {
			reply = "***" + err.Error()
		}
		if reply != "" {
			r.emit(&event.Notice{Msg: reply})
		}
	}
}

// typed evaluates an expression that the operator typed.
func (j *job) typed(expr string) (any, error) {
	scope := value.DictOf(
		"host", j.host, "task_vars", value.Scope{View: j.own}, "result", value.DictOf("_result", j.result.Values),
		"task", value.DictOf("name", j.start.Name, "action", j.task.Action, "args", inert(j.args())),
	)
	v, _, err := j.templates.With(scope).Expr(expr, diag.Pos{})
	return v, err
}

func (j *job) inspect(expr string) (string, error) {
	if j.result.noLog {
		return censored, nil
	}
	v, err := j.typed(expr)
	return value.Repr(v), err
}

// amend carries out an assignment or a del.
func (j *job) amend(statement string) error {
	statement, deleting := strings.CutPrefix(statement, "del ")
	object, rest, _ := strings.Cut(statement, "[")
	subscript, assignment, closed := strings.Cut(rest, "]")
	expr, assigning := strings.CutPrefix(strings.TrimSpace(assignment), "=")
	if !closed || assigning == deleting || object != "task.args" && object != "task_vars" {
		return errors.New("The debugger does not understand that. Type help.")
	}
	key, err := j.typed(subscript)
	if err != nil {
		return err
	}
	v := value.Omit
	if assigning {
		if v, err = j.typed(expr); err != nil {
			return err
		}
	}
	if text, ok := v.(string); ok && strings.Contains(expr, text) {
		v = value.Trusted(text, diag.Pos{})
	}
	if object == "task_vars" {
		j.amendedVars.Put(value.Entry{Key: key, Value: v})
	} else {
		j.amendedArgs.Put(value.Entry{Key: key, Value: v})
	}
	return nil
}

// args returns the task's arguments as written, with the debugger's changes.
func (j *job) args() *value.Dict {
	if j.amendedArgs.Len() == 0 {
		return j.task.Args
	}
	args := j.task.Args.Clone()
	args.Update(&j.amendedArgs)
	return args
}
