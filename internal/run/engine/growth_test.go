package engine_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run/engine"
)

// TestAllocationFollowsTheJob runs plays at two sizes. One that makes a list of all hosts for each host, or copies all
// handlers or facts for each, allocates more for each at the larger size.
func TestAllocationFollowsTheJob(t *testing.T) {
	const count = `{debug: {msg: "{{ ansible_play_hosts | length }}"}}`
	for name, shape := range map[string]struct {
		// play is on as many hosts as the size, unless it has tasks and handlers that are repeated as often.
		play, task, handler string
	}{
		"serial":       {play: "serial: 1, tasks: [" + count + ", {meta: end_host}]"},
		"serial fails": {play: "serial: 2, tasks: [{fail: {}, when: number is odd}, {debug: {}}]"},
		"serial group": {play: "serial: 1, tasks: [{group_by: {key: done}}]"},
		"free fails":   {play: "strategy: free, tasks: [{block: [{fail: {}, when: number is odd}], always: [{debug: {}}]}]"},
		"delegated facts": {play: `tasks: [{set_fact: {a: 1}, delegate_to: "{{ item }}", delegate_facts: true, run_once: true, ` +
			`loop: "{{ groups.all }}"}]`},
		"add_host":  {play: `tasks: [{add_host: {name: "{{ item }}x", groups: more}, when: groups.all is defined, loop: "{{ groups.all }}"}]`},
		"group_by":  {play: `tasks: [{group_by: {key: "g{{ number }}"}, when: groups.all is defined}]`},
		"set_stats": {play: `tasks: [{set_stats: {data: {"{{ inventory_hostname }}": 1, list: [1]}}}]`},
		"facts":     {task: "{set_fact: {f#: 1, cacheable: true}}"},
		"handlers":  {task: "{debug: {}, changed_when: true, notify: h#}, {meta: flush_handlers}", handler: "{name: h#, debug: {}}"},
	} {
		t.Run(name, func(t *testing.T) {
			perUnit := func(size int) uint64 {
				if shape.task == "" {
					return allocated(t, size, shape.play) / uint64(size)
				}
				return allocated(t, 1, "tasks: ["+repeated(shape.task, size)+"], handlers: ["+repeated(shape.handler, size)+"]") / uint64(size)
			}
			if small, large := perUnit(100), perUnit(1000); large > small*4/3 {
				t.Errorf("%d bytes for each of 100, and %d for each of 1000", small, large)
			}
		})
	}
}

func repeated(text string, times int) string {
	var all strings.Builder
	for i := 0; i < times && text != ""; i++ {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)) + ", ")
	}
	return all.String()
}

// allocated returns the bytes that the run of a play allocates.
func allocated(t *testing.T, hosts int, play string) uint64 {
	t.Helper()
	failures := &unexpected{}
	run, book := load(t, engine.Options{Sink: failures, Forks: 5}, strings.ReplaceAll(repeated("h# number=#", hosts), ", ", "\n"),
		"[{hosts: all, gather_facts: false, "+play+"}]")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := run.Run(t.Context(), book)
	runtime.ReadMemStats(&after)
	must(t, err)
	must(t, failures.err)
	return after.TotalAlloc - before.TotalAlloc
}

// unexpected keeps a failure of any task but fail.
type unexpected struct{ err error }

func (u *unexpected) Emit(e event.Event) {
	if r, ok := e.(*event.Result); ok && r.Failure != nil && r.Task.Builtin != "fail" {
		u.err = r.Failure
	}
}
