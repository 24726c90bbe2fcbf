package job

import (
	"context"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/run/vars"
)

// attempt is a task on one host for one item, from its condition to its verdict.
type attempt struct {
	runner *Runner
	job    *Job
	task   *playbook.Task
	// base holds the variables, and stack adds progress and learnt to them.
	base, stack *vars.Stack
	progress    *progress
	learnt      value.Dict
	loopVars    *value.Dict
	templar     *template.Templar
	// machine is where it runs, and onMachine evaluates against that one's variables.
	machine   machine
	onMachine *template.Templar
	delegate  Delegate
	// queued is nil unless the item is in a pipeline.
	queued *queuedItem
	// turn is nil but in [attempt.Together].
	turn     *sync.Mutex
	policy   policyOnce
	warnings warnings
}

func (j *Job) newAttempt(base *vars.Stack, p *progress) *attempt {
	a := &attempt{runner: j.runner, job: j, task: j.assigned.Task, base: base, progress: p}
	a.stack = base.With(&a.learnt, p)
	a.templar = j.runner.Templates.With(a.stack).ForAction(a.task.Builtin()).WarnTo(a.warnings.warn).BeforeLookup(p.pipeline.settle)
	return a
}

func (a *attempt) keywords() *keyword.Reader { return keyword.Read(&a.task.Keywords, a.templar) }

func (a *attempt) run(ctx context.Context) *Result {
	r := a.steps(ctx)
	r.Secret = a.templar.HasReadSecret()
	a.explainUndefined(r)
	a.applyPolicy(r)
	a.passOnWarnings(r)
	return r
}

// steps takes the attempt through its four steps, as far as it gets.
func (a *attempt) steps(ctx context.Context) *Result {
	if r := a.evaluate(); r != nil {
		return r
	}
	if a.task.Includes() {
		return a.requestInclude()
	}
	req, err := a.request()
	if err != nil {
		return req.failed(err, a.task.Pos)
	}
	for tries := 1; ; tries++ {
		r, whole := a.execute(ctx, req)
		if req.describe(r); !whole || a.judge(r, req, tries) {
			return r
		}
		if err := a.awaitRetry(ctx, r, req, tries); err != nil {
			return failedWith(err, diag.Evaluation, a.task.Pos)
		}
	}
}

func (a *attempt) awaitRetry(ctx context.Context, r *Result, req *request, tries int) error {
	if guide := a.runner.Guide; guide != nil && guide.Planning() {
		return value.Unknown("it tries until something has come about")
	}
	r.Values.Set("retries", req.retries+1)
	a.applyPolicy(r)
	a.job.report(&event.Retry{Result: a.job.eventOf(r), Left: req.retries + 1 - tries})
	return a.sleep(ctx, req.delay)
}
