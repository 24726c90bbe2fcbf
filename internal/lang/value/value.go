// Package value is the data model that variables, templates, arguments and results share. It follows Python's.
//
// Plain data is an any that holds one of:
//
//	nil, bool, int64, *big.Int (only past int64), float64, string, [Bytes], [Time], *[List], [Tuple], *[Dict]
//
// Variables as they were loaded may also hold a *[Template], a *[Vaulted], a *[Failure], a [View] or a [Scope], at any
// depth. Evaluation turns those into plain data.
//
// A string is always data. Only a *Template is ever evaluated, and only the readers of trusted files make one, so no
// text from a host or a lookup can come to run on the controller. A string may hold bytes that are not UTF-8. Whether
// the user wrote it, and whether it is secret, travels beside it as an [Origin].
//
// Whoever builds a list or a dict may change it until it is handed on. From then on it is shared between goroutines,
// and whoever wants a different one makes a copy.
//
// JSON is read and written here as Python does it. encoding/json has no NaN or Infinity, refuses or replaces bytes that
// are not UTF-8, and has other spacing and escapes, which would show in rendered files.
package value

import (
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
)

// Bytes is Python's bytes.
type Bytes string

// Tuple is Python's tuple.
type Tuple []any

// Time is Python's datetime, or its date. One that is not Aware has no zone and keeps its clock reading in UTC.
type Time struct {
	time.Time
	DateOnly, Aware bool
}

// Template is text from a trusted file that holds Jinja markup.
type Template struct {
	Text string
	Pos  diag.Pos
	// Secret is true if the file is encrypted.
	Secret bool
}

// Trusted returns text that the user wrote: a *[Template] if it holds markup, else the string itself.
func Trusted(text string, pos diag.Pos) any {
	if HasMarkup(text) {
		return &Template{Text: text, Pos: pos}
	}
	return text
}

// HasMarkup reports whether evaluating text could change it.
func HasMarkup(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") ||
		strings.HasPrefix(text, "#jinja2:")
}

// Text returns the text of a string, or the unevaluated text of a template.
func Text(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case *Template:
		return v.Text, true
	}
	return "", false
}

// Vaulted is an encrypted string. It is decrypted only when something reads it, and its plaintext is data.
type Vaulted struct {
	Ciphertext string
	Pos        diag.Pos
	Decrypt    func() (string, error)
}

// Failure is what a [View] gives for an entry that it could not work out. It fails whatever reads it.
type Failure struct{ Err error }

// View is a read-only mapping that finds its entries on demand, as hostvars does. A *[Dict] is one too.
type View interface {
	// Get returns an entry, unevaluated.
	Get(name string) (any, bool)
	// Names lists the entries. It may be slow.
	Names() []string
}

// Scope is a mapping whose templates are evaluated against the mapping itself: another host's variables.
type Scope struct{ View }

type omit struct{}

// Omit is the value of the variable omit. Evaluation drops it from lists and dicts.
var Omit any = omit{}

// Of converts ordinary Go data: any integer, float, string or byte slice, and pointers to, slices of and string-keyed
// maps of those. Maps are sorted by key. What is already a value stays as it is.
func Of(v any) any {
	switch v := v.(type) {
	case nil, bool, int64, float64, string, Bytes, Time, Tuple, *big.Int, *List, *Dict, *Template, *Vaulted, *Failure, View, omit:
		return v
	case int:
		return int64(v)
	case []byte:
		return string(v)
	case []string:
		return ListOf(v)
	case []any:
		return ListOf(v)
	case map[string]any:
		d := &Dict{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			d.Set(name, v[name])
		}
		return d
	}
	return reflected(reflect.ValueOf(v))
}

func reflected(v reflect.Value) any {
	switch kind := v.Kind(); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return Int(new(big.Int).SetUint64(v.Uint()))
	case v.CanFloat():
		return v.Float()
	case kind == reflect.String:
		return v.String()
	case kind == reflect.Bool:
		return v.Bool()
	case kind == reflect.Pointer && v.IsNil():
		return nil
	case kind == reflect.Pointer:
		return Of(v.Elem().Interface())
	case kind == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = Of(v.Index(i).Interface())
		}
		return &List{Items: items}
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		entries := make(map[string]any, v.Len())
		for pair := v.MapRange(); pair.Next(); { // Seq2 would add all of reflect's calling code to the helper
			entries[pair.Key().String()] = pair.Value().Interface()
		}
		return Of(entries)
	}
	panic(fmt.Sprintf("value: a %s is not data", v.Type()))
}

// Int returns n as an int64 where it fits.
func Int(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// TypeName returns the name of v's type in Python.
func TypeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64, *big.Int:
		return "int"
	case float64:
		return "float"
	case string, *Template, *Vaulted:
		return "str"
	case Bytes:
		return "bytes"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case View:
		return "dict"
	case Time:
		if v.DateOnly {
			return "date"
		}
		return "datetime"
	}
	return "object"
}

// Unknown is the error of a value that a plan cannot know. It says what the value depends on.
type Unknown string

func (u Unknown) Error() string { return string(u) }
