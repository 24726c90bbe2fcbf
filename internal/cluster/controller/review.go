package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cluster/progress"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/review"
)

// Prepare is part of [run.Cluster].
func (c *controller) Prepare(options *engine.Options) {
	c.zones.vars, c.zones.dir, options.Lane, options.Zone = options.Vars, ".", c.router.Lane, c.router.ZoneOf
	c.zones.known.Clear()
	if options.Custody, options.Foreign = c, (watched{options.Foreign, &c.custody}); c.TakesOver() {
		// A task that is only guessed at must not count as having read what is gone.
		options.Vars.Gone, options.Ahead = &c.custody, nil
	}
	options.Slow.Gates = append(options.Slow.Gates, func(to *fleet.Target, _ bool) error {
		if !to.Settings.Slow.ByPlugin || to.Settings.Connection == connection.Local {
			return nil
		}
		defer c.starting(to.Host, false)
		return c.checkReach(to, "Ansible's connection plugin "+to.Settings.Connection, to.Task.Pos)
	})
	c.guardFiles(options)
	options.Files.Guards = append(options.Files.Guards, c)
}

// checkRsync refuses an rsync that would log in from the controller, unless its worker is one of the host's zone.
func (c *controller) checkRsync(t *action.Task) error {
	runner, err := t.Remote.Settings()
	if delegated := t.Remote.Vars() != t.Templar; err != nil || delegated != (runner.Connection == connection.Local) {
		return err // it runs on a delegate, or both of its ends are here
	}
	return c.checkReach(&fleet.Target{Host: t.Host, Machine: t.Host}, "synchronize", t.Pos)
}

// checkReach refuses what logs in from the controller to a host of another zone. The host's address could be another
// machine's there.
func (c *controller) checkReach(to *fleet.Target, what string, pos diag.Pos) error {
	zone, err := c.router.ZoneOf(to)
	if err != nil || slices.Contains(c.Zones, zone) {
		return err
	}
	return diag.Errorf(diag.Payload, pos, "%s logs in from the run's controller, which is not in the zone %s of %s.", what, zone, to.Machine).
		WithHint("MUSTER_CLUSTER_ZONE=" + zone + " has a worker of that zone control the run.")
}

// Review is part of [run.Cluster]. It refuses, before any host is contacted, what is sure to be refused later.
func (c *controller) Review(r *run.Run) error {
	var refusals []error
	found, keys := &progress.Review{Targets: r.Targets()}, r.Engine.PlayKeys(r.Playbooks)
	for i, pb := range r.Playbooks {
		for j, play := range pb.Plays {
			if i+j == 0 {
				c.zones.dir = play.Dir
			}
			refusals = append(refusals, c.reviewPlay(r.Engine, play))
			if ties := review.Ties(r.Engine, play, keys[play]); len(ties) > 0 {
				found.Ties = append(found.Ties, ties...)
				c.tell(review.DescribeTies(ties))
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.Project.Vars.Files.Used.All())) {
		refusals = append(refusals, c.checkSent(path))
	}
	found.Immovable, c.provisional = r.Immovable()
	c.log.Add(progress.Entry{Review: found})
	return errors.Join(append(refusals, c.sameTargets(found.Targets))...)
}

// tell shows what the review has found, beside the run's own output and only once.
func (c *controller) tell(text string) {
	if !c.TakesOver() && c.Task.Order == nil && !c.operator.ExactOutput() {
		fmt.Fprintln(c.operator.Stderr, console.Printable(text))
	}
}

func (c *controller) reviewPlay(e *engine.Engine, play *playbook.Play) error {
	var rsync *playbook.Task
	_ = e.Review(play, func(t *engine.Reviewed) { // the preflight has told what else is wrong
		if rsync == nil && t.Certain && !t.Rescuable && t.Action != nil && t.Action.Name == "synchronize" &&
			t.Keywords[playbook.DelegateTo] == nil && t.Keywords[playbook.Connection] == nil {
			rsync = t.Task
		}
	})
	if rsync == nil || e.Connection.Connection == connection.Local {
		return nil
	}
	outline, err := e.Outline(play)
	if err != nil {
		return nil // an earlier play may have to run first
	}
	for _, host := range outline.Hosts {
		if kind, _, _ := e.Vars.InventoryVar(host, play.Dir, "ansible_connection"); kind == connection.Local {
			continue
		}
		if err := c.checkReach(&fleet.Target{Host: host, Machine: host}, "synchronize", rsync.Pos); err != nil {
			return exit.With(exit.Parser, err)
		}
	}
	return nil
}
