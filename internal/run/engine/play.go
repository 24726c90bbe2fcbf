package engine

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/run/vars"
)

// Outline is a play's own keywords, evaluated, and the hosts that it selects.
type Outline struct {
	Name     string
	Patterns []string
	Hosts    []string
	Tags     []string

	// listed is Hosts as the patterns gave them. The keyword order does not apply to the variables that list them.
	listed        []string
	order         string
	strategy      strategy
	serial        []any
	maxFailed     float64 // as a fraction of a batch
	gather        gathering
	forceHandlers bool
	check         bool
	// secret is true if a secret went into the name.
	secret bool
	// debug is true where the task debugger stops at every failure.
	debug bool
}

type strategy int

const (
	linear strategy = iota
	free
	hostPinned
)

// Outline evaluates a play's keywords against the inventory as it stands. It contacts no host.
func (e *Engine) Outline(play *playbook.Play) (*Outline, error) {
	scope, err := e.Vars.Play(play, nil)
	if err != nil {
		return nil, err
	}
	return e.outline(play, scope)
}

func (e *Engine) outline(play *playbook.Play, scope *vars.Play) (*Outline, error) {
	patterns, hosts, err := e.selectHosts(play, scope)
	if err != nil {
		return nil, err
	}
	listed := inventory.Names(hosts)
	scope.SetHosts(e.unbatched(func() []string { return listed }))
	frame := scope.At(&play.Context, play.SearchPath)
	static, err := frame.For(nil)
	if err != nil {
		return nil, err
	}
	templar := e.templates.With(static)
	k := keyword.Read(&play.Keywords, templar)
	p := &Outline{
		Patterns:      patterns,
		listed:        listed,
		serial:        value.Items(k.Value(playbook.Serial)),
		maxFailed:     k.Fraction(playbook.MaxFailPercentage, math.Inf(1)),
		forceHandlers: k.Flag(playbook.ForceHandlers, e.ForceHandlers),
		gather:        e.settings.gathering.given(k),
		check:         e.Check,
	}
	p.Name = strings.Join(p.Patterns, ",")
	if name := play.Keywords[playbook.Name]; name.Text() != "" {
		p.Name = e.lenient(templar, name)
	}
	p.secret = templar.HasReadSecret()
	if setting := play.Keywords[playbook.CheckMode]; setting != nil {
		p.check = p.check && setting.Value != false || setting.Value == true
	}
	strategyName, order := k.Text(playbook.Strategy, e.settings.strategy), k.Text(playbook.Order, "inventory")
	if k.Err != nil {
		return nil, diag.Locate(k.Err, diag.Playbook, play.Pos)
	}
	p.debug = collection.Short(strategyName) == "debug" || config.EnableTaskDebugger.In(e.Config)
	if p.strategy, err = strategyNamed(strategyName, k.Pos(playbook.Strategy)); err != nil {
		return nil, err
	}
	if p.Tags, err = e.tags(play.Keywords[playbook.Tags], frame); err != nil {
		return nil, err
	}
	if err := inventory.Order(hosts, order); err != nil {
		return nil, &diag.Error{Stage: diag.Playbook, Pos: k.Pos(playbook.Order), Err: err}
	}
	p.Hosts, p.order = inventory.Names(hosts), order
	return p, nil
}

// selectHosts evaluates the keyword hosts. A template that comes to nothing selects nothing.
func (e *Engine) selectHosts(play *playbook.Play, scope *vars.Play) ([]string, []*inventory.Host, error) {
	scope.SetHosts(e.unbatched(e.reselect(&Outline{Patterns: []string{inventory.All}})))
	static, err := scope.At(&play.Context, play.SearchPath).For(nil)
	if err != nil {
		return nil, nil, err
	}
	k := keyword.Read(&play.Keywords, e.templates.With(static))
	given, pos := k.Value(playbook.Hosts), k.Pos(playbook.Hosts)
	if k.Err != nil {
		return nil, nil, diag.Locate(k.Err, diag.Playbook, play.Pos)
	}
	for _, item := range value.Items(given) {
		if kind := value.TypeName(item); kind != "str" {
			return nil, nil, diag.Errorf(diag.Playbook, pos, "Keyword 'hosts' items must be of type 'str', not '%s'.", kind)
		} else if strings.TrimSpace(value.Str(item)) == "" {
			return nil, nil, diag.Errorf(diag.Playbook, pos, "Keyword 'hosts' is required, and cannot have empty values.")
		}
	}
	patterns := value.Strings(given)
	hosts, err := e.Vars.Inventory.Select(patterns)
	if err != nil {
		return nil, nil, diag.Locate(err, diag.Selection, pos)
	}
	return patterns, hosts, nil
}

func strategyNamed(name string, pos diag.Pos) (strategy, error) {
	names := []string{"linear", "free", "host_pinned", "debug"}
	short := strings.TrimPrefix(name[strings.LastIndexByte(name, '.')+1:], "mitogen_")
	if i := slices.Index(names, short); i >= 0 {
		return []strategy{linear, free, hostPinned, linear}[i], nil
	}
	return 0, diag.Errorf(diag.Playbook, pos, "Invalid play strategy specified: %s. muster has linear, free, host_pinned and debug.", name).
		WithHint(diag.DidYouMean(name, names))
}

// batches divides the hosts as serial says. Its last size counts for all the rest.
func (p *Outline) batches(pos diag.Pos) ([][]string, error) {
	var batches [][]string
	for rest := p.Hosts; len(rest) > 0; {
		size := len(rest)
		if len(p.serial) > 0 {
			given := p.serial[min(len(batches), len(p.serial)-1)]
			text, isPercent := strings.CutSuffix(value.Str(given), "%")
			n, ok := keyword.AsNumber(text)
			if !isPercent {
				n, ok = keyword.AsNumber(given)
			}
			if !ok {
				return nil, diag.Errorf(diag.Playbook, pos, "The keyword 'serial' takes numbers and percentages, not '%s'.", text)
			}
			if isPercent {
				n = max(1, math.Floor(n/100*float64(len(p.Hosts))))
			}
			if n >= 1 {
				size = int(min(float64(size), n))
			}
		}
		batches, rest = append(batches, rest[:size]), rest[size:]
	}
	return batches, nil
}

// play runs one play, and reports whether the playbook goes on.
func (e *Engine) play(ctx context.Context, play *playbook.Play) (bool, error) {
	answers, err := e.prompt(ctx, play)
	if err != nil {
		return false, err
	}
	scope, err := e.Vars.Play(play, answers)
	if err != nil {
		return false, err
	}
	outline, err := e.outline(play, scope)
	if err != nil {
		return false, err
	}
	batches, err := outline.batches(play.Pos)
	if err != nil {
		return false, err
	}
	scope.SetName(outline.Name)
	start := event.PlayStart{
		ID: e.id(play), Name: outline.Name, Key: e.playKeys[play], Pos: play.Pos, Check: outline.check, Secret: outline.secret,
		Patterns: outline.Patterns, Selected: outline.Hosts, Lockstep: outline.strategy == linear,
	}
	if len(batches) == 0 {
		e.Vars.Position.Open(scope, []string{})
		e.emit(&start)
		e.emit(&event.NoHostsMatched{})
	}
	e.trace("", diag.Selection, "%s matches %d hosts, in %d batches", strings.Join(outline.Patterns, ","), len(outline.Hosts), len(batches))
	lists := e.newPlayLists(func() []string { return outline.listed })
	waiting := outline.Hosts
	selected := reselection{inventory: e.Vars.Inventory, outline: outline, snapshot: lists.snapshot, version: lists.version}
	for i, planned := range batches {
		if i > 0 && e.stops() {
			return false, nil
		}
		names, dropped := selected.divide(planned)
		start.Hosts, waiting = names, waiting[len(planned):]
		lost := len(e.failed) + len(e.unreachable)
		b := e.newBatch(ctx, play, outline, scope, names, lists)
		own := b.takeOver()
		b.listHosts()
		e.Vars.Position.Open(b.scope, names)
		if i == 0 || len(own) > 0 || len(names) == 0 {
			e.emit(new(start))
		}
		if len(own) < len(names) {
			b.checkMaxFailed(place{})
		}
		if len(names) > 0 {
			b.run(own)
		}
		b.close(dropped, waiting)
		lists.after(b)
		switch {
		case b.err != nil || ctx.Err() != nil:
			return false, b.err
		case b.end == endRun || len(e.failed)+len(e.unreachable)-lost == len(planned):
			return false, nil
		case b.end == endPlay:
			return true, nil
		}
	}
	return true, nil
}
