// Package module is the one mechanism behind every native module: read, compare, act, report.
//
// A module is a struct whose tags declare its parameters (see package param). Its methods take one of four forms:
//
//   - A [Resource] reads the host, and compares what it found with what was declared. Each [Difference] carries the
//     least action that removes it. The mechanism acts, unless in check mode, and derives changed, the diff and the
//     reasons for the change from that one list. Tasks that edit the same file take turns, and start again
//     if another program changes it under them.
//   - A [Staged] module is several resources, each of which can be read only once the one before has acted.
//   - A [Query] only reads.
//   - A [Procedure] learns only by acting, so what it says about changes is its own word.
//
// A module touches the operating system nowhere. It reads through an [inspect.Reader], and what it wants done is an
// [act.Action].
package module

import (
	"context"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Resource is a module that declares a state. S is what it finds on the host.
//
// For return values it may also have a method Report(*[Report][S]), and for the wording of a program's failure,
// Explain(*[act.ExitError]) error.
type Resource[S any] interface {
	// Read finds out all that Compare needs.
	Read(task *Task) (S, error)
	// Compare touches nothing. It returns the differences in the order in which to remove them.
	Compare(have S) ([]Difference, error)
}

// Staged is a module that gives resources to [Converge], one after another.
type Staged interface {
	Stages(stages *Stages) error
}

// Query is a module that changes nothing. It answers through [Result.Return].
type Query interface {
	Query(task *Task) error
}

// Procedure is a module that cannot know beforehand what it will change. It says so through [Runner.Changed].
type Procedure interface {
	Run(runner *Runner) error
}

// Spec is what there is to know about a module without running it. Making one costs next to nothing.
type Spec struct {
	// Name is the short name, and Collection the collection that has the module in Ansible.
	Name, Collection string
	// Aliases are its other short names.
	Aliases []string
	Summary string
	// FreeForm says that it takes text which is not key=value, as the argument _raw_params.
	FreeForm bool
	// CheckMode says that it runs in check mode. Without that it is skipped there.
	CheckMode bool
	// OnlyReads says that it is a [Query].
	OnlyReads bool
	// ReadsAhead says that its reading has no effect, and so may come before its turn.
	ReadsAhead bool
	// SetsFacts says that it returns facts, which the next item of a loop may read.
	SetsFacts bool
	// RunsCommand says that it runs a command of the user's, whose output can be shown as it comes.
	RunsCommand bool
	// Schema returns its parameters.
	Schema func() *param.Schema

	run func(*Task) error
}

// NewResource describes the resource M. A name outside ansible.builtin is given in full.
func NewResource[M Resource[S], S any](name, summary string) *Spec {
	return newStaged(name, summary, func(m M, stages *Stages) error {
		_, err := Converge(stages, m)
		return err
	})
}

// NewStaged describes the staged module M.
func NewStaged[M Staged](name, summary string) *Spec { return newStaged(name, summary, M.Stages) }

func newStaged[M any](name, summary string, run func(M, *Stages) error) *Spec {
	return newSpec(name, summary, func(m M, task *Task) error {
		err := run(m, &Stages{task})
		if err == nil {
			task.evidence = taskresult.Verified
		}
		return err
	}).WithCheckMode()
}

// NewQuery describes the query M.
func NewQuery[M Query](name, summary string) *Spec {
	s := newSpec(name, summary, M.Query).WithCheckMode()
	s.OnlyReads = true
	return s
}

// NewProcedure describes the procedure M.
func NewProcedure[M Procedure](name, summary string) *Spec {
	return newSpec(name, summary, func(m M, task *Task) error { return m.Run(&Runner{task}) })
}

func newSpec[M any](name, summary string, run func(M, *Task) error) *Spec {
	s := &Spec{Name: name, Collection: "ansible.builtin", Summary: summary, Schema: param.Of[M]}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		s.Collection, s.Name = name[:dot], name[dot+1:]
	}
	s.run = func(task *Task) error {
		m, err := Decode[M](task, s.Name, task.call.Args)
		if err != nil {
			return err
		}
		if task.CheckMode() && !s.CheckMode {
			(&Runner{task}).Skip("remote module (" + s.Name + ") does not support check mode")
			return nil
		}
		return run(m, task)
	}
	return s
}

// WithAliases adds other short names, and returns s.
func (s *Spec) WithAliases(names ...string) *Spec {
	s.Aliases = append(s.Aliases, names...)
	return s
}

// WithCheckMode marks a procedure that heeds [Task.CheckMode] itself, and returns s.
func (s *Spec) WithCheckMode() *Spec {
	s.CheckMode = true
	return s
}

// WithReadAhead marks a module whose reading has no effect, and returns s. Where it has one only for some arguments,
// the module asks [Task.InTurn] first, or marks the program with [process.Cmd.InTurn].
func (s *Spec) WithReadAhead() *Spec {
	s.ReadsAhead = true
	return s
}

// WithFacts marks a module that returns facts, and returns s.
func (s *Spec) WithFacts() *Spec {
	s.SetsFacts = true
	return s
}

// WithCommand marks a module whose free-form text is a command to run, and returns s.
func (s *Spec) WithCommand() *Spec {
	s.FreeForm, s.RunsCommand = true, true
	return s
}

// QualifiedName returns the name with its collection.
func (s *Spec) QualifiedName() string { return s.Collection + "." + s.Name }

// Run carries out one call. Whatever goes wrong, a panic too, is a failed result, and no result holds a secret.
func (s *Spec) Run(ctx context.Context, call *wire.Call) (result *wire.Result) {
	if call.Ahead && !s.MayAnswerAhead(call) {
		return wire.Declined()
	}
	task := newTask(ctx, call, s.Schema().Secrets(call.Args))
	defer func() {
		if p := recover(); p != nil {
			result = task.result(fail.Errorf("The %s module crashed, which is a bug in muster: %v", s.Name, p))
		}
	}()
	defer task.cleanUp()
	if call.Ahead {
		task.comeAhead()
	}
	var err error
	if call.Plan != nil {
		err = task.joinPlan(s)
	}
	if err == nil {
		err = s.run(task)
	}
	if task.declined.Load() {
		return wire.Declined()
	}
	if err != nil {
		task.executor.RemoveNewFolders()
	}
	result = task.result(err)
	result.Forecast = task.forecast(s, err != nil)
	return result
}

// Catalog is a list of modules.
type Catalog []*Spec

// Find returns the module that a short or qualified name routes to, or nil. As in Ansible, a module that has moved
// to a collection is still found under ansible.builtin.
func (c Catalog) Find(name string) *Spec {
	collection := ""
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		collection, name = name[:dot], name[dot+1:]
	}
	for _, s := range c {
		if s.Name != name && !slices.Contains(s.Aliases, name) {
			continue
		}
		switch collection {
		case "", "ansible.builtin", "ansible.legacy", s.Collection:
			return s
		}
	}
	return nil
}

// Run carries out a call with the module that it names.
func (c Catalog) Run(ctx context.Context, call *wire.Call) *wire.Result {
	if s := c.Find(call.Module); s != nil {
		return s.Run(ctx, call)
	}
	return newTask(ctx, call, nil).result(fail.Errorf("This helper has no module named %s.", call.Module))
}
