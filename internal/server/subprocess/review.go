package subprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/service"
)

// prepared is a run that is ready to start, and what a review says of it.
type prepared struct {
	service.Review
	engine   *engine.Engine
	playbook *playbook.Playbook
	// callbacks are the sinks that the settings ask for.
	callbacks event.Sink
}

func (c *child) review(ctx context.Context) (*service.Review, error) {
	if err := checkRequired(c.order.Request.Reports); err != nil {
		return nil, err
	}
	p, err := c.prepare(ctx, false)
	if err != nil {
		return nil, err
	}
	// The files are read last, since an inventory script may have written some.
	d, err := newDigest(ctx, p.Request, p.Sources, written(c.cfg))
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
			seen[w], lines = true, append(lines, masker.Text(placed(w.Pos, w.Msg, w.Hint)))
		}
	}
	return lines
}

// Emit takes the engine's warnings, until there is a run.
func (c *child) Emit(e event.Event) {
	if w, ok := e.(*event.Warning); ok {
		c.warn(w.Warning)
	}
}

// prepare takes a run as far as it goes without a host. An execution does all this again, and compares.
func (c *child) prepare(ctx context.Context, connecting bool) (*prepared, error) {
	request := c.order.Request
	options, err := c.open(ctx, connecting)
	if err != nil {
		return nil, err
	}
	if err := narrow(options, request); err != nil {
		return nil, err
	}
	p, used := &prepared{Review: service.Review{Request: *request}, callbacks: options.Sink}, newSources(options)
	options.Sink = c
	p.engine = engine.New(*options)
	loader := p.engine.Loader()
	entered := loader.Entered
	loader.Entered = func(dir string) { used.add(dir); entered(dir) }
	defer func() { loader.Entered = entered }()
	if p.playbook, err = loader.Load(request.Playbook); err != nil {
		return nil, err
	}
	if err := p.engine.Preflight(p.playbook); err != nil {
		return nil, err
	}
	for _, play := range p.playbook.Plays {
		if err := p.addPlay(play, used); err != nil {
			return nil, err
		}
	}
	if !p.selectTargets(options.Vars.Inventory) {
		return nil, refusal(service.EmptySelection, diag.Selection, "%s", strings.Join(append([]string{"No play selects any of the hosts."}, c.warned()...), "\n"))
	}
	options.Vars.Inventory.Confine(p.Targets)
	p.Sources, err = used.list(ctx, options.Collections, written(c.cfg))
	return p, err
}

func (c *child) open(ctx context.Context, connecting bool) (*engine.Options, error) {
	request, variables := c.order.Request, &value.Dict{}
	if err := decode(request.Variables, variables); err != nil {
		return nil, err
	}
	secrets := &value.Dict{}
	if err := decode(request.SecretVariables, secrets); err != nil {
		return nil, err
	}
	c.files.Secrets.AddValue(secrets)
	variables.Update(secrets.From(value.SecretOrigin))
	for name, v := range secrets.All() {
		if holdsNumber(v) {
			return nil, refusal(service.InvalidRequest, stageRequest, "The secret variable %q holds a number. Give it as text, which can be masked.", name)
		}
	}
	for _, source := range request.Inventory {
		// Ansible only warns, and would go on with the hosts of the other sources.
		if _, err := os.Stat(source); err != nil && !strings.Contains(source, ",") {
			return nil, diag.Errorf(diag.Inventory, diag.Pos{}, "The inventory cannot be read: %w", err)
		}
		if err := keepOffPasswords(c.cfg, source); err != nil {
			return nil, err
		}
	}
	options, err := c.Open(ctx, request, variables, connecting)
	if err != nil {
		return nil, diag.Locate(err, diag.Config, diag.Pos{})
	}
	options.Files.Secrets.AddValue(secrets)
	c.files = options.Files
	return options, nil
}

// decode adds a request's variables to a dict. Their text is not from a trusted file, so it is never evaluated.
func decode(variables service.Variables, into *value.Dict) error {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if err := playbook.CheckVariableName(name, diag.Pos{}); err != nil {
			return refusal(service.InvalidRequest, stageRequest, "%s", describe(err))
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
			return refusal(service.UnknownTarget, diag.Selection, "%s", placed(diag.Pos{}, "The inventory has no host "+value.Repr(name)+".", hint))
		}
	}
	inv.Confine(request.Targets)
	return nil
}

func (p *prepared) addPlay(play *playbook.Play, used *sources) error {
	plan, err := p.engine.Plan(play)
	if err != nil {
		return err
	}
	hosts := play.Keywords[playbook.Hosts].Value
	reviewed := service.ReviewedPlay{
		Name:    cmp.Or(play.Keywords[playbook.Name].Text(), strings.Join(value.Strings(hosts), ",")),
		Targets: append([]string{}, plan.Hosts...), Tasks: []service.ReviewedTask{},
	}
	used.addPlay(play)
	var debugged error
	err = p.engine.Review(play, func(t *engine.Reviewed) {
		if used.addTask(t); !t.Selected || t.Implicit {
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
