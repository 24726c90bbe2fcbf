package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/undo"
	"github.com/muster/muster/internal/run/vars"
)

// Undoes is the run that a request takes back.
type Undoes struct {
	*record.Info
	Routes []record.Route
	// Unasked says that the operator has agreed already.
	Unasked bool
}

// Undo returns the request that takes an earlier run back. Given holds what the operator has added: flags, which take
// the place of that run's, more variables, a limit on its hosts, and Check to only show the plan.
func Undo(o *Operator, store *record.Store, earlier *record.Info, given Request, yes bool) (*Request, error) {
	was := earlier.Request
	refuse := func(hint, format string, args ...any) error {
		return diag.Errorf("", diag.Pos{}, "The run "+earlier.ID+" "+format, args...).WithHint(hint)
	}
	switch {
	case earlier.Result == nil:
		return nil, refuse("'muster runs stop' ends it after its current batch.", "is still going.")
	case !was.Undoable:
		return nil, refuse("Only a run of apply, or of playbook --undoable, can be taken back.", "of %s had its hosts keep nothing.", was.Subject())
	case !was.InFolder("."):
		return nil, refuse("Undo it there.", "was started in %s.", was.Dir)
	case !yes && !given.Check && !o.Interactive():
		return nil, exit.Optionsf("There is no terminal to ask at. Pass --yes, or --check to see what would be done.")
	}
	if was.Config != "" && was.Config != o.Config.File {
		if err := o.Configure(was.Config); err != nil {
			return nil, err
		}
	}
	old, err := sameOptions(was, &given)
	if err != nil {
		return nil, err
	}
	request := &Request{
		Playbooks: old.Playbooks, Inputs: Inputs{Inventories: old.Inventories, Vault: old.Vault, Limit: given.Limit}, Forks: old.Forks,
		Connection: old.Connection, Login: old.Login, Check: given.Check, ResultPath: given.ResultPath, Lock: Lock{Wanted: !given.Lock.Off, Wait: given.Lock.Wait},
		Undoing: Undoing{Undoable: true}, Undoes: &Undoes{Info: earlier, Unasked: yes},
	}
	// Variables serve only to reach the hosts, so one that is no longer known is no obstacle.
	for _, v := range was.Variables {
		if v.File != "" && filestamp.Text(userfile.Expand(v.File, os.LookupEnv)) != "" || v.Text != "" && !v.Data {
			request.ExtraVars = append(request.ExtraVars, v.String())
		}
	}
	request.ExtraVars = append(request.ExtraVars, given.ExtraVars...)
	request.Undoes.Routes, err = store.Routes(earlier)
	return request, err
}

// retrace works out the ways to the hosts that are to be taken back.
func (r *Run) retrace() (routes []*undo.Route, dir string, err error) {
	m, limit := r.Project.Vars, r.request.Limit
	within, err := m.Inventory.Select([]string{inventory.All})
	if err != nil {
		return nil, "", err
	}
	wanted := map[string]bool{}
	for _, name := range append(inventory.Names(within), CommaSeparated([]string{limit})...) { // a play may have added the host
		wanted[name] = true
	}
	r.request.Dirs = r.request.dirs()
	bare, err := r.Play(value.DictOf("hosts", inventory.All))
	if err != nil {
		return nil, "", err
	}
	scope, err := m.Play(bare, nil)
	if err != nil {
		return nil, "", err
	}
	frames, resolver := r.playFrames(), r.Engine.Resolver()
	for _, kept := range r.request.Undoes.Routes {
		if limit != "" && !wanted[kept.Host] {
			continue
		}
		route := undo.Retrace(kept, resolver, func(name string) (any, bool, error) {
			for _, frame := range slices.Backward(append([]*vars.Frame{scope.At(&bare.Context, bare.SearchPath)}, frames[kept.Host]...)) {
				stack, err := frame.ForName(kept.Machine)
				if err != nil {
					continue // the play's files may need facts
				}
				if v, found, err := m.Templates.With(stack).Var(name); err != nil || found && v != value.Omit {
					return v, found, err
				}
			}
			return nil, false, nil
		})
		if route.Target != nil {
			m.Files.Secrets.Add(route.Target.Settings.Password)
			m.Files.Secrets.Add(route.Target.Settings.Become.Password)
		}
		routes = append(routes, route)
	}
	if limit != "" && len(routes) == 0 {
		err = diag.Errorf(diag.Selection, diag.Pos{}, "--limit leaves none of the hosts that the run reached.")
	}
	return routes, bare.Dir, err
}

// playFrames returns, by host, the variables of its plays, where a password may be. An undo must work although the
// playbooks have changed or gone, so what cannot be read is passed over.
func (r *Run) playFrames() map[string][]*vars.Frame {
	frames := map[string][]*vars.Frame{}
	for _, path := range r.request.Playbooks {
		pb, err := r.Engine.Loader().Load(path)
		if err != nil {
			continue
		}
		for _, play := range pb.Plays {
			outline, errOutline := r.Engine.Outline(play)
			scope, errScope := r.Project.Vars.Play(play, nil)
			if errOutline != nil || errScope != nil {
				continue
			}
			frame := scope.At(&play.Context, play.SearchPath)
			for _, host := range outline.Hosts {
				frames[host] = append(frames[host], frame)
			}
		}
	}
	return frames
}

// executeUndo is [Run.Execute] for a request that takes a run back.
func (r *Run) executeUndo(ctx context.Context) error {
	routes, dir, err := r.retrace()
	if err != nil {
		return err
	}
	var outcomes undo.Outcomes
	summary, err := r.Engine.RunOwn("undo", dir, func(hosts fleet.Fleet) error {
		u := &undo.Undo{Fleet: hosts, Journal: r.journal(r.request.Undoes.ID), By: r.recording.start.ID, Forks: r.Engine.Forks}
		u.Prepare(ctx, routes)
		if outcomes = u.Outcomes(); ctx.Err() != nil {
			return ctx.Err()
		}
		if err := r.agree(ctx, outcomes); err != nil {
			return err
		}
		var unrecorded error
		r.Engine.OwnTask("Take back "+r.request.Undoes.ID, slices.Sorted(maps.Keys(outcomes)), func() (map[string]engine.OwnResult, string) {
			if r.request.Check {
				return ownResults(outcomes), ""
			}
			if unrecorded = r.recording.remember(u.Routes()...); unrecorded != nil {
				return nil, ""
			}
			u.Take(ctx)
			outcomes = u.Outcomes()
			return ownResults(outcomes), outcomes.Text(func(o *undo.Outcome) []string { return o.Left })
		})
		return errors.Join(unrecorded, ctx.Err())
	})
	if err != nil {
		return err
	}
	r.summary = &summary
	r.onlyConflicts = !slices.ContainsFunc(summary.Failed, func(host string) bool { return outcomes[host].Err != nil || outcomes[host].Failures > 0 })
	if code := r.hostsCode(); code != 0 {
		return code
	}
	return nil
}

// agree shows the plan, and asks whether to go on.
func (r *Run) agree(ctx context.Context, plan undo.Outcomes) error {
	d, earlier := r.operator.Display, r.request.Undoes
	text := plan.Text(func(o *undo.Outcome) []string {
		if o.Err != nil {
			return []string{"nothing can be done: " + o.Err.Error()}
		}
		return doneAndLeft(o)
	})
	d.Print("", fmt.Sprintf("Undo of the run %s (%s, %s)", earlier.ID, earlier.Request.Subject(), earlier.Started.Local().Format(time.DateTime)))
	if resumed := earlier.Request.Resumes; resumed != "" {
		d.Print(d.Palette.Warn, fmt.Sprintf("It resumed the run %s, whose own changes stay. 'muster undo %[1]s' takes those back next.", resumed))
	}
	if text != "" {
		d.Print("", "\n"+text)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(plan)), func(o *undo.Outcome) bool { return len(o.Done) > 0 }) {
		d.Print("", "\nThere is nothing that can be taken back.")
	}
	if earlier.Unasked || r.request.Check || text == "" {
		return nil
	}
	answer, err := r.operator.Ask(ctx, "\nTake this back? Only 'yes' will: ", true)
	if err == nil && !strings.EqualFold(strings.TrimSpace(answer), "yes") {
		err = errors.New("Nothing was done.")
	}
	return err
}
