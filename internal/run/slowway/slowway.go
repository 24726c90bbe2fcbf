// Package slowway keeps track of the hosts that go the slow way: those that get no helper, and whose tasks run
// Ansible's own action plugins and modules.
package slowway

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire/launch"
)

// Hosts is what a run has learnt of the slow way. Set its fields before the first task; its methods may then be called at
// the same time.
type Hosts struct {
	Ansible action.Ansible
	// Gates are asked before each task that goes the slow way, and may refuse it. MayAct is false where it only reads.
	Gates []func(to *fleet.Target, mayAct bool) error

	// learnt has the connection.Slow of each endpoint at which a helper has failed. Most runs have none.
	learnt    sync.Map
	anyLearnt atomic.Bool

	mu sync.Mutex
	// untold has the hosts by their reason, and told every pair of the two that has been there.
	untold map[string][]string
	told   map[[2]string]bool
}

// Route returns the target on the slow way, or nil if nothing says so far that it has to take it.
func (h *Hosts) Route(to *fleet.Target) *fleet.Target {
	known := to.Settings.Slow
	if h.anyLearnt.Load() {
		if slow, ok := h.learnt.Load(to.Settings.Endpoint); ok {
			known = slow.(connection.Slow)
			known.ByPlugin = known.ByPlugin || to.Settings.Slow.ByPlugin // the task's own become or shell plugin may need that
		}
	}
	if known.Why == "" {
		return nil
	}
	slow := *to
	slow.Settings.Slow = known
	slow.Settings = slow.Settings.Slowly(known.Why)
	slow.Settings.Slow.Scripted = true
	return &slow
}

// Learn sends the later tasks of a target the slow way, for the reason that an error gives.
func (h *Hosts) Learn(to *fleet.Target, cause error) {
	slow := connection.Slow{Why: Reason(cause.Error())}
	if known := h.Route(to); known != nil {
		slow = known.Settings.Slow
	}
	slow.ByPlugin = connection.NeedsTerminal(cause)
	h.learnt.Store(to.Settings.Endpoint, slow)
	h.anyLearnt.Store(true)
}

// Forget has the next task of a target try the helper again, as the host may have changed.
func (h *Hosts) Forget(to *fleet.Target) { h.learnt.Delete(to.Settings.Endpoint) }

// Admit lets a task go the slow way, unless the settings or a gate forbid that.
func (h *Hosts) Admit(to *fleet.Target, mayAct bool) error {
	if why := to.Settings.Slow.Why; to.Settings.NeverSlow {
		return diag.Errorf(diag.Payload, diag.Pos{}, "%s can only go the slow way (%s), and slow_way is never.", to.Machine, why)
	}
	for _, gate := range h.Gates {
		if err := gate(to, mayAct); err != nil {
			return err
		}
	}
	h.Note(to.Machine, to.Settings.Slow.Why)
	return nil
}

// RefuseLock is the gate of a run that is to be alone on its hosts, which only a helper can see to.
func RefuseLock(to *fleet.Target, _ bool) error {
	if to.Machine != to.Host {
		return nil
	}
	return diag.Errorf(diag.Connection, diag.Pos{}, "The host cannot be locked, since it goes the slow way (%s).", to.Settings.Slow.Why).
		WithHint("Run it apart from the others, without --lock.")
}

// Note has [Hosts.News] name a host, once for each reason.
func (h *Hosts) Note(host, why string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.told == nil {
		h.told, h.untold = map[[2]string]bool{}, map[string][]string{}
	}
	if !h.told[[2]string{host, why}] {
		h.told[[2]string{host, why}], h.untold[why] = true, append(h.untold[why], host)
	}
}

// News returns one line about the hosts that have taken the slow way since the last call, or "". A nil Hosts has none.
func (h *Hosts) News() string {
	if h == nil {
		return ""
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	defer clear(h.untold)
	return line(h.untold)
}

// line says which hosts go the slow way, given them by their reason. It is empty where none does.
func line(hosts map[string][]string) string {
	if len(hosts) == 0 {
		return ""
	}
	const mostNamed = 20
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(hosts)) {
		names := slices.Sorted(slices.Values(hosts[why]))
		list := strings.Join(names[:min(len(names), mostNamed)], ", ")
		if more := len(names) - mostNamed; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		parts = append(parts, list+" ("+why+")")
	}
	return "Going the slow way, by Ansible's own modules: " + strings.Join(parts, "; ") + "."
}

// Reason makes a few words of a failure's text, part of which may be a host's.
func Reason(text string) string {
	const longest = 200
	_, cause, found := strings.Cut(text, launch.ErrCannotRun.Error()+": ")
	if found {
		text = "no helper: " + cause
	}
	for _, advice := range []string{"; ", ": take it from", ". ", "\n"} {
		text, _, _ = strings.Cut(text, advice)
	}
	kept := []rune(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, strings.TrimSuffix(text, ".")))
	return cmp.Or(string(kept[:min(len(kept), longest)]), "no helper")
}
