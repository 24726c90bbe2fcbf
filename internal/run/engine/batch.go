package engine

import (
	"context"
	"sync"

	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/run/vars"
)

// ending is how much has been called off.
type ending int

const (
	endBatch ending = iota + 1
	endPlay
	endRun
)

// batch is a play under way on some of its hosts.
type batch struct {
	engine  *Engine
	ctx     context.Context
	play    *playbook.Play
	outline *Outline
	scope   *vars.Play
	// forks bounds how many hosts are worked on at once, where each has its own interpreter.
	forks map[string]chan struct{}
	// unseenUnits is to a [walk] what units is to the interpreters.
	unseenUnits sync.Map

	// turn is held by whichever interpreter is not waiting for a task. It guards the rest of the batch, its hosts, and
	// the engine's state.
	turn  sync.Mutex
	hosts []*host
	lists batchLists
	// withErrors are the hosts that may have an error to clear.
	withErrors []*host
	// factsCleared has the names of the hosts, once clear_facts has been through them all.
	factsCleared map[string]bool
	handlers     handlers
	units        map[includeKey]*playbook.Unit
	throttles    map[*playbook.Task]chan struct{}
	end          ending
	err          error
}

func (e *Engine) newBatch(ctx context.Context, play *playbook.Play, outline *Outline, scope *vars.Play, names []string, lists *playLists) *batch {
	b := &batch{
		engine: e, ctx: ctx, play: play, outline: outline, scope: scope.Fork(), lists: batchLists{play: lists},
		units:     map[includeKey]*playbook.Unit{},
		throttles: map[*playbook.Task]chan struct{}{},
	}
	for _, name := range names {
		h := &host{name: name}
		b.inherit(h)
		if b.hosts = append(b.hosts, h); e.failed[name] || e.unreachable[name] {
			b.setState(h, left)
			b.withErrors = append(b.withErrors, h)
		}
	}
	b.handlers.add(play.Handlers)
	return b
}

func (b *batch) halted() bool { return b.end != 0 || b.err != nil || b.ctx.Err() != nil }

// abort ends the run with an error that no rescue can handle.
func (b *batch) abort(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *batch) run(hosts []*host) {
	if b.outline.strategy == linear {
		b.interpret(hosts)
	} else {
		b.interpretEach(hosts)
	}
	for _, h := range b.hosts {
		if h.failing() && !b.engine.unreachable[h.name] {
			b.engine.failed[h.name] = true
		}
	}
}

// interpretEach lets each host go through the play at its own pace.
func (b *batch) interpretEach(hosts []*host) {
	b.shareForks()
	pinned := len(b.hosts)
	if b.outline.strategy == hostPinned {
		pinned = b.engine.Forks
	}
	room := make(chan struct{}, pinned)
	var wg sync.WaitGroup
	for _, h := range hosts {
		room <- struct{}{}
		wg.Go(func() {
			defer func() { <-room }()
			b.interpret([]*host{h})
		})
	}
	wg.Wait()
}

// interpret takes hosts through the whole play. It has the turn, except in [batch.yield].
func (b *batch) interpret(hosts []*host) {
	b.turn.Lock()
	defer b.turn.Unlock()
	defer func() {
		if p := recover(); p != nil {
			b.abort(job.InternalError(p))
		}
	}()
	b.steps([]playbook.Step{b.engine.factsTask(b.play)}, filter(hosts, b.needsFacts), place{})
	b.steps(b.play.Prelude, hosts, place{})
	for i, section := range b.play.Sections {
		entered := b.active(hosts)
		for _, h := range entered {
			h.section = i
		}
		b.steps(section, entered, place{beforeHandlers: b.outline.forceHandlers, rest: sections(b.play.Sections[i+1:])})
		if b.notifyOverdue(entered); b.outline.forceHandlers {
			b.always(entered, place{}, func() { b.flush(entered, place{beforeAlways: true}, true) })
		} else {
			b.flush(entered, place{}, true)
		}
	}
	for _, h := range b.active(hosts) {
		h.through = true
	}
	b.tellEnds(hosts)
}

func sections(all [][]playbook.Step) *remaining {
	if len(all) == 0 {
		return nil
	}
	return &remaining{all[0], sections(all[1:])}
}

// yield gives the other interpreters their turn for as long as wait takes.
func (b *batch) yield(wait func()) {
	b.turn.Unlock()
	defer b.turn.Lock()
	wait()
}

// gathering is whether a play gathers facts.
type gathering string

const (
	gatherAlways gathering = "implicit"
	gatherNever  gathering = "explicit"
	gatherOnce   gathering = "smart"
)

// given returns what the setting comes to under a play's gather_facts.
func (g gathering) given(k *keyword.Reader) gathering {
	switch {
	case !k.Flag(playbook.GatherFacts, g != gatherNever):
		return gatherNever
	case g == gatherOnce:
		return gatherOnce
	}
	return gatherAlways
}

func (b *batch) needsFacts(h *host) bool {
	return b.outline.gather == gatherAlways || b.outline.gather == gatherOnce && !b.engine.Vars.Host(h.name).Facts().Has(action.FactsGathered)
}

// frame returns the variables of a task, with the lists of the play's hosts brought up to date.
func (b *batch) frame(t *playbook.Task) *vars.Frame {
	b.listHosts()
	return b.scope.At(&t.Context, t.SearchPath)
}
