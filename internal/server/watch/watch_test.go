package watch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/service"
)

// bench is a real record and a [Runner] whose one host always has something to change, on a clock that starts at midnight.
type bench struct {
	*testing.T
	options Options
	watcher *Watcher
	stop    func()

	mu                  sync.Mutex
	calls               []string
	kept                int
	change              string
	planTakes, runTakes time.Duration
	// startTakes is how long an apply needs to get on record, and orphan says that its process outlives the server.
	startTakes time.Duration
	orphan     bool
	refusal    error
	processes  sync.WaitGroup
	// failing, if set, is what a second host has before it fails.
	failing []planreport.Kind
}

func onBench(t *testing.T, mode Mode, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		b := &bench{T: t, change: "mode"}
		s := Schedule{Name: "s", Mode: mode, times: must(parseTimetable("* * * * *", time.UTC))}
		store := must(record.Open(record.Options{Path: filepath.Join(dir, "runs.db")}))
		defer store.Close()
		b.options = Options{Project: "/p", Schedules: []Schedule{s}, Runner: b, Store: store, StateDir: dir, MaxTurns: 1, Log: log.New(io.Discard, "", 0)}
		test(b)
		b.stop()
		b.processes.Wait()
	})
}

func (b *bench) start() {
	b.watcher = must(New(b.options))
	ctx, cancel := context.WithCancel(b.Context())
	var running sync.WaitGroup
	running.Go(func() { b.watcher.Run(ctx) })
	b.stop = sync.OnceFunc(func() { cancel(); running.Wait(); b.watcher.Close() })
}

// until lets the clock go on to a time such as "2m30s".
func (b *bench) until(at string) {
	time.Sleep(time.Until(time.Now().Truncate(time.Hour).Add(must(time.ParseDuration(at)))))
	synctest.Wait()
}

func (b *bench) note(call string, kept int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.kept += kept; call != "" {
		b.calls = append(b.calls, call+time.Now().Format("@04:05"))
	}
}

func (b *bench) expect(want string) {
	b.Helper()
	if got := strings.Join(b.calls, " "); got != want {
		b.Errorf("\n got %s\nwant %s", got, want)
	}
}

func pass(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return refusal(service.Interrupted, "cancelled")
	}
}

func success() runresult.RunResult {
	return runresult.Finished([]string{"h"}, runresult.Stats{"h": {OK: 1}}, 0)
}

func (b *bench) Plan(ctx context.Context, request service.Request) (*service.Plan, error) {
	b.note("plan", 0)
	if err := errors.Join(b.refusal, pass(ctx, b.planTakes)); err != nil {
		return nil, err
	}
	b.note("", 1)
	report := planreport.New([]string{"h"})
	report.Add(planreport.Task{Name: "t"}, 1, "h", planreport.Outcome{Kind: planreport.Certain, Changes: []string{b.change}})
	plan := &service.Plan{ID: rand.Text(), Review: &service.Review{ID: rand.Text(), Targets: []string{"h"}}, Changes: true, Outcomes: success().Targets}
	if plan.Failed = b.failing != nil && request.Targets == nil; plan.Failed {
		for i, kind := range b.failing {
			report.Add(planreport.Task{Name: "db", Line: i + 1}, 1, "db", planreport.Outcome{Kind: kind})
		}
		plan.Review.Targets = append(plan.Review.Targets, "db")
		plan.Outcomes = append(plan.Outcomes, runresult.Target{Host: "db", Outcome: runresult.Failed})
	}
	plan.Report = report.JSON()
	return plan, nil
}

func (b *bench) Discard(context.Context, *service.Plan) error { b.note("", -1); return nil }

type benchRun struct {
	id   string
	done <-chan struct{}
}

func (r benchRun) ID() string                        { return r.id }
func (r benchRun) Wait() (*service.RunResult, error) { <-r.done; return nil, nil }

func (b *bench) Apply(ctx context.Context, plan *service.Plan, o service.ApplyOptions) (Run, error) {
	if b.refusal != nil {
		return nil, b.refusal
	}
	id, begun, done, own := record.NewID(), make(chan struct{}), make(chan struct{}), ctx
	if b.orphan {
		own = context.Background()
	}
	startTakes, takes := b.startTakes, b.runTakes
	b.processes.Go(func() {
		defer close(done)
		time.Sleep(startTakes)
		request := record.Request{Sanction: record.Sanction{Project: "/p", Schedule: o.Schedule, ApprovedBy: o.ApprovedBy}}
		run, err := b.options.Store.Begin(record.Start{ID: id, Review: plan.Review.ID, Request: request, Launch: true})
		if err != nil {
			return
		}
		defer run.Close()
		b.note("apply"+o.ApprovedBy, 0)
		close(begun)
		result := success()
		if pass(own, takes) != nil {
			result = runresult.Interrupted([]string{"h"}, runresult.StatusCancelled, nil)
		}
		must(0, run.Finish(result, record.Notes{}))
	})
	select {
	case <-begun:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if b.orphan {
		return benchRun{id, ctx.Done()}, nil
	}
	return benchRun{id, done}, nil
}

func (b *bench) metrics(want ...string) {
	b.Helper()
	text := string(must(metrics(b.options.Store, b.watcher, nil)))
	for _, line := range want {
		if !strings.Contains(text, "\nmuster_"+line+"\n") {
			b.Errorf("want %s in\n%s", line, text)
		}
	}
}

func TestTimesThatComeDuringATurnAreSkipped(t *testing.T) {
	onBench(t, Apply, func(b *bench) {
		b.runTakes = 150 * time.Second
		b.start()
		b.until("4m10s")
		b.expect("plan@01:00 apply@01:00 plan@04:00 apply@04:00")
		b.metrics(`schedule_turns_total{schedule="s",result="skipped"} 2`, `schedule_turns_total{schedule="s",result="done"} 1`, `host_drifted_tasks{host="h"} 1`)
		if _, err := New(b.options); err == nil || !strings.Contains(err.Error(), "Another muster serve") {
			b.Errorf("a second server gave %v", err)
		}
	})
}

func TestAHostThatFailsIsLeftOutOnlyIfItHasNothingToDoFirst(t *testing.T) {
	for want, failing := range map[string][]planreport.Kind{
		"plan@01:00 plan@01:00 apply@01:00": {planreport.Fails},
		"plan@01:00":                        {planreport.Unknown, planreport.Fails},
	} {
		onBench(t, Apply, func(b *bench) {
			b.failing = failing
			b.start()
			b.until("1m10s")
			b.expect(want)
		})
	}
}

func TestARestart(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(*bench)
		restart, want string
	}{
		"repeats no turn that is over":  {restart: "1m30s", want: "plan@01:00 apply@01:00 plan@02:00 apply@02:00"},
		"makes up for missed ones once": {restart: "4m30s", want: "plan@01:00 apply@01:00 plan@04:30 apply@04:30 plan@05:00 apply@05:00"},
		"unless it is too late": {
			after: func(b *bench) { b.options.Schedules[0].StartWithin = 20 * time.Second }, restart: "4m30s", want: "plan@01:00 apply@01:00 plan@05:00 apply@05:00",
		},
		"or the times are new": {
			after:   func(b *bench) { b.options.Schedules[0].times = must(parseTimetable("*/1 * * * *", time.UTC)) },
			restart: "4m30s", want: "plan@01:00 apply@01:00 plan@05:00 apply@05:00",
		},
		"takes again a turn that was planning": {
			before: func(b *bench) { b.planTakes = time.Hour }, restart: "1m30s", want: "plan@01:00 plan@01:30 apply@01:30 plan@02:00 apply@02:00",
		},
		"and one whose run had not begun, which then cannot": {
			before: func(b *bench) { b.startTakes = 40 * time.Second }, restart: "1m30s", want: "plan@01:00 plan@01:30 apply@01:30 plan@02:00 apply@02:00",
		},
		"but not one whose run was cancelled": {
			before: func(b *bench) { b.runTakes = time.Hour }, restart: "1m30s", want: "plan@01:00 apply@01:00 plan@02:00 apply@02:00",
		},
		"waits for a run that has outlived its server": {
			before:  func(b *bench) { b.runTakes, b.orphan = 65*time.Second+time.Millisecond, true },
			restart: "1m30s", want: "plan@01:00 apply@01:00 plan@02:05 apply@02:05",
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, Apply, func(b *bench) {
				if c.before != nil {
					c.before(b)
				}
				b.start()
				b.until("1m20s")
				b.stop()
				b.planTakes, b.runTakes, b.startTakes, b.orphan = 0, 0, 0, false
				if b.until(c.restart); c.after != nil {
					c.after(b)
				}
				b.start()
				b.until(c.restart + "50s")
				b.expect(c.want)
			})
		})
	}
}

func TestAPlanWaitsUntilItIsApproved(t *testing.T) {
	onBench(t, Plan, func(b *bench) {
		waiting := func() string { return b.watcher.Standing()[0].Waiting }
		b.start()
		b.until("1m30s")
		first := waiting()
		b.stop()
		b.start()
		if b.until("2m30s"); first == "" || waiting() != first || b.kept != 1 {
			b.Errorf("after a restart and a like plan, %q waits for %q, and %d are kept", waiting(), first, b.kept)
		}
		b.change = "owner"
		b.until("3m30s")
		if _, err := b.watcher.Approve(b.Context(), first, "ann"); !errors.Is(err, errNotWaiting) {
			b.Errorf("a plan that was outdated gave %v", err)
		}
		b.planTakes, b.runTakes = 50*time.Second, 10*time.Second
		b.until("4m10s")
		second := waiting()
		run := must(b.watcher.Approve(b.Context(), second, "ann"))
		if _, err := b.watcher.Approve(b.Context(), second, "bob"); err == nil || must(b.options.Store.Get(run)).Request.ApprovedBy != "ann" {
			b.Errorf("a second approval gave %v", err)
		}
		b.until("4m30s")
		b.expect("plan@01:00 plan@02:00 plan@03:00 plan@04:00 applyann@04:10 plan@04:20")
		b.metrics(`host_drifted_tasks{host="h"} 0`, `schedule_plan_waiting{schedule="s"} 0`)

		b.until("5m20s")
		b.refusal = refusal(service.FilesChanged, "changed")
		if _, err := b.watcher.Approve(b.Context(), waiting(), "ann"); !errors.Is(err, b.refusal) {
			b.Errorf("a stale plan gave %v", err)
		}
		if synctest.Wait(); waiting() != "" || b.kept != 0 {
			b.Errorf("it still waits, or %d are kept", b.kept)
		}
	})
}

func TestAScheduleThatFailsOrGoesIsNews(t *testing.T) {
	onBench(t, Plan, func(b *bench) {
		b.refusal = errors.New("no such role")
		b.start()
		b.until("2m30s")
		b.metrics(`schedule_failing{schedule="s"} 1`, `schedule_turns_total{schedule="s",result="failed"} 2`)
		b.refusal = nil
		b.until("3m30s")
		b.stop()
		b.options.Schedules = nil
		b.start()
		var got []any
		for item, at, _ := b.options.Store.NextNews(0); item != nil; item, at, _ = b.options.Store.NextNews(at) {
			got = append(got, item.Type)
		}
		if fmt.Sprint(got) != "[schedule.failing.started host.drift.started schedule.failing.stopped host.drift.stopped]" || b.kept != 0 {
			b.Errorf("got %v, and %d plans are kept", got, b.kept)
		}
		b.metrics("hosts 0")
	})
}

func TestLabelsAreEscaped(t *testing.T) {
	e := &exposition{name: "m"}
	if e.sample(1, "a", "\\\"\n\xff", "b", ""); e.String() != `m{a="\\\"\n`+"\uFFFD"+`",b=""} 1`+"\n" {
		t.Errorf("got %s", e)
	}
}
