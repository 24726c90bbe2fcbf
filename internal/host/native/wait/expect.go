package wait

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/command"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

type expect struct {
	Command   string      `arg:"command,required" doc:"The program and its arguments. No shell is used."`
	Responses *value.Dict `arg:"responses,required" doc:"For each prompt, as a regular expression, the answer, or a list of answers to give in turn."`
	Timeout   any         `arg:"timeout" default:"30" doc:"How many seconds to wait for the next prompt, or null for no limit."`
	Echo      bool        `arg:"echo" default:"false" doc:"Let the terminal show the answers, so that they are in the output."`
	command.Guards
}

func (e expect) Run(runner *module.Runner) error {
	argv, err := shell.Split(e.Command)
	if err != nil || len(argv) == 0 {
		return cmp.Or[error](err, fail.Errorf("no command given").With("rc", 256))
	}
	runner.Return("cmd", e.Command)
	if path, why := e.Unneeded(runner.Host); path != "" {
		runner.Return("stdout", "skipped, since "+path+" "+why, "rc", 0)
		runner.Verified()
		return nil
	}
	var prompts []act.Prompt
	for pattern, answers := range e.Responses.All() {
		re, err := pyregex.Compile(pattern, pyregex.DotAll)
		if err != nil {
			return fail.Errorf("%s is not a valid regular expression: %w", pattern, err)
		}
		_, inTurn := answers.(*value.List)
		prompts = append(prompts, act.Prompt{Pattern: re, Answers: value.Strings(cmp.Or(answers, "")), Repeats: !inTurn})
	}
	patience, err := strconv.ParseFloat(value.Str(cmp.Or(e.Timeout, "0")), 64)
	if err != nil {
		return fail.Errorf("argument 'timeout' must be a number of seconds, or null")
	}
	start := time.Now()
	err = runner.Do(act.Dialog{Cmd: process.Cmd{Argv: argv, Dir: e.Chdir, AsWritten: true}, Prompts: prompts, Echo: e.Echo,
		Patience: time.Duration(patience * float64(time.Second))})
	if len(runner.Done()) == 0 { // it did not start
		return err
	}
	runner.Changed(taskresult.Change{What: "ran"})
	command.ReturnTimes(runner, start)
	code, output := runner.Done()[0].Output.Code, runner.Done()[0].Output.Stdout
	switch runner.Return("stdout", strings.TrimRight(output, "\r\n"), "rc", code); {
	case errors.Is(err, act.ErrNoPrompt):
		return fail.Errorf("%w", err).With("rc", nil)
	case err == nil && code != 0:
		return fail.Errorf("non-zero return code")
	}
	return err
}
