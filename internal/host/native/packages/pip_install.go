package packages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

// distributions is the resource of what one pip has installed.
type distributions struct {
	pip
	// program has the words that start pip, and args those that follow.
	program, args, wanted []string
	// shown are the arguments that pip is given, and hidden the variables that stand for others.
	shown, hidden []string
	// env is the virtual environment, if any, and fresh says that the task has made it.
	env   string
	fresh bool
}

// A rehearsal is what pip would do.
type rehearsal struct {
	// plan is empty where there is nothing to do.
	plan string
	// said is what pip printed, if it was asked.
	said process.Output
	// frozen lists the versions that are installed, where only they will tell whether anything has changed.
	frozen string
}

// Read has pip say what it would do. One that cannot say is taken to have something to do.
func (d distributions) Read(task *module.Task) (r rehearsal, err error) {
	r.plan = "packages"
	if c, worth := d.rehearse(task); worth {
		if r.said, err = task.Host.Query(c); err != nil {
			return r, err
		}
		// Silence proves nothing, since there are more ways to make pip quiet than are taken out.
		spoke := r.said.Stdout != "" || strings.Contains(r.said.Stderr, "Skipping")
		if plan := lineWith(r.said.Stdout, "Would install", "Found existing installation"); plan != "" || r.said.Code == 0 && spoke {
			r.plan = plan
		}
	}
	if r.plan != "" && !task.CheckMode() && d.goesByVersions() {
		r.frozen = d.freeze(task.Host)
	}
	return r, nil
}

// goesByVersions reports whether pip's own word cannot tell a change: it installs from a repository every time, and may
// be told to say nothing.
func (d distributions) goesByVersions() bool {
	return d.State != "forcereinstall" && (d.Requirements != nil || slices.ContainsFunc(d.args, quietFlag.MatchString) || strings.Contains(strings.Join(d.wanted, ""), "+"))
}

func (d distributions) freeze(host inspect.Reader) string {
	out, _ := host.Query(d.command(d.program, []string{"freeze", "--all"})) // a pip that does not work fails the task anyway
	return out.Stdout
}

func (d distributions) Compare(r rehearsal) ([]module.Difference, error) {
	if r.plan == "" {
		return nil, nil
	}
	return module.Needs(r.plan, act.Packages{Manager: "pip", Names: d.wanted, Bare: d.command(d.program),
		Run: act.Run{Cmd: d.command(d.program, d.shown).WithEnv(d.hidden...)}}), nil
}

func (d distributions) Report(r *module.Report[rehearsal]) {
	out, argv := r.Before.said, slices.Concat(d.program, d.args)
	if r.CheckMode() || r.Before.plan != "" && len(r.Done()) == 0 { // a plan runs nothing either
		r.Return("cmd", argv, "stdout", out.Stdout, "stderr", out.Stderr)
		return
	}
	if r.Before.plan != "" {
		out = r.Done()[len(r.Done())-1].Output
		done := lineWith(out.Stdout, "Successfully installed", "Successfully uninstalled")
		changed := done != "" || d.State == "forcereinstall"
		if d.goesByVersions() {
			changed = r.Before.frozen != d.freeze(r.Host)
		}
		var changes []taskresult.Change
		if changed {
			changes = append(changes, taskresult.Change{What: cmp.Or(strings.TrimPrefix(done, "Successfully "), "packages")})
		}
		r.Amend(changes)
	} else if slices.ContainsFunc(d.args, quietFlag.MatchString) {
		out.Stdout = ""
	}
	r.Return("cmd", argv, "name", nil, "version", d.Version, "state", d.State, "requirements", d.Requirements,
		"virtualenv", d.Virtualenv, "stdout", out.Stdout, "stderr", out.Stderr)
	if d.Names != nil {
		r.Return("name", d.Names)
	}
}

func (distributions) Explain(failed *act.ExitError) error {
	return fail.Errorf("stdout: %s\n:stderr: %s", failed.Stdout, failed.Stderr).With("cmd", failed.Cmd.Argv)
}

// lineWith returns the first line that starts with one of the prefixes, tried in order.
func lineWith(text string, prefixes ...string) string {
	for _, prefix := range prefixes {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, prefix) {
				return line
			}
		}
	}
	return ""
}
