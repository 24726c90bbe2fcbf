package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/wire/taskresult"
)

// UnfinishedLines says, in indented lines, which hosts have which plays left, and which handlers they are owed.
func UnfinishedLines(all []runresult.Unfinished) (lines []string) {
	var labels []string
	hosts := map[string][]string{}
	add := func(label, host string) {
		if hosts[label] == nil {
			labels = append(labels, label)
		}
		hosts[label] = append(hosts[label], host)
	}
	for _, u := range all {
		if u.Play != "" {
			add("unfinished in the play "+strconv.Quote(u.Play), u.Host)
		} else {
			add("unfinished", u.Host)
		}
	}
	for _, u := range all {
		for _, owed := range u.Owed {
			add("owed the handler "+strconv.Quote(owed.Handler), u.Host)
		}
	}
	for _, label := range labels {
		lines = append(lines, "  "+OneLine(label+": "+Listed(hosts[label])))
	}
	return lines
}

// SoFar is a sink that knows what each host has done, for a run that may end without a recap. The zero SoFar is ready.
type SoFar struct {
	hosts map[string]*hostSoFar
}

type hostSoFar struct {
	verdicts map[string]int
	// last is the latest task that it began, and busy is true until that has a result.
	last *event.TaskStart
	busy bool
}

// Emit implements [event.Sink].
func (s *SoFar) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.HostStart:
		h := s.host(e.Host)
		h.last, h.busy = e.Task, true
	case *event.Result:
		if h := s.host(e.Host); e.Item == nil {
			h.verdicts[e.State.Verdict(e.Ignored, e.Rescued)]++
			h.last, h.busy = e.Task, false
		}
	}
}

func (s *SoFar) host(name string) *hostSoFar {
	if s.hosts == nil {
		s.hosts = map[string]*hostSoFar{}
	}
	if s.hosts[name] == nil {
		s.hosts[name] = &hostSoFar{verdicts: map[string]int{}}
	}
	return s.hosts[name]
}

// Lines gives an indented line for each host that began a task.
func (s *SoFar) Lines() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(s.hosts)) {
		h, where := s.hosts[name], "last"
		var counts []string
		for _, verdict := range taskresult.Verdicts() {
			if n := h.verdicts[verdict]; n > 0 {
				counts = append(counts, fmt.Sprint(n, " ", verdict))
			}
		}
		if h.busy {
			where = "cut short in"
		}
		lines = append(lines, OneLine(fmt.Sprintf("  %s: %s; %s %q", name, cmp.Or(strings.Join(counts, ", "), "nothing done"), where, h.last.Title)))
	}
	return lines
}
