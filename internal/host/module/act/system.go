package act

import (
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// Run runs a program, which may do anything. It fails with an [*ExitError] unless the program exits with 0. The other
// types in this file are a Run of the system's own tool, of which it is known what it changes.
type Run struct {
	process.Cmd
	// AnyStatus leaves it to the module to judge the status.
	AnyStatus bool
	// FailOn has phrases in the standard error that mean a failure, whatever the status.
	FailOn []string
	// Retries say after which failures to run it again. The first that applies counts.
	Retries []Retry
}

// Retry applies to a failure whose standard error has Phrase, for a time or for some tries in all.
type Retry struct {
	Phrase string
	For    time.Duration
	Tries  int
	// MaxPause is the longest that the pause between tries, which starts at a second and doubles, may get.
	MaxPause time.Duration
}

// Command returns the action of running a program. Its arguments are as for [process.Command].
func Command(program string, args ...any) Run { return Run{Cmd: process.Command(program, args...)} }

// A Program is a [Run], or one of the actions that are built on it.
type Program interface {
	Action
	Program() Run
}

// Program returns r.
func (r Run) Program() Run { return r }

// Account creates, changes or removes a user or a group.
type Account struct {
	Run
	// Database is passwd or group.
	Database, Name string
}

// Packages installs, upgrades or removes packages.
type Packages struct {
	Run
	// Manager is apt, dnf or pip, and Names the packages that were asked for, if any were.
	Manager string
	Names   []string
	// Upkeep says that no package changes, but only the manager's lists, marks or downloads.
	Upkeep bool
}

// Unit tells an init system to do something with a service, or with no Name to itself.
type Unit struct {
	Run
	Name string
	// Verb is systemctl's word for it, such as restart, enable or daemon-reload.
	Verb string
}

// Mount mounts, remounts or unmounts a file system.
type Mount struct {
	Run
	Point string
	// Verb is mount, remount or unmount.
	Verb string
}

// Sysctl gives a setting of the running kernel a value, or with no Name loads a file of them.
type Sysctl struct {
	Run
	Name, Value string
}

// Crontab installs a user's table. It fails with [ErrChanged] unless List still prints Before, since other programs that
// edit a table do not wait for their turn.
type Crontab struct {
	Run
	List   process.Cmd
	Before string
}

// ExitError is the failure of a program.
type ExitError struct {
	Action Program
	process.Output
}

func (e *ExitError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the failure in the words of the program.
func (e *ExitError) Unwrap() error { return e.Failure() }

func (e *Executor) run(action Program) error {
	r, start := action.Program(), time.Now()
	located, err := inspect.Locate(e.host, r.Cmd)
	if err != nil {
		return err
	}
	defer e.host.ForgetAccounts()
	for tries := make([]int, len(r.Retries)); ; {
		out, err := located.Run(e.ctx, e.Live)
		said := func(phrase string) bool { return strings.Contains(out.Stderr, phrase) }
		if err != nil || (out.Code == 0 || r.AnyStatus) && !slices.ContainsFunc(r.FailOn, said) {
			e.Done = append(e.Done, Done{Action: action, Output: out})
			return err
		}
		i := slices.IndexFunc(r.Retries, func(r Retry) bool { return said(r.Phrase) && (r.For == 0 || time.Since(start) < r.For) })
		if i < 0 || r.Retries[i].For == 0 && tries[i]+1 >= r.Retries[i].Tries {
			return &ExitError{action, out}
		}
		pause := min(time.Second<<min(tries[i], 20), r.Retries[i].MaxPause)
		if tries[i]++; interrupt.Sleep(e.ctx, pause) != nil {
			return e.ctx.Err()
		}
	}
}

func (e *Executor) installCrontab(c Crontab) error {
	if out, err := e.host.Query(c.List); err != nil {
		return err
	} else if out.Stdout != c.Before {
		return fail.Errorf("Could not change the crontab: %w.", ErrChanged)
	}
	return e.run(c)
}
