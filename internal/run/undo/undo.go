package undo

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// Undo takes a run back, as far as some of its routes led.
type Undo struct {
	Fleet fleet.Fleet
	// Journal names the run, and has the limits of the undo's own journal.
	Journal wire.Journal
	// By is the id of the undo's own run. It is empty where a run takes itself back, which cannot be undone.
	By    string
	Forks int

	machines []*machine
	order    atomic.Int64
}

// A machine is taken back as a whole, in one order, or not at all.
type machine struct {
	routes   []*Route
	byNumber map[int64]*Route
	plan     *journal.Plan
	// through has the route by which each item was listed.
	through map[*journal.Item]*Route
	// asked is the kind of connection by which it was, if it was.
	asked string
	err   error
}

// byMachine divides routes, and keeps their order.
func byMachine(routes []*Route) (groups [][]*Route) {
	at := map[string]int{}
	for _, r := range routes {
		if _, seen := at[r.machine()]; !seen {
			at[r.machine()], groups = len(groups), append(groups, nil)
		}
		groups[at[r.machine()]] = append(groups[at[r.machine()]], r)
	}
	return groups
}

func hostsOf(routes []*Route) (hosts []string) {
	for _, r := range routes {
		hosts = append(hosts, r.Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Prepare asks the hosts what there is to do, and changes nothing. The routes are in the order in which they were used.
func (u *Undo) Prepare(ctx context.Context, routes []*Route) {
	for _, group := range byMachine(routes) {
		m := &machine{routes: group, byNumber: map[int64]*Route{}, through: map[*journal.Item]*Route{}, plan: &journal.Plan{}}
		for _, r := range group {
			m.byNumber[int64(r.Number)] = r
		}
		u.machines = append(u.machines, m)
	}
	each(u.machines, u.Forks, func(m *machine) { m.err = u.list(ctx, m) })
}

// list reads each account's journal. The run may have shut its own first way in, so the latest is tried first, and one
// that fails does not count if another leads to the same account.
func (u *Undo) list(ctx context.Context, m *machine) error {
	var numbers []int64
	for _, r := range m.routes {
		numbers = append(numbers, int64(r.Number))
	}
	var items []*journal.Item
	var reader *Route
	found, listed, read := map[int]bool{}, map[string]bool{}, map[string]bool{}
	tried, failures := map[connection.Settings]bool{}, map[string]error{}
	missing := func(r *Route) bool { return r.Kept != record.KeptNothing && !found[r.Number] }
	for _, r := range m.routes {
		if r.Kept == record.KeptNoJournal {
			found[r.Number], items = true, append(items, &journal.Item{
				Route: int64(r.Number), Task: "the tasks that went the slow way", Verdict: journal.Lost, Why: "it keeps no journal",
			})
		}
	}
	for _, r := range slices.Backward(m.routes) {
		if r.Kept == record.KeptNoJournal || r.Target != nil && tried[r.Target.Settings] || !slices.ContainsFunc(m.routes, func(o *Route) bool { return o.account() == r.account() && missing(o) }) {
			continue
		}
		answer, err := []string(nil), r.Err
		if err == nil {
			tried[r.Target.Settings], m.asked = true, r.Connection
			answer, err = journal.Answer(fleet.CallOne(ctx, u.Fleet, r.Target, journal.ListCall(u.Journal, numbers, u.By)))
		}
		if err == nil {
			reader = r
		}
		failures[r.account()], read[r.account()] = cmp.Or(failures[r.account()], err), read[r.account()] || err == nil
		for _, item := range journal.ReadItems(answer) {
			if m.byNumber[item.Route] != nil && !listed[item.ID] {
				found[int(item.Route)], listed[item.ID], m.through[item], items = true, true, r, append(items, item)
			}
		}
	}
	for _, r := range m.routes {
		switch {
		case !missing(r):
		case !read[r.account()] && u.isGone(ctx, r.account(), reader):
			found[r.Number], items = true, append(items, &journal.Item{
				Route: int64(r.Number), Subject: "the changes of " + r.account(), Verdict: journal.Lost,
				Why: "there is no such account now. Once there is, undo this run again",
			})
		case !read[r.account()], r.Kept == record.KeptSome && failures[r.account()] != nil:
			return failures[r.account()]
		case r.Kept == record.KeptSome:
			return diag.Errorf(diag.Execution, diag.Pos{}, "%s no longer has all of the run's journal, so nothing is taken back there.", r.Machine).
				WithHint("Journals go with age and size: see the settings undo_days and undo_limit.")
		}
	}
	m.plan = journal.NewPlan(items)
	return nil
}

// isGone asks by a route that works whether an account has been removed, by the run or by an undo of it.
func (u *Undo) isGone(ctx context.Context, account string, by *Route) bool {
	if by == nil || account == "" {
		return false
	}
	answer, err := journal.Answer(fleet.CallOne(ctx, u.Fleet, by.Target, journal.AccountCall(u.Journal, account)))
	return err == nil && len(answer) == 0
}

// Routes returns the routes of the undo's own run.
func (u *Undo) Routes() (routes []record.Route) {
	for _, m := range u.machines {
		busy := map[int64]bool{}
		for _, item := range m.plan.Items {
			busy[item.Route] = true
		}
		for _, r := range m.routes {
			kept := r.Route
			if kept.Kept = record.KeptNothing; busy[int64(r.Number)] && r.Kept != record.KeptNoJournal {
				kept.Kept = record.KeptUnknown
			}
			routes = append(routes, kept)
		}
	}
	return routes
}

// Take does what has been prepared.
func (u *Undo) Take(ctx context.Context) {
	each(u.machines, u.Forks, func(m *machine) {
		sameAccount := func(a, b *journal.Item) bool { return m.through[a] == m.through[b] }
		for at := 0; at < len(m.plan.Items); {
			var batch []*journal.Item
			if batch, at = m.plan.Next(at, sameAccount); batch == nil {
				return
			}
			j := u.Journal
			j.Order = u.order.Add(1)
			outcomes, err := journal.Answer(fleet.CallOne(ctx, u.Fleet, m.through[batch[0]].Target, journal.TakeCall(j, batch, u.By)))
			if err != nil { // what comes before these must wait for them
				m.plan.Items, m.err = m.plan.Items[:slices.Index(m.plan.Items, batch[0])], err
				return
			}
			m.plan.Settle(batch, outcomes)
		}
	})
}

// Outcomes returns what is foreseen for each host or, after [Undo.Take], what has become of it.
func (u *Undo) Outcomes() Outcomes {
	outcomes := Outcomes{}
	for _, m := range u.machines {
		for _, host := range hostsOf(m.routes) {
			o := outcomes.of(host)
			o.Err, o.Connection = cmp.Or(o.Err, m.err), cmp.Or(o.Connection, m.asked)
		}
		items := map[[2]string][]*journal.Item{}
		for _, item := range m.plan.Items {
			r := m.byNumber[item.Route]
			items[[2]string{r.Host, r.Machine}] = append(items[[2]string{r.Host, r.Machine}], item)
		}
		for _, r := range m.routes {
			key, where := [2]string{r.Host, r.Machine}, ""
			if r.Machine != r.Host {
				where = "on " + r.Machine + ": "
			}
			outcomes[r.Host].add(where, items[key])
			delete(items, key)
		}
	}
	return outcomes
}
