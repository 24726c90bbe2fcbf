// Package compare runs playbooks in check mode with the user's own Ansible and with muster, and finds where the two disagree.
package compare

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unique"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Run is what one side did.
type Run struct {
	// Version is that of the program.
	Version string
	// Began is when it started. Took leaves out the time that the operator spent answering.
	Began time.Time
	Took  time.Duration
	// Stopped is the error that ended it early, if one did.
	Stopped string

	// callbacks are the user's, which were left out.
	callbacks []string
	// hosts has each host's tasks in the order in which they ended, which no strategy changes.
	hosts map[string][]*task
	// items are those of the loop that a host is in.
	items map[string][]*result
	paths map[string]string
	count int
}

// task is how a task ended on one host.
type task struct {
	pos          diag.Pos
	name, module string
	// order counts through the tasks of all hosts.
	order int
	*result
	items []*result
}

// result is how a task without a loop ended, or one item of a loop.
type result struct {
	state taskresult.State
	// message is that of a failure.
	message string
	label   any
	// call is nil where no action ran.
	call  *call
	noLog bool
	// These say what went into it: a secret, a list whose order Ansible does not fix, a random choice.
	secret, unordered, random bool
	// unchecked is true where check mode skipped it, and fatal where its failure takes the host out of the run.
	unchecked, fatal bool
}

// call is one run of an action.
type call struct {
	// args and diff are JSON, which most hosts of a fleet share. The second is as [outcomeOf] gives it.
	args, diff unique.Handle[string]
	// machine is the host, or its delegate.
	machine string
	// quiet is true under diff: false, with which authors hide what a task writes.
	quiet bool
	// real is true under check_mode: false. Answer is then what the action returned under Ansible.
	real   bool
	answer *value.Dict
	// replayed is true where muster took that answer, and did not act itself.
	replayed bool
}

func newRun() *Run {
	return &Run{Began: time.Now(), hosts: map[string][]*task{}, items: map[string][]*result{}, paths: map[string]string{}}
}

// add notes a result. That of a loop follows its items'.
func (r *Run) add(host string, t *task, isItem bool) {
	switch {
	case t.module == "meta": // it has no result of its own, and what it does shows in the tasks that follow
	case isItem:
		r.items[host] = append(r.items[host], t.result)
	default:
		r.count++
		t.pos, t.order, t.items = r.place(t.pos), r.count, r.items[host]
		r.hosts[host] = append(r.hosts[host], t)
		delete(r.items, host)
	}
}

// place spells a position as both sides do, whichever links they went through.
func (r *Run) place(pos diag.Pos) diag.Pos {
	if r.paths[pos.File] == "" && pos.Known() {
		absolute, _ := filepath.Abs(pos.File)
		resolved, _ := filepath.EvalSymlinks(absolute)
		r.paths[pos.File] = cmp.Or(resolved, absolute)
	}
	return diag.Pos{File: r.paths[pos.File], Line: max(pos.Line, 1)} // neither has the lines of a JSON file
}

// parts returns the items of a loop, or else the task's own result.
func (t *task) parts() []*result {
	if len(t.items) > 0 {
		return t.items
	}
	return []*result{t.result}
}

// key is the same on both sides for the same task.
func (t *task) key() string {
	if t.module == "validate_argument_spec" {
		return t.module // Ansible places a role's own at the play, and muster at the specification
	}
	return fmt.Sprintf("%s:%d", t.pos.File, t.pos.Line)
}

func shortName(action string) string { return action[strings.LastIndex(action, ".")+1:] }

// freeze writes data so that equal data gives equal text.
func freeze(v any) unique.Handle[string] {
	plain := value.MapLeaves(v, func(leaf any) any {
		if bytes, ok := leaf.(value.Bytes); ok {
			return string(bytes)
		}
		return leaf
	})
	// Keys that are numbers sort otherwise once they have been through JSON, as Ansible's have.
	parsed, _ := value.ParseJSON(value.JSON(plain, value.JSONStyle{}))
	return unique.Make(value.JSON(parsed, value.JSONStyle{SortKeys: true, Unicode: true}))
}

func thaw(frozen unique.Handle[string]) any {
	v, _ := value.ParseJSON(frozen.Value()) // freeze wrote it
	return v
}
