package apt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// dpkgOptions returns the parameter as options, each behind a prefix.
func (a apt) dpkgOptions(prefix string) (options []string) {
	for option := range strings.SplitSeq(a.DpkgOptions, ",") {
		options = append(options, process.Flag(prefix+"--"+option, option != "")...)
	}
	return options
}

// unattended keeps a package from asking. Some take their encoding from the locale that they are installed under.
func unattended(c process.Cmd) process.Cmd {
	return c.WithEnv("DEBIAN_FRONTEND=noninteractive", "DEBIAN_PRIORITY=critical", "LC_ALL=C.UTF-8", "LANG=C.UTF-8")
}

// aptGet fixes how much apt-get says, which is read for --diff and autoclean, whatever the host has configured.
func (a apt) aptGet(args ...any) process.Cmd {
	options := slices.Concat([]string{"-y", "-o", "quiet=1", "-o", fmt.Sprint("DPkg::Lock::Timeout=", a.LockTimeout)}, a.dpkgOptions("-oDpkg::Options::="),
		process.Flag("--force-yes", a.Force), process.Flag("--allow-change-held-packages", a.ChangeHeld))
	return unattended(process.Command("apt-get", append([]any{options}, args...)...))
}

// A transaction is the resource of the installed packages, for one command.
type transaction struct {
	apt
	orderer orderer
}

// An orderer finds out what to ask of apt, if anything.
type orderer func(task *module.Task, db Database) (order, error)

// An order is what apt is to do.
type order struct {
	before Database
	// changes are what action is expected to do, and simulated what apt-get said of it, if it was asked.
	changes   []taskresult.Change
	simulated *process.Output
	action    act.Action
	// markManual has packages that are to count as asked for. As in Ansible, that is no change.
	markManual []string
}

func (t transaction) Read(task *module.Task) (order, error) {
	db, err := ReadDatabase(task.Host)
	if err != nil {
		return order{}, err
	}
	o, err := t.orderer(task, db)
	o.before = db
	return o, err
}

// order returns the order to run apt-get. Its simulation takes as long as a small installation, so a real run does
// without where the packages that were asked for already show that there is something to do.
func (a apt) order(task *module.Task, db Database, asked []taskresult.Change, args ...any) (order, error) {
	o := order{changes: asked, action: a.underPolicy(task.Host, packages(a.aptGet(args...), asked))}
	if asked != nil && !task.CheckMode() && !task.Planned() {
		return o, nil
	}
	simulate := []any{"--simulate"}
	if task.Planned() {
		simulate = append(simulate, "-oDir::Log::Planner=") // or even a simulation writes that log
	}
	out, err := task.Host.Query(a.aptGet(append(simulate, args...)...))
	o.changes, o.simulated = simulatedChanges(db, out.Stdout), &out
	switch {
	case err == nil && out.Code != 0 && (task.CheckMode() || task.Planned()):
		err = aptGetFailure(out)
	case o.changes == nil && !task.CheckMode() && (out.Code != 0 || task.Host.Env().UID() != 0):
		o.changes = []taskresult.Change{{What: "packages"}} // the real command tells what is wrong
	}
	return o, err
}

func packages(c process.Cmd, asked []taskresult.Change) act.Packages {
	action := act.Packages{Manager: "apt", Run: act.Run{Cmd: c}}
	for _, change := range asked {
		action.Names = append(action.Names, change.What)
	}
	return action
}

func upkeep(c process.Cmd) act.Packages {
	return act.Packages{Manager: "apt", Upkeep: true, Run: act.Run{Cmd: c}}
}

func (transaction) Compare(o order) (differences []module.Difference, _ error) {
	for _, c := range o.changes {
		differences = append(differences, module.Difference{What: c.What, Before: c.Before, After: c.After})
	}
	differences = module.Together(o.action, differences)
	if o.markManual != nil {
		mark := upkeep(process.Command("apt-mark", "manual", o.markManual))
		differences = append(differences, module.Quietly(module.Needs("marked as manually installed", mark))...)
	}
	return differences, nil
}

// Report says what became of each package, dependencies included.
func (transaction) Report(r *module.Report[order]) {
	changes, out := r.Before.changes, outputOf(r)
	if out.Cmd.Argv == nil {
		return
	}
	if changes != nil && !r.CheckMode() {
		if after, err := ReadDatabase(r.Host); err == nil { // or else what was expected stands
			changes = changesBetween(r.Before.before, after)
		}
	}
	r.Amend(changes)
	if r.Return("stdout", out.Stdout, "stderr", out.Stderr); r.DiffMode() && changes != nil {
		r.Return("diff", value.DictOf("prepared", summary(out.Stdout)))
	}
}

// outputOf returns what the transaction's command printed, or where it did not run, its simulation.
func outputOf(r *module.Report[order]) process.Output {
	for _, done := range slices.Backward(r.Done()) {
		if _, ok := done.Action.(act.Packages); ok && r.Before.changes != nil && done.Output.Cmd.Argv[0] != "apt-mark" && !r.CheckMode() {
			return done.Output
		}
	}
	return *cmp.Or(r.Before.simulated, &process.Output{})
}

func (t transaction) Explain(failed *act.ExitError) error {
	switch argv := failed.Cmd.Argv; argv[0] {
	case "apt-get":
		return aptGetFailure(failed.Output)
	case "dpkg": // its files have other names than the user knows
		line := shell.Join(slices.Concat(argv[:slices.Index(argv, "-i")+1], t.debSources()))
		return fail.Errorf("%s failed", line).With("stdout", failed.Stdout, "stderr", failed.Stderr)
	}
	return failed
}

func aptGetFailure(out process.Output) error {
	return fail.Errorf("'%s' failed: %s", out.Cmd, out.Stderr).With("rc", out.Code, "stdout", out.Stdout, "stderr", out.Stderr)
}

func (p Package) describe() string {
	switch {
	case p.Installed():
		return p.Version
	case p.State == "" || p.State == "not-installed":
		return "absent"
	}
	return p.State
}

func changesBetween(before, after Database) (changes []taskresult.Change) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if was, is := before[name].describe(), after[name].describe(); was != is {
			changes = append(changes, taskresult.Change{What: name, Before: was, After: is})
		}
	}
	return changes
}

// simulatedChanges reads lines such as "Inst name [old] (new origin)" and "Remv name [old]".
func simulatedChanges(before Database, simulation string) []taskresult.Change {
	after := maps.Clone(before)
	for line := range strings.Lines(simulation) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "Conf" && len(words) > 2:
			after[before.key(words[1])] = Package{State: "installed", Version: strings.TrimPrefix(words[2], "(")}
		case words[0] == "Remv" || words[0] == "Purg":
			delete(after, before.key(words[1]))
		}
	}
	return changesBetween(before, after)
}

// summary cuts from apt-get's output the part that says what it is about to do.
func summary(output string) string {
	if _, rest, ok := strings.Cut(output, "Reading state information...\n"); ok {
		output = rest
	}
	const last = " not upgraded."
	if plan, _, ok := strings.Cut(output, last); ok {
		return plan + last
	}
	return output
}

// underPolicy returns an action with policy_rc_d in force, in place of the host's own policy-rc.d.
func (a apt) underPolicy(host inspect.Reader, action act.Action) act.Action {
	const (
		path = "/usr/sbin/policy-rc.d"
		kept = path + ".muster-kept"
		mark = "#!/bin/sh\n# Only for the length of one apt task.\n"
	)
	if a.PolicyRcD == nil {
		return action
	}
	ours := act.WriteFile{Found: act.Found{Path: path}, Content: wire.TextPayload(fmt.Sprintf("%sexit %d\n", mark, *a.PolicyRcD))}
	ours.Mode = "0755"
	var setAside, restore act.Action = nil, act.Remove{Found: ours.Found}
	// One that a killed run left behind must not be kept as the host's own.
	if script, _ := host.ReadFile(path); inspect.Present(host, path) && !strings.HasPrefix(script, mark) {
		setAside = act.Rename{From: path, To: kept}
	}
	if setAside != nil || inspect.Present(host, kept) {
		restore = act.Rename{From: kept, To: path}
	}
	return act.Steps{setAside, act.Try{Do: act.Steps{ours, action}, Finally: restore}}
}
