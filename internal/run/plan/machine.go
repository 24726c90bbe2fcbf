package plan

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"unique"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// machine has the pending changes of one machine, which several inventory hosts and accounts may reach.
type machine struct {
	mu      sync.Mutex
	pending []pending
	told    map[reader]told
	// changed has each path at or below which something is made, altered or removed. It is true for the removed ones.
	changed map[string]bool
}

// told is how many of a machine's changes a helper has been told of, and how many that has made with the doubts about them.
type told struct{ changes, known int }

// reader is an inventory host's helper for one account.
type reader struct{ host, account string }

// pending is a change, with the helper that foresaw it.
type pending struct {
	wire.Pending
	by   reader
	task *playbook.Task
}

// sharedWith starts the doubt about a path that the same task changes for another inventory host, since their order may differ next time.
const sharedWith = "its machine is also changed for "

// news returns what a helper has yet to be told. An account learns what another is to write only if it could read that.
func (m *machine) news(to reader, task *playbook.Task) (news []wire.Pending) {
	for _, p := range m.pending[m.told[to].changes:] {
		if p.Kind == wire.Made && !p.Public && to.account != p.by.account && to.account != "root" {
			p.Text, p.Withheld = "", true
		}
		if news = append(news, p.Pending); p.by.host != to.host && p.task == task && p.Kind != wire.Doubted {
			news = append(news, wire.Pending{Kind: wire.Doubted, Path: p.Path, Text: sharedWith + p.by.host})
		}
	}
	return news
}

// overlays is the hosts, with each call of a plan seeing its machine's pending changes.
type overlays struct {
	fleet.Fleet
	planner *Planner
}

// machineOf returns the machine that some settings reach, by whatever name and account.
func (p *Planner) machineOf(s connection.Settings) *machine {
	at := connection.Endpoint{Connection: s.Connection}
	if s.Connection != connection.Local {
		at.Zone, at.Host, at.Port, at.Args, at.CommonArgs, at.ExtraArgs = s.Zone, s.Host, s.Port, s.Args, s.CommonArgs, s.ExtraArgs
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.machines[at] == nil {
		p.machines[at] = &machine{told: map[reader]told{}, changed: map[string]bool{}}
	}
	return p.machines[at]
}

func readerOf(host string, s connection.Settings) reader {
	if s.Become.Method != "" {
		return reader{host, s.Become.User}
	}
	return reader{host, s.User}
}

// Call first tries without the machine's lock, which a converged fleet thus never waits for. Results are delivered only
// after that, since one may lead to another call.
func (o overlays) Call(ctx context.Context, to *fleet.Target, calls []*wire.Call, deliver func(int, *wire.Result)) error {
	if !slices.ContainsFunc(calls, func(call *wire.Call) bool { return call.Plan != nil }) {
		return o.Fleet.Call(ctx, to, calls, deliver)
	}
	for _, call := range calls {
		dress(to, call)
	}
	m, by := o.planner.machineOf(to.Settings), readerOf(to.Host, to.Settings)
	m.mu.Lock()
	ask, known := o.prepare(m, by, to, calls)
	seen := len(m.pending)
	m.mu.Unlock()
	results, err := ask(ctx)

	m.mu.Lock()
	if err == nil && slices.ContainsFunc(results, func(r *wire.Result) bool {
		return r.Forecast == nil || r.Forecast.Resend || len(r.Forecast.Pending) > 0 && len(m.pending) > seen
	}) {
		m.told[by], seen = told{}, len(m.pending)
		ask, known = o.prepare(m, by, to, calls)
		results, err = ask(ctx)
	}
	now := told{seen, known}
	for _, r := range results {
		for _, p := range cmp.Or(r.Forecast, &wire.Forecast{}).Pending {
			p.Text = unique.Make(p.Text).Value() // a fleet's hosts mostly get the same files
			m.add(pending{p, by, to.Task})
			now.changes, now.known = now.changes+1, now.known+1
		}
	}
	m.told[by] = now
	m.mu.Unlock()
	for i, r := range results {
		deliver(i, r)
	}
	return err
}

// dress makes a call part of a plan, which shows every diff that its task does not forbid.
func dress(to *fleet.Target, call *wire.Call) {
	call.Plan, call.Diff = &wire.Plan{}, call.Diff || to.Task.Keywords[playbook.Diff] == nil
}

// prepare has the first of some calls bring the helper up to date, and returns the function that makes them
// and how many changes the helper then knows.
func (o overlays) prepare(m *machine, by reader, to *fleet.Target, calls []*wire.Call) (func(context.Context) ([]*wire.Result, error), int) {
	known, news := m.told[by].known, m.news(by, to.Task)
	for i, call := range calls {
		plan := &wire.Plan{Key: hostKey(o.planner.key, by.host), Overlay: fmt.Sprintf("%p %q", m, by), Known: wire.KnownAll}
		if call.Plan = plan; i == 0 {
			plan.Known, plan.Pending = known, news
		}
	}
	return func(ctx context.Context) (results []*wire.Result, err error) {
		err = o.Fleet.Call(ctx, to, calls, func(_ int, r *wire.Result) { results = append(results, r) })
		return results, err
	}, known + len(news)
}

// doubt says that nothing is known at or below a path any more.
func (m *machine) doubt(by reader, path, why string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.add(pending{wire.Pending{Kind: wire.Doubted, Path: path, Text: why}, by, nil})
}

func (m *machine) add(p pending) {
	if m.pending = append(m.pending, p); p.Kind == wire.Doubted {
		return
	}
	for at := p.Path; len(at) > 1; at = filepath.Dir(at) {
		m.changed[at] = m.changed[at] || at == p.Path && p.Kind == wire.Gone
	}
}

// CheckPath returns a [value.Unknown] for a path of the controller that is not yet as the run will find it.
func (m *machine) CheckPath(path string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.changed) == 0 {
		return nil
	}
	target := pathexpand.RealHere(path)
	_, changed := m.changed[target]
	for dir := filepath.Dir(target); !changed && len(dir) > 1; dir = filepath.Dir(dir) {
		changed = m.changed[dir]
	}
	if changed {
		return value.Unknown("it reads " + target + " on the controller, which an earlier task changes")
	}
	return nil
}

// hasAccountsPending reports whether who may do what on the machine is still to change.
func (m *machine) hasAccountsPending() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.pending, func(p pending) bool { return p.Path == "/etc/passwd" || p.Path == "/etc/group" })
}

func (m *machine) isUntouched() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.pending) == 0
}
