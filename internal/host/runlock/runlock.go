// Package runlock lets the runs on one machine find each other, and leaves nothing on it.
//
// A helper that works for a run listens on one of a few abstract sockets, which the kernel frees however the helper
// ends. It takes its socket first and asks the others after, so of two runs at least one finds the other. Any account
// can listen there. So the kernel's word on who listens is always reported, and a listener's own description of its run
// only if it is root or this account; nor is a description given to anyone else.
package runlock

import (
	"errors"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Module is the name under which a helper takes a [Claim].
const Module = "_presence"

// Claim says that a run is at work on the machine.
type Claim struct {
	// Run is the run's id, and Owner says whose it is.
	Run, Owner string
	// Alone has the claim made only if there is no other run.
	Alone bool
}

// Other is something else that holds a socket. Run is empty where it did not answer as a helper does.
type Other struct {
	Run, Owner string
	// UID and PID are the kernel's word, or -1 where it has none.
	UID, PID int64
}

// Call returns the call that makes a claim.
func (c Claim) Call() *wire.Call {
	return &wire.Call{Module: Module, Args: value.DictOf("run", c.Run, "owner", c.Owner, "alone", c.Alone)}
}

// Others reads the result of that call. The error says that the machine cannot tell.
func Others(result *wire.Result) (others []Other, err error) {
	if problem := result.Values.At("msg"); problem != nil {
		return nil, errors.New(value.Str(problem))
	}
	for _, item := range value.Items(result.Values.At("others")) {
		d, _ := item.(*value.Dict)
		var o Other
		o.Run, _ = d.At("run").(string)
		o.Owner, _ = d.At("owner").(string)
		o.UID, _ = d.At("uid").(int64)
		o.PID, _ = d.At("pid").(int64)
		others = append(others, o)
	}
	return others, nil
}

// Serve answers that call, in a helper. A claim that is made lasts as long as the process.
func Serve(call *wire.Call) *wire.Result {
	others, err := claim(Claim{Run: value.Str(call.Args.At("run")), Owner: value.Str(call.Args.At("owner")), Alone: value.Truth(call.Args.At("alone"))})
	if err != nil {
		return &wire.Result{Values: value.DictOf("msg", err.Error())}
	}
	list := &value.List{}
	for _, o := range others {
		list.Items = append(list.Items, value.DictOf("run", o.Run, "owner", o.Owner, "uid", o.UID, "pid", o.PID))
	}
	return &wire.Result{Values: value.DictOf("others", list)}
}
