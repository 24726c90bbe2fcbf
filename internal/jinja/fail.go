package jinja

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/value"
)

// Limits that turn a runaway template into an error.
const (
	maxDepth   = 200      // of variables, macros and includes that lead to one another
	maxNesting = 1000     // of the syntax, and of data
	MaxItems   = 10 << 20 // in a list that a template builds
	maxText    = 256 << 20
	maxSteps   = 100_000_000 // loop rounds and macro calls in one evaluation
	maxIntBits = 1 << 20
)

// ErrNotFound says that there is no template of some name.
var ErrNotFound = errors.New("not found")

var (
	errRecursion = errors.New("Recursive loop detected in template: maximum recursion depth exceeded")
	errSteps     = errors.New("the template ran more than 100 million loop rounds and calls")
)

// failure carries an error up the stack.
type failure struct{ err error }

// Failf ends the evaluation with an error.
func Failf(format string, args ...any) { Check(fmt.Errorf(format, args...)) }

// Check ends the evaluation if err is not nil.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must returns v, or ends the evaluation if err is not nil.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// failed is [Failf] for the last statement of a function that returns a value.
func failed(format string, args ...any) failure { return failure{fmt.Errorf(format, args...)} }

// Try runs f and returns the error with which it ended the evaluation, if it did.
func Try(f func()) (err error) {
	defer func() { err = caught(recover()) }()
	f()
	return nil
}

func caught(recovered any) error {
	f, ok := recovered.(failure)
	if !ok && recovered != nil {
		panic(recovered)
	}
	return f.err
}

// CheckItems refuses to build a list of more than [MaxItems] items.
func CheckItems(n int) {
	if n > MaxItems || n < 0 {
		Failf("the result would have more than %d items", MaxItems)
	}
}

// checkText refuses to build a text of count pieces of some size if that would be too long.
func checkText(size, count int) {
	if size > 0 && count > maxText/size {
		Failf("the result would be longer than %d MiB", maxText>>20)
	}
}

// Undefined stands for something that does not exist. It can be passed around, asked for attributes and tested;
// anything else raises it as an error.
type Undefined struct {
	// Name is the variable or attribute that is missing.
	Name string
	// Object is what lacks the attribute, or nil.
	Object any
	// Hint replaces the usual message.
	Hint string

	owner  string // the type that lacks the attribute
	key    any
	where  diag.Pos
	secret *value.Vaulted
	broken error // set if this stands for a variable or a call that failed: no default covers that
}

// Undefinedf makes an [Undefined] with a message of its own.
func Undefinedf(format string, args ...any) *Undefined {
	return &Undefined{Hint: fmt.Sprintf(format, args...)}
}

func missing(object, key any) *Undefined {
	name, _ := key.(string)
	return &Undefined{Name: name, Object: object, owner: TypeName(object), key: key}
}

func (u *Undefined) Error() string {
	switch {
	case u.Hint != "":
		return u.Hint
	case u.owner != "":
		return fmt.Sprintf("object of type '%s' has no attribute %s", u.owner, value.Repr(u.key))
	}
	return value.Repr(u.Name) + " is undefined"
}

func (u *Undefined) raised() error {
	switch {
	case u.broken != nil:
		return u.broken
	case u.where.Known():
		return &diag.Error{Stage: diag.Template, Pos: u.where, Err: u}
	}
	return u
}

// IsUndefined reports whether v is undefined. It raises the failure of a variable or a call that is broken.
func IsUndefined(v any) bool {
	u, ok := v.(*Undefined)
	if ok {
		Check(u.broken)
	}
	return ok
}

// Need raises v if it is undefined, and otherwise returns it as an ordinary value.
func Need(v any) any {
	switch v := v.(type) {
	case *Undefined:
		Check(v.raised())
	case markup:
		return string(v)
	}
	return v
}

// markup is text that needs no more escaping for HTML.
type markup string

// blank is what an inline if without an else gives: it is false, empty, not defined, and prints as nothing.
type blank struct{}

// IsDefined is the test defined.
func IsDefined(v any) bool { return !IsUndefined(v) && v != any(blank{}) }

// TypeName returns the name of v's type in Python.
func TypeName(v any) string {
	switch v := v.(type) {
	case *Undefined:
		if v.broken != nil {
			return "CapturedExceptionMarker"
		}
		return "UndefinedMarker"
	case blank:
		return "Undefined"
	case markup:
		return "Markup"
	case *Func, *method:
		return "function"
	case Object:
		return v.TypeName()
	}
	if v == value.Omit {
		return "_OmitType"
	}
	return value.TypeName(v)
}

func runeCount(s string) int { return utf8.RuneCountInString(s) }

// defined raises v if it is undefined.
func defined(v any) any {
	Need(v)
	return v
}
