package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
)

// The names that --fail-on takes.
const (
	gateDrift         = "drift"
	gateNotIdempotent = "not-idempotent"
	gateUnverified    = "unverified"
	gateNoHosts       = "no-hosts"
)

// gates are the conditions under which a run that no host failed still fails.
type gates []string

func newGates(given []string, check bool) (gates, error) {
	g, known := gates(CommaSeparated(given)), []string{gateDrift, gateNotIdempotent, gateUnverified, gateNoHosts}
	for _, name := range g {
		if !slices.Contains(known, name) {
			return nil, exit.Optionsf("--fail-on takes %s, not '%s'. %s", strings.Join(known, ", "), name, diag.DidYouMean(name, known))
		}
	}
	switch {
	case g.has(gateDrift) && !check:
		return nil, exit.Optionsf("--fail-on %s needs --check, or the run would mend what it is to find.", gateDrift)
	case g.has(gateNotIdempotent) && check:
		return nil, exit.Optionsf("--fail-on %s needs a first pass that makes changes, so it cannot go with --check.", gateNotIdempotent)
	}
	return g, nil
}

func (g gates) has(name string) bool { return slices.Contains(g, name) }

// judge returns the names, with an error for each, of the gates that the first pass, or the second if there was one, does not get through.
func (g gates) judge(first, second *console.Tally, run *engine.Engine) (names []string, _ error) {
	var failed []error
	fail := func(name string, code exit.Code, finding string, lines ...string) {
		if g.has(name) {
			names = append(names, name)
			text := strings.Join(append([]string{finding}, lines...), "\n")
			failed = append(failed, exit.With(code, fmt.Errorf("--fail-on %s: %s", name, text)))
		}
	}
	if len(first.Changed.List) > 0 {
		fail(gateDrift, exit.Drift, "these tasks would change something:", first.Changed.Lines("")...)
	}
	if second != nil && len(second.Changed.List) > 0 {
		fail(gateNotIdempotent, exit.NotIdempotent, "these tasks changed something in the second pass:", second.Changed.Lines("")...)
	}
	if hosts := first.Unverified(); len(hosts) > 0 {
		fail(gateUnverified, exit.Unverified, "nothing was verified on "+console.Listed(hosts))
	}
	if len(first.Unmatched) > 0 {
		fail(gateNoHosts, exit.NoHosts, "no host matched the play "+console.Listed(first.Unmatched))
	}
	for _, unmatched := range run.UnmatchedTags(run.Tags) {
		fail(gateNoHosts, exit.NoHosts, diag.Describe(unmatched))
	}
	return slices.Compact(names), errors.Join(failed...)
}
