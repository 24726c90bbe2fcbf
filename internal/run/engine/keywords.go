package engine

import (
	"math"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
)

// keywords evaluates the keywords of a play or a task. It keeps the first error, and answers with defaults from then on.
type keywords struct {
	*playbook.Keywords
	templar *template.Templar
	err     error
}

// value returns the innermost value of a keyword that is not omitted, or nil.
func (k *keywords) value(keyword playbook.Keyword) any {
	return k.evaluate(keyword.String(), k.Keywords[keyword])
}

func (k *keywords) evaluate(name string, setting *playbook.Setting) any {
	_, v := k.innermost(name, setting)
	return v
}

// innermost returns the first level of a setting that is not omitted, with its value.
func (k *keywords) innermost(name string, setting *playbook.Setting) (*playbook.Setting, any) {
	for ; setting != nil && k.err == nil; setting = setting.Outer {
		v, err := k.templar.Value(setting.Value)
		if err != nil {
			k.err = diag.Errorf(diag.Template, setting.Pos, "Error processing keyword '%s': %w", name, err)
		} else if v != value.Omit {
			return setting, v
		}
	}
	return nil, nil
}

func (k *keywords) pos(keyword playbook.Keyword) diag.Pos {
	if setting := k.Keywords[keyword]; setting != nil {
		return setting.Pos
	}
	return diag.Pos{}
}

func (k *keywords) text(keyword playbook.Keyword, fallback string) string {
	if v := k.value(keyword); v != nil {
		return value.Str(v)
	}
	return fallback
}

// optionalFlag returns nil where the keyword is not set.
func (k *keywords) optionalFlag(keyword playbook.Keyword) *bool {
	if truth, ok := converted(k, keyword.String(), k.Keywords[keyword], "bool", value.Bool); ok {
		return &truth
	}
	return nil
}

func (k *keywords) flag(keyword playbook.Keyword, fallback bool) bool {
	if truth, ok := converted(k, keyword.String(), k.Keywords[keyword], "bool", value.Bool); ok {
		return truth
	}
	return fallback
}

func (k *keywords) number(keyword playbook.Keyword, fallback float64) float64 {
	if n, ok := converted(k, keyword.String(), k.Keywords[keyword], "float", asNumber); ok {
		return n
	}
	return fallback
}

func (k *keywords) integer(keyword playbook.Keyword, fallback int) int {
	if n, ok := converted(k, keyword.String(), k.Keywords[keyword], "int", asInteger); ok {
		return n
	}
	return fallback
}

// converted evaluates a setting as a T, and reports whether it has a value.
func converted[T any](k *keywords, name string, setting *playbook.Setting, typeName string, convert func(any) (T, bool)) (result T, ok bool) {
	v := k.evaluate(name, setting)
	if v == nil {
		return result, false
	}
	if result, ok = convert(v); !ok {
		k.err = diag.Errorf(diag.Template, setting.Pos, "Error processing keyword '%s': The value %s could not be converted to '%s'.",
			name, value.Repr(v), typeName)
	}
	return result, ok
}

func asInteger(v any) (int, bool) {
	n, ok := asNumber(v)
	return int(n), ok && n == float64(int(n))
}

func asNumber(v any) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(value.Str(counted(v))), 64)
	return n, err == nil && !math.IsNaN(n)
}

// share returns a percentage, which may have its sign, as a fraction.
func (k *keywords) share(keyword playbook.Keyword, fallback float64) float64 {
	asPercentage := func(v any) (float64, bool) {
		return asNumber(strings.TrimSuffix(strings.TrimSpace(value.Str(counted(v))), "%"))
	}
	if n, ok := converted(k, keyword.String(), k.Keywords[keyword], "percent", asPercentage); ok {
		return n / 100
	}
	return fallback
}

// list returns the items of a keyword that takes one value or several. A template may stand for several.
func (k *keywords) list(keyword playbook.Keyword) []string {
	var texts []string
	for _, item := range value.Items(k.value(keyword)) {
		texts = append(texts, value.Strings(item)...)
	}
	return texts
}

// environment returns NAME=value pairs from every level, of which the later win. While facts are being gathered, a
// variable that reads one is left out.
func (k *keywords) environment(gathering bool, warn diag.Warner) []string {
	all := &value.Dict{}
	for _, setting := range k.Keywords[playbook.Environment].All() {
		if gathering {
			setting.Value = k.defined(setting.Value)
		}
		for _, item := range value.Items(k.evaluate("environment", &setting)) {
			d, ok := item.(*value.Dict)
			if !ok && value.Truth(item) {
				warn.Warnf(setting.Pos, "could not parse environment value, skipping: it is a %s, not a dict", value.TypeName(item))
			}
			all.Update(d)
		}
	}
	pairs := make([]string, 0, all.Len())
	for name, v := range all.All() {
		pairs = append(pairs, name+"="+value.Str(v))
	}
	return pairs
}

// defined returns what of a dict, or of a template for one, reads nothing undefined.
func (k *keywords) defined(v any) any {
	d, isDict := v.(*value.Dict)
	if !isDict {
		if _, err := k.templar.Value(v); template.IsUndefined(err) {
			return nil
		}
		return v
	}
	kept := &value.Dict{}
	for _, e := range d.Entries() {
		if k.defined(e.Value) != nil {
			kept.Put(e)
		}
	}
	return kept
}

// describeKeywords returns the keywords as an action plugin finds them: evaluated, but for the conditions and the loop.
func (a *attempt) describeKeywords() *value.Dict {
	described := a.task.Written()
	for _, keyword := range []playbook.Keyword{
		playbook.AnyErrorsFatal, playbook.Become, playbook.BecomeExe, playbook.BecomeFlags, playbook.BecomeMethod, playbook.BecomeUser,
		playbook.Delay, playbook.DelegateFacts, playbook.DelegateTo, playbook.IgnoreErrors, playbook.IgnoreUnreachable, playbook.Notify,
		playbook.Poll, playbook.Port, playbook.RemoteUser, playbook.Retries, playbook.RunOnce, playbook.Throttle, playbook.Timeout,
	} {
		if v := a.keywords().value(keyword); v != nil {
			described.Set(keyword.String(), v)
		} else {
			described.Delete(keyword.String())
		}
	}
	return described
}

// lenient evaluates a name for display. What fails in it is marked, and warned of.
func (e *Engine) lenient(templar *template.Templar, setting *playbook.Setting) string {
	if _, isTemplate := setting.Value.(*value.Template); !isTemplate {
		return setting.Text()
	}
	v, problems := templar.Lenient(setting.Value)
	action.WarnTemplateErrors(e.warn, problems, setting.Pos)
	if v == value.Omit || v == nil {
		return ""
	}
	return value.Str(v)
}
