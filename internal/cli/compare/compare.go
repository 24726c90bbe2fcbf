package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Comparison is what a [Report] is made from.
type Comparison struct {
	Ansible, Muster *Run
	// Repeats are further runs of muster. What differs between its own runs says nothing about Ansible.
	Repeats []*Run
	Secrets *mask.Secrets
	// ShowSecrets leaves in all but what no_log hides.
	ShowSecrets bool
	// Dir is the folder that paths are given from.
	Dir string
}

// builder is a report in the making.
type builder struct {
	*Comparison
	*Report
	window window
	// folded finds the entry that a host joins, by all that the entry says.
	folded map[findingKey]*Finding
	gaps   map[gapKey]*Gap
}

// Report compares the runs.
func (c *Comparison) Report() *Report {
	b := &builder{Comparison: c, window: window{c.Ansible.Began, time.Now()}, folded: map[findingKey]*Finding{}, gaps: map[gapKey]*Gap{}}
	b.Report = &Report{
		Version: formatVersion, Sides: Sides{b.side(c.Ansible), b.side(c.Muster)}, repeats: len(c.Repeats),
		Differences: []*Finding{}, SetApart: []*Finding{}, NotCompared: []*Gap{}, Callbacks: append([]string{}, c.Ansible.callbacks...),
	}
	hosts := maps.Clone(c.Ansible.hosts)
	maps.Copy(hosts, c.Muster.hosts)
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		b.host(host)
	}
	b.Hosts = len(hosts)
	for _, findings := range [][]*Finding{b.Differences, b.SetApart} {
		slices.SortStableFunc(findings, func(x, y *Finding) int { return cmp.Compare(x.order, y.order) })
	}
	return b.Report
}

func (b *builder) side(r *Run) Side {
	return Side{Version: r.Version, Seconds: r.Took.Round(time.Millisecond).Seconds(), Stopped: b.masker(true).Text(r.Stopped)}
}

func (b *builder) host(host string) {
	ours := b.Muster.hosts[host]
	again, steady := map[*task][]*task{}, true
	for _, repeat := range b.Repeats {
		for _, s := range align(ours, repeat.hosts[host]) {
			if steady = steady && s.shared; s.shared {
				again[s.left[0]] = append(again[s.left[0]], s.right[0])
			}
		}
	}
	random := false // whether chance had a say in the last task, as in the choice of an include
	for _, s := range align(b.Ansible.hosts[host], ours) {
		if s.shared {
			random = s.left[0].random
			p := &pair{builder: b, host: host, theirs: s.left[0], ours: s.right[0], again: again[s.right[0]]}
			p.compare()
			continue
		}
		b.chancy = b.chancy || random
		for side, tasks := range [][]*task{s.left, s.right} {
			if len(tasks) > 0 {
				b.alone(host, tasks, side == 0, !steady && b.repeatsDisagreeOn(host, tasks[0]))
			}
		}
	}
}

// repeatsDisagreeOn reports whether some of muster's runs came to a task more often than others.
func (b *builder) repeatsDisagreeOn(host string, t *task) bool {
	var counts []int
	for _, run := range append([]*Run{b.Muster}, b.Repeats...) {
		n := 0
		for _, other := range run.hosts[host] {
			if other.pos == t.pos {
				n++
			}
		}
		counts = append(counts, n)
	}
	return !allEqual(counts)
}

// alone reports tasks in a row that only one side came to.
func (b *builder) alone(host string, tasks []*task, underAnsible, varying bool) {
	ran, missed := "came to this task", "did not"
	if len(tasks) > 1 {
		ran += fmt.Sprintf(" and %d more", len(tasks)-1)
	}
	d := detail{kind: KindTasks, ansible: ran, muster: missed}
	if !underAnsible {
		d.ansible, d.muster = "did not", ran
	}
	if varying {
		d.excuse = byChance
	}
	b.find(host, tasks[0], d)
}

// pair is a task on a host, as both sides ran it.
type pair struct {
	*builder
	host         string
	theirs, ours *task
	// again is the same task in the repeats that came to it.
	again []*task
	// These hold if they do for any item on either side.
	noLog, secret, unordered bool
	// item counts from 1 through a loop.
	item  int
	label any
}

func (p *pair) compare() {
	for _, t := range []*task{p.theirs, p.ours} {
		for _, r := range append([]*result{t.result}, t.items...) {
			p.noLog, p.unordered = p.noLog || r.noLog, p.unordered || r.unordered
			p.secret = p.secret || r.secret || r.call != nil && r.call.quiet
		}
	}
	theirs, ours := p.theirs.parts(), p.ours.parts()
	if len(p.theirs.items) != len(p.ours.items) {
		p.Compared++
		p.compareLengths()
		return
	}
	if p.unordered {
		theirs = p.inOurOrder(theirs, ours)
	}
	for i := range ours {
		if len(p.ours.items) > 0 {
			p.item, p.label = i+1, ours[i].label
		}
		var again []*result
		for _, t := range p.again {
			if len(t.items) == len(p.ours.items) {
				again = append(again, t.parts()[i])
			}
		}
		p.compareResults(theirs[i], ours[i], again)
	}
	p.item, p.label = 0, nil
	if len(p.ours.items) > 0 && slices.EqualFunc(theirs, ours, func(a, b *result) bool { return a.state == b.state }) {
		p.compareStates(p.theirs.result, p.ours.result, nil)
	}
	if p.theirs.state == taskresult.Failed && p.ours.state == taskresult.Failed && p.ours.fatal {
		p.gap(p.host, p.ours, GapFailed)
	}
}

func (p *pair) compareLengths() {
	describe := func(t *task) string {
		if len(t.items) == 0 {
			return p.describe(t.result) + ", without items"
		}
		return diag.Counted(len(t.items), "item")
	}
	d := detail{kind: KindItems, ansible: describe(p.theirs), muster: describe(p.ours)}
	if slices.ContainsFunc(p.again, func(t *task) bool { return len(t.items) != len(p.ours.items) }) {
		d.excuse = byChance
	}
	p.report(d)
}

// inOurOrder moves each of Ansible's items to where muster has one with the same arguments.
func (p *pair) inOurOrder(theirs, ours []*result) []*result {
	type likeness struct {
		state taskresult.State
		args  string
	}
	likenessOf := func(r *result) likeness {
		if r.call == nil {
			return likeness{state: r.state}
		}
		return likeness{args: r.call.args.Value()}
	}
	places := map[likeness][]int{}
	for i, r := range ours {
		places[likenessOf(r)] = append(places[likenessOf(r)], i)
	}
	var rest []*result
	moved := make([]*result, len(ours))
	for _, r := range theirs {
		if free := places[likenessOf(r)]; len(free) > 0 {
			moved[free[0]], places[likenessOf(r)] = r, free[1:]
		} else {
			rest = append(rest, r)
		}
	}
	for i := range moved {
		if moved[i] == nil {
			moved[i], rest = rest[0], rest[1:]
		}
	}
	if !slices.Equal(moved, theirs) {
		p.report(detail{kind: KindItems, ansible: "one order", muster: "another", excuse: byOrder})
	}
	return moved
}

func (p *pair) compareResults(theirs, ours *result, again []*result) {
	if theirs.state == taskresult.Unreachable && ours.state == taskresult.Unreachable && p.ours.fatal {
		p.gap(p.host, p.ours, GapUnreachable)
		return
	}
	p.Compared++
	if theirs.call != nil && ours.call != nil {
		p.compareArguments(theirs.call, ours.call, again)
	}
	p.compareStates(theirs, ours, again)
	switch {
	case theirs.state != ours.state:
	case (theirs.call == nil) != (ours.call == nil) && (ours.state == taskresult.Failed || ours.state == taskresult.Skipped):
		d := detail{kind: KindState, ansible: p.describeFully(theirs), muster: p.describeFully(ours)}
		if slices.ContainsFunc(again, func(r *result) bool { return (r.call == nil) != (ours.call == nil) }) {
			d.excuse = byChance
		}
		p.report(d)
	case ours.call != nil && ours.call.replayed:
		p.gap(p.host, p.ours, GapRanOnce)
	case ours.unchecked:
		p.gap(p.host, p.ours, GapCheckMode)
	case ours.state == taskresult.Changed && theirs.call != nil && ours.call != nil:
		p.compareDiffs(theirs.call, ours.call, again)
	}
}

func (p *pair) compareStates(theirs, ours *result, again []*result) {
	if theirs.state == ours.state {
		return
	}
	d := detail{kind: KindState, ansible: p.describe(theirs), muster: p.describe(ours), excuse: excuseState(p.ours.module, theirs.state, ours.state)}
	if slices.ContainsFunc(again, func(r *result) bool { return r.state != ours.state }) {
		d.excuse = byChance
	}
	p.report(d)
}

// describe returns a result's state, with the message of a failure.
func (p *pair) describe(r *result) string {
	if r.message == "" || p.hidden() {
		return string(r.state)
	}
	return string(r.state) + ": " + shorten(p.masker(false).Text(r.message))
}

// describeFully tells apart two results of one state, of which only one came as far as the action.
func (p *pair) describeFully(r *result) string {
	switch {
	case r.state == taskresult.Skipped && r.call == nil:
		return "skipped by its condition"
	case r.state == taskresult.Skipped:
		return "would run, but for check mode"
	case r.call == nil:
		return "before it ran, " + p.describe(r)
	}
	return p.describe(r)
}

func (p *pair) hidden() bool { return p.noLog || p.secret && !p.ShowSecrets }

// report adds a finding whose two sides are fit to be shown.
func (p *pair) report(d detail) {
	if d.item = p.item; p.label != nil && !p.hidden() {
		d.label = shorten(text(p.masker(false).Value(p.label)))
	}
	p.chancy = p.chancy || d.excuse == excuse{} && p.theirs.random
	p.find(p.host, p.ours, d)
}
