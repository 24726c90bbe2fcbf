package job

import (
	"context"
	"iter"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/fleet"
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
	fleet  fleet.Fleet
	finish func(*attempt, *Result)
	// waiting are the items that have not been finished yet, in order. Their calls all go to target.
	waiting  []*queuedItem
	target   *fleet.Target
	settling bool
}

// queuedItem is one item on its way through a pipeline.
type queuedItem struct {
	item          *attempt
	pause, resume func()
	call          *wire.Call
	answer        *wire.Result
	err           error
	result        *Result
}

// pipelineDepth bounds the calls, and so the rendered files, that are held at once.
const pipelineDepth = 256

// canPipeline reports whether nothing about the task needs an item to end before the next begins.
func (a *attempt) canPipeline(l *loop) bool {
	k, act := &a.task.Keywords, a.job.assigned.Action
	return a.job.guess == nil && act != nil && act.OneCall && act.Native && !act.SetsFacts && len(l.items.Items) > 1 &&
		l.pause == 0 && a.task.LoopControl.BreakWhen == nil && a.runner.Timeout == 0 &&
		k[playbook.Until] == nil && k[playbook.Retries] == nil && k[playbook.Async] == nil && k[playbook.Timeout] == nil
}

// start runs an item as far as its call.
func (p *pipeline) start(item *attempt) {
	q := &queuedItem{item: item}
	item.queued = q
	next, _ := iter.Pull(func(yield func(struct{}) bool) {
		q.pause = func() { yield(struct{}{}) }
		q.result = item.run(p.ctx)
	})
	q.resume = func() { q.onItsMachine(func() { next() }) }
	q.resume()
	if p.waiting = append(p.waiting, q); len(p.waiting) == pipelineDepth {
		p.settle()
	}
}

// onItsMachine has the job's variables, which all items share, describe this item's machine for a while.
func (q *queuedItem) onItsMachine(do func()) {
	other := q.item.job.machine
	q.item.job.machine = &q.item.machine
	do()
	q.item.job.machine = other
}

// send queues an item's call and returns its answer, once the pipeline has settled.
func (p *pipeline) send(q *queuedItem, to *fleet.Target, call *wire.Call) (*wire.Result, error) {
	if p.target != nil && *p.target != *to {
		p.settle()
	}
	p.target, q.call = to, call
	q.pause()
	return q.answer, q.err
}

// settle makes the calls that are waiting, and finishes their items. A nil pipeline is always settled.
func (p *pipeline) settle() {
	if p == nil || p.settling {
		return
	}
	p.settling = true
	defer func() { p.settling, p.waiting, p.target = false, nil, nil }()
	var err error
	for p.finishUpToCall(); len(p.waiting) > 0 && err == nil; {
		err = p.call()
	}
	for len(p.waiting) > 0 {
		p.answer(nil, err)
	}
}

// call makes the waiting calls. Those that the host declines, so that Ansible's module can do an earlier item, go on waiting.
func (p *pipeline) call() error {
	var calls []*wire.Call
	for _, q := range p.waiting {
		if q.call != nil {
			calls = append(calls, q.call)
		}
	}
	answered := 0
	err := p.fleet.Call(p.ctx, p.target, calls, func(i int, answer *wire.Result) {
		if i == answered && !answer.Declined {
			answered++
			p.answer(answer, nil)
		}
	})
	if err == nil && answered == 0 {
		return diag.Errorf(diag.Result, diag.Pos{}, "%w: a call was declined at its turn", wire.ErrProtocol)
	}
	return err
}

// answer lets the first waiting item go on from its call.
func (p *pipeline) answer(answer *wire.Result, err error) {
	q := p.waiting[0]
	q.answer, q.err = answer, err
	q.resume()
	p.finishUpToCall()
}

func (p *pipeline) finishUpToCall() {
	for len(p.waiting) > 0 && p.waiting[0].result != nil {
		q := p.waiting[0]
		q.onItsMachine(func() { p.finish(q.item, q.result) })
		p.waiting = p.waiting[1:]
	}
}
