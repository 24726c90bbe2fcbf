package run

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/digest"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/plan"
)

// Plan is what a request would change, and all that is needed to apply it.
type Plan struct {
	// Report is nil for a plan that was read from its file.
	Report *planreport.Report
	// Failed is the exit code of a plan in which a host failed or could not be reached.
	Failed exit.Code
	// Targets says how planning ended on each, and Unfinished on which it did not come to the playbooks' end.
	Targets    []runresult.Target
	Unfinished []runresult.Unfinished

	operator *Operator
	request  Request
	file     plan.File
	key      []byte
	// guard is nil until the run that applies the plan is open.
	guard *plan.Guard
	// kept is the file of a plan that lies beside its key.
	kept string
	// answers are those to vars_prompt, which applying in the same process does not ask for again.
	answers map[string][]string
}

// MakePlan finds out what a request would change. With keep it also notes what applying needs, leaving out of the project
// the files that the plan is to be written to.
func MakePlan(ctx context.Context, o *Operator, request Request, keep bool, outputs ...string) (*Plan, error) {
	p := &Plan{operator: o, request: request, key: plan.NewKey(), answers: map[string][]string{}}
	request.Purpose, request.ResultPath, request.FailOn, request.Lock = ToPlan, "", nil, Lock{}
	request.Undoable, request.UndoOnFailure, request.ConfirmWithin = false, false, 0
	r := New(o, request)
	r.BeforeEngine = func(options *engine.Options) error {
		ask := options.Ask
		options.Ask = func(ctx context.Context, prompt string, echo bool) (string, error) {
			answer, err := ask(ctx, prompt, echo)
			p.answers[prompt] = append(p.answers[prompt], answer)
			return answer, err
		}
		return nil
	}
	for _, path := range outputs {
		p.file.Basis.Outputs = append(p.file.Basis.Outputs, userfile.Abs(path))
	}
	return p.make(ctx, r, keep, r.Open, r.Review)
}

// make takes a run through its steps under a planner.
func (p *Plan) make(ctx context.Context, r *Run, keep bool, open func(context.Context) error, review func() error) (*Plan, error) {
	var planner *plan.Planner
	r.alsoBeforeEngine(func(options *engine.Options) { planner = plan.NewPlanner(options, p.key) })
	err := open(ctx)
	if err == nil {
		err = p.forecast(ctx, r, keep, review)
	}
	if err := r.Close(ctx, err); err != nil {
		return nil, err
	}
	p.Report = planner.Report()
	p.file.Steps, p.file.Summary = planner.Steps(), p.Report.Summary()
	p.operator.moveSteps(p.file.Steps, false)
	return p, nil
}

// alsoBeforeEngine adds to [Run.BeforeEngine].
func (r *Run) alsoBeforeEngine(change func(*engine.Options)) {
	first := r.BeforeEngine
	r.BeforeEngine = func(options *engine.Options) error {
		change(options)
		return first(options)
	}
}

func (p *Plan) forecast(ctx context.Context, r *Run, keep bool, review func() error) (err error) {
	basis, used := &p.file.Basis, digest.Watch(r.Engine)
	defer used.Stop()
	if keep {
		basis.NoteInputs(p.key, r.Project.Vars, p.operator.Asked)
	}
	if err := review(); err != nil {
		return err
	}
	err = r.Execute(ctx)
	if code, hostsFailed := errors.AsType[exit.Code](err); hostsFailed && r.summary != nil {
		p.Failed, err = code, nil
	}
	if c := r.recording; r.summary != nil && c != nil {
		c.lookAgain(r.Project.Vars.Inventory)
		p.Targets, p.Unfinished = runresult.Finished(c.start.Targets, c.final.Hosts, 0).Targets, c.tracker.Ledger().Unfinished()
	}
	if err != nil || !keep {
		return err
	}
	r.recording.conceal()
	p.file.Request = r.recording.start.Request
	needed := r.recording.stamps()
	for path := range needed {
		used.Add(path)
	}
	if basis.Sources, err = used.List(ctx); err != nil {
		return err
	}
	p.operator.ForAnyWorker(basis.Sources)
	return basis.NoteFiles(ctx, p.operator.Config, p.key, func(path string) bool { return needed[path] != "" || needed[userfile.Abs(path)] != "" })
}

func (o *Operator) planKeys() (plan.Keys, error) {
	if o.Cluster != nil {
		return plan.Keys(o.Cluster.PlanFolder()), nil
	}
	store := record.OptionsFrom(o.Config).Path
	if store == "" {
		return "", exit.Optionsf("There is no folder for a plan's key. Set HOME, XDG_STATE_HOME or MUSTER_RECORD_PATH.")
	}
	return plan.Keys(store + "-plans"), nil
}

// Save writes the plan to a file.
func (p *Plan) Save(path string) error {
	keys, err := p.operator.planKeys()
	if err != nil {
		return err
	}
	return keys.Save(path, p.file, p.key)
}

// LoadPlan reads a saved plan. Given holds what the operator has added: sources of passwords, the variables that were
// withheld as secrets, and how to apply it.
func LoadPlan(ctx context.Context, o *Operator, path string, given Request) (*Plan, error) {
	keys, err := o.planKeys()
	if err != nil {
		return nil, err
	}
	p := &Plan{operator: o}
	if p.file, p.key, err = keys.Load(path); err != nil {
		return nil, exit.With(exit.Stale, err)
	}
	was := p.file.Request
	if !was.InFolder(".") {
		return nil, exit.With(exit.Stale, diag.Errorf("", diag.Pos{}, "This plan was made in %s.", was.Dir).WithHint("Apply it there."))
	} else if was.Config != o.Config.File {
		return nil, exit.With(exit.Stale, diag.Errorf("", diag.Pos{}, "This plan was made with the settings of %s.", cmp.Or(was.Config, "no file")))
	}
	request, err := sameOptions(was, &given)
	if err != nil {
		return nil, err
	}
	request.Limit, request.ResultPath, request.Lock = was.Limit, given.ResultPath, given.Lock
	request.Undoable, request.UndoOnFailure, request.ConfirmWithin = given.Undoable, given.UndoOnFailure, given.ConfirmWithin
	p.request = *request
	return p, restoreVariables(ctx, o, was, "muster apply "+path, given.ExtraVars, &p.request.Inputs)
}

// ToApply returns the request as the run of a plan has it: that holds the lock on its hosts, and can be undone.
func (r *Request) ToApply() Request {
	request := *r
	request.Lock.Implied = !request.Lock.Wanted && request.Lock.Wait == 0
	request.Lock.Wanted, request.Undoable, request.FlushCache, request.planned = !request.Lock.Off, true, false, true
	return request
}

// Guard keeps a run, which is still to be opened, to the plan. Its result names the hosts that have moved.
func (p *Plan) Guard(r *Run) {
	r.alsoBeforeEngine(func(options *engine.Options) {
		p.guard = plan.NewGuard(options, p.key, p.operator.moveSteps(p.file.Steps, true))
	})
	amend := r.BeforeRecord
	r.BeforeRecord = func(result *runresult.RunResult, final *event.Stats) error {
		if result.Moved = p.guard.Stopped(); amend == nil {
			return nil
		}
		return amend(result, final)
	}
}

// Spend uses a saved plan up.
func (p *Plan) Spend() error {
	if p.file.ID == "" {
		return nil
	} else if p.kept != "" {
		defer os.Remove(p.kept)
	}
	keys, _ := p.operator.planKeys() // it was loaded with them
	return keys.Spend(p.file.ID)
}

// Apply runs the plan and nothing else.
func (p *Plan) Apply(ctx context.Context) error {
	r := New(p.operator, p.request.ToApply())
	r.BeforeEngine = func(options *engine.Options) error {
		ask := options.Ask
		options.Ask = func(ctx context.Context, prompt string, echo bool) (answer string, err error) {
			if len(p.answers[prompt]) == 0 {
				return ask(ctx, prompt, echo)
			}
			answer, p.answers[prompt] = p.answers[prompt][0], p.answers[prompt][1:]
			return answer, nil
		}
		return nil
	}
	p.Guard(r)
	err := r.Open(ctx)
	if err == nil {
		err = p.CheckBasis(ctx, r)
	}
	if err == nil {
		err = r.Review()
	}
	if err == nil {
		err = p.Spend()
	}
	if err == nil {
		err = r.Execute(ctx)
	}
	if err = r.Close(ctx, err); p.guard == nil || len(p.guard.Stopped()) == 0 || ctx.Err() != nil {
		return err
	}
	_ = p.operator.Report(err) // the code for a host that has moved goes before it
	return exit.With(exit.Stale, diag.Errorf("", diag.Pos{}, "These hosts have moved since the plan, and were stopped: %s.", console.Listed(p.guard.Stopped())).
		WithHint("Make a new plan for them."))
}

// CheckBasis refuses a plan whose project, inventory or variables have changed.
func (p *Plan) CheckBasis(ctx context.Context, r *Run) error {
	was := &p.file.Basis
	now := plan.Basis{Sources: was.Sources, Outputs: was.Outputs}
	now.NoteInputs(p.key, r.Project.Vars, p.operator.Asked)
	if err := now.NoteFiles(ctx, p.operator.Config, p.key, func(path string) bool { return was.Files[path] != "" }); err != nil {
		return err
	}
	if changes := now.Changes(was); len(changes) > 0 {
		return exit.With(exit.Stale, diag.Errorf("", diag.Pos{}, "Nothing was done, since this is not what was planned: %s.", console.Listed(changes)).
			WithHint("Make a new plan."))
	}
	return nil
}
