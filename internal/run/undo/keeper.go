package undo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// Keeper is a fleet whose hosts keep what its calls replace.
type Keeper struct {
	fleet.Fleet
	// Journal has the run's id and the limits.
	Journal wire.Journal
	// Remember puts routes in the record, without which no one could find the journals. None is taken before that.
	Remember func(...record.Route) error
	// Within, if set, is how long a host waits for word from the run before it takes it back. Fresh then opens the same
	// hosts anew.
	Within time.Duration
	Fresh  func() fleet.Fleet
	Forks  int

	order atomic.Int64

	mu       sync.Mutex
	routes   []*keptRoute
	byWay    map[way]*keptRoute
	machines map[string]*guarded
}

type way struct {
	host, machine string
	settings      connection.Settings
}

type keptRoute struct {
	Route
	remembered func() error
	// used is the order of its latest call, and noted the latest task of which its journal has been told.
	used  int64
	noted *playbook.Task
}

// take returns the route to a target, once that is recorded and guarded, and what a call on it is to keep.
func (k *Keeper) take(ctx context.Context, to *fleet.Target) (*keptRoute, wire.Journal, error) {
	k.mu.Lock()
	key := way{to.Host, to.Machine, to.Settings}
	r := k.byWay[key]
	if r == nil {
		kept := describe(len(k.routes), to)
		r = &keptRoute{Route: Route{Route: kept, Target: to}, remembered: sync.OnceValue(func() error { return k.Remember(kept) })}
		if r.Kept = cmp.Or(kept.Kept, record.KeptNothing); k.byWay == nil {
			k.byWay, k.machines = map[way]*keptRoute{}, map[string]*guarded{}
		}
		k.byWay[key], k.routes = r, append(k.routes, r)
	}
	r.used = k.order.Add(1)
	k.mu.Unlock()

	j, t := k.Journal, to.Task
	j.Route, j.Task, j.Handler, j.NoLog = int64(r.Number), cmp.Or(t.Name(), t.Action), t.Handler, to.NoLog
	if changed := t.Keywords[playbook.ChangedWhen]; changed != nil {
		j.ReadsOnly = changed.Value == false
	}
	if err := r.remembered(); err != nil {
		return nil, j, diag.Errorf(diag.Payload, t.Pos, "The task did not run, because it could not be taken back: %w", err)
	}
	var err error
	if k.Within > 0 {
		j.Timer, err = k.guard(ctx, r)
	}
	return r, j, err
}

// learn notes how much is known of a route's journal. That it has something goes into the record at once: a run that is cut
// short gets no other chance, and its undo would take a journal that has been removed for one that never was.
func (k *Keeper) learn(r *keptRoute, kept record.Kept) {
	k.mu.Lock()
	news := r.Kept != record.KeptSome
	if news {
		r.Kept = kept
	}
	route := r.Route.Route
	k.mu.Unlock()
	if news && kept == record.KeptSome {
		_ = k.Remember(route) // the run's end tries again
	}
}

func (k *Keeper) stamp(call *wire.Call, j wire.Journal) {
	j.Order = k.order.Add(1)
	call.Journal = &j
}

// Call implements [fleet.Fleet].
func (k *Keeper) Call(ctx context.Context, to *fleet.Target, calls []*wire.Call, deliver func(int, *wire.Result)) error {
	r, j, err := k.take(ctx, to)
	if err != nil {
		return err
	}
	for _, call := range calls {
		k.stamp(call, j)
	}
	err = k.Fleet.Call(ctx, to, calls, func(i int, result *wire.Result) {
		switch {
		case calls[i].Check:
		case result.Acted && !j.ReadsOnly && result.Values.At("changed") == true:
			k.learn(r, record.KeptSome)
		case result.Acted || result.Values.At("changed") == true || result.Values.At("failed") == true:
			k.learn(r, record.KeptUnknown)
		}
		deliver(i, result)
	})
	if err != nil && !connection.NeverReached(err) && !connection.NoHelper(err) {
		k.learn(r, record.KeptUnknown)
	}
	return err
}

// Start implements [fleet.Fleet].
func (k *Keeper) Start(ctx context.Context, to *fleet.Target, call *wire.Call, limit time.Duration) (*wire.Result, error) {
	r, j, err := k.take(ctx, to)
	if err != nil {
		return nil, err
	}
	k.stamp(call, j)
	result, err := k.Fleet.Start(ctx, to, call, limit)
	if !connection.NoHelper(err) {
		k.learn(r, record.KeptUnknown)
	}
	return result, err
}

// AdmitSlow is the slow way's gate. Without a helper a host has no journal and no timer, so the record notes that.
func (k *Keeper) AdmitSlow(to *fleet.Target, mayAct bool) error {
	if !mayAct {
		return nil
	}
	if k.Within > 0 {
		return diag.Errorf(diag.Payload, to.Task.Pos, "The task did not run: %s goes the slow way (%s), and so has no timer for --confirm-within.",
			to.Machine, to.Settings.Slow.Why).WithHint("Run it apart from the others, without that flag.")
	}
	noted := *to
	noted.Settings.Slow.Scripted = true
	_, _, err := k.take(context.Background(), &noted)
	return err
}

// Reboots reports whether a task restarts its host, which no timer outlives.
func Reboots(t *playbook.Task) bool { return collection.Short(t.Action) == "reboot" }

// RefuseReboot returns the error for such a task.
func RefuseReboot(t *playbook.Task) error {
	return diag.Errorf(diag.Playbook, t.Pos, "A reboot cannot be part of a run under --confirm-within: the host's timer would not outlive it.").
		WithHint("Leave it out with --skip-tags, and reboot in a run of its own.")
}

// Raw implements [fleet.Fleet]. No helper sees the line, so the journal is told of it first.
func (k *Keeper) Raw(ctx context.Context, to *fleet.Target, line string, stdin []byte, live io.Writer) (connection.Output, error) {
	if to.Settings.Slow.Scripted { // it has passed the gate
		return k.Fleet.Raw(ctx, to, line, stdin, live)
	}
	if k.Within > 0 && Reboots(to.Task) {
		return connection.Output{}, RefuseReboot(to.Task)
	}
	r, j, err := k.take(ctx, to)
	if err != nil {
		return connection.Output{}, err
	}
	j.Order = k.order.Add(1)
	k.mu.Lock()
	action, told := collection.Short(to.Task.Action), r.noted == to.Task
	r.noted = to.Task
	k.mu.Unlock()
	var note *wire.Call
	switch {
	case j.Handler && (action == "raw" || action == "script" && len(stdin) > 0):
		note = journal.HandlerCall(j, to.Settings.Shell, line, stdin)
	case told || j.ReadsOnly || j.Handler && action == "script":
	case Reboots(to.Task):
		note = journal.LostCall(j, "it rebooted the host")
	default:
		note = journal.LostCall(j, "it ran a command")
	}
	if note != nil {
		if _, err := journal.Answer(fleet.CallOne(ctx, k.Fleet, to, note)); err == nil {
			k.learn(r, record.KeptSome)
		} else if !errors.Is(err, launch.ErrCannotRun) {
			return connection.Output{}, err
		} else if err := k.AdmitSlow(to, true); err != nil {
			return connection.Output{}, err
		}
	}
	return k.Fleet.Raw(ctx, to, line, stdin, live)
}

// Close implements [fleet.Fleet]. A timer that has not been confirmed by now runs out.
func (k *Keeper) Close() {
	for _, m := range k.machines {
		m.stopExtending()
	}
	k.Fleet.Close()
}

// Routes returns those of some hosts, or with nil of all, in the order in which they were last used.
func (k *Keeper) Routes(hosts []string) (routes []*Route) {
	k.mu.Lock()
	defer k.mu.Unlock()
	wanted := map[string]bool{}
	for _, host := range hosts {
		wanted[host] = true
	}
	for _, r := range slices.SortedFunc(slices.Values(k.routes), func(a, b *keptRoute) int { return cmp.Compare(a.used, b.used) }) {
		if hosts == nil || wanted[r.Host] {
			routes = append(routes, new(r.Route))
		}
	}
	return routes
}

// machineOf returns the guard of a route's machine. The caller holds the lock.
func (k *Keeper) machineOf(r *keptRoute) *guarded {
	m := k.machines[r.machine()]
	if m == nil {
		m = &guarded{journal: k.Journal, timers: map[string]*timer{}}
		m.journal.Timer = strconv.Itoa(len(k.machines))
		m.alive, m.stop = context.WithCancel(context.Background())
		k.machines[r.machine()] = m
	}
	return m
}
