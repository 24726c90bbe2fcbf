package act

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// ErrChanged is how an action says that the host is no longer as the task found it.
var ErrChanged = errors.New("it was changed while the task ran")

// Executor carries out the actions of one task.
type Executor struct {
	// Live, if set, receives the output of programs while they run.
	Live io.Writer
	// Warn is told what goes wrong without failing the task.
	Warn func(string)
	// TempDir returns a folder that lasts as long as the task.
	TempDir func() (string, error)
	// Round is how often the task has started again after [ErrChanged].
	Round int

	// Acted says that an action has begun, so that the host may have changed.
	Acted bool
	// Done has the actions that left something to tell.
	Done []Done

	ctx     context.Context
	host    *inspect.Local
	folders NewFolders
	turn    turn
	journal Journal
	// inEntry is true while the journal has been told of what is being done.
	inEntry bool
}

// Done is what an action left.
type Done struct {
	Action Action
	// Output is that of its program, or of the command that validated a file.
	Output process.Output
	// Made is the path of a backup or a temporary file.
	Made string
}

// NewExecutor returns an executor for this machine, whose actions end with ctx.
func NewExecutor(ctx context.Context, host *inspect.Local) *Executor {
	return &Executor{ctx: ctx, host: host, journal: journalOf(ctx)}
}

// Do carries out an action. Nil is none.
func (e *Executor) Do(action Action) error {
	switch a := action.(type) {
	case nil:
		return nil
	case Steps:
		for _, step := range a {
			if err := e.Do(step); err != nil {
				return err
			}
		}
		return nil
	case Try:
		return e.try(a)
	}
	if err := e.ctx.Err(); err != nil {
		return err
	}
	return e.journaled(func() error {
		e.Acted = true
		return e.step(action)
	}, action)
}

func (e *Executor) step(action Action) error {
	switch a := action.(type) {
	case WriteFile:
		if a.Path == "/etc/passwd" || a.Path == "/etc/group" {
			defer e.host.ForgetAccounts()
		}
		return e.write(a)
	case Restore:
		return e.restore(a)
	case Remove:
		return e.remove(a)
	case Rename:
		return e.rename(a)
	case SetAttributes:
		return e.setAttributes(a)
	case SetTimes:
		return e.setTimes(a.Path, a.Times)
	case MakeFolder:
		return e.makeFolder(a)
	case Touch:
		return e.touch(a)
	case MakeTemp:
		return e.makeTemp(a)
	case Link:
		return e.link(a)
	case Unpack:
		return e.unpack(a)
	case Dialog:
		return e.converse(a)
	case Crontab:
		return e.installCrontab(a)
	case Program:
		return e.run(a)
	}
	panic(fmt.Sprintf("act: %T is no action", action))
}

func (e *Executor) try(t Try) error {
	err := e.Do(t.Do)
	if err != nil && t.Else != nil {
		err = e.Do(t.Else)
	}
	// What puts things right must not be cut short.
	defer func(ctx context.Context) { e.ctx = ctx }(e.ctx)
	e.ctx = context.WithoutCancel(e.ctx)
	if err != nil {
		if undoErr := e.Do(t.Undo); undoErr != nil {
			e.Warn("Could not undo the change: " + undoErr.Error())
		}
	}
	return cmp.Or(err, e.Do(t.Finally))
}

// RemoveNewFolders removes the folders that were made and are still empty, and returns their absolute paths.
func (e *Executor) RemoveNewFolders() map[string]bool { return e.folders.Remove() }

func (e *Executor) abs(path string) string { return e.host.Env().Abs(path) }
