package engine

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/wire"
)

// pipeline sends the calls of a loop's items together, so that the loop costs one round trip. The host still runs them
// in order, and the results are judged in order.
//
// Each item runs as a coroutine up to its call, and waits there while the next items are evaluated. That is safe as
// long as an item cannot tell that the earlier ones have not run yet. So one that is about to run a lookup, or to read
// the task's own results, has the pipeline settle first.
type pipeline struct {
	ctx    context.Context
	finish func(*attempt, *result)
	// waiting are the items that have not been finished yet, in order. Their calls all go to conn.
	waiting  []*flight
	conn     *connection.Conn
	settling bool
}

// flight is one item on its way through a pipeline.
type flight struct {
	item          *attempt
	pause, resume func()
	call          *wire.Call
	answer        *wire.Result
	err           error
	result        *result
}

// pipelineDepth bounds the calls, and so the rendered files, that are held at once.
const pipelineDepth = 256

// canPipeline reports whether nothing about the task needs an item to end before the next begins.
func (a *attempt) canPipeline(l *loop) bool {
	k := &a.task.Keywords
	return a.action != nil && a.action.OneCall && a.Actions.Has(a.action) && !returnsFacts(a.action.Name) && len(l.items.Items) > 1 &&
		l.pause == 0 && a.task.LoopControl.BreakWhen == nil && a.TaskTimeout == 0 &&
		k[playbook.Until] == nil && k[playbook.Retries] == nil && k[playbook.Async] == nil && k[playbook.Timeout] == nil
}

func returnsFacts(module string) bool {
	return strings.HasSuffix(module, "_facts") || slices.Contains([]string{"setup", "getent", "hostname"}, module)
}

// start runs an item as far as its call.
func (p *pipeline) start(item *attempt) {
	f := &flight{item: item}
	item.flight = f
	next, _ := iter.Pull(func(yield func(struct{}) bool) {
		f.pause = func() { yield(struct{}{}) }
		f.result = item.run()
	})
	f.resume = func() { f.onItsMachine(func() { next() }) }
	f.resume()
	if p.waiting = append(p.waiting, f); len(p.waiting) == pipelineDepth {
		p.settle()
	}
}

// onItsMachine has the job's variables, which all items share, mirror this item's machine for a while.
func (f *flight) onItsMachine(do func()) {
	other := f.item.machine
	f.item.machine = &f.item.where
	do()
	f.item.machine = other
}

// send queues an item's call and returns its answer, once the pipeline has settled.
func (p *pipeline) send(f *flight, conn *connection.Conn, call *wire.Call) (*wire.Result, error) {
	if p.conn != nil && p.conn.Settings() != conn.Settings() {
		p.settle()
	}
	p.conn, f.call = conn, call
	f.pause()
	return f.answer, f.err
}

// settle makes the calls that are waiting, and finishes their items. A nil pipeline is always settled.
func (p *pipeline) settle() {
	if p == nil || p.settling {
		return
	}
	p.settling = true
	defer func() { p.settling, p.waiting, p.conn = false, nil, nil }()
	var calls []*wire.Call
	for _, f := range p.waiting {
		if f.call != nil {
			calls = append(calls, f.call)
		}
	}
	var err error
	if p.finishUpToCall(); len(calls) > 0 {
		err = p.conn.CallAll(p.ctx, calls, func(_ int, answer *wire.Result) { p.answer(answer, nil) })
	}
	for len(p.waiting) > 0 {
		p.answer(nil, err)
	}
}

// answer lets the first waiting item go on from its call.
func (p *pipeline) answer(answer *wire.Result, err error) {
	f := p.waiting[0]
	f.answer, f.err = answer, err
	f.resume()
	p.finishUpToCall()
}

func (p *pipeline) finishUpToCall() {
	for len(p.waiting) > 0 && p.waiting[0].result != nil {
		f := p.waiting[0]
		f.onItsMachine(func() { p.finish(f.item, f.result) })
		p.waiting = p.waiting[1:]
	}
}
