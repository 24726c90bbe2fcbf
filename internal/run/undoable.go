package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/undo"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire"
)

// leastConfirmTime is the shortest wait in which a login can be expected.
const leastConfirmTime = 2 * time.Second

// undoable reports whether the hosts are to keep what the run replaces.
func (r *Request) undoable() bool {
	return r.Undoing != Undoing{} && r.Purpose == ToExecute && r.contactsHosts() && !r.Check
}

// undoDir is where the hosts have their journals. An undo looks where its run put them, whatever the setting is now.
func (r *Request) undoDir(cfg *config.Config) string {
	if r.Undoes != nil {
		return r.Undoes.Request.UndoDir
	}
	return config.UndoDir.In(cfg)
}

// journal names the hosts' journals of a run.
func (r *Run) journal(id string) wire.Journal {
	cfg := r.operator.Config
	return wire.Journal{
		Run: id, Dir: r.request.undoDir(cfg), MaxBytes: int64(config.UndoLimit.In(cfg)) << 20,
		MaxAge: time.Duration(config.UndoDays.In(cfg)) * 24 * time.Hour,
	}
}

// keepForUndo has the engine's hosts keep journals.
func (r *Run) keepForUndo(options *engine.Options) error {
	cfg, within := r.operator.Config, r.request.ConfirmWithin
	switch {
	case r.recording.store == nil:
		return exit.Optionsf("A run can be taken back only if it is recorded, and the setting record is off.")
	case config.UndoLimit.In(cfg) < 1 || config.UndoDays.In(cfg) < 1:
		return exit.Optionsf("The settings undo_limit and undo_days must be at least 1.")
	case within != 0 && within < leastConfirmTime:
		return exit.Optionsf("--confirm-within must leave time for a login: at least %s.", leastConfirmTime)
	case r.request.Undoes != nil:
		return nil // it writes its journals through calls of its own
	}
	keeper := &undo.Keeper{Journal: r.journal(r.recording.start.ID), Remember: r.recording.remember, Within: within, Forks: options.Forks}
	options.Slow.Gates = append(options.Slow.Gates, keeper.AdmitSlow)
	open := options.OpenFleet
	options.OpenFleet = func(with connection.Options) fleet.Fleet {
		keeper.Fleet, keeper.Fresh = open(with), func() fleet.Fleet { return r.operator.openFleet(with) }
		return keeper
	}
	options.Epilogue = func(ctx context.Context, summary engine.Summary, err error) { r.settle(ctx, keeper, summary, err) }
	return nil
}

// remember records routes without their secrets. It is called while tasks run.
func (c *recording) remember(routes ...record.Route) error {
	if c.run == nil {
		return errors.New("the run is not recorded")
	}
	masker := c.secrets.Masker(true)
	isSecret := func(text string) bool { return masker.Text(text) != text }
	for i, r := range routes {
		if r.Machine != r.Host && !c.inInventory[r.Machine] && isSecret(r.Machine) {
			r.Machine = mask.Mark
		}
		if r.Machine == mask.Mark || slices.ContainsFunc([]string{r.Address, r.User, r.KeyFile, r.BecomeUser}, isSecret) {
			routes[i] = record.Route{Number: r.Number, Host: r.Host, Machine: r.Machine, Connection: r.Connection, BecomeMethod: r.BecomeMethod, Kept: r.Kept, Withheld: true}
		}
	}
	return c.run.Remember(routes...)
}

// refuseReboots finds, before any host is contacted, the tasks that would end a timer.
func (r *Run) refuseReboots() error {
	var refusals []error
	for _, pb := range r.Playbooks {
		for _, play := range pb.Plays {
			if outline, err := r.Engine.Outline(play); err == nil && len(outline.Hosts) == 0 {
				continue
			}
			_ = r.Engine.Review(play, func(t *engine.Reviewed) { // the preflight tells what else is wrong
				if t.Selected && undo.Reboots(t.Task) {
					refusals = append(refusals, undo.RefuseReboot(t.Task))
				}
			})
		}
	}
	return errors.Join(refusals...)
}

// settle ends a run that can be undone, which an error may have cut short: it takes back the hosts that failed, and
// confirms the rest.
func (r *Run) settle(ctx context.Context, keeper *undo.Keeper, summary engine.Summary, err error) {
	var kept []record.Route
	routes, reached := keeper.Routes(nil), map[string]bool{}
	for _, route := range routes {
		kept, reached[route.Host] = append(kept, route.Route), reached[route.Host] || route.Kept != record.KeptNothing
	}
	if ctx.Err() != nil {
		if r.request.ConfirmWithin > 0 && len(routes) > 0 {
			r.operator.Warn(diag.Warning{Msg: fmt.Sprintf("No host was confirmed, so each takes this run back within %s.", r.request.ConfirmWithin)})
		}
		return
	}
	if len(kept) > 0 {
		_ = r.recording.remember(kept...) // an undo then asks every route
	}
	if r.request.UndoOnFailure {
		failed := slices.Concat(summary.Failed, summary.Unreachable)
		if err != nil {
			failed = slices.Collect(maps.Keys(reached))
		}
		failed = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(failed))), func(host string) bool { return !reached[host] })
		r.Engine.OwnTask("Take the run back", failed, func() (map[string]engine.OwnResult, string) {
			u := &undo.Undo{Fleet: keeper.Fleet, Journal: keeper.Journal, Forks: keeper.Forks}
			u.Prepare(ctx, keeper.Routes(failed))
			u.Take(ctx)
			outcomes := u.Outcomes()
			return ownResults(outcomes), outcomes.Text(doneAndLeft)
		})
	}
	if r.request.ConfirmWithin > 0 {
		r.Engine.OwnTask("Confirm by a new login", keeper.Guarded(), func() (map[string]engine.OwnResult, string) {
			outcomes := keeper.Confirm(ctx)
			return ownResults(outcomes), outcomes.Text(doneAndLeft)
		})
	}
}

func doneAndLeft(o *undo.Outcome) []string { return slices.Concat(o.Done, o.Left) }

// ownResults only counts, since what it says is recorded.
func ownResults(outcomes undo.Outcomes) map[string]engine.OwnResult {
	results := map[string]engine.OwnResult{}
	for host, o := range outcomes {
		result := engine.OwnResult{Connection: o.Connection}
		if len(o.Done) > 0 {
			result.Changed = fmt.Sprintf("%d taken back", o.Restored)
		}
		if o.Conflicts+o.Failures > 0 {
			result.Err = fmt.Errorf("Not all was taken back: %d in conflict, %d failed.", o.Conflicts, o.Failures)
		}
		result.Err = cmp.Or(o.Err, result.Err)
		results[host] = result
	}
	return results
}
