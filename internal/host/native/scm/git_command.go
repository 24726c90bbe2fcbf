package scm

import (
	"cmp"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

func (c *checkout) command(args ...any) process.Cmd {
	cmd := process.Command(cmp.Or(c.Executable, "git"), append([]any{c.login.Options}, args...)...).WithEnv(c.env...)
	if cmd.Umask = c.umask; args[0] != "clone" {
		cmd.Dir = c.Dest
	}
	return cmd
}

// run is the action of running git in the checkout.
func (c *checkout) run(args ...any) act.Run { return act.Run{Cmd: c.command(args...)} }

// Explain has the words by which playbooks tell Ansible's failures apart.
func (c *checkout) Explain(failed *act.ExitError) error {
	var words string
	switch args := failed.Cmd.Argv[1+len(c.login.Options):]; {
	case args[0] == "init":
		words = "Unable to move git dir."
	case args[0] == "fetch":
		words = "Failed to download remote objects and refs:"
	case args[0] == "checkout", args[1] == "set-branches":
		words = "Failed to checkout " + c.Version + ":"
	case args[1] == "set-url":
		words = "Failed to set a new url " + c.Repo + " for " + c.Remote + ":"
	case args[0] == "submodule" && args[1] == "update":
		words = "Failed to init/update submodules:"
	}
	return failure(words, failed.Output)
}

func failure(words string, out process.Output) error {
	out.Stderr = urlcreds.RedactText(out.Stderr) // a submodule or an earlier remote may have credentials of its own
	return out.Failf("%s", strings.TrimSpace(words+" "+out.Stderr))
}

// try puts a question to git, in the checkout if there is one yet.
func (c *checkout) try(args ...any) process.Output {
	if c.err != nil {
		return process.Output{Code: -1}
	}
	cmd := c.command(args...)
	if !inspect.IsDir(c.stages.Host, c.Dest) {
		cmd.Dir = ""
	}
	var out process.Output
	if out, c.err = c.stages.Host.Query(cmd); c.err != nil {
		out.Code = -1
	}
	return out
}

// ask returns what a command prints, or "" if it fails.
func (c *checkout) ask(args ...any) string {
	if out := c.try(args...); out.Code == 0 {
		return strings.TrimSpace(out.Stdout)
	}
	return ""
}

// must puts a question whose failure is the task's.
func (c *checkout) must(words string, args ...any) string {
	out := c.try(args...)
	if out.Code != 0 && c.err == nil {
		c.err = failure(words, out)
	}
	return strings.TrimSpace(out.Stdout)
}

func (c *checkout) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fail.Errorf(format, args...)
	}
}

func (c *checkout) commit(name string) string {
	return c.ask("rev-parse", "--quiet", "--verify", name+"^{commit}")
}
