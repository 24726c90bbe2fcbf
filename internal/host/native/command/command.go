package command

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Guards say where a command runs, and whether it needs to.
type Guards struct {
	Chdir   string `arg:"chdir,path" doc:"The folder to run in."`
	Creates string `arg:"creates,path" doc:"Do not run if this path or glob exists."`
	Removes string `arg:"removes,path" doc:"Run only if this path or glob exists."`
}

// Unneeded returns why the command need not run: the path that says so, and "exists" or "does not exist".
func (g Guards) Unneeded(host inspect.Reader) (path, why string) {
	exists := func(pattern string) bool {
		if g.Chdir != "" && !strings.HasPrefix(pattern, "/") {
			pattern = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(g.Chdir) + "/" + pattern
		}
		return len(inspect.Glob(host, pattern)) > 0
	}
	switch {
	case g.Creates != "" && exists(g.Creates):
		return g.Creates, "exists"
	case g.Removes != "" && !exists(g.Removes):
		return g.Removes, "does not exist"
	}
	return "", ""
}

// invocation is what command and shell share.
type invocation struct {
	FreeForm *string  `arg:"_raw_params" doc:"The command, given as the task's text."`
	Cmd      *string  `arg:"cmd" doc:"The command."`
	Argv     []string `arg:"argv" doc:"The command as a list of words, which then need no quoting."`
	Guards
	Executable      string `arg:"executable" doc:"The shell that the shell module uses, in place of /bin/sh."`
	Stdin           string `arg:"stdin" doc:"The command's input."`
	StdinAddNewline bool   `arg:"stdin_add_newline" default:"true" doc:"End the input with a newline."`
	StripEmptyEnds  bool   `arg:"strip_empty_ends" default:"true" doc:"Drop the newlines at the end of stdout and stderr."`
}

func (invocation) Rules() param.Rules {
	forms := [][]string{{"_raw_params", "cmd", "argv"}}
	return param.Rules{Exclusive: forms, OneOf: forms}
}

func (i invocation) text() string { return *cmp.Or(i.FreeForm, i.Cmd, new("")) }

type command struct {
	invocation
	ExpandArgumentVars bool `arg:"expand_argument_vars" default:"true" doc:"Expand ~ and $VAR in each word. Unknown variables stay as written."`
}

func (c command) Run(runner *module.Runner) error {
	if c.Executable != "" {
		runner.Warnf("As of Ansible 2.4, the parameter 'executable' is no longer supported with the 'command' module. Not using '%s'.", c.Executable)
	}
	argv := c.Argv
	if argv == nil {
		var err error
		if argv, err = shell.Split(c.text()); err != nil {
			return fail.Errorf("The command cannot be split into words: %w", err)
		}
	}
	runner.Return("cmd", argv)
	if c.ExpandArgumentVars {
		for i, word := range argv {
			argv[i] = inspect.Expand(runner.Host, word)
		}
	}
	return c.run(runner, argv)
}

type shellCommand struct {
	invocation
	ExpandArgumentVars *bool `arg:"expand_argument_vars" doc:"Is refused: a shell always expands variables."`
}

func (s shellCommand) Run(runner *module.Runner) error {
	if s.ExpandArgumentVars != nil {
		return fail.Errorf("Unsupported parameters for (shell) module: expand_argument_vars")
	}
	line := s.text()
	if runner.Return("cmd", line); s.Argv != nil {
		runner.Return("cmd", s.Argv)
		line = shell.Join(s.Argv)
	}
	if strings.TrimSpace(line) == "" {
		return s.run(runner, nil)
	}
	return s.run(runner, []string{cmp.Or(inspect.Expand(runner.Host, s.Executable), "/bin/sh"), "-c", line})
}

func (i invocation) run(runner *module.Runner, argv []string) error {
	runner.Return("stdout", "", "stderr", "", "rc", nil, "start", nil, "end", nil, "delta", nil, "msg", "")
	if len(argv) == 0 {
		return fail.Errorf("no command given").With("rc", 256)
	}
	if i.Chdir != "" && !inspect.IsDir(runner.Host, i.Chdir) {
		return fail.Errorf("Unable to change directory before execution: %s is not a folder that can be entered.", i.Chdir)
	}
	runner.Return("rc", 0)
	if path, why := i.Unneeded(runner.Host); path != "" {
		verb := "Did"
		if runner.CheckMode() {
			verb = "Would"
		}
		runner.Return("msg", fmt.Sprintf("%s not run command since '%s' %s", verb, path, why), "stdout", "skipped, since "+path+" "+why)
		runner.Verified()
		return nil
	}
	const wouldRun = "Command would have run if not in check mode"
	switch {
	case !runner.CheckMode():
		return i.execute(runner, argv)
	case i.Creates == "" && i.Removes == "":
		runner.Skip(wouldRun)
	default:
		runner.Return("msg", wouldRun)
		runner.Changed(taskresult.Change{What: "ran"})
	}
	return nil
}

func (i invocation) execute(runner *module.Runner, argv []string) error {
	cmd := process.Cmd{Argv: argv, Dir: i.Chdir, AsWritten: true, HeardOut: true}
	if i.Stdin != "" && i.StdinAddNewline {
		i.Stdin += "\n"
	}
	if i.Stdin != "" {
		cmd = cmd.WithStdin(i.Stdin)
	}
	start := time.Now()
	out, err := runner.Run(cmd)
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return fail.Errorf("Error executing command: %s: %s", argv[0], fail.Strerror(errno)).With("rc", int(errno), "cmd", cmd.String())
	} else if err != nil && runner.Context().Err() != nil {
		return err
	}
	if i.StripEmptyEnds {
		out.Stdout, out.Stderr = strings.TrimRight(out.Stdout, "\r\n"), strings.TrimRight(out.Stderr, "\r\n")
	}
	runner.Return("rc", out.Code, "stdout", out.Stdout, "stderr", out.Stderr)
	ReturnTimes(runner, start)
	runner.Changed(taskresult.Change{What: "ran"})
	if err == nil && out.Code != 0 {
		return fail.Errorf("The command exited with a non-zero return code.")
	}
	return err
}

// ReturnTimes gives the return values start, end and delta of a command that has just ended.
func ReturnTimes(runner *module.Runner, start time.Time) {
	const layout = "2006-01-02 15:04:05.000000"
	end, zone := time.Now(), inspect.Zone(runner.Host)
	took := end.Sub(start)
	delta := fmt.Sprintf("%d:%s", took/time.Hour, time.Time{}.Add(took).Format("04:05.000000"))
	runner.Return("start", start.In(zone).Format(layout), "end", end.In(zone).Format(layout), "delta", delta)
}
