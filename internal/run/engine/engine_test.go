package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

func TestWhoTakesWhichTask(t *testing.T) {
	const next = `tasks: [{name: next, ping: }]`
	for name, c := range map[string]struct {
		plays                     []string
		want, failed, unreachable string
	}{
		"a failed host takes no later task or play": {
			plays: []string{`tasks: [{name: one, fails(b)}, {name: two, changes(a)}]`, next},
			want:  "one a:ok b:failed c:ok two a:changed c:ok next a:ok c:ok", failed: "b",
		},
		"ignore_errors": {
			plays: []string{`tasks: [{name: one, fails(b), ignore_errors: true}]`, next},
			want:  "one a:ok b:ignored c:ok next a:ok b:ok c:ok",
		},
		"rescue takes the failed, and always all": {
			plays: []string{`tasks: [{block: [{name: one, fails(b)}, {name: two, ping: }], rescue: [{name: rescue, ping: }], always: [{name: always, ping: }]}]`},
			want:  "one a:ok b:rescued c:ok two a:ok c:ok rescue b:ok always a:ok b:ok c:ok",
		},
		"a failure in a rescue goes to the outer one": {
			plays: []string{`tasks: [{block: [{block: [{name: one, fails(ab)}], rescue: [{name: inner, fails(a)}]}], rescue: [{name: outer, ping: }]}]`},
			want:  "one a:rescued b:rescued c:ok inner a:rescued b:ok outer a:ok",
		},
		"always does not undo a failure": {
			plays: []string{`tasks: [{block: [{name: one, fails(a)}], always: [{name: always, ping: }, {meta: end_host}]}]`, next},
			want:  "one a:failed b:ok c:ok always a:ok b:ok c:ok next b:ok c:ok", failed: "a",
		},
		"clear_host_errors lets a host into the next play": {
			plays: []string{`tasks: [{name: one, fails(a)}, {meta: clear_host_errors}, {name: two, ping: }]`, next},
			want:  "one a:failed b:ok c:ok two b:ok c:ok next a:ok b:ok c:ok",
		},
		"handlers run once, in their own order": {
			plays: []string{`tasks: [{name: one, changes(ab), notify: [late, early]}, {name: two, changes(a), notify: early}],
				handlers: [{name: early, ping: }, {name: unused, ping: }, {name: late, ping: }]`},
			want: "one a:changed b:changed c:ok two a:changed b:ok c:ok early a:ok b:ok late a:ok b:ok",
		},
		"a failed host misses its handlers": {
			plays: []string{`tasks: [{name: one, changes(ab), notify: h}, {name: two, fails(a)}], handlers: [{name: h, ping: }]`},
			want:  "one a:changed b:changed c:ok two a:failed b:ok c:ok h b:ok", failed: "a",
		},
		"force_handlers": {
			plays: []string{`force_handlers: true, tasks: [{name: one, changes(a), notify: h}, {name: two, fails(a)}], handlers: [{name: h, ping: }]`},
			want:  "one a:changed b:ok c:ok two a:failed b:ok c:ok h a:ok", failed: "a",
		},
		"serial runs handlers for each batch": {
			plays: []string{`serial: [1, 2], tasks: [{name: one, changes(ac), notify: h}], handlers: [{name: h, ping: }]`},
			want:  "one a:changed h a:ok one b:ok c:changed h c:ok",
		},
		"a batch that fails whole ends the run": {
			plays: []string{`serial: 1, tasks: [{name: one, fails(b)}]`, next},
			want:  "one a:ok one b:failed", failed: "b",
		},
		"max_fail_percentage must be exceeded": {
			plays: []string{`max_fail_percentage: 34, tasks: [{name: one, fails(a)}, {name: two, fails(b)}, {name: three, ping: }]`, next},
			want:  "one a:failed b:ok c:ok two b:failed c:ok", failed: "abc",
		},
		"any_errors_fatal lets always finish": {
			plays: []string{`any_errors_fatal: true, tasks: [{block: [{name: one, fails(b)}, {name: two, ping: }], always: [{name: always, ping: }]}]`, next},
			want:  "one a:ok b:failed c:ok always a:ok b:ok c:ok", failed: "abc",
		},
		"run_once shares its result": {
			plays: []string{`tasks: [{name: one, changes(a), run_once: true, register: r}, {name: two, ping: , when: r is changed}]`},
			want:  "one a:changed two a:ok b:ok c:ok",
		},
		"an unreachable host takes neither rescue nor always": {
			plays: []string{`tasks: [{block: [{name: one, down(b)}], rescue: [{name: rescue, ping: }], always: [{name: always, ping: }]}]`, next},
			want:  "one a:ok b:unreachable c:ok always a:ok c:ok next a:ok c:ok", unreachable: "b",
		},
		"failed_when has no say over an unreachable host": {
			plays: []string{`tasks: [{name: one, down(a), failed_when: false, ignore_errors: true}, {name: two, down(b), ignore_unreachable: true}]`, next},
			want:  "one a:unreachable b:ok c:ok two b:ignored c:ok next b:ok c:ok", unreachable: "a",
		},
		"one item fails its loop": {
			plays: []string{`tasks: [{name: one, ping: {data: "{{ item }}"}, loop: [fail, change], when: "inventory_hostname == 'a' or item != 'fail'"},
				{name: none, ping: , loop: []}]`},
			want: "one a:failed b:changed c:changed none b:skipped c:skipped", failed: "a",
		},
		"a group inside itself fails the task": {
			plays: []string{`tasks: [{group_by: {key: g, parents: outer}}, {name: loop, group_by: {key: outer, parents: g}, ignore_errors: true}]`},
			want:  "loop a:ignored b:ignored c:ignored",
		},
		"group_by notifies": {
			plays: []string{`tasks: [{group_by: {key: g}, notify: h, when: inventory_hostname == 'b'}], handlers: [{name: h, ping: }]`},
			want:  "h b:ok",
		},
		"every result says whether it failed": {
			plays: []string{`tasks: [{ping: , when: false, register: skipped}, {ping: , loop: [1], register: looped}, {ping: , loop: [], register: empty},
				{down(abc), ignore_unreachable: true, register: lost},
				{name: check, assert: {that: ["not (skipped.failed or looped.failed or empty.failed or lost.failed)", "'No items' in empty.skip_reason"]}}]`},
			want: "check a:ok b:ok c:ok",
		},
		"group_by nests a group for the first host only": {
			plays: []string{`tasks: [{group_by: {key: g}}, {name: nest, group_by: {key: g, parents: outer}}]`},
			want:  "nest a:changed b:ok c:ok",
		},
	} {
		t.Run(name, func(t *testing.T) {
			said, summary, err := runOn(t.Context(), t, &memoryFleet{}, 1, c.plays...)
			if must(t, err); said.String() != c.want {
				t.Errorf("\n got %s\nwant %s", said, c.want)
			}
			if strings.Join(summary.Failed, "") != c.failed || strings.Join(summary.Unreachable, "") != c.unreachable {
				t.Errorf("got %+v, want %q failed and %q unreachable", summary, c.failed, c.unreachable)
			}
		})
	}
}

func TestWhatReachesTheFleet(t *testing.T) {
	for name, c := range map[string]struct{ task, want string }{
		"a loop is one trip":         {`ping: , loop: [1, 2, 3]`, "t for a on a: 3 ping"},
		"unless an item sets facts":  {`getent: {database: passwd}, loop: [1, 2]`, "t for a on a: 1 getent; t for a on a: 1 getent"},
		"or reads the one before":    {`ping: {data: "{{ r.ping | default(1) }}"}, register: r, loop: [1, 2]`, "t for a on a: 1 ping; t for a on a: 1 ping"},
		"break_when":                 {`ping: , loop: [1, 2, 3], loop_control: {break_when: item == 1}`, "t for a on a: 1 ping"},
		"until":                      {`ping: , register: r, until: r.attempts == 2, delay: 0`, "t for a on a: 1 ping; t for a on a: 1 ping"},
		"a delegate":                 {`raw: reload, delegate_to: balancer`, "t for a on balancer: reload"},
		"a delegate for each item":   {`ping: , delegate_to: "{{ item }}", loop: [b, b, c]`, "t for a on b: 2 ping; t for a on c: 1 ping"},
		"reset_connection":           {`meta: reset_connection`, "t for a on a: reset; t for b on b: reset; t for c on c: reset"},
		"a skipped task":             {`ping: , when: false`, ""},
		"a task of the controller's": {`debug: , delegate_to: b`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			hosts := &memoryFleet{}
			_, summary, err := runOn(t.Context(), t, hosts, 1, "tasks: [{name: t, run_once: true, "+c.task+"}]")
			must(t, err)
			if got := strings.Join(hosts.trips, "; "); got != c.want || len(summary.Failed) > 0 {
				t.Errorf("got %q with %+v, want %q", got, summary, c.want)
			}
		})
	}
}

// Host a cannot finish its first task until b has begun its second, so a strategy that kept them in step would deadlock.
func TestFreeLetsAHostGetAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ahead := make(chan struct{})
		hosts := &memoryFleet{before: func(to *fleet.Target, _ *wire.Call) {
			switch to.Task.Name() + " " + to.Host {
			case "one a":
				<-ahead
			case "two b":
				close(ahead)
			}
		}}
		said, summary, err := runOn(t.Context(), t, hosts, 2, `strategy: free, tasks: [{name: one, fails(c)}, {name: two, ping: }]`)
		if must(t, err); said.stats.Hosts["a"].OK != 2 || said.stats.Hosts["b"].OK != 2 || !slices.Equal(summary.Failed, []string{"c"}) {
			t.Errorf("got %s with %+v", said, summary)
		}
	})
}

func TestHowManyCallsRunAtOnce(t *testing.T) {
	for play, want := range map[string]int{
		`tasks: [{ping: }]`:                              2,
		`tasks: [{ping: , throttle: 1}]`:                 1,
		`strategy: free, tasks: [{ping: }]`:              2,
		`strategy: free, tasks: [{ping: , throttle: 1}]`: 1,
		`vars: {ansible_facts_modules: [ping, setup, getent]}, tasks: [{gather_facts: , run_once: true}]`:                  3,
		`vars: {ansible_facts_modules: [ping, setup, getent]}, tasks: [{gather_facts: {parallel: false}, run_once: true}]`: 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var now, most int
			count := func(change int) {
				mu.Lock()
				defer mu.Unlock()
				now += change
				most = max(most, now)
			}
			hosts := &memoryFleet{before: func(*fleet.Target, *wire.Call) {
				count(1)
				time.Sleep(time.Second) // on the bubble's clock, which waits until all that can start have
				count(-1)
			}}
			_, _, err := runOn(t.Context(), t, hosts, 2, play)
			if must(t, err); most != want {
				t.Errorf("%s: %d at once, want %d", play, most, want)
			}
		})
	}
}

func TestTimeouts(t *testing.T) {
	for _, task := range []string{
		`hangs(b), timeout: 60`,
		`gather_facts: {gather_timeout: 60, parallel: true, data: "{{ 'hang' if inventory_hostname == 'b' else 'pong' }}"}`,
	} {
		synctest.Test(t, func(t *testing.T) {
			said, _, err := runOn(t.Context(), t, &memoryFleet{}, 1, "vars: {ansible_facts_modules: [ping]}, tasks: [{name: one, "+task+"}]")
			if must(t, err); said.String() != "one a:ok b:failed c:ok" {
				t.Errorf("%s: got %s", task, said)
			}
		})
	}
}

func TestCancellingStartsNothingAndFailsNoHost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hosts := &memoryFleet{before: func(to *fleet.Target, _ *wire.Call) {
		if to.Host == "b" {
			cancel()
		}
	}}
	said, _, err := runOn(ctx, t, hosts, 1, `tasks: [{block: [{name: one, hangs(b)}], rescue: [{name: rescue, ping: }], always: [{name: always, ping: }]}]`)
	if !errors.Is(err, context.Canceled) || said.String() != "one a:ok" || len(hosts.trips) != 2 {
		t.Errorf("got %v after %s, with the trips %q", err, said, hosts.trips)
	}
}

func TestAPanicFailsOnlyItsHost(t *testing.T) {
	hosts := &memoryFleet{before: func(to *fleet.Target, _ *wire.Call) {
		if to.Host == "b" {
			panic("broken")
		}
	}}
	_, summary, err := runOn(t.Context(), t, hosts, 3, `vars: {ansible_facts_modules: [ping, setup]}, tasks: [{gather_facts: }]`)
	if must(t, err); !slices.Equal(summary.Failed, []string{"b"}) {
		t.Errorf("got %+v", summary)
	}
}

// BenchmarkManyHosts is the engine's own cost for each task on each host.
func BenchmarkManyHosts(b *testing.B) {
	const task = `{set_fact: {fact#: "{{ tier | upper }}-{{ inventory_hostname }}-{{ number + # }}"}}`
	hosts := strings.ReplaceAll(repeated("h# number=#", 1000), ", ", "\n")
	b.ReportAllocs()
	for b.Loop() {
		run, book := load(b, engine.Options{Sink: event.Sinks{}, Forks: 5}, hosts,
			"[{hosts: all, gather_facts: false, vars: {tier: blue}, tasks: ["+repeated(task, 20)+"]}]")
		_, err := run.Run(b.Context(), book)
		must(b, err)
	}
}
