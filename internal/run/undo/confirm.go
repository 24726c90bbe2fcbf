package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// guarded is a machine that takes the run back unless it is confirmed. Each account has a timer for its own journal.
type guarded struct {
	journal wire.Journal
	timers  map[string]*timer
	// alive ends when the timers are to be extended no more.
	alive     context.Context
	stop      context.CancelFunc
	extending sync.WaitGroup
}

type timer struct {
	// to is the latest way to its account.
	to       atomic.Pointer[fleet.Target]
	starting sync.Mutex
	started  atomic.Bool
}

func (m *guarded) stopExtending() {
	m.stop()
	m.extending.Wait()
}

func (m *guarded) hasStarted() bool {
	return m != nil && slices.ContainsFunc(slices.Collect(maps.Values(m.timers)), func(t *timer) bool { return t.started.Load() })
}

// Guarded returns the hosts for which some machine has a timer.
func (k *Keeper) Guarded() []string {
	return hostsOf(slices.DeleteFunc(k.Routes(nil), func(r *Route) bool { return !k.machines[r.machine()].hasStarted() }))
}

// guard makes sure that a route's account has its timer, and returns the name of that.
func (k *Keeper) guard(ctx context.Context, r *keptRoute) (string, error) {
	k.mu.Lock()
	m := k.machineOf(r)
	t := m.timers[r.account()]
	if t == nil {
		t = &timer{}
		m.timers[r.account()] = t
	}
	k.mu.Unlock()
	t.to.Store(r.Target)
	t.starting.Lock()
	defer t.starting.Unlock()
	if t.started.Load() {
		return m.journal.Timer, nil
	}
	if err := k.start(ctx, m, t); err != nil {
		return "", err
	}
	t.started.Store(true)
	m.extending.Go(func() { k.extend(m, t) })
	return m.journal.Timer, nil
}

func (k *Keeper) start(ctx context.Context, m *guarded, t *timer) error {
	_, err := journal.Answer(k.Fleet.Start(ctx, t.to.Load(), journal.StartCall(m.journal, k.Within), k.Within))
	return err
}

// extend keeps a timer from running out for as long as the run lives and reaches it.
func (k *Keeper) extend(m *guarded, t *timer) {
	for interrupt.Sleep(m.alive, k.Within/4) == nil {
		switch state, _, _ := tell(m.alive, k.Fleet, t.to.Load(), journal.ExtendCall(m.journal)); state { // or the next try gets through
		case journal.TimerDead: // a command has rebooted the host
			_ = k.start(m.alive, m, t)
		case journal.TimerExpired, journal.TimerDone, journal.TimerConfirmed:
			return
		}
	}
}

func tell(ctx context.Context, hosts fleet.Fleet, to *fleet.Target, call *wire.Call) (state, report string, err error) {
	answer, err := journal.Answer(fleet.CallOne(ctx, hosts, to, call))
	answer = append(answer, "", "")
	return answer[0], answer[1], err
}

// grace is how long after a timer's end a host is still tried, in order to learn what it has done.
const grace = 30 * time.Second

// Confirm logs in anew to each machine, and ends its timers if that works in time.
func (k *Keeper) Confirm(ctx context.Context) Outcomes {
	fresh := k.Fresh()
	defer fresh.Close()
	var mu sync.Mutex
	outcomes := Outcomes{}
	// Timers are extended until their machine's turn, however long others keep it waiting.
	each(byMachine(k.Routes(nil)), max(k.Forks, 32), func(routes []*Route) {
		m := k.machines[routes[0].machine()]
		if !m.hasStarted() {
			return
		}
		c := confirmation{Keeper: k, guarded: m, fresh: fresh, probes: probes(routes)}
		lines, err := c.run(ctx)
		mu.Lock()
		defer mu.Unlock()
		for _, host := range hostsOf(routes) {
			o := outcomes.of(host)
			o.Err, o.Left, o.Connection = cmp.Or(o.Err, err), append(o.Left, lines...), routes[0].Connection
		}
	})
	return outcomes
}

// probes returns the ways that must still be open: the latest login, and become from that, to root if that was used.
// An earlier login may have been shut on purpose, and another account removed.
func probes(routes []*Route) []*fleet.Target {
	last := routes[len(routes)-1].Target
	var become *Route
	for _, r := range routes {
		if r.Target.Settings.Endpoint == last.Settings.Endpoint && r.BecomeMethod != "" && (become == nil || become.account() != "root" || r.account() == "root") {
			become = r
		}
	}
	if become == nil || become.Target == last {
		return []*fleet.Target{last}
	}
	return []*fleet.Target{last, become.Target}
}

// anew returns a target whose login rides no control master. Of several -S ssh takes the last, and that over any setting.
func anew(to *fleet.Target) *fleet.Target {
	copied := *to
	if to.Settings.Connection == connection.SSH {
		copied.Settings.ExtraArgs += " -S none"
	}
	return &copied
}

type confirmation struct {
	*Keeper
	*guarded
	fresh  fleet.Fleet
	probes []*fleet.Target
}

// run returns what the host could not take back, and an error unless it keeps the run.
func (c confirmation) run(ctx context.Context) (lines []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, c.Within+grace)
	defer cancel()
	// The new login gets the whole time, if the old one can still say so. Nothing waits for that, since it may hang.
	c.stop()
	c.extending.Go(func() { _, _, _ = c.tellAll(ctx, journal.ExtendCall, false) })
	var cause error
	for pause := 250 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 4*time.Second) {
		states, report, err := c.try(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			cause = cmp.Or(cause, err)
		case err != nil:
		case only(states, journal.TimerConfirmed, journal.TimerDead):
			return nil, nil
		case only(states, journal.TimerDone, journal.TimerDead, journal.TimerConfirmed):
			what := "has taken the run back"
			if report != "" || !only(states, journal.TimerDone) {
				what += " in part"
			}
			for line := range strings.Lines(report) {
				lines = append(lines, console.Printable(console.OneLine(strings.TrimSpace(line))))
			}
			return lines, c.failure(what, cause)
		}
		_ = interrupt.Sleep(ctx, pause) // the loop looks
	}
	return nil, c.failure("is to take the run back by itself, which has not been seen", cause)
}

func (c confirmation) failure(what string, cause error) error {
	if cause == nil {
		cause = errors.New("the run had lost touch with it")
	}
	return diag.Errorf(diag.Execution, diag.Pos{}, "No new login got through within %s, so the host %s. Cause: %s", c.Within, what, fmt.Sprint(cause))
}

// try confirms the timers if every probe gets through and none has run out. It returns their states.
func (c confirmation) try(ctx context.Context) (states []string, report string, err error) {
	for _, to := range c.probes {
		if _, _, err := tell(ctx, c.fresh, anew(to), journal.AskCall(c.journal)); err != nil {
			return nil, "", err
		}
	}
	if states, report, err = c.tellAll(ctx, journal.AskCall, true); err != nil || !only(states, journal.TimerWaiting, journal.TimerDead, journal.TimerConfirmed) {
		return states, report, err
	}
	return c.tellAll(ctx, journal.ConfirmCall, true)
}

// tellAll reaches each timer by the run's own login or, where it may and that leads there, by the new one.
func (c confirmation) tellAll(ctx context.Context, call func(wire.Journal) *wire.Call, byNew bool) (states []string, reports string, _ error) {
	for _, account := range slices.Sorted(maps.Keys(c.timers)) {
		t := c.timers[account]
		if !t.started.Load() {
			continue
		}
		hosts, to := c.Fleet, t.to.Load()
		if byNew && to.Settings.Endpoint == c.probes[0].Settings.Endpoint {
			hosts, to = c.fresh, anew(to)
		}
		state, report, err := tell(ctx, hosts, to, call(c.journal))
		if err != nil {
			return nil, "", err
		}
		if states = append(states, state); !strings.Contains(reports, report) { // two names may be one account's
			reports += report
		}
	}
	return states, reports, nil
}

func only(states []string, allowed ...string) bool {
	return !slices.ContainsFunc(states, func(state string) bool { return !slices.Contains(allowed, state) })
}
