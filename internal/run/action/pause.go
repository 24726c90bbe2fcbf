package action

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

type pauseArgs struct {
	Minutes *float64 `arg:"minutes" doc:"How many minutes to wait."`
	Seconds *float64 `arg:"seconds" doc:"How many seconds to wait. With neither, it waits for a line of input."`
	Prompt  string   `arg:"prompt" doc:"What to show meanwhile."`
	Echo    bool     `arg:"echo" default:"true" doc:"Whether the input is shown as it is typed."`
}

func pause(ctx context.Context, t *Task, args pauseArgs) (*wire.Result, error) {
	start, unit, input := time.Now(), time.Minute, ""
	var err error
	switch {
	case args.Minutes != nil && args.Seconds != nil:
		return nil, errors.New("parameters are mutually exclusive: minutes|seconds")
	case args.Minutes != nil:
		err = args.wait(ctx, t, int(*args.Minutes)*60)
	case args.Seconds != nil:
		unit, err = time.Second, args.wait(ctx, t, int(*args.Seconds))
	default:
		if input, err = t.Console.Ask(ctx, args.question(t), args.Echo); errors.Is(err, ErrNoTerminal) {
			t.Warn.Warnf(diag.Pos{}, "Not waiting for response to prompt as stdin is not interactive")
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	if !args.Echo {
		t.Files.Secrets.Add(input)
		t.Templar.Read(value.SecretOrigin)
	}
	const stamp = "2006-01-02 15:04:05.000000"
	took, unitName := time.Since(start), map[time.Duration]string{time.Minute: "minutes", time.Second: "seconds"}[unit]
	return answer(
		"changed", false, "rc", 0, "stderr", "",
		"stdout", "Paused for "+value.FormatFloat(math.Round(100*took.Seconds()/unit.Seconds())/100)+" "+unitName,
		"start", start.Format(stamp), "stop", start.Add(took).Format(stamp), "delta", int(took.Seconds()),
		"echo", args.Echo, "user_input", input,
	), nil
}

func (a pauseArgs) question(t *Task) string {
	prompt, note := a.Prompt, ""
	if prompt == "" {
		prompt = "Press enter to continue, Ctrl+C to interrupt"
	}
	if !a.Echo {
		note = " (output is hidden)"
	}
	return fmt.Sprintf("[%s]\n%s%s:\n", t.Title, prompt, note)
}

func (a pauseArgs) wait(ctx context.Context, t *Task, seconds int) error {
	seconds = max(seconds, 1)
	return t.Console.Wait(ctx, time.Duration(seconds)*time.Second, func(interruptible bool) {
		t.Console.Say(fmt.Sprintf("Pausing for %d seconds", seconds))
		if interruptible {
			t.Console.Say("(ctrl+C then 'C' = continue early, ctrl+C then 'A' = abort)")
		}
		if a.Prompt != "" && !t.NoLog {
			t.Console.Say(a.question(t))
		}
	})
}
