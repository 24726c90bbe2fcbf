package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/wire"
)

type assertArgs struct {
	That       any  `arg:"that" doc:"A condition, or a list of them, written as for when."`
	FailMsg    any  `arg:"fail_msg" aliases:"msg" doc:"The message, or its lines, if a condition is false."`
	SuccessMsg any  `arg:"success_msg" doc:"The message, or its lines, if all are true."`
	Quiet      bool `arg:"quiet" doc:"Keep the result to one line."`
}

func assert(_ context.Context, t *Task, args assertArgs) (*wire.Result, error) {
	if !t.Args.Has("that") {
		return nil, errors.New("missing required arguments: that")
	}
	for _, msg := range []any{args.FailMsg, args.SuccessMsg} {
		for _, line := range value.Items(msg) {
			if _, isText := line.(string); !isText {
				return nil, fmt.Errorf("fail_msg and success_msg must each be a string or a list of strings, not %s", value.TypeName(line))
			}
		}
	}
	pos := t.Args.Where("that").Value.Or(t.Pos)
	conditions, origin := t.conditions(args.That)
	t.Effects.Expand = !args.Quiet
	for i, condition := range conditions.Items {
		at := conditions.Pos(i).Or(pos)
		if text, ok := condition.(string); ok {
			if err := checkWritten(text, origin, "that", at); err != nil {
				return nil, err
			}
		}
		holds, err := t.Templar.Cond(condition, origin, at)
		if err != nil {
			return nil, err
		}
		if !holds {
			if text, ok := value.Text(condition); ok {
				condition = text
			}
			result := answer("failed", true, "evaluated_to", false, "assertion", condition, "msg", cmp.Or(args.FailMsg, "Assertion failed"))
			result.Stage = diag.Evaluation
			return result, nil
		}
	}
	return answer("changed", false, "msg", cmp.Or(args.SuccessMsg, "All assertions passed")), nil
}

// conditions returns the list that the argument "that" is or stands for, and its origin. Where it only names a variable, that variable's
// items stay as they were written, as if they stood in the task.
func (t *Task) conditions(that any) (*value.List, *value.Origin) {
	if template, ok := that.(*value.Template); ok {
		named, origin, _ := value.Find(t.Vars, strings.Trim(template.Text, "{} "))
		if _, isList := named.(*value.List); !isList {
			named, origin, _ = t.Templar.Evaluate(template, nil) // if this fails, it fails again as a condition
		}
		if list, isList := named.(*value.List); isList {
			return list, origin
		}
	}
	if list, isList := that.(*value.List); isList {
		return list, t.Args.Origin("that")
	}
	return &value.List{Items: []any{that}}, t.Args.Origin("that")
}

// checkWritten refuses to take for an expression any text of an argument that is not the user's own.
func checkWritten(text string, origin *value.Origin, argument string, pos diag.Pos) error {
	if origin.Wrote(text) {
		return nil
	}
	return diag.Errorf(diag.Template, pos, "Error while resolving `%s` expression: %w", argument, template.ErrUntrusted).
		WithHint("An expression is evaluated only as it was written in a playbook or a file of variables.")
}

type failArgs struct {
	Msg any `arg:"msg" doc:"Why the task fails."`
}

func failTask(_ context.Context, _ *Task, args failArgs) (*wire.Result, error) {
	result := answer("failed", true, "msg", cmp.Or(args.Msg, "Failed as requested from task"))
	result.Stage = diag.Evaluation
	return result, nil
}
