package connection

import (
	"errors"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/wire/launch"
)

// Failure is an error of a [Conn] as data, with all that can be asked of it, for a run whose pool is on another machine.
type Failure struct {
	Text, Hint                                             string
	Stage                                                  diag.Stage
	NeverReached, NoHelper, NeedsTerminal, PasswordRefused bool
}

// FailureOf returns nil for nil.
func FailureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	located := diag.Locate(err, "", diag.Pos{})
	return &Failure{err.Error(), located.Hint, located.Stage, NeverReached(err), NoHelper(err), NeedsTerminal(err), PasswordRefused(err)}
}

// Err is the inverse of [FailureOf].
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	cause := restored{text: f.Text}
	for is, kind := range map[*bool]error{
		&f.NeverReached: notReached{errors.New(f.Text)}, &f.NoHelper: launch.ErrCannotRun, &f.NeedsTerminal: launch.Refusal(f.Text),
		&f.PasswordRefused: &passwordSent{errors.New(f.Text), true},
	} {
		if *is {
			cause.kinds = append(cause.kinds, kind)
		}
	}
	return &diag.Error{Stage: f.Stage, Err: &cause, Hint: f.Hint}
}

type restored struct {
	text  string
	kinds []error
}

func (r *restored) Error() string   { return r.text }
func (r *restored) Unwrap() []error { return r.kinds }
