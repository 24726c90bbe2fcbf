package helper

import (
	"cmp"
	"os"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/process"
)

// ExecModule is the name under which a helper runs a command line as sshd would. It lets raw and script use a stream
// that is open anyway.
const ExecModule = "_exec"

type execLine struct {
	Command string `arg:"command,required" doc:"The command line."`
	Shell   string `arg:"shell" doc:"The shell that reads it, if not the user's own."`
}

func execModule() *module.Spec {
	return module.NewProcedure[execLine](ExecModule, "Run a command line, with the first payload as its input.")
}

func (e execLine) Run(runner *module.Runner) error {
	cmd := process.Cmd{Argv: []string{cmp.Or(e.Shell, os.Getenv("SHELL"), "/bin/sh"), "-c", e.Command}, AsWritten: true, TidiesUp: true}
	if payloads := runner.Payloads(); len(payloads) > 0 {
		cmd.Stdin = payloads[0]
	}
	out, err := runner.Run(cmd)
	runner.Return("rc", out.Code, "stdout", out.Stdout, "stderr", out.Stderr)
	return err
}
