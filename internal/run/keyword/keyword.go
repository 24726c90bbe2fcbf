// Package keyword evaluates the keywords of plays and tasks.
package keyword

import (
	"math"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
)

// Reader evaluates the keywords of a play or a task. It keeps the first error, and answers with fallbacks from then on.
type Reader struct {
	written *playbook.Keywords
	templar *template.Templar
	Err     error
}

// Read returns a reader of keywords.
func Read(written *playbook.Keywords, templar *template.Templar) *Reader {
	return &Reader{written: written, templar: templar}
}

// Value returns the innermost value of a keyword that is not omitted, or nil.
func (k *Reader) Value(keyword playbook.Keyword) any {
	return k.Evaluate(keyword.String(), k.written[keyword])
}

// Evaluate is [Reader.Value] for any setting, such as an option of loop_control.
func (k *Reader) Evaluate(name string, setting *playbook.Setting) any {
	_, v := k.Innermost(name, setting)
	return v
}

// Innermost returns the first level of a setting that is not omitted, with its value.
func (k *Reader) Innermost(name string, setting *playbook.Setting) (*playbook.Setting, any) {
	for ; setting != nil && k.Err == nil; setting = setting.Outer {
		v, err := k.templar.Value(setting.Value)
		if err != nil {
			k.Err = diag.Errorf(diag.Template, setting.Pos, "Error processing keyword '%s': %w", name, err)
		} else if v != value.Omit {
			return setting, v
		}
	}
	return nil, nil
}

// Pos returns where a keyword is written.
func (k *Reader) Pos(keyword playbook.Keyword) diag.Pos {
	if setting := k.written[keyword]; setting != nil {
		return setting.Pos
	}
	return diag.Pos{}
}

// Text returns a keyword as text.
func (k *Reader) Text(keyword playbook.Keyword, fallback string) string {
	if v := k.Value(keyword); v != nil {
		return value.Str(v)
	}
	return fallback
}

// OptionalFlag returns nil where the keyword is not set.
func (k *Reader) OptionalFlag(keyword playbook.Keyword) *bool {
	if truth, ok := converted(k, keyword.String(), k.written[keyword], "bool", value.Bool); ok {
		return &truth
	}
	return nil
}

// Flag returns a keyword as a bool.
func (k *Reader) Flag(keyword playbook.Keyword, fallback bool) bool {
	return k.FlagOption(keyword.String(), k.written[keyword], fallback)
}

// FlagOption is [Reader.Flag] for any setting.
func (k *Reader) FlagOption(name string, setting *playbook.Setting, fallback bool) bool {
	if truth, ok := converted(k, name, setting, "bool", value.Bool); ok {
		return truth
	}
	return fallback
}

// Number returns a keyword as a number.
func (k *Reader) Number(keyword playbook.Keyword, fallback float64) float64 {
	return k.NumberOption(keyword.String(), k.written[keyword], fallback)
}

// NumberOption is [Reader.Number] for any setting.
func (k *Reader) NumberOption(name string, setting *playbook.Setting, fallback float64) float64 {
	if n, ok := converted(k, name, setting, "float", AsNumber); ok {
		return n
	}
	return fallback
}

// Integer returns a keyword as a whole number.
func (k *Reader) Integer(keyword playbook.Keyword, fallback int) int {
	if n, ok := converted(k, keyword.String(), k.written[keyword], "int", AsInteger); ok {
		return n
	}
	return fallback
}

// converted evaluates a setting as a T, and reports whether it has a value.
func converted[T any](k *Reader, name string, setting *playbook.Setting, typeName string, convert func(any) (T, bool)) (result T, ok bool) {
	v := k.Evaluate(name, setting)
	if v == nil {
		return result, false
	}
	if result, ok = convert(v); !ok {
		k.Err = diag.Errorf(diag.Template, setting.Pos, "Error processing keyword '%s': The value %s could not be converted to '%s'.",
			name, value.Repr(v), typeName)
	}
	return result, ok
}

// AsInteger reads a whole number, which may be written as text.
func AsInteger(v any) (int, bool) {
	n, ok := AsNumber(v)
	return int(n), ok && n == float64(int(n))
}

// AsNumber reads a number, which may be written as text.
func AsNumber(v any) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(value.Str(Counted(v))), 64)
	return n, err == nil && !math.IsNaN(n)
}

// Fraction returns a percentage, which may have its sign, as a fraction.
func (k *Reader) Fraction(keyword playbook.Keyword, fallback float64) float64 {
	asPercentage := func(v any) (float64, bool) {
		return AsNumber(strings.TrimSuffix(strings.TrimSpace(value.Str(Counted(v))), "%"))
	}
	if n, ok := converted(k, keyword.String(), k.written[keyword], "percent", asPercentage); ok {
		return n / 100
	}
	return fallback
}

// List returns the items of a keyword that takes one value or several. A template may stand for several.
func (k *Reader) List(keyword playbook.Keyword) []string {
	var texts []string
	for _, item := range value.Items(k.Value(keyword)) {
		texts = append(texts, value.Strings(item)...)
	}
	return texts
}

// Environment returns NAME=value pairs from every level, of which the later win. While facts are being gathered, a
// variable that reads one is left out.
func (k *Reader) Environment(gathering bool, warn diag.Warner) []string {
	all := &value.Dict{}
	for _, setting := range k.written[playbook.Environment].All() {
		if gathering {
			setting.Value = k.defined(setting.Value)
		}
		for _, item := range value.Items(k.Evaluate("environment", &setting)) {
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
func (k *Reader) defined(v any) any {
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

// Counted turns a bool into the number that Python takes it for.
func Counted(v any) any {
	switch v {
	case true:
		return int64(1)
	case false:
		return int64(0)
	}
	return v
}
