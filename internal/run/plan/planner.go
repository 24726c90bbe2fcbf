package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/secret/mask"
)

// Planner makes a plan of the run that it guides.
type Planner struct {
	key []byte
	// privateDiffs shows the content of files that not everyone may read.
	privateDiffs bool
	secrets      *mask.Secrets
	actions      *action.Catalog

	mu       sync.Mutex
	machines map[connection.Endpoint]*machine
	hosts    map[string]*hostState
	turns    map[visit]int
	// quiet has the files of tasks under no_log or diff: false.
	quiet map[file]bool
	// everyoneAfter names the step after which nothing is certain on any host.
	everyoneAfter string
	steps         []*planned
}

// hostState is how much can still be known of an inventory host.
type hostState struct {
	// after names the step after which nothing is certain.
	after string
	// varsAfter names the step after which any variable may have another value.
	varsAfter string
	// open counts the steps that are not certain, any of which may fail.
	open int
	// mayNotify is true once a task that is not certain has had a handler.
	mayNotify bool
}

// NewPlanner sets a run's engine up to make a plan, whose digests have a key. It wraps the options' OpenFleet, which must be set.
func NewPlanner(options *engine.Options, key []byte) *Planner {
	p := &Planner{
		key: key, privateDiffs: options.Diff, secrets: &options.Files.Secrets, actions: options.Actions,
		machines: map[connection.Endpoint]*machine{}, hosts: map[string]*hostState{}, turns: map[visit]int{}, quiet: map[file]bool{},
	}
	if options.Ahead != nil {
		options.Ahead.Dress = dress
	}
	open := options.OpenFleet
	options.Files.Guards = append(options.Files.Guards, p.machineOf(connection.Settings{Endpoint: connection.Endpoint{Connection: connection.Local}}))
	options.Guide, options.OpenFleet = p, func(o connection.Options) fleet.Fleet { return overlays{open(o), p} }
	return p
}

// Planning implements [job.Guide].
func (*Planner) Planning() bool { return true }

// Begin implements [job.Guide].
func (p *Planner) Begin(start *event.TaskStart, task *playbook.Task, host string) job.Step {
	return p.begin(start, task, host)
}

func (p *Planner) begin(start *event.TaskStart, task *playbook.Task, host string) *planned {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := visitOf(start, host)
	if p.turns[at]++; p.hosts[host] == nil {
		p.hosts[host] = &hostState{}
	}
	s := &planned{Step: Step{Host: host, Task: at.task, Turn: p.turns[at]}, planner: p, start: start, task: task}
	if after := cmp.Or(p.hosts[host].after, p.everyoneAfter); after != "" {
		s.doubt = "it comes after " + after
	} else if start.Handler && p.hosts[host].mayNotify {
		s.doubt = "a task that is not certain may notify it"
	}
	if after := p.hosts[host].varsAfter; after != "" {
		s.varsDoubt = "its condition or loop may depend on variables that " + after + " sets"
	}
	return s
}

// Meta implements [job.Guide]. A condition that is not known counts as false.
func (p *Planner) Meta(start *event.TaskStart, host string, holds bool, err error) (bool, error) {
	s := p.begin(start, &playbook.Task{}, host)
	unknown, isUnknown := errors.AsType[value.Unknown](err)
	if err == nil && (!holds || s.varsDoubt == "") || err != nil && !isUnknown && s.doubt == "" {
		return holds, err
	}
	s.shown.Kind, s.shown.Reason, s.Opens = planreport.Unknown, cmp.Or(string(unknown), s.varsDoubt, s.doubt), AllHosts
	p.keep(s)
	return false, nil
}

// Rescuable implements [job.Guide]. The section is listed and not followed, since the plan takes each step to succeed.
func (p *Planner) Rescuable(host string) func(rescue []*event.TaskStart) {
	open := func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return cmp.Or(p.hosts[host], &hostState{}).open
	}
	before := open()
	return func(rescue []*event.TaskStart) {
		if open() == before {
			return
		}
		for _, start := range rescue {
			s := p.begin(start, &playbook.Task{}, host)
			s.shown.Kind, s.shown.Reason = planreport.Unknown, "it is in a rescue section, and a task of its block is not certain to succeed"
			p.keep(s)
		}
	}
}

func (p *Planner) keep(s *planned) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[s.Host]
	s.Open = s.Open || s.shown.Kind == planreport.Unknown
	if h.mayNotify = h.mayNotify || s.Open && s.shown.Kind != "" && s.task.Keywords[playbook.Notify] != nil; s.Opens == AllHosts {
		p.everyoneAfter = cmp.Or(p.everyoneAfter, s.name())
	} else if s.Opens == ItsHost {
		h.after = cmp.Or(h.after, p.everyoneAfter, s.name())
	}
	if s.setsAnything {
		h.varsAfter = cmp.Or(h.varsAfter, s.name())
	}
	if s.Open {
		h.open++
	}
	if other, shared := strings.CutPrefix(s.doubt, sharedWith); shared {
		// Next time this host may be the first.
		for _, earlier := range p.steps {
			if earlier.Host == other && earlier.Task == s.Task && earlier.shown.Kind == planreport.Certain {
				earlier.shown.Kind, earlier.shown.Reason, earlier.Open = planreport.Likely, sharedWith+s.Host, true
			}
		}
	}
	if s.shown.Kind != "" || s.Open || len(s.Digests) > 0 {
		p.steps = append(p.steps, s)
	}
}

// Steps returns the plan, once the run has ended.
func (p *Planner) Steps() []Step {
	steps := make([]Step, len(p.steps))
	for i, s := range p.steps {
		if steps[i] = s.Step; s.Open {
			steps[i].Digests = nil
		} else {
			steps[i].Changes = s.shown.Changes
		}
		if s.Opens == "" {
			steps[i].Turn = 0
		} else if s.start.Handler {
			steps[i].Turn = 1 // it may have run more often here than it will
		}
	}
	return steps
}

// Report returns the plan for people and programs, once the run has ended.
func (p *Planner) Report() *planreport.Report {
	report := planreport.New(slices.Sorted(maps.Keys(p.hosts)))
	closed := p.closedFiles()
	for _, s := range p.steps {
		if s.ran && !slices.Contains(report.Ran, s.title()) {
			report.Ran = append(report.Ran, s.title())
		}
		if s.shown.Diff = s.shownDiff(closed); s.shown.Kind != "" {
			task := planreport.Task{Name: s.title(), File: s.start.Pos.File, Line: s.start.Pos.Line, Handler: s.start.Handler}
			report.Add(task, s.Turn, s.Host, masked(s.shown, p.secrets.Masker(false)))
		}
	}
	report.Finish()
	return report
}
