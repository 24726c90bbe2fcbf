package run

import (
	"cmp"
	"context"
	"errors"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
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

	operator *Operator
	request  Request
	file     plan.File
	key      []byte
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
	var planner *plan.Planner
	r.BeforeEngine = func(options *engine.Options) error {
		planner = plan.NewPlanner(options, p.key)
		ask := options.Ask
		options.Ask = func(ctx context.Context, prompt string, echo bool) (string, error) {
			answer, err := ask(ctx, prompt, echo)
			p.answers[prompt] = append(p.answers[prompt], answer)
			return answer, err
		}
		return nil
	}
	for _, path := range outputs {
		p.file.Basis.Outputs = append(p.file.Basis.Outputs, fullPath(path))
	}
	if err := r.Close(ctx, p.make(ctx, r, keep)); err != nil {
		return nil, err
	}
	p.Report = planner.Report()
	p.file.Steps, p.file.Summary = planner.Steps(), p.Report.Summary()
	return p, nil
}

func (p *Plan) make(ctx context.Context, r *Run, keep bool) (err error) {
	if err := r.Open(ctx); err != nil {
		return err
	}
	basis, used := &p.file.Basis, digest.Watch(r.Engine)
	defer used.Stop()
	if keep {
		basis.NoteInputs(p.key, r.Project.Vars)
	}
	if err := r.Review(); err != nil {
		return err
	}
	err = r.Execute(ctx)
	if code, hostsFailed := errors.AsType[exit.Code](err); hostsFailed && r.summary != nil {
		p.Failed, err = code, nil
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
	return basis.NoteFiles(ctx, p.operator.Config, p.key, func(path string) bool { return needed[path] != "" || needed[fullPath(path)] != "" })
}

func planKeys(cfg *config.Config) (plan.Keys, error) {
	store := record.OptionsFrom(cfg).Path
	if store == "" {
		return "", exit.Optionsf("There is no folder for a plan's key. Set HOME, XDG_STATE_HOME or MUSTER_RECORD_PATH.")
	}
	return plan.Keys(store + "-plans"), nil
}

// Save writes the plan to a file.
func (p *Plan) Save(path string) error {
	keys, err := planKeys(p.operator.Config)
	if err != nil {
		return err
	}
	return keys.Save(path, p.file, p.key)
}

// LoadPlan reads a saved plan. Given holds what the operator has added: sources of passwords, the variables that were
// withheld as secrets, and how to apply it.
func LoadPlan(ctx context.Context, o *Operator, path string, given Request) (*Plan, error) {
	keys, err := planKeys(o.Config)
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

// Apply runs the plan and nothing else. It holds the lock on its hosts, and can be undone.
func (p *Plan) Apply(ctx context.Context) error {
	request := p.request
	request.Lock.Wanted, request.Undoable, request.FlushCache = !request.Lock.Off, true, false
	r := New(p.operator, request)
	var guard *plan.Guard
	r.BeforeEngine = func(options *engine.Options) error {
		guard = plan.NewGuard(options, p.key, p.file.Steps)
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
	err := r.Open(ctx)
	if err == nil {
		err = p.checkBasis(ctx, r)
	}
	if err == nil {
		err = r.Review()
	}
	if keys, _ := planKeys(p.operator.Config); err == nil && p.file.ID != "" {
		err = keys.Spend(p.file.ID)
	}
	if err == nil {
		err = r.Execute(ctx)
	}
	if err = r.Close(ctx, err); guard == nil || len(guard.Stopped()) == 0 || ctx.Err() != nil {
		return err
	}
	p.operator.Report(err)
	return exit.With(exit.Stale, diag.Errorf("", diag.Pos{}, "These hosts have moved since the plan, and were stopped: %s.", console.Listed(guard.Stopped())).
		WithHint("Make a new plan for them."))
}

// checkBasis refuses a plan whose project, inventory or variables have changed.
func (p *Plan) checkBasis(ctx context.Context, r *Run) error {
	was := &p.file.Basis
	now := plan.Basis{Sources: was.Sources, Outputs: was.Outputs}
	now.NoteInputs(p.key, r.Project.Vars)
	if err := now.NoteFiles(ctx, p.operator.Config, p.key, func(path string) bool { return was.Files[path] != "" }); err != nil {
		return err
	}
	if changes := now.Changes(was); len(changes) > 0 {
		return exit.With(exit.Stale, diag.Errorf("", diag.Pos{}, "Nothing was done, since this is not what was planned: %s.", console.Listed(changes)).
			WithHint("Make a new plan."))
	}
	return nil
}
