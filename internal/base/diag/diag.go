// Package diag holds muster's one kind of error and one kind of warning: a message, the stage of the run that it
// belongs to, and the place in the user's files that caused it.
package diag

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Stage is a step of a run at which something can fail.
type Stage string

// The stages, in the order in which a run meets them.
const (
	Config     Stage = "config"
	Inventory  Stage = "inventory"
	Playbook   Stage = "playbook"
	Variables  Stage = "variables"
	Selection  Stage = "selection"
	Connection Stage = "connection"
	Become     Stage = "become"
	Facts      Stage = "facts"
	Template   Stage = "template"
	Payload    Stage = "payload"
	Execution  Stage = "execution"
	Result     Stage = "result"
	Evaluation Stage = "evaluation"
)

// Machine says where the stage happens: "host" or "controller".
func (s Stage) Machine() string {
	if s == Become || s == Facts || s == Execution {
		return "host"
	}
	return "controller"
}

// Pos is a place in a file. Lines and columns count from 1; zero means unknown.
type Pos struct {
	File      string
	Line, Col int
}

// Known reports whether p names a file.
func (p Pos) Known() bool { return p.File != "" }

// Or returns p if it is known, else other.
func (p Pos) Or(other Pos) Pos {
	if p.Known() {
		return p
	}
	return other
}

// Short gives the file and the line.
func (p Pos) Short() string { return Pos{File: p.File, Line: p.Line}.String() }

func (p Pos) String() string {
	s := p.File
	if p.Line > 0 {
		s += ":" + strconv.Itoa(p.Line)
		if p.Col > 0 {
			s += ":" + strconv.Itoa(p.Col)
		}
	}
	return s
}

// Error is a failure that a user can act on. Its text is the cause alone: whoever shows it adds the place, the source
// line and the hint.
type Error struct {
	Stage Stage
	Pos   Pos
	Err   error
	Hint  string // what to do about it
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf makes an [Error]. It wraps as [fmt.Errorf] does.
func Errorf(stage Stage, pos Pos, format string, args ...any) *Error {
	return &Error{Stage: stage, Pos: pos, Err: fmt.Errorf(format, args...)}
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(hint string) *Error {
	e.Hint = hint
	return e
}

// Locate describes err with its whole text and the innermost stage, place and hint that it carries. The given stage
// and place stand in where it carries none.
func Locate(err error, stage Stage, pos Pos) *Error {
	found := &Error{Stage: stage, Pos: pos, Err: err}
	for e, ok := errors.AsType[*Error](err); ok; e, ok = errors.AsType[*Error](e.Err) {
		found.Pos = e.Pos.Or(found.Pos)
		if e.Stage != "" {
			found.Stage = e.Stage
		}
		if e.Hint != "" {
			found.Hint = e.Hint
		}
	}
	return found
}

// Warning is something that the user should know and that stops nothing.
type Warning struct {
	Msg        string
	Pos        Pos
	Hint       string
	Deprecated bool
}

// Warner receives warnings, from any goroutine. A nil Warner drops them.
type Warner func(Warning)

// Warnf sends one warning.
func (w Warner) Warnf(pos Pos, format string, args ...any) {
	if w != nil {
		w(Warning{Msg: fmt.Sprintf(format, args...), Pos: pos})
	}
}

// Deprecatef sends one warning about something that Ansible is going to remove.
func (w Warner) Deprecatef(pos Pos, format string, args ...any) {
	if w != nil {
		w(Warning{Msg: fmt.Sprintf(format, args...), Pos: pos, Deprecated: true})
	}
}

// Describe gives each cause of an error a line, with its place and its hint. It is empty for nil.
func Describe(err error) string {
	if err == nil {
		return ""
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var lines []string
		for _, err := range joined.Unwrap() {
			lines = append(lines, Describe(err))
		}
		return strings.Join(lines, "\n")
	}
	located := Locate(err, "", Pos{})
	return Line(located.Pos, located.Error(), located.Hint)
}

// Line writes a message between its place and its hint.
func Line(pos Pos, message, hint string) string {
	if pos.Known() {
		message = pos.String() + ": " + message
	}
	return Join(message, hint, ". ")
}

// Join writes more after a message. A message that is a whole sentence needs only a space, and any other gets the gap.
func Join(message, more, gap string) string {
	message, more = strings.TrimSpace(message), strings.TrimSpace(more)
	switch {
	case message == "" || more == "":
		return message + more
	case strings.Contains(message, "\n"):
		gap = "\n"
	case strings.ContainsAny(message[len(message)-1:], ".?!"):
		gap = " "
	}
	return message + gap + more
}
