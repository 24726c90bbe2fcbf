package action

import (
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

type waitArgs struct {
	ConnectTimeout int `arg:"connect_timeout" default:"5" doc:"Seconds that one try may take."`
	Delay          int `arg:"delay" default:"0" doc:"Seconds to wait before the first try."`
	Sleep          int `arg:"sleep" default:"1" doc:"Seconds between tries."`
	Timeout        int `arg:"timeout" default:"600" doc:"Seconds after which to give up."`
}

func waitForConnection(ctx context.Context, t *Task, args waitArgs) (*wire.Result, error) {
	if t.Check {
		return skippedInCheckMode(), nil
	}
	start := time.Now()
	err := args.until(ctx, t, func(ctx context.Context) error {
		result, err := t.Remote.Call(ctx, &wire.Call{Module: "ping", Args: &value.Dict{}})
		if err == nil && result.Values.At("ping") != "pong" {
			err = fmt.Errorf("ping test failed: %v", result.Values.At("msg"))
		}
		return err
	})
	result := answer("elapsed", int(time.Since(start).Seconds()))
	if connection.NoHelper(err) {
		return nil, err
	} else if connection.PasswordRefused(err) {
		return gaveUp(result, "%v", err), nil
	} else if err != nil {
		return gaveUp(result, "timed out waiting for ping module test: %v", err), ctx.Err()
	}
	result.Evidence = taskresult.Verified
	return result, nil
}

// gaveUp fails a task whose host did not come back. As in Ansible, that is not the state unreachable.
func gaveUp(result *wire.Result, format string, args ...any) *wire.Result {
	result.Values.Update(value.DictOf("failed", true, "msg", fmt.Sprintf(format, args...)))
	result.Stage = diag.Execution
	return result
}

// until tries something, each time after a new login, until it works. It returns the last error if time runs out,
// or at once if no helper can run or a password is refused, since more tries would lock the account.
func (w waitArgs) until(ctx context.Context, t *Task, try func(context.Context) error) error {
	err := interrupt.Sleep(ctx, time.Duration(w.Delay)*time.Second)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Duration(w.Timeout) * time.Second); ; {
		once, cancel := context.WithTimeout(ctx, time.Duration(max(w.ConnectTimeout, 1))*time.Second)
		err = try(once)
		if cancel(); err == nil || connection.PasswordRefused(err) || connection.NoHelper(err) || time.Now().After(deadline) ||
			interrupt.Sleep(ctx, time.Duration(w.Sleep)*time.Second) != nil {
			return err
		}
		t.Remote.Reset(ctx)
	}
}
