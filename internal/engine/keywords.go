package engine

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/action"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/playbook"
	"github.com/muster/muster/internal/template"
	"github.com/muster/muster/internal/value"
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
	for ; setting != nil && k.err == nil; setting = setting.Outer {
		v, err := k.templar.Value(setting.Value)
		if err != nil {
			k.err = diag.Errorf(diag.Template, setting.Pos, "Error processing keyword '%s': %w", name, err)
		} else if v != value.Omit {
			return v
		}
	}
	return nil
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
	v := k.value(keyword)
	if truth, ok := value.Bool(v); ok {
		return &truth
	}
	k.mistyped(keyword, v, "bool")
	return nil
}

func (k *keywords) flag(keyword playbook.Keyword, fallback bool) bool {
	if truth := k.optionalFlag(keyword); truth != nil {
		return *truth
	}
	return fallback
}

func (k *keywords) number(keyword playbook.Keyword, fallback float64) float64 {
	v := k.value(keyword)
	if n, ok := asNumber(v); ok {
		return n
	}
	k.mistyped(keyword, v, "float")
	return fallback
}

func (k *keywords) integer(keyword playbook.Keyword, fallback int) int {
	v := k.value(keyword)
	if n, ok := asNumber(v); ok && n == float64(int(n)) {
		return int(n)
	}
	k.mistyped(keyword, v, "int")
	return fallback
}

func asNumber(v any) (float64, bool) {
	if v == nil {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(value.Str(v)), "%"), 64)
	return n, err == nil
}

func (k *keywords) mistyped(keyword playbook.Keyword, v any, want string) {
	if v != nil && k.err == nil {
		k.err = diag.Errorf(diag.Template, k.pos(keyword), "Error processing keyword '%s': The value %s could not be converted to '%s'.",
			keyword, value.Repr(v), want)
	}
}

// list returns the items of a keyword that takes one value or several. A template may stand for several.
func (k *keywords) list(keyword playbook.Keyword) []string {
	var texts []string
	for _, item := range value.Items(k.value(keyword)) {
		texts = append(texts, value.Strings(item)...)
	}
	return texts
}

// environment returns NAME=value pairs from every level, of which the later win.
func (k *keywords) environment() []string {
	all := &value.Dict{}
	for _, setting := range k.Keywords[playbook.Environment].All() {
		for _, item := range value.Items(k.evaluate("environment", &setting)) {
			d, ok := item.(*value.Dict)
			if !ok && value.Truth(item) && k.err == nil {
				k.err = diag.Errorf(diag.Template, setting.Pos, "environment must be a dictionary, received a %s", value.TypeName(item))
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

// holds evaluates conditions in order, and returns the first that is false.
func holds(templar *template.Templar, keyword string, setting *playbook.Setting) (bool, any, error) {
	for _, condition := range setting.All() {
		ok, err := templar.Cond(condition.Value, condition.Pos)
		if err != nil {
			return false, nil, diag.Locate(fmt.Errorf("A '%s' expression failed: %w", keyword, err), diag.Evaluation, condition.Pos)
		}
		if text, isText := value.Text(condition.Value); !ok && isText {
			return false, text, nil
		} else if !ok {
			return false, condition.Value, nil
		}
	}
	return true, nil, nil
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
