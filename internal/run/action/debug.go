package action

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

type debugArgs struct {
	Msg       any `arg:"msg" doc:"What to show. The default is a greeting."`
	Var       any `arg:"var" doc:"An expression to show with its value, in place of msg."`
	Verbosity int `arg:"verbosity" default:"0" doc:"Show it only with at least this many -v flags."`
}

func debug(_ context.Context, t *Task, args debugArgs) (*wire.Result, error) {
	switch {
	case t.Args.Has("msg") && t.Args.Has("var"):
		return nil, errors.New("parameters are mutually exclusive: msg|var")
	case args.Verbosity > t.Verbosity:
		return answer("skipped_reason", "Verbosity threshold not met.", "skipped", true), nil
	}
	t.Effects.Expand = true
	if args.Var == nil {
		if !t.Args.Has("msg") {
			args.Msg = "Hello world!"
		}
		return answer("msg", args.Msg), nil
	}
	pos := t.Args.Where("var").Value.Or(t.Pos)
	expr, isText := args.Var.(string)
	if !isText {
		return nil, diag.Errorf(diag.Template, pos, "argument 'var' is of type %s, which is not a string and conversion is not allowed", value.TypeName(args.Var))
	}
	if err := checkWritten(expr, t.Args.Origin("var"), "var", pos); err != nil {
		return nil, err
	}
	shown, problems, err := t.Templar.LenientExpr(expr, pos)
	if err != nil {
		return nil, fmt.Errorf("Error while resolving `var` expression: %w", err)
	}
	WarnTemplateErrors(t.Warn, problems, pos)
	if shown == value.Omit {
		t.Warn.Warnf(pos, "The result of the `var` expression could not be omitted; a placeholder was used instead.")
		shown = value.Str(shown)
	}
	return answer(expr, shown), nil
}

// WarnTemplateErrors gives one warning for the failures that a lenient evaluation has replaced with marks.
func WarnTemplateErrors(warn diag.Warner, problems []error, pos diag.Pos) {
	if len(problems) == 0 {
		return
	}
	text := fmt.Sprintf("Encountered %d template error", len(problems))
	if len(problems) > 1 {
		text += "s"
	}
	text += "."
	for i, err := range problems {
		text += fmt.Sprintf("\nerror %d - %v", i+1, err)
	}
	warn.Warnf(diag.Locate(problems[0], "", pos).Pos, "%s", text)
}
