package engine

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
)

// A play is interpreted over a set of hosts: each step is taken by all the hosts that have reached it, before the next
// begins. That is the linear strategy. The free strategy is the same interpreter, once for each host.

// host is one host's progress through a batch.
type host struct {
	name string
	// failing is true from a failure until a rescue takes the host. It then takes only the steps of always sections.
	failing bool
	// rescuable is whether a rescue awaits it.
	rescuable bool
	// bystander is true of one that fails because a run_once task failed elsewhere. As in Ansible, it misses the next rescue.
	bystander bool
	// doomed is true while a failing host takes such steps.
	doomed bool
	// forgiven is true if clear_host_errors came meanwhile.
	forgiven bool
	// gone is true once the host is unreachable, or has ended its play.
	gone bool
	// absent and listedFailed are what the variables that list the play's hosts say of it.
	absent, listedFailed bool
	// leaving is the role that the host has ended early.
	leaving *playbook.Role
	// topics are the notifications that no flush has seen yet, and due the places of the handlers that they came to.
	topics value.Dict // as an ordered set
	due    map[int]bool
	// roles tells, by identity, how far each role has come.
	roles map[string]roleProgress
}

type roleProgress uint8

const (
	roleActed roleProgress = iota + 1
	roleDone
)

// place is what a step needs to know about the steps around it.
type place struct {
	// rescuable is true inside a block that has a rescue section.
	rescuable bool
	// beforeAlways is true where a host that fails has steps left to take, and beforeHandlers where it has its handlers.
	beforeAlways, beforeHandlers bool
}

func (b *batch) active(hosts []*host) []*host {
	if b.halted() {
		return nil
	}
	return filter(hosts, func(h *host) bool { return !h.failing && !h.gone && h.leaving == nil })
}

// filter returns the hosts that keep accepts. Where that is all of them, it copies nothing.
func filter(hosts []*host, keep func(*host) bool) []*host {
	drop := func(h *host) bool { return !keep(h) }
	if !slices.ContainsFunc(hosts, drop) {
		return hosts
	}
	return slices.DeleteFunc(slices.Clone(hosts), drop)
}

func (b *batch) steps(steps []playbook.Step, hosts []*host, at place) {
	for _, step := range steps {
		if hosts = b.active(hosts); len(hosts) == 0 {
			return
		}
		switch step := step.(type) {
		case *playbook.Task:
			if due := filter(hosts, func(h *host) bool { return !h.isThrough(step) }); len(due) > 0 {
				b.task(step, due, at)
			}
		case *playbook.Block:
			if step.Role != nil {
				b.role(step, hosts, at)
			} else {
				b.block(step, hosts, at)
			}
		}
	}
}

func (b *batch) block(block *playbook.Block, hosts []*host, at place) {
	inner := at
	inner.beforeAlways = at.beforeAlways || len(block.Always) > 0
	guarded := inner
	rescues := b.selectsAny(block.Rescue) // one that tags leave empty must not make a failure pass
	guarded.rescuable = at.rescuable || rescues
	b.steps(block.Steps, hosts, guarded)
	if rescues {
		rescued := filter(hosts, func(h *host) bool { return h.failing && !h.bystander })
		for _, h := range hosts {
			if h.failing {
				b.moved = append(b.moved, h)
			}
			h.failing, h.bystander = h.failing && h.bystander, false
		}
		b.steps(block.Rescue, rescued, inner)
	}
	if len(block.Always) > 0 {
		b.always(hosts, at, func() { b.steps(block.Always, hosts, inner) })
	}
}

// always lets the hosts that are failing take some steps with the others, and leaves them failing.
func (b *batch) always(hosts []*host, at place, take func()) {
	failing := filter(hosts, func(h *host) bool { return h.failing })
	wasDoomed := make([]bool, len(failing))
	for i, h := range failing {
		wasDoomed[i], h.failing, h.doomed, h.forgiven = h.doomed, false, h.doomed || !at.rescuable, false
	}
	take()
	for i, h := range failing {
		if h.forgiven {
			continue
		}
		h.doomed = wasDoomed[i]
		b.fail(h, at)
	}
	b.weighShare(at)
}

// isThrough reports whether a task belongs to a role that the host has been through already. That spares it no task of a
// role which that one imports.
func (h *host) isThrough(t *playbook.Task) bool {
	return t.Role != nil && !t.Handler && !t.Role.Repeatable && h.roles[t.Role.Identity] == roleDone
}

// role takes a role's own steps, and notes who has been through it.
func (b *batch) role(block *playbook.Block, hosts []*host, at place) {
	role := block.Role
	b.steps(block.Steps, hosts, at)
	for _, h := range hosts {
		if h.leaving == role {
			h.leaving = nil
		}
		if !h.failing && h.roles[role.Identity] == roleActed {
			h.roles[role.Identity] = roleDone
		}
	}
}

// fail marks a host as failing.
func (b *batch) fail(h *host, at place) {
	h.failing, h.rescuable, b.moved = true, at.rescuable, append(b.moved, h)
	b.troubled = append(b.troubled, h)
}

// lost reports whether the host has failed past any rescue.
func (h *host) lost() bool { return h.doomed || h.failing && !h.rescuable }

// drop takes a host out of the play.
func (b *batch) drop(h *host) { h.gone, b.moved = true, append(b.moved, h) }
