package action

import (
	"context"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

type rawArgs struct {
	Command    string `arg:"_raw_params,required" doc:"The command line."`
	Executable string `arg:"executable" doc:"The shell to give it to, in place of the login's."`
}

func raw(ctx context.Context, t *Task) (*wire.Result, error) {
	args, err := param.Decode[rawArgs](t.Args, param.Context{Module: "raw", Warn: t.Warn})
	if err != nil {
		return nil, err
	}
	if len(t.Remote.Environment()) > 0 {
		t.Warn.Warnf(t.Pos, "raw module does not support the environment keyword")
	}
	if t.Check {
		return skippedInCheckMode(), nil
	}
	if args.Executable != "" {
		args.Command = args.Executable + " -c " + shell.Quote(args.Command)
	}
	out, err := t.Remote.Raw(ctx, args.Command, nil)
	if err != nil {
		return nil, err
	}
	return ran(out), nil
}

func skippedInCheckMode(pairs ...any) *wire.Result {
	result := answer(append([]any{"changed", false, "skipped", true}, pairs...)...)
	result.Skip = taskresult.ByCheckMode
	return result
}

func ran(out connection.Output) *wire.Result {
	result := answer("changed", true, "rc", out.Code, "stdout", out.Stdout, "stderr", out.Stderr)
	result.Evidence, result.Changes = taskresult.Claimed, []taskresult.Change{{What: "ran"}}
	if out.Code != 0 {
		result.Values.Set("failed", true)
		result.Values.Set("msg", "non-zero return code")
		result.Stage = diag.Execution
	}
	return result
}
