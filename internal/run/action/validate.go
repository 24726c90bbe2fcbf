package action

import (
	"cmp"
	"context"
	"fmt"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

type validateArgs struct {
	Spec     any `arg:"argument_spec,required" doc:"The arguments that are expected, described as in a role's argument_specs."`
	Provided any `arg:"provided_arguments" doc:"Values to check in place of the variables of the same names."`
	Context  any `arg:"validate_args_context" doc:"Says in the result what was being checked."`
}

func validateArgumentSpec(_ context.Context, t *Task, args validateArgs) (*wire.Result, error) {
	spec, ok := args.Spec.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("Incorrect type for argument_spec, expected dict and got %s", value.TypeName(args.Spec))
	}
	provided, ok := args.Provided.(*value.Dict)
	if !ok && args.Provided != nil {
		return nil, fmt.Errorf("Incorrect type for provided_arguments, expected dict and got %s", value.TypeName(args.Provided))
	}
	schema, err := param.FromData(spec)
	if err != nil {
		return nil, err
	}
	given := &value.Dict{}
	for name := range spec.All() {
		v, defined, err := t.Templar.Var(name)
		if err != nil {
			return nil, err
		}
		if defined && v != value.Omit {
			given.Set(name, v)
		}
	}
	given.Update(provided)
	result := answer("changed", false, "validate_args_context", cmp.Or(args.Context, any(&value.Dict{})), "msg", "The arg spec validation passed")
	if _, problems := schema.Validate(given, param.Context{Warn: t.Warn}); len(problems) > 0 {
		msg, texts := "Validation of arguments failed:", make([]string, len(problems))
		for i, problem := range problems {
			texts[i] = param.MaskText(problem.Error(), schema.Secrets(given))
			msg += "\n" + texts[i]
		}
		result.Values.Update(value.DictOf("failed", true, "msg", msg, "argument_spec_data", spec, "argument_errors", texts))
		result.Stage = diag.Variables
	}
	return result, nil
}
