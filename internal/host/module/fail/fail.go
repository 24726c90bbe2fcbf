// Package fail makes the errors with which a task fails on a host: a sentence for the user, and return values.
package fail

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Error is an error with return values. Any other error fails a task too, with its text as the message.
type Error struct {
	err    error
	Values *value.Dict
}

// Errorf makes an [Error]. Its message is shown to the user as it is, so it is worded as a sentence.
func Errorf(format string, args ...any) *Error {
	return &Error{err: fmt.Errorf(format, args...), Values: &value.Dict{}}
}

// NotNative is [Errorf] for a system or a way that only Ansible's own module knows. It must come before any action,
// since the controller then has that module do the task.
func NotNative(format string, args ...any) *Error {
	return Errorf(format, args...).With(wire.NotNativeKey, true)
}

// With adds return values, as alternating keys and values, and returns e. A path or dest among them is described
// in the result, with its owner, mode and size.
func (e *Error) With(pairs ...any) *Error {
	e.Values.Update(value.DictOf(pairs...))
	return e
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// Cause strips an error of the operation and path that package os adds.
func Cause(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

// Strerror words a system error as the C library does, since playbooks look for those words.
func Strerror(err error) string {
	text := Cause(err).Error()
	return strings.ToUpper(text[:1]) + text[1:]
}
