package action

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/value"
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
		return nil, diag.Errorf(diag.Template, pos, "argument 'var' is of type %s and must be an expression, as a string", value.TypeName(args.Var))
	}
	if !t.Files.Wrote(expr) && !isPath(expr) {
		return nil, diag.Errorf(diag.Template, pos, "Error while resolving `var` expression: Encountered untrusted template or expression.").
			WithHint("An expression is evaluated only as it was written in a playbook or a file of variables. Use msg to show a computed value.")
	}
	shown, problems := t.Templar.LenientExpr(expr, pos)
	WarnTemplateErrors(t.Warn, problems, pos)
	if shown == value.Omit {
		t.Warn.Warnf(pos, "The result of the `var` expression could not be omitted; a placeholder was used instead.")
		shown = value.Str(shown)
	}
	return answer(expr, shown), nil
}

// isPath reports whether an expression does no more than name a variable and its attributes.
func isPath(expr string) bool {
	return !strings.ContainsFunc(expr, func(r rune) bool {
		return r != '_' && r != '.' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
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
