package job

import (
	"cmp"
	"errors"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
)

// typed evaluates an expression that the operator typed.
func (j *Job) typed(expr string) (any, error) {
	scope := value.DictOf(
		"host", j.Host, "task_vars", value.Scope{View: j.taskVars}, "result", value.DictOf("_result", j.Result.Values),
		"task", value.DictOf("name", j.assigned.Start.Name, "action", j.assigned.Task.Action, "args", playbook.Unevaluated(j.args())),
	)
	v, _, err := j.runner.Vars.Templates.With(scope).Expr(expr, diag.Pos{})
	return v, err
}

// Inspect shows the value of an expression to the operator of the task debugger.
func (j *Job) Inspect(expr string) (string, error) {
	if j.Result.Policy.NoLog {
		return Censored, nil
	}
	v, err := j.typed(expr)
	return value.Repr(v), err
}

// Amend carries out an assignment or a del of the operator's, for the next run of the job.
func (j *Job) Amend(statement string) error {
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
	amended := &j.amendedArgs
	if object == "task_vars" {
		amended = &j.amendedVars
	}
	*amended = cmp.Or(*amended, &value.Dict{})
	(*amended).Put(value.Entry{Key: key, Value: v})
	return nil
}

// args returns the task's arguments as written, with the debugger's changes.
func (j *Job) args() *value.Dict {
	if j.amendedArgs.Len() == 0 {
		return j.assigned.Task.Args
	}
	args := j.assigned.Task.Args.Clone()
	args.Update(j.amendedArgs)
	return args
}
