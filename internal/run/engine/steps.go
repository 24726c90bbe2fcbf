package engine

import (
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
)

// A play is interpreted over a set of hosts: each step is taken by all the hosts that have reached it, before the next
// begins. That is the linear strategy. The free strategy is the same interpreter, once for each host.

// place is what a step needs to know about the steps around it.
type place struct {
	// rescuable is true inside a block that has a rescue section.
	rescuable bool
	// beforeAlways is true where a host that fails has steps left to take, and beforeHandlers where it has its handlers.
	beforeAlways, beforeHandlers bool
	rest                         *remaining
}

func (b *batch) active(hosts []*host) []*host {
	if b.halted() {
		return nil
	}
	return filter(hosts, func(h *host) bool { return h.state == running && h.leaving == nil })
}

func (b *batch) steps(steps []playbook.Step, hosts []*host, at place) {
	outer := at.rest
	for i, step := range steps {
		if hosts = b.active(hosts); len(hosts) == 0 {
			return
		}
		at.rest = &remaining{steps[i+1:], outer}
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
	guarded.rest = &remaining{block.Always, at.rest}
	// A rescue that tags leave empty must not make a failure pass. As in Ansible, they never take a role away whole.
	rescues := b.selectsAny(block.Rescue) || importsRole(block.Rescue)
	guarded.rescuable = at.rescuable || rescues
	spared := b.followRescue(block, hosts)
	b.steps(block.Steps, hosts, guarded)
	if rescues {
		spared()
		b.steps(block.Rescue, b.rescue(hosts), inner)
	}
	if len(block.Always) > 0 {
		b.always(hosts, at, func() { b.steps(block.Always, hosts, inner) })
	}
}

// followRescue tells the run's guide that hosts enter a block. What it returns tells it which have not needed the rescue section.
func (b *batch) followRescue(block *playbook.Block, hosts []*host) func() {
	if b.engine.Guide == nil || len(block.Rescue) == 0 {
		return func() {}
	}
	tell := make(map[*host]func([]*event.TaskStart), len(hosts))
	for _, h := range hosts {
		tell[h] = b.engine.Guide.Rescuable(h.name)
	}
	return func() {
		var section []*event.TaskStart
		playbook.Walk(block.Rescue, func(t *playbook.Task) {
			if !t.Implicit && b.selectsAny([]playbook.Step{t}) {
				section = append(section, &event.TaskStart{Title: t.Title(t.Name()), Pos: t.Pos})
			}
		})
		for _, h := range b.active(hosts) {
			tell[h](section)
		}
	}
}

// rescue returns the hosts that a rescue section takes, running again.
func (b *batch) rescue(hosts []*host) (rescued []*host) {
	for _, h := range filter(hosts, (*host).failing) {
		if h.state == failedByRunOnce {
			h.state = failed
			continue
		}
		h.resume()
		rescued, b.lists.changed = append(rescued, h), append(b.lists.changed, h)
	}
	return rescued
}

// always lets the hosts that are failing take some steps with the others, and leaves them failing.
func (b *batch) always(hosts []*host, at place, take func()) {
	type before struct {
		state     hostState
		suspended suspension
	}
	failing := filter(hosts, (*host).failing)
	was := make([]before, len(failing))
	for i, h := range failing {
		if h.suspended == suspendedCleared {
			h.suspended = notSuspended
		}
		was[i] = before{h.state, h.suspended}
		if h.resume(); !at.rescuable {
			h.suspended = suspendedFailure
		}
	}
	take()
	for i, h := range failing {
		if h.suspended == suspendedCleared {
			continue
		}
		h.suspended = was[i].suspended
		if b.fail(h, at.rescuable); was[i].state == failedByRunOnce && !h.gone() {
			h.state = failedByRunOnce
		}
	}
	b.checkMaxFailed(at)
}

// role takes a role's own steps, and notes who has been through it.
func (b *batch) role(block *playbook.Block, hosts []*host, at place) {
	role := block.Role
	b.steps(block.Steps, hosts, at)
	for _, h := range hosts {
		if h.leaving == role {
			h.leaving = nil
		}
		if !h.failing() && h.roles[role.Identity] == roleActed {
			h.roles[role.Identity] = roleDone
		}
	}
}
