package act

import "context"

// Journal keeps what actions replace. If one of its methods fails, the change that it was told of is not made.
type Journal interface {
	// Before is told of actions that are about to be taken, and After that they have ended, well or not.
	Before(actions ...Action) error
	After() error
	// Also is told of a path that the action turns out to change: its content, or else only its attributes.
	Also(path string, content bool) error
	// Making is told of a new file under a name of the executor's choosing, and Placing that one is to take a path.
	Making(path string) error
	Placing(staged, path string) error
}

type journalKey struct{}

// WithJournal returns a context whose executors tell a journal of all that they do.
func WithJournal(ctx context.Context, j Journal) context.Context {
	return context.WithValue(ctx, journalKey{}, j)
}

func journalOf(ctx context.Context) Journal {
	if j, ok := ctx.Value(journalKey{}).(Journal); ok {
		return j
	}
	return noJournal{}
}

type noJournal struct{}

func (noJournal) Before(...Action) error       { return nil }
func (noJournal) After() error                 { return nil }
func (noJournal) Also(string, bool) error      { return nil }
func (noJournal) Making(string) error          { return nil }
func (noJournal) Placing(string, string) error { return nil }

// journaled does something that is made of some actions, which the journal takes as one change.
func (e *Executor) journaled(do func() error, actions ...Action) error {
	if e.inEntry {
		return do()
	}
	if err := e.journal.Before(actions...); err != nil {
		return err
	}
	e.inEntry = true
	defer func() {
		e.inEntry = false
		if err := e.journal.After(); err != nil {
			e.Warn("Undo may take this change for another program's: " + err.Error())
		}
	}()
	return do()
}

// Together calls do, which takes some actions. If they only set attributes, as of a whole tree, a journal waits for the
// disk once and not for each.
func (e *Executor) Together(actions []Action, do func() error) error {
	for _, action := range actions {
		switch action.(type) {
		case nil, SetAttributes, SetTimes:
		default:
			return do()
		}
	}
	return e.journaled(do, actions...)
}

// Scope is all the paths that a program changes.
type Scope struct {
	// Paths may be made, changed or removed, and Trees with all that is in them.
	Paths, Trees []string
	// Attributes has paths that keep their content, and AttributeTrees those of which that holds for all in them.
	Attributes, AttributeTrees []string
}

// Within returns r as a program that changes nothing outside a scope.
func (r Run) Within(scope Scope) Run {
	r.Scope = &scope
	return r
}
