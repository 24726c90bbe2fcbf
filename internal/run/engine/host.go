package engine

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
)

// host is one host's progress through a batch.
type host struct {
	name  string
	state hostState
	// suspended is the failure that it has put aside to take an always section, or forced handlers.
	suspended suspension
	// leaving is the role that the host has ended early.
	leaving *playbook.Role
	// topics are the notifications that no flush has seen yet, and due the places of the handlers that they came to.
	topics value.Dict // as an ordered set
	due    map[int]bool
	// debts are the handlers that it is owed, and section the part of the play that it has come to.
	debts   []debt
	section int
	// through is true once it has taken the last step, and cleared if clear_host_errors has hidden why it never will.
	through, cleared bool
	// roles tells, by identity, how far each role has come.
	roles  map[string]roleProgress
	listed listing
}

// hostState says which steps a host takes.
type hostState uint8

const (
	// running takes every step.
	running hostState = iota
	// awaitingRescue has failed inside a block with a rescue section, and takes only always sections until then.
	awaitingRescue
	// failed takes only always sections.
	failed
	// failedByRunOnce has failed because a run_once task did on another host. As in Ansible, it misses the next rescue.
	failedByRunOnce
	// left takes no step: it has ended its play, or is unreachable.
	left
	// leftFailed is both left and failed.
	leftFailed
)

type suspension uint8

const (
	// notSuspended also stands for a failure that a rescue is going to handle.
	notSuspended suspension = iota
	suspendedFailure
	// suspendedCleared is a failure that clear_host_errors has removed meanwhile.
	suspendedCleared
)

type roleProgress uint8

const (
	roleActed roleProgress = iota + 1
	roleDone
)

func (h *host) failing() bool { return h.state != running && h.state != left }

func (h *host) gone() bool { return h.state == left || h.state == leftFailed }

// finished reports whether a host that has not failed has no more to do in the play.
func (h *host) finished() bool { return !h.cleared && (h.state == left || h.through) }

// lost reports whether the host has failed past any rescue.
func (h *host) lost() bool {
	return h.suspended == suspendedFailure || h.failing() && h.state != awaitingRescue
}

// resume takes a host's failure away. One that has left stays out.
func (h *host) resume() {
	if h.gone() {
		h.state = left
	} else {
		h.state = running
	}
}

// isThrough reports whether a task belongs to a role that the host has been through already. That spares it no task of a
// role which that one imports.
func (h *host) isThrough(t *playbook.Task) bool {
	return t.Role != nil && !t.Handler && !t.Role.Repeatable && h.roles[t.Role.Identity] == roleDone
}

// setState changes a host's state, and notes that for the variables which list hosts.
func (b *batch) setState(h *host, state hostState) {
	h.state, b.lists.changed = state, append(b.lists.changed, h)
}

// fail marks a host as failing.
func (b *batch) fail(h *host, rescuable bool) {
	switch {
	case h.gone() && rescuable:
		b.setState(h, left)
	case h.gone():
		b.setState(h, leftFailed)
	case rescuable:
		b.setState(h, awaitingRescue)
	default:
		b.setState(h, failed)
	}
	b.withErrors = append(b.withErrors, h)
}

// endFor ends the play for hosts. One that is waiting for a rescue has not failed.
func (b *batch) endFor(hosts []*host) {
	for _, h := range hosts {
		if h.lost() {
			b.setState(h, leftFailed)
		} else {
			b.setState(h, left)
		}
	}
}

// filter returns the hosts that keep accepts. Where that is all of them, it copies nothing.
func filter(hosts []*host, keep func(*host) bool) []*host {
	drop := func(h *host) bool { return !keep(h) }
	if !slices.ContainsFunc(hosts, drop) {
		return hosts
	}
	return slices.DeleteFunc(slices.Clone(hosts), drop)
}

func names(hosts []*host) []string {
	list := make([]string, len(hosts))
	for i, h := range hosts {
		list[i] = h.name
	}
	return list
}
