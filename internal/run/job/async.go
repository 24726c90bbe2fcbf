package job

import (
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// inBackground starts a call as an async job and, unless poll is 0, waits for it.
func (to *remote) inBackground(ctx context.Context, target *fleet.Target, call *wire.Call) (*wire.Result, error) {
	hosts := to.attempt.runner.Fleet
	started, err := hosts.Start(ctx, target, call, time.Duration(to.async)*time.Second)
	if !connection.NoHelper(err) {
		to.acted.Store(true)
	}
	if err != nil || to.poll <= 0 || value.Truth(started.Values.At("failed")) {
		return started, err
	}
	return to.await(ctx, started, func(args *value.Dict) (*wire.Result, error) {
		return fleet.CallOne(ctx, hosts, target, &wire.Call{Module: "async_status", Args: args, Env: call.Env})
	})
}

// await waits for a job that has started, which it looks at with async_status. It looks more often than poll says,
// since a look costs one round trip, and tells of its looks no more often than that.
func (to *remote) await(ctx context.Context, started *wire.Result, look func(args *value.Dict) (*wire.Result, error)) (*wire.Result, error) {
	j := to.attempt.job
	limit, poll := time.Duration(to.async)*time.Second, time.Duration(to.poll)*time.Second
	id := started.Values.At("ansible_job_id")
	status := func(mode string) (*wire.Result, error) { return look(value.DictOf("jid", id, "mode", mode)) }
	news := event.Async{Task: j.assigned.Start, Host: j.Host, Job: value.Str(id)}
	began, told := time.Now(), time.Now()
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, poll, time.Second) {
		if err := interrupt.Sleep(ctx, wait); err != nil {
			return nil, err
		}
		expired := time.Since(began) >= limit
		result, err := status("status")
		switch {
		case connection.Unreachable(err) && !expired:
			continue // the job may be one that restarts the network
		case err != nil:
			return nil, err
		case expired && (!value.Truth(result.Values.At("finished")) || result.Values.Has("child_pid")):
			result.Values = value.DictOf("failed", true, "async_result", result.Values,
				"msg", fmt.Sprintf("async task did not complete within the requested time - %ds", to.async))
		case value.Truth(result.Values.At("finished")) || value.Truth(result.Values.At("failed")):
			_, _ = status("cleanup") // a record that stays behind changes no result
		default:
			if time.Since(told) >= poll {
				j.report(new(news))
				told = time.Now()
			}
			continue
		}
		news.Finished, news.Failed = true, value.Truth(result.Values.At("failed"))
		j.report(&news)
		return result, nil
	}
}
