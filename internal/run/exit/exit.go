// Package exit says with which code the process ends.
package exit

import (
	"errors"
	"fmt"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/playbook"
)

// Code is an exit code. As an error, it stands for one that has been shown already.
type Code int

// The codes that are Ansible's.
const (
	Failure     Code = 1
	Usage       Code = 2
	HostFailed  Code = 2
	Unreachable Code = 4
	Parser      Code = 4
	Options     Code = 5
	Interrupted Code = 99
	BrokenPipe  Code = 141 // as a shell reports a program that SIGPIPE ended
	Internal    Code = 250
)

// The codes that Ansible does not use: those of the gates, of a comparison, of a run that was told to stop, and of an
// undo that left what has changed since.
const (
	Drift         Code = 10
	NotIdempotent Code = 11
	Unverified    Code = 12
	NoHosts       Code = 13
	Different     Code = 14
	Stopped       Code = 15
	Conflict      Code = 16
	Stale         Code = 17 // a plan no longer fits its project or a host
)

func (c Code) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

type codedError struct {
	error
	code Code
}

func (e codedError) Unwrap() error { return e.error }

// With gives an error an exit code other than its stage's.
func With(code Code, err error) error { return codedError{err, code} }

// Optionsf says that options which parse do not make sense.
func Optionsf(format string, args ...any) error { return With(Options, fmt.Errorf(format, args...)) }

// Usagef says that the command line is one which Ansible's own parser would refuse.
func Usagef(format string, args ...any) error { return With(Usage, fmt.Errorf(format, args...)) }

// Report gives show each cause of err that is still to be shown, and returns the highest of their codes.
func Report(err error, show func(error)) Code {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[Code](err); ok {
		return code
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var code Code
		for _, err := range joined.Unwrap() {
			code = max(code, Report(err, show))
		}
		return code
	}
	show(err)
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	_, missing := errors.AsType[playbook.MissingError](err)
	if stage := diag.Locate(err, "", diag.Pos{}).Stage; !missing && (stage == diag.Playbook || stage == diag.Variables) {
		return Parser
	}
	return Failure
}
