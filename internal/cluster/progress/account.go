package progress

import (
	"cmp"
	"slices"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/review"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Account is what the controllers that a run has had so far have made of it. It is safe for concurrent use.
type Account struct {
	Launched, Closing bool
	// Review is that with which the run was launched, or nil.
	Review *Review

	targets []string
	hosts   map[string]*host
	plays   map[string]*play
	current *play
	ledger  unfinished.Ledger
	ties    []review.Tie
}

type host struct {
	started bool
	// busy is true from its start in a play to its end there.
	busy bool
	// out is how it has left the run, unless that is [engine.Unstarted].
	out    engine.Fate
	counts taskresult.Counts
	// taken is true once no later controller may do anything for it. Left is what it lacks then, or nil.
	taken bool
	left  *runresult.Unfinished
}

// lost reports whether the outcome of a host that is taken is not known.
func (h *host) lost() bool {
	return h.busy || h.out == engine.Lost || h.out == engine.Unstarted && h.left != nil
}

type play struct {
	key      string
	begun    bool
	expected []string
	through  map[string]bool
	// hasTaken, hasLost and hasWaiting say what kinds of host it has.
	hasTaken, hasLost, hasWaiting bool
}

func newAccount() *Account { return &Account{hosts: map[string]*host{}, plays: map[string]*play{}} }

func (a *Account) play(key string) *play {
	if a.plays[key] == nil {
		a.plays[key] = &play{key: key, through: map[string]bool{}}
	}
	return a.plays[key]
}

func (a *Account) host(name string) *host {
	if a.hosts[name] == nil {
		a.hosts[name] = &host{}
	}
	return a.hosts[name]
}

func (a *Account) add(e Entry) {
	switch {
	case e.Review != nil && len(a.targets) == 0:
		a.Review, a.ties = e.Review, e.Review.Ties
	case e.Launch:
		a.Launched, a.Closing, a.targets = true, false, union(a.targets, e.Targets)
	case e.Play != "":
		a.current = a.play(e.Play)
		a.current.begun = true
	case e.Started != "":
		h := a.host(e.Started)
		h.started, h.busy = true, true
	case e.Ledger != nil:
		if a.ledger.Add(*e.Ledger); e.Ledger.Kind == unfinished.Expected {
			a.play(e.Ledger.Play).expected = e.Ledger.Hosts
		}
	case e.Tie != nil:
		a.ties = append(a.ties, *e.Tie)
	case e.Closing:
		a.Closing = true
	}
	for _, end := range e.Ends {
		h := a.host(end.Host)
		if h.busy, h.counts = false, end.Counts; end.Fate != engine.Through {
			h.out = end.Fate
			continue
		}
		if a.current.through[end.Host] = true; h.out != engine.Lost {
			h.out = engine.Unstarted // its errors may have been cleared
		}
		a.ledger.Add(unfinished.Entry{Kind: unfinished.Finished, Play: a.current.key, Hosts: []string{end.Host}})
	}
}

func union(first, second []string) []string {
	known := make(map[string]bool, len(first))
	for _, name := range first {
		known[name] = true
	}
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(second), func(name string) bool { return known[name] }))
}

// handOver follows the last entry of a controller. A host that has had no call, and has plays left, is the next one's.
func (a *Account) handOver() {
	left := map[string]*runresult.Unfinished{}
	for _, u := range a.ledger.Unfinished() {
		left[u.Host] = &u
	}
	for name, h := range a.hosts {
		if !h.taken && (h.started || h.out != engine.Unstarted || left[name] == nil) {
			if h.taken, h.left = true, left[name]; h.lost() {
				h.left = cmp.Or(h.left, &runresult.Unfinished{Host: name})
			}
		}
	}
	for _, p := range a.plays {
		p.hasTaken, p.hasLost, p.hasWaiting = false, false, false
		for _, name := range p.expected {
			fate := a.Earlier(p.key, name).Fate
			p.hasTaken, p.hasLost, p.hasWaiting = p.hasTaken || fate != engine.Unstarted, p.hasLost || fate == engine.Lost, p.hasWaiting || fate == engine.Unstarted
		}
	}
}

// Taken reports whether a host is one for which no later controller may do anything.
func (a *Account) Taken(name string) bool { return a.hosts[name] != nil && a.hosts[name].taken }

// Earlier is part of [engine.Custody].
func (a *Account) Earlier(play, name string) engine.HostEnd {
	if !a.Taken(name) {
		return engine.HostEnd{Host: name}
	}
	h := a.hosts[name]
	end := engine.HostEnd{Host: name, Fate: h.out, Counts: h.counts}
	switch p := a.plays[play]; {
	case p != nil && p.through[name], !h.lost() && h.out == engine.Unstarted:
		end.Fate = engine.Through
	case h.lost():
		end.Fate, end.Counts.Unreachable = engine.Lost, 1
	}
	return end
}

// Lost returns the hosts that were started, and whose outcomes are not known.
func (a *Account) Lost() (names []string) {
	for name, h := range a.hosts {
		if h.taken && h.lost() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Result returns that of a run which goes no further. The exit code is nil where its controller was lost.
func (a *Account) Result(status runresult.Status, exitCode *int) runresult.RunResult {
	if !a.Launched {
		return runresult.NotLaunched(nil, status)
	}
	r := runresult.Interrupted(a.targets, status, exitCode)
	if r.Targets = nil; !a.ledger.Empty() {
		r.Unfinished = a.ledger.Unfinished()
	}
	return a.Over(r)
}

// Over returns a later controller's result, with the hosts that were taken before as they were left.
func (a *Account) Over(r runresult.RunResult) runresult.RunResult {
	stats, lost := runresult.Stats{}, a.Lost()
	var targets []string
	for _, t := range r.Targets {
		switch targets = append(targets, t.Host); {
		case a.Taken(t.Host) || t.Outcome == runresult.NotStarted:
		case t.Outcome == runresult.Indeterminate:
			lost = append(lost, t.Host)
		default:
			stats[t.Host] = t.Counts
		}
	}
	targets = union(a.targets, targets)
	others := slices.DeleteFunc(slices.Clone(r.Unfinished), func(u runresult.Unfinished) bool { return a.Taken(u.Host) })
	r.Unfinished = nil
	for _, name := range targets {
		if h := a.hosts[name]; a.Taken(name) {
			if h.counts != (taskresult.Counts{}) {
				stats[name] = h.counts
			}
			if h.left != nil {
				r.Unfinished = append(r.Unfinished, *h.left)
			}
		}
	}
	r.Unfinished = append(r.Unfinished, others...)
	r.Targets, r.TargetSummary = runresult.Outcomes(targets, &stats)
	return r.WithLost(lost)
}
