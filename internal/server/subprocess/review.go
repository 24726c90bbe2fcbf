package subprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/digest"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/service"
)

// prepared is a run that is ready to start, and what a review says of it.
type prepared struct {
	service.Review
	run *run.Run
	// progress tells the parent of the run, once it has the targets.
	progress progress
	// plan is set once an order to apply one has read it.
	plan *run.Plan
}

func (c *child) review(ctx context.Context) (*service.Review, error) {
	if err := checkRequired(c.order.Request.Reports); err != nil {
		return nil, err
	}
	p, err := c.newRun()
	if err != nil {
		return nil, err
	}
	if err := p.run.Close(ctx, c.prepare(ctx, p)); err != nil {
		return nil, err
	}
	// The files are read last, since an inventory script may have written some.
	d, err := c.digestOf(ctx, p.Request, p.Sources)
	if err != nil {
		return nil, err
	}
	p.Digest, p.Warnings = d.String(), c.warned()
	return &p.Review, nil
}

func (c *child) warned() (lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	masker, seen := c.masker(), map[diag.Warning]bool{}
	for _, w := range c.warnings {
		if !seen[w] {
			seen[w], lines = true, append(lines, masker.Text(c.Asked(diag.Line(w.Pos, w.Msg, w.Hint))))
		}
	}
	return lines
}

// Emit takes the engine's warnings, for a review.
func (c *child) Emit(e event.Event) {
	if w, ok := e.(*event.Warning); ok {
		c.warn(w.Warning)
	}
}

// newRun returns the run that the order asks for.
func (c *child) newRun() (*prepared, error) {
	given, variables, secrets := c.order.Request, &value.Dict{}, &value.Dict{}
	if err := cmp.Or(decode(given.Variables, variables), decode(given.SecretVariables, secrets)); err != nil {
		return nil, err
	}
	c.secrets.AddValue(secrets)
	variables.Update(secrets.From(value.SecretOrigin))
	for name, v := range secrets.All() {
		if holdsNumber(v) {
			return nil, refusal(service.InvalidRequest, stageRequest, "The secret variable %q holds a number. Give it as text, which can be masked.", name)
		}
	}
	request := run.Request{
		Playbooks: []string{given.Playbook}, Inputs: run.Inputs{Inventories: given.Inventory, Variables: variables},
		Tags: given.Tags, SkipTags: given.SkipTags, Check: given.Check,
	}
	if review := c.order.Review; review != nil {
		request.Reviewed = &run.Reviewed{ID: review.ID, Targets: review.Targets, Limit: given.Limit}
	}
	switch c.order.Op {
	case ipc.Review:
		request.Purpose = run.ToInspect
	case ipc.Plan:
		request.Purpose = run.ToPlan
	case ipc.Apply:
		request.Lock = run.Lock{Wait: c.order.Lock.Wait, Off: c.order.Lock.Off}
		request = request.ToApply()
		request.Reviewed.Sanction = record.Sanction{ApprovedBy: c.order.ApprovedBy, Schedule: c.order.Schedule, Project: c.order.Project}
	default:
	}
	p := &prepared{Review: service.Review{Request: *given}, run: run.New(c.Operator, request), progress: progress{send: c.send, plays: map[int]int{}}}
	p.run.BeforeEngine = func(options *engine.Options) error {
		c.secrets = &options.Files.Secrets
		c.secrets.AddValue(secrets)
		if options.Sink = (event.Sinks{&p.progress, options.Sink}); request.Purpose != run.ToExecute {
			options.Sink = c
		}
		return narrow(options, given)
	}
	return p, nil
}

// prepare takes a run as far as it goes without a host. An execution does all this again, and compares.
func (c *child) prepare(ctx context.Context, p *prepared) (err error) {
	for _, source := range p.Request.Inventory {
		// Ansible only warns, and would go on with the hosts of the other sources.
		if _, err := os.Stat(source); err != nil && !strings.Contains(source, ",") {
			return diag.Errorf(diag.Inventory, diag.Pos{}, "The inventory cannot be read: %w", err)
		}
		if err := keepOffPasswords(c.Config, source); err != nil {
			return err
		}
	}
	if err := p.run.Open(ctx); err != nil {
		return diag.Locate(err, diag.Config, diag.Pos{})
	}
	used := digest.Watch(p.run.Engine)
	defer used.Stop()
	if err := p.run.Review(); err != nil {
		return err
	}
	for _, play := range p.run.Playbooks[0].Plays {
		if err := p.addPlay(play, used); err != nil {
			return err
		}
	}
	inv := p.run.Project.Vars.Inventory
	if !p.selectTargets(inv) {
		return refusal(service.EmptySelection, diag.Selection, "%s", strings.Join(append([]string{"No play selects any of the hosts."}, c.warned()...), "\n"))
	}
	inv.Confine(p.Targets)
	p.progress.targets = indexes(p.Targets)
	p.Sources, err = used.List(ctx)
	c.ForAnyWorker(p.Sources)
	return err
}

// digestOf sums up a request and some files. The values of secrets stay out: a digest is shown and kept, and would let
// someone test guesses at them.
func (c *child) digestOf(ctx context.Context, request service.Request, sources []string) (*digest.Digest, error) {
	secretNames := slices.Sorted(maps.Keys(request.SecretVariables))
	request.SecretVariables = nil
	return digest.New(ctx, c.Config, fmt.Sprintf("%s %q", ipc.Fingerprint(request), secretNames), sources)
}

// decode adds a request's variables to a dict. Their text is not from a trusted file, so it is never evaluated.
func decode(variables service.Variables, into *value.Dict) error {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if err := playbook.CheckVariableName(name, diag.Pos{}); err != nil {
			return refusal(service.InvalidRequest, stageRequest, "%s", diag.Describe(err))
		}
		text, _ := variables[name].(json.RawMessage)
		v, err := value.ParseJSON(string(text))
		if err != nil {
			return refusal(service.InvalidRequest, stageRequest, "The variable %q cannot be read: %v", name, err)
		}
		into.Set(name, v)
	}
	return nil
}

func holdsNumber(v any) (found bool) {
	value.MapLeaves(v, func(leaf any) any {
		found = found || value.TypeName(leaf) == "int" || value.TypeName(leaf) == "float"
		return nil
	})
	return found
}

// narrow keeps the inventory to the request's targets or its limit.
func narrow(options *engine.Options, request *service.Request) error {
	inv := options.Vars.Inventory
	if limit := cmp.Or(request.Limit, strings.Join(request.Targets, ",")); limit != "" {
		options.Vars.Run.Set("ansible_limit", limit)
	}
	if request.Limit != "" {
		return inv.Limit(request.Limit)
	} else if request.Targets == nil {
		return nil
	}
	controller := "" // it is one host, under whichever of its names comes first
	for _, name := range request.Targets {
		host := inv.Host(name)
		if host != nil && host.Implicit {
			controller = cmp.Or(controller, name)
		}
		if host == nil || host.Name != name || host.Implicit && name != controller {
			hint := diag.DidYouMean(name, inventory.Names(inv.Hosts()))
			if inv.Group(name) != nil {
				hint = "That is a group: give it as the limit."
			}
			return refusal(service.UnknownTarget, diag.Selection, "%s", diag.Line(diag.Pos{}, "The inventory has no host "+value.Repr(name)+".", hint))
		}
	}
	inv.Confine(request.Targets)
	return nil
}

func (p *prepared) addPlay(play *playbook.Play, used *digest.Sources) error {
	outline, err := p.run.Engine.Outline(play)
	if err != nil {
		return err
	}
	hosts := play.Keywords[playbook.Hosts].Value
	reviewed := service.ReviewedPlay{
		Name:    cmp.Or(play.Keywords[playbook.Name].Text(), strings.Join(value.Strings(hosts), ",")),
		Targets: append([]string{}, outline.Hosts...), Tasks: []service.ReviewedTask{},
	}
	used.AddPlay(play)
	var debugged error
	err = p.run.Engine.Review(play, func(t *engine.Reviewed) {
		if used.AddTask(t); !t.Selected || t.Implicit {
			return
		}
		if setting := t.Keywords[playbook.Debugger]; setting.Text() == "always" {
			debugged = diag.Errorf(diag.Playbook, setting.Pos, "'debugger: always' waits for an operator, and the service has none.")
		}
		task := service.ReviewedTask{Name: cmp.Or(t.Name(), t.Task.Action), Action: t.Task.Action, Tags: t.Tags, Handler: t.Handler}
		if t.Role != nil {
			task.Role = t.Role.FullName()
		}
		reviewed.Tasks = append(reviewed.Tasks, task)
	})
	p.Plays = append(p.Plays, reviewed)
	return cmp.Or(err, debugged)
}

// selectTargets settles the targets, in the order of the request or else of the inventory, and puts each play's in that
// order too. It reports whether any play has one.
func (p *prepared) selectTargets(inv *inventory.Inventory) bool {
	selected := map[string]bool{}
	for _, play := range p.Plays {
		for _, name := range play.Targets {
			selected[name] = true
		}
	}
	if len(selected) == 0 {
		return false
	}
	if p.Targets = p.Request.Targets; p.Targets == nil {
		for _, host := range inv.Hosts() {
			if selected[host.Name] {
				p.Targets = append(p.Targets, host.Name)
				delete(selected, host.Name)
			}
		}
		p.Targets = append(p.Targets, slices.Sorted(maps.Keys(selected))...) // the implicit localhost
	}
	index := indexes(p.Targets)
	for _, play := range p.Plays {
		slices.SortFunc(play.Targets, func(a, b string) int { return index[a] - index[b] })
	}
	return true
}

func indexes(names []string) map[string]int {
	index := make(map[string]int, len(names))
	for i, name := range names {
		index[name] = i
	}
	return index
}
