package review

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
)

// Fixed reports whether a value is the same in every run: it has no template and no vault in it.
func Fixed(v any) bool {
	fixed := true
	value.MapLeaves(v, func(leaf any) any {
		switch leaf.(type) {
		case *value.Template, *value.Vaulted:
			fixed = false
		}
		return leaf
	})
	return fixed
}

// values returns what v is sure to come to when the task runs: once, or for each fixed item of a loop that is written
// out. It knows no variable that could be overridden, so for most templates it returns nothing.
func (t *task) values(v any) (all []any) {
	if Fixed(v) {
		return []any{v}
	}
	loopVar := cmp.Or(t.LoopControl.LoopVar.Text(), "item")
	known := value.DictOf("playbook_dir", t.Play.Dir)
	if t.Role != nil {
		known.Set("role_path", t.Role.Path)
	}
	items := []any{nil}
	names, pure := template.Reads(v, false)
	if slices.Contains(names, loopVar) {
		items = t.WrittenItems()
	}
	if !pure || slices.ContainsFunc(names, func(name string) bool { return name != loopVar && !known.Has(name) }) {
		return nil
	}
	for _, item := range items {
		if !Fixed(item) {
			continue
		}
		known.Set(loopVar, item)
		if result, err := t.play.reviewer.Engine.Vars.Templates.With(known).WarnTo(nil).Value(v); err == nil {
			all = append(all, result)
		}
	}
	return all
}

// follow returns the variables that v reads, directly or through those that are known without a host, and reports
// whether evaluating it has no effects.
func (t *task) follow(v any) (names []string, pure bool) {
	stack, err := t.Frame.For(nil)
	names, pure = template.Reads(v, false)
	for i := 0; err == nil && i < len(names); i++ {
		inner, _ := stack.Get(names[i])
		more, alsoPure := template.Reads(inner, false)
		pure = pure && alsoPure
		names = append(names, slices.DeleteFunc(more, func(name string) bool { return slices.Contains(names, name) })...)
	}
	return names, pure && err == nil
}

// guess returns what v comes to unless a host or the run overrides a variable, or nil.
func (t *task) guess(v any) any {
	if _, pure := t.follow(v); !pure {
		return nil
	}
	stack, _ := t.Frame.For(nil) // follow has done so too
	result, err := t.play.reviewer.Engine.Vars.Templates.With(stack).WarnTo(nil).Value(v)
	if err != nil {
		return nil
	}
	return result
}

// mayOmit reports whether an argument may never be sent.
func (t *task) mayOmit(v any) bool {
	names, _ := t.follow(v)
	return slices.Contains(names, "omit")
}

var markup = regexp.MustCompile(`(?s)\{%.*%}|\{\{.*?}}`)

// FixedParts returns the pieces of a template's text between which the run fills something in.
func FixedParts(text string) []string { return markup.Split(text, -1) }

// MayGive reports whether a template's text may come to some other text.
func MayGive(text, result string) bool {
	parts := FixedParts(text)
	rest, ok := strings.CutPrefix(result, parts[0])
	if len(parts) == 1 {
		return text == result
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// whole reports whether the task has no arguments but those that are written out in it.
func (t *task) whole() bool {
	return t.ArgSources == nil && t.Keywords[playbook.ModuleDefaults] == nil && (t.Action.FreeForm || !t.Args.Has(playbook.FreeForm))
}
