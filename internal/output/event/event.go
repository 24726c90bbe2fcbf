// Package event is what the engine says about a run. The engine prints nothing: every output is a [Sink].
//
// Censoring happens before an event exists, so no sink can leak what no_log hides.
package event

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Event is a pointer to one of this package's event types. A sink must not change it.
type Event interface{ event() }

// Sink consumes events. The engine calls it from one goroutine at a time, in order.
type Sink interface{ Emit(Event) }

// Sinks hands each event to several sinks.
type Sinks []Sink

// Emit implements [Sink].
func (sinks Sinks) Emit(e Event) {
	for _, sink := range sinks {
		sink.Emit(e)
	}
}

// ValueReader is a [Sink] that may read the values of results which succeeded and did not ask to be shown.
type ValueReader interface{ ReadsValues() bool }

// ReadsValues reports whether a sink is a [ValueReader] that does.
func ReadsValues(sink Sink) bool {
	reader, ok := sink.(ValueReader)
	return ok && reader.ReadsValues()
}

// ReadsValues implements [ValueReader].
func (sinks Sinks) ReadsValues() bool { return slices.ContainsFunc(sinks, ReadsValues) }

// PlaybookStart opens a playbook.
type PlaybookStart struct {
	Path  string
	Plays int
}

// PlayStart opens one batch of a play.
type PlayStart struct {
	ID   int
	Name string
	// Key names the play as it was written, and as no other play of the run.
	Key   string
	Pos   diag.Pos
	Check bool
	// Secret is true if a secret went into the name.
	Secret bool
	// Hosts are those of this batch, and Selected those of all the play's batches.
	Hosts, Selected []string
	// Patterns are what selected them.
	Patterns []string
	// Lockstep is true where all hosts finish a task before the next starts.
	Lockstep bool
}

// BatchEnd closes one batch of a play, however that ended.
type BatchEnd struct {
	// Finished are the hosts that have no more to do in the play.
	Finished []string
}

// Owed gives all the handlers of the current play that a host is owed from now on.
type Owed struct {
	Host     string
	Handlers []runresult.Owed
}

// NoHostsMatched follows the start of a play whose pattern selects nothing.
type NoHostsMatched struct{}

// NoHostsLeft says that failures have ended a play for all its hosts.
type NoHostsLeft struct{}

// TaskStart announces a task. The events that follow point to it.
type TaskStart struct {
	ID int
	// Name is evaluated, and Title has its role's before it. RawName is the name as written.
	Name, Title, RawName string
	// Action is the name as written, and Builtin the short name if it is one of Ansible's own.
	Action, Builtin string
	Role            string
	Pos             diag.Pos
	// Args are the arguments as written; nil under no_log.
	Args                     *value.Dict
	Handler, Check, Implicit bool
	NoLog                    bool
	// Secret is true if a secret went into the name.
	Secret bool
	Hosts  []string
	Time   time.Time
	// MayNotify are the handlers that its hosts are owed if it is cut short.
	MayNotify []runresult.Owed
}

// HostStart says that work on a task has begun for one host.
type HostStart struct {
	Task *TaskStart
	Host string
}

// Result is how a task, or one item of its loop, ended on a host.
type Result struct {
	Task     *TaskStart
	Host     string
	Delegate string // where it ran instead, if anywhere
	// DelegateAddress is the delegate's ansible_host, where that differs from its name.
	DelegateAddress string
	// Connection is the kind of connection that the task used, if any.
	Connection string
	State      taskresult.State
	// Values is what register would keep, or only a notice under no_log.
	Values *value.Dict
	// Ignored and Rescued qualify a failure.
	Ignored, Rescued bool
	// Item is set on the result of one loop item, and Looped on the one that sums them up.
	Item   *Item
	Looped bool
	NoLog  bool
	// Secret is true if a secret went into the task.
	Secret bool
	// Expand asks for the values to be shown at any verbosity, as debug does.
	Expand   bool
	ShowDiff bool

	Changes  []taskresult.Change
	Evidence taskresult.Evidence
	// Acted says that something was done that may have changed the host, whatever State says.
	Acted bool
	Skip  taskresult.SkipCause
	// Condition is the one that was false, where Skip is [taskresult.ByCondition].
	Condition string
	// Failure has the stage, place and cause of a failed or unreachable result.
	Failure *diag.Error
	// Advice is muster's guess at what led to the failure.
	Advice   string
	Duration time.Duration
	// Call is the number that a sink which intercepts actions gave this one, or zero.
	Call int
}

// Machine returns the host on which the task ran.
func (r *Result) Machine() string { return cmp.Or(r.Delegate, r.Host) }

// Output is a line that a command has just printed. It is sent only where the run asks for it, and never under no_log.
type Output struct {
	Task       *TaskStart
	Host, Line string
}

// Item names a loop item.
type Item struct{ Label any }

// Retry says that an attempt under until did not succeed.
type Retry struct {
	Result *Result
	Left   int
}

// Async reports on a background job that is being polled.
type Async struct {
	Task      *TaskStart
	Host, Job string
	// Finished and Failed are both false while the job runs.
	Finished, Failed bool
}

// Excluded names a task that tags kept from running. Ansible's console does not show it.
type Excluded struct {
	Title string
	Pos   diag.Pos
	Hosts []string
}

// Included says that an include brought in a file or a role for some hosts.
type Included struct {
	Task   *TaskStart
	Target string
	Hosts  []string
	Item   *Item
}

// Notified says that a handler is due on a host.
type Notified struct{ Handler, Host string }

// Meta tells what a meta task did.
type Meta struct {
	Task *TaskStart
	Msg  string
}

// Trace is one line of the account that -vvv gives of a run.
type Trace struct {
	Host  string
	Stage diag.Stage
	Msg   string
}

// Prompt comes before a question of vars_prompt.
type Prompt struct {
	Name, Text string
	Private    bool
}

// Notice is text for the operator, such as that of a pause.
type Notice struct{ Msg string }

// Warning is something that stops nothing.
type Warning struct{ diag.Warning }

// Stats closes a run with each host's counts, and what set_stats gathered.
type Stats struct {
	Hosts map[string]taskresult.Counts
	// Custom holds a dict for each host, and one under [WholeRun].
	Custom *value.Dict
	// Secret is true if a secret went into those.
	Secret bool
}

// WholeRun is the key of the custom stats that belong to no one host.
const WholeRun = "_run"

func (*PlaybookStart) event()  {}
func (*PlayStart) event()      {}
func (*BatchEnd) event()       {}
func (*Owed) event()           {}
func (*NoHostsMatched) event() {}
func (*NoHostsLeft) event()    {}
func (*TaskStart) event()      {}
func (*HostStart) event()      {}
func (*Result) event()         {}
func (*Output) event()         {}
func (*Retry) event()          {}
func (*Async) event()          {}
func (*Excluded) event()       {}
func (*Included) event()       {}
func (*Notified) event()       {}
func (*Meta) event()           {}
func (*Trace) event()          {}
func (*Prompt) event()         {}
func (*Notice) event()         {}
func (*Warning) event()        {}
func (*Stats) event()          {}
