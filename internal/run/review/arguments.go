package review

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
)

// checkArguments holds the arguments against the action's parameters, by the code that does so in the run.
func (t *task) checkArguments() {
	if t.Action == nil || t.Action.Schema == nil || !t.first(nil, t.Pos) {
		return
	}
	schema, known, fixed := t.Action.Schema(), &value.Dict{}, &value.Dict{}
	strays := false // the parameter that a stray was meant to be is not reported as missing too
	for name, v := range t.Args.All() {
		switch p, where := schema.Find(name), t.Args.Where(name); {
		case name == playbook.FreeForm && !t.Action.FreeForm && Fixed(v):
			t.report(Argument, t.weight(t.judged()), diag.Errorf(diag.Playbook, where.Value, "Action '%s' does not support raw params.", t.Action.QualifiedName()).
				WithHint("Give its arguments as a mapping, or as key=value."))
		case p == nil && name != playbook.FreeForm:
			if !t.mayOmit(v) {
				t.report(Parameter, t.weight(t.judged() || t.Action.IgnoresStrays()), Unsupported(t.Task, name, schema))
			}
			strays = true
		case p != nil:
			if known.Set(name, v); Fixed(v) && value.Truth(v) {
				fixed.Set(name, v)
			}
			t.checkValue(p, name, v)
		}
	}
	t.checkRules(schema, fixed, param.Rules{Exclusive: schema.Exclusive}, false)
	if t.whole() && !strays {
		t.checkRules(schema, known, param.Rules{OneOf: schema.OneOf, If: schema.If}, true)
	}
}

// Unsupported describes an argument for which a module has no parameter.
func Unsupported(t *playbook.Task, name string, schema *param.Schema) *diag.Error {
	var names []string
	for _, p := range schema.Params {
		if !p.Internal() {
			names = append(append(names, p.Name), p.Aliases...)
		}
	}
	slices.Sort(names)
	return diag.Errorf(diag.Playbook, t.Args.Where(name).Key.Or(t.Pos), "Unsupported parameters for (%s) module: %s.", t.Action, name).
		WithHint(cmp.Or(diag.DidYouMean(name, names), "Supported parameters include: "+strings.Join(names, ", ")+"."))
}

func (t *task) checkValue(p *param.Param, name string, written any) {
	takesAny := p.Choices == nil && p.Options == nil && slices.Contains([]string{"str", "path", "raw"}, p.Type)
	if takesAny || t.Action.ReadsLoosely(name) {
		return
	}
	for _, v := range t.values(written) {
		if err := Misfit(t.Task, p, name, v); err != nil {
			// A condition may pass over the one item of a loop that does not fit.
			t.report(Argument, t.weight(t.judged() || t.Conditional && !Fixed(written)), err)
		}
	}
}

// Misfit says why a value is not of a parameter's type or among its choices. It is nil if it fits.
func Misfit(t *playbook.Task, p *param.Param, name string, v any) error {
	if v == nil || v == value.Omit {
		return nil
	}
	alone, args := &param.Schema{Params: []param.Param{*p}}, value.DictOf(name, v)
	_, problems := alone.Validate(args, param.Context{Module: t.Action})
	if len(problems) == 0 {
		return nil
	}
	err := diag.Errorf(diag.Playbook, t.Args.Where(name).Value.Or(t.Pos), "%s", param.MaskText(problems[0].Error(), alone.Secrets(args)))
	return err.WithHint(cmp.Or(diag.Locate(problems[0], "", diag.Pos{}).Hint, diag.DidYouMean(value.Str(v), value.Strings(value.Tuple(p.Choices))), docHint(t)))
}

func docHint(t *playbook.Task) string { return "See 'muster doc " + t.Action + "'." }

// checkRules looks only at which arguments are given.
func (t *task) checkRules(schema *param.Schema, args *value.Dict, rules param.Rules, required bool) {
	if !required && rules.Exclusive == nil {
		return
	}
	bare := &param.Schema{Rules: rules, Params: make([]param.Param, 0, len(schema.Params))}
	for _, p := range schema.Params {
		bare.Params = append(bare.Params, param.Param{Name: p.Name, Aliases: p.Aliases, Type: "raw", Default: p.Default, Required: required && p.Required})
	}
	if _, problems := bare.Validate(args, param.Context{}); len(problems) > 0 {
		t.report(Argument, t.weight(t.judged()), &diag.Error{Pos: t.Args.Pos, Err: errors.New(problems[0].Error()), Hint: docHint(t.Task)})
	}
}
