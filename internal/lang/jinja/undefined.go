package jinja

import (
	"fmt"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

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
	vault  *value.Vaulted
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

// IsVariable reports whether what is missing is a variable that a template names, and not an attribute or an item.
func (u *Undefined) IsVariable() bool { return u.Name != "" && u.owner == "" && u.Hint == "" }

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

func isMarkup(v any) bool {
	_, ok := v.(markup)
	return ok
}

// blank is what an inline if without an else gives: it is false, empty, not defined, and prints as nothing.
type blank struct{}

// IsDefined is the test defined.
func IsDefined(v any) bool { return !IsUndefined(v) && v != any(blank{}) }

// defined raises v if it is undefined.
func defined(v any) any {
	Need(v)
	return v
}
