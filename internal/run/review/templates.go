package review

import (
	"cmp"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
)

// checkTemplates looks at the templates and conditions that are written in the task. Its variables are left out, since
// they count only if something reads them.
func (t *task) checkTemplates() {
	r := t.play.reviewer
	check := func(v any, asExpr bool, pos diag.Pos, weight func() Weight) {
		if text, isText := v.(string); (!isText || asExpr && strings.TrimSpace(text) != "") && t.first(v, pos) {
			t.checkSurvey(r.Engine.Vars.Templates.Survey(v, asExpr, pos.Or(t.Pos)), weight)
		}
	}
	atOnce := func() Weight { return t.weight(false) }
	later := func() Weight { return min(atOnce(), Failing) }
	for i, when := range t.Keywords[playbook.When].All() {
		if i == 0 && t.Keywords[playbook.Loop] == nil && !t.IsMeta() {
			check(when.Value, true, when.Pos, t.weightOfCondition)
		} else if r.Thorough {
			check(when.Value, true, when.Pos, later)
		}
	}
	if !t.Certain && !r.Thorough && t.Keywords[playbook.When] != nil {
		return
	}
	if loop := t.Keywords[playbook.Loop]; loop != nil {
		check(loop.Value, false, loop.Pos, t.weightOfLoop)
		if t.LoopLookup != "" {
			t.checkSurvey(template.Survey{Uses: []template.Use{{Kind: template.Lookup, Name: t.LoopLookup, Pos: loop.Pos, Sure: true}}}, t.weightOfLoop)
		}
	}
	for name, v := range t.Args.All() {
		switch pos := t.Args.Where(name).Value; {
		case t.Implicit || name == "apply" && t.Includes():
		case t.Action != nil && name == t.Action.Asserts:
			for i, that := range (&playbook.Setting{Value: v, Pos: pos}).Items() {
				check(that.Value, true, that.Pos, func() Weight { return min(t.weight(t.judged()), []Weight{Inevitable, Failing}[min(i, 1)]) })
			}
		case t.Action != nil && t.Action.Native:
			check(v, false, pos, atOnce)
		case r.Thorough: // a plugin may take its arguments unevaluated
			check(v, false, pos, later)
		}
	}
	if !r.Thorough {
		return
	}
	for _, source := range t.ArgSources {
		check(source, false, source.Pos, later)
	}
	t.checkKeywords(check, later)
}

// checkKeywords looks at those that are evaluated late or not at all, and so have at most a weight of later.
func (t *task) checkKeywords(check func(v any, asExpr bool, pos diag.Pos, weight func() Weight), later func() Weight) {
	doubtful := func() Weight { return Doubtful }
	for i, setting := range t.Keywords {
		switch keyword := playbook.Keyword(i); keyword {
		case playbook.When, playbook.Loop:
		case playbook.ChangedWhen, playbook.FailedWhen, playbook.Until:
			for _, item := range setting.Items() {
				check(item.Value, true, item.Pos, later)
			}
		case playbook.Name, playbook.ModuleDefaults, playbook.Listen:
			for _, item := range setting.All() {
				check(item.Value, false, item.Pos, doubtful)
			}
		default:
			for _, item := range setting.Items() {
				check(item.Value, false, item.Pos, later)
			}
		}
	}
}

// weightOfCondition is that of a mistake in the first condition, which is evaluated as soon as the task is reached.
func (t *task) weightOfCondition() Weight {
	if weight := t.weight(false); weight == Doubtful || !t.Reached || !t.foreseeable() {
		return weight
	}
	return Inevitable
}

func (t *task) weightOfLoop() Weight {
	if t.Keywords[playbook.When] != nil {
		return t.weight(false)
	}
	return t.weightOfCondition()
}

// checkSurvey reports the mistakes in some of the task's templates. Weight is that of one which they are sure to meet.
func (t *task) checkSurvey(s template.Survey, weight func() Weight) {
	r := t.play.reviewer
	if r.Saw != nil {
		r.Saw(s)
	}
	r.Mistakes(s, func(kind Kind, sure bool, err error) {
		// A plugin may come with a role that is not in sight.
		if sure && (kind != Plugin || !t.play.hidesRoles) {
			t.report(kind, weight(), err)
		} else {
			t.report(kind, Doubtful, err)
		}
	})
	for _, use := range s.Uses {
		folder := map[string]string{"file": "files", "template": "templates"}[collection.Short(use.Name)]
		if r.Thorough && use.Kind == template.Lookup && folder != "" && use.Term != "" && !value.HasMarkup(use.Term) {
			t.find(folder, use.Term, use.Pos, true) // its option errors may let that pass
		}
	}
}

func syntaxHint(err error) string {
	if strings.HasPrefix(err.Error(), "Syntax error in expression") {
		return "A condition is one Jinja expression, written without {{ }}."
	}
	return "Correct it or, if the braces are meant as text, put them between {% raw %} and {% endraw %}."
}

// Mistakes calls found for each error of syntax, and each plugin that does not exist. Sure is false of one that an
// evaluation may never come to.
func (r *Reviewer) Mistakes(s template.Survey, found func(kind Kind, sure bool, err error)) {
	for _, err := range s.Errors {
		located := diag.Locate(err, diag.Template, diag.Pos{})
		found(Template, true, located.WithHint(cmp.Or(located.Hint, syntaxHint(located))))
	}
	for _, use := range s.Uses {
		// Asking for a plugin that is not native starts Python.
		if !use.Sure && !r.Thorough || r.Engine.Vars.Templates.Has(use.Kind, use.Name) {
			continue
		}
		short := jinja.Map(template.Names(use.Kind), func(name string) string { return name[strings.LastIndexByte(name, '.')+1:] })
		found(Plugin, use.Sure, diag.Errorf(diag.Template, use.Pos, "No %s named '%s'.", use.Kind, use.Name).
			WithHint(cmp.Or(diag.DidYouMean(collection.Short(use.Name), short), "Check the spelling, and that its collection is installed.")))
	}
}
