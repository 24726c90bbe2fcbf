package wire

import (
	"crypto/sha256"
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

// Declined returns the answer to a call that must wait for its turn.
func Declined() *Result { return &Result{Values: &value.Dict{}, Declined: true} }

// Question is equal for the calls to which a host gives the same answer, as long as nothing acts.
type Question [sha256.Size]byte

// AsAhead returns the call as it travels before its turn, and what it asks. Some calls cannot: those that have a
// payload without a checksum, send content back, run in the background, or are to see a plan's pending changes.
func (call *Call) AsAhead() (ahead *Call, asks Question, ok bool) {
	if call.Download != nil || call.Job != nil || slices.ContainsFunc(call.Payloads, func(p Payload) bool { return p.SHA1 == "" }) {
		return nil, asks, false
	}
	ahead = new(*call)
	ahead.Ahead, ahead.Journal, ahead.Live = true, nil, nil // only an action has use for the last two
	switch plan := call.Plan; {
	case plan == nil || plan.Applying: // which guards only actions
		ahead.Plan = nil
	case plan.Known > 0 || len(plan.Pending) > 0:
		return nil, asks, false
	default:
		ahead.Plan = &Plan{}
	}
	e := newMessage(kindCalls)
	e.calls([]*Call{ahead})
	message, err := e.seal()
	return ahead, sha256.Sum256(message), err == nil
}

// Clone returns a result that shares nothing with r which its reader may change.
func (r *Result) Clone() *Result {
	other := *r
	other.Values = value.MapLeaves(r.Values, func(leaf any) any { return leaf }).(*value.Dict)
	return &other
}
