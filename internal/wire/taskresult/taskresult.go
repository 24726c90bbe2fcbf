// Package taskresult is the vocabulary in which muster says what became of a task on a host.
package taskresult

// State is how one task ended on one host. The recap's other two states, rescued and ignored, qualify a failure.
type State string

// The states of a task.
const (
	OK          State = "ok"
	Changed     State = "changed"
	Failed      State = "failed"
	Skipped     State = "skipped"
	Unreachable State = "unreachable"
)

// Verdict is the state as the recap counts it: a failure that was swallowed is "ignored" or "rescued".
func (s State) Verdict(ignored, rescued bool) string {
	switch {
	case ignored:
		return "ignored"
	case rescued:
		return "rescued"
	}
	return string(s)
}

// Verdicts lists what [State.Verdict] returns.
func Verdicts() []string {
	return []string{"ok", "changed", "failed", "unreachable", "skipped", "ignored", "rescued"}
}

// Evidence is how much a result proves about the host. A greater value proves more.
type Evidence uint8

// The kinds of evidence.
const (
	None     Evidence = iota // the host was not asked
	Claimed                  // something ran, and the status is a default, a constant or a foreign module's word
	Judged                   // the author's own condition looked at what the host returned
	Verified                 // the state was read and compared with the declaration
)

func (e Evidence) String() string {
	return [...]string{"none", "claimed", "judged", "verified"}[min(e, Verified)]
}

// SkipCause is why a task did not run.
type SkipCause string

// The causes of a skip.
const (
	ByCondition SkipCause = "condition"
	ByTags      SkipCause = "tags"
	ByCheckMode SkipCause = "check_mode"
	ByEmptyLoop SkipCause = "empty_loop"
)

// Change is one reason why a task changed something: an attribute with its two values, or, with both empty, a plain
// fact such as "created" or "removed". It never holds a file's content.
type Change struct {
	What          string
	Before, After string
}

func (c Change) String() string {
	if c.Before == "" && c.After == "" {
		return c.What
	}
	return c.What + " " + orNone(c.Before) + " → " + orNone(c.After)
}

// OnlyRan reports whether changes tell no more than that something was run.
func OnlyRan(changes []Change) bool {
	return len(changes) == 0 || len(changes) == 1 && changes[0].What == "ran"
}

func orNone(s string) string {
	if s == "" {
		return "(none)"
	}
	return s
}

// Counts are one host's line in the recap.
type Counts struct {
	OK          int `json:"ok"`
	Changed     int `json:"changed"`
	Failures    int `json:"failures"`
	Unreachable int `json:"unreachable"`
	Skipped     int `json:"skipped"`
	Rescued     int `json:"rescued"`
	Ignored     int `json:"ignored"`
}
