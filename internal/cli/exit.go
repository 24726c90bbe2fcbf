package cli

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
)

// exitCode is an error that has been reported already, and only says how the process ends.
type exitCode int

// The exit codes, which are Ansible's.
const (
	exitError       exitCode = 1
	exitUsage       exitCode = 2
	exitHostFailed  exitCode = 2
	exitUnreachable exitCode = 4
	exitParser      exitCode = 4
	exitOptions     exitCode = 5
	exitInterrupted exitCode = 99
	exitBrokenPipe  exitCode = 141 // as a shell reports a program that SIGPIPE ended
	exitInternal    exitCode = 250
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// codedError is an error with an exit code other than its stage's.
type codedError struct {
	error
	code exitCode
}

func (e codedError) Unwrap() error { return e.error }

// optionsErrorf says that options which parse do not make sense.
func optionsErrorf(format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), exitOptions}
}

// usageErrorf says that the command line is one which Ansible's own parser would refuse.
func usageErrorf(format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), exitUsage}
}

// verdict returns the exit code of a run that came to its end.
func verdict(summary engine.Summary) error {
	switch {
	case len(summary.Unreachable) > 0:
		return exitUnreachable
	case len(summary.Failed) > 0:
		return exitHostFailed
	}
	return nil
}

// finish concludes a command, which has failed if some of its output was lost. A failure of its own keeps its code.
func (a *app) finish(err error) exitCode {
	lost := a.display.Lost()
	if lost == nil {
		return a.conclude(err)
	}
	if errors.Is(err, lost) {
		err = nil
	}
	if errors.Is(lost, syscall.EPIPE) { // the reader, such as head, wanted no more
		return cmp.Or(a.conclude(err), exitBrokenPipe)
	}
	return cmp.Or(a.conclude(err), a.conclude(fmt.Errorf("Some of the output could not be written: %w", lost)))
}

// conclude shows an error, if that is still to do, and returns its exit code.
func (a *app) conclude(err error) exitCode {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return code
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var code exitCode
		for _, err := range joined.Unwrap() {
			code = max(code, a.conclude(err))
		}
		return code
	}
	a.display.Error(err)
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	_, missing := errors.AsType[playbook.MissingError](err)
	if stage := diag.Locate(err, "", diag.Pos{}).Stage; !missing && (stage == diag.Playbook || stage == diag.Variables) {
		return exitParser
	}
	return exitError
}
