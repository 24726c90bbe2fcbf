package packages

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
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

type pacman struct {
	Names       []string `arg:"name,url" aliases:"package,pkg" doc:"Packages, groups, files or URLs."`
	State       string   `arg:"state" choices:"absent,installed,latest,present,removed" default:"present" doc:"What should become of them."`
	Force       bool     `arg:"force" default:"false" doc:"Remove them although others need them; with update_cache, fetch lists that seem current too."`
	NoSave      bool     `arg:"remove_nosave" default:"false" doc:"Keep no .pacsave of a configuration file that was edited."`
	Reason      string   `arg:"reason" choices:"dependency,explicit" doc:"Why pacman takes them to be installed."`
	ReasonFor   string   `arg:"reason_for" choices:"all,new" default:"new" doc:"Whether those that are installed already get that reason too."`
	Refresh     *bool    `arg:"update_cache" doc:"Refresh the package lists first."`
	Upgrade     *bool    `arg:"upgrade" doc:"Upgrade the whole system."`
	Executable  string   `arg:"executable" default:"pacman" doc:"pacman, or a program that takes the same options."`
	ExtraArgs   string   `arg:"extra_args" default:"" doc:"More options for installing or removing."`
	RefreshArgs string   `arg:"update_cache_extra_args" default:"" doc:"More options for refreshing."`
	UpgradeArgs string   `arg:"upgrade_extra_args" default:"" doc:"More options for upgrading."`
}

func (pacman) Rules() param.Rules {
	return param.Rules{OneOf: [][]string{{"name", "update_cache", "upgrade"}}, Exclusive: [][]string{{"name", "upgrade"}}}
}

func (p pacman) Stages(stages *module.Stages) (err error) {
	for _, args := range []string{p.ExtraArgs, p.RefreshArgs, p.UpgradeArgs} {
		if _, err := shell.Split(args); err != nil {
			return fail.Errorf("%q cannot be split into options: %w", args, err)
		}
	}
	if p.Executable, err = inspect.Require(stages.Host, p.Executable); err != nil {
		return err
	}
	var said []string
	if p.Refresh != nil && *p.Refresh {
		report, err := module.Converge(stages, pacmanLists{p})
		if err != nil {
			return err
		}
		stages.Return("cache_updated", report.Changed())
		said = append(said, module.Either(stages.CheckMode(), "Would have updated the package db", "Updated package db"))
	}
	if p.Upgrade != nil && *p.Upgrade || len(p.Names) > 0 {
		report, err := module.Converge(stages, p)
		if err != nil {
			return err
		}
		said = append(said, p.report(report))
	}
	stages.Return("msg", cmp.Or(strings.Join(said, "\n"), "Nothing to do"))
	return nil
}

func (p pacman) command(extra string, args ...any) process.Cmd {
	words, _ := shell.Split(extra) // Stages has checked it
	c := process.Command(p.Executable, append([]any{"--noconfirm", "--color=never", words}, args...)...)
	if operands := slices.Index(c.Argv, "--") + 1; operands > 0 && slices.ContainsFunc(c.Argv[operands:], hasLogin) {
		c = c.WithStdin(strings.Join(c.Argv[operands:], "\n") + "\n") // arguments are public, and go to its log
		c.Argv = append(c.Argv[:operands], "-")
	}
	return c
}

// pacmanLists is the resource of the package lists, of which only fetching them shows whether they are current.
type pacmanLists struct{ run pacman }

func (l pacmanLists) Read(task *module.Task) (string, error) {
	out, err := task.Host.Query(l.run.command("", "--sync", "--list")) // it fails where there are none yet
	return out.Stdout, err
}

func (l pacmanLists) Compare(string) ([]module.Difference, error) {
	refresh := l.run.command(l.run.RefreshArgs, "--sync", "--refresh", process.Flag("--refresh", l.run.Force))
	return module.Needs("lists refreshed", act.Packages{Manager: "pacman", Upkeep: true, Run: act.Run{Cmd: refresh}}), nil
}

func (l pacmanLists) Report(r *module.Report[string]) {
	if !r.CheckMode() && !l.run.Force && r.After() == r.Before {
		r.Amend([]taskresult.Change{})
	}
}

func (pacmanLists) Explain(failed *act.ExitError) error {
	return failed.Failf("could not update package db")
}

// A pacmanPlan is what has to be done to the installed packages.
type pacmanPlan struct {
	// installed has the version of each, and after that of each that changes, or "" for one that goes.
	installed, after map[string]string
	// marked are to get another reason.
	marked []string
	steps  act.Steps
}

// pairs runs a query whose lines have two words. It exits with 1 where it has none.
func (p pacman) pairs(host inspect.Reader, args ...any) (found [][2]string, err error) {
	out, err := host.Query(p.command("", args...))
	if err == nil && out.Code != 0 && (out.Code != 1 || strings.Contains(out.Stderr, "error:")) {
		err = out.Failure()
	}
	return wordPairs(out.Stdout), err
}

// wordPairs passes over what pacman says of its progress.
func wordPairs(text string) (found [][2]string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) == 2 && words[0] != "::" && !strings.HasSuffix(words[1], "...") {
			found = append(found, [2]string(words))
		}
	}
	return found
}

func (p pacman) versions(host inspect.Reader, args ...any) (map[string]string, error) {
	found, err := p.pairs(host, append([]any{"--query"}, args...)...)
	versions := make(map[string]string, len(found))
	for _, pair := range found {
		versions[pair[0]] = pair[1]
	}
	return versions, err
}

func (p pacman) removing() bool { return p.State == "absent" || p.State == "removed" }

func (p pacman) Read(task *module.Task) (plan pacmanPlan, err error) {
	if plan.installed, err = p.versions(task.Host); err != nil {
		return plan, err
	}
	plan.after = map[string]string{}
	if len(p.Names) == 0 {
		return plan, p.foresee(task.Host, &plan, p.UpgradeArgs, nil, "--sync", "--sysupgrade")
	}
	targets, err := p.resolve(task.Host, plan.installed)
	if err != nil {
		return plan, err
	}
	var fromLists, fromFiles, present, named []string
	for _, t := range targets {
		_, installed := plan.installed[t.name]
		if named = append(named, t.name); installed {
			present = append(present, t.name)
		}
		switch {
		case t.file != "" && t.version != plan.installed[t.name]:
			fromFiles = append(fromFiles, t.file)
		case t.file == "" && (!installed || p.State == "latest" && t.outdated):
			fromLists = append(fromLists, t.spec)
		}
	}
	if p.removing() {
		if present == nil {
			return plan, nil
		}
		return plan, p.foresee(task.Host, &plan, p.ExtraArgs, present, "--remove", process.Flag("--nodeps", p.Force), process.Flag("--nodeps", p.Force))
	}
	for _, step := range []struct {
		verb     string
		operands []string
	}{{"--sync", fromLists}, {"--upgrade", fromFiles}} {
		if step.operands != nil && err == nil {
			err = p.foresee(task.Host, &plan, p.ExtraArgs, step.operands, step.verb, "--needed")
		}
	}
	if err != nil || p.Reason == "" {
		return plan, err
	}
	return plan, p.mark(task.Host, &plan, named)
}

// foresee has pacman work a transaction out, and adds it to the plan unless it is empty.
func (p pacman) foresee(host inspect.Reader, plan *pacmanPlan, extra string, operands []string, args ...any) error {
	ask := p.command(extra, append(args, "--print-format", "%n %v", "--", operands)...)
	ask.Argv = onlyPrinting(ask.Argv)
	out, err := host.Query(ask)
	if err != nil {
		return err
	} else if out.Code != 0 {
		return p.failure(out, "list package(s) to ", "")
	}
	removing, rows := args[0] == "--remove", wordPairs(out.Stdout)
	for _, row := range rows {
		plan.after[row[0]] = module.Either(removing, "", row[1])
	}
	if rows != nil {
		do := p.command(extra, append(args, process.Flag("--nosave", removing && p.NoSave), "--", operands)...)
		plan.steps = append(plan.steps, act.Packages{Manager: "pacman", Names: operands, Run: act.Run{Cmd: do}})
	}
	return nil
}

// onlyPrinting drops the flags that rule printing out, and the one that refreshes the lists in spite of it.
func onlyPrinting(argv []string) (kept []string) {
	end := slices.Index(argv, "--")
	for _, word := range argv[:end] {
		if strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && !strings.ContainsAny(word, "br") { // which take a path
			word = strings.NewReplacer("n", "", "y", "").Replace(word)
		}
		if !slices.Contains([]string{"-", "--nosave", "--refresh"}, word) {
			kept = append(kept, word)
		}
	}
	return append(kept, argv[end:]...)
}

// mark adds the step that gives packages the declared reason.
func (p pacman) mark(host inspect.Reader, plan *pacmanPlan, names []string) error {
	explicit, err := p.versions(host, "--explicit")
	for _, name := range names {
		_, installed := plan.installed[name]
		if _, isExplicit := explicit[name]; !installed && plan.after[name] != "" || installed && p.ReasonFor == "all" && isExplicit != (p.Reason == "explicit") {
			plan.marked = append(plan.marked, name)
		}
	}
	if plan.marked != nil {
		c := p.command("", "--database", module.Either(p.Reason == "explicit", "--asexplicit", "--asdeps"), "--", plan.marked)
		plan.steps = append(plan.steps, act.Run{Cmd: c}.Within(act.Scope{Paths: p.records(host, plan)}))
	}
	return err
}

// records returns the files in which pacman has the reasons of the marked packages that stay as they are.
func (p pacman) records(host inspect.Reader, plan *pacmanPlan) (paths []string) {
	dir, _ := process.Succeeded(host.Query(process.Command("pacman-conf", "DBPath"))) // or else it is the usual one
	for _, name := range plan.marked {
		if plan.after[name] == "" {
			paths = append(paths, cmp.Or(strings.TrimSpace(dir), "/var/lib/pacman/")+"local/"+name+"-"+plan.installed[name]+"/desc")
		}
	}
	return paths
}

// A pacmanTarget is a package that the task names, perhaps through a group or by what it provides.
type pacmanTarget struct {
	name, spec string
	outdated   bool
	// file is where one comes from that is not in the lists, with its version.
	file, version string
}

func (p pacman) resolve(host inspect.Reader, installed map[string]string) (targets []pacmanTarget, err error) {
	var groups [][2]string
	if slices.ContainsFunc(p.Names, func(name string) bool { return installed[name] == "" }) {
		out, _ := host.Query(p.command("", "--sync", "--groups", "--groups")) // without lists there are none
		groups = wordPairs(out.Stdout)
	}
	for _, spec := range p.Names {
		before := len(targets)
		for _, member := range groups {
			if member[0] == spec && installed[spec] == "" {
				targets = append(targets, pacmanTarget{name: member[1], spec: member[1]})
			}
		}
		if installed[spec] != "" {
			targets = append(targets, pacmanTarget{name: spec, spec: spec})
		} else if spec != "" && len(targets) == before {
			t, err := p.lookUp(host, spec)
			if err != nil {
				return nil, err
			} else if t.name != "" {
				targets = append(targets, t)
			}
		}
	}
	if p.State == "latest" {
		out, _ := host.Query(p.command("", "--query", "--upgrades")) // it fails where there are none
		for i, t := range targets {
			targets[i].outdated = slices.ContainsFunc(strings.Split(out.Stdout, "\n"), func(line string) bool {
				return strings.HasPrefix(line, t.name+" ") && !strings.HasSuffix(line, "[ignored]")
			})
		}
	}
	return targets, nil
}

// lookUp finds the package that a name stands for in the lists, or as a file. One that is to be removed need not exist.
func (p pacman) lookUp(host inspect.Reader, spec string) (pacmanTarget, error) {
	var out process.Output
	for _, verb := range []string{"--sync", "--upgrade"} {
		ask := p.command("", verb, "--nodeps", "--nodeps", "--print-format", "%n %v", "--", spec)
		ask.InTurn = verb == "--upgrade" // it downloads a URL
		var err error
		if out, err = host.Query(ask); err != nil {
			return pacmanTarget{}, err
		}
		if rows := wordPairs(out.Stdout); out.Code == 0 && rows != nil {
			last := rows[len(rows)-1]
			return pacmanTarget{name: last[0], version: last[1], spec: spec, file: module.Either(verb == "--sync", "", spec)}, nil
		}
	}
	if p.removing() {
		return pacmanTarget{}, nil
	}
	return pacmanTarget{}, out.Failf("Failed to list package %s", spec)
}

func (p pacman) Compare(plan pacmanPlan) (differences []module.Difference, _ error) {
	for _, name := range slices.Sorted(maps.Keys(plan.after)) {
		differences = append(differences, module.Difference{What: name, Before: cmp.Or(plan.installed[name], "absent"), After: cmp.Or(plan.after[name], "absent")})
	}
	for _, name := range plan.marked {
		differences = append(differences, module.Difference{What: name + " marked as " + p.Reason})
	}
	return module.Together(plan.steps, differences), nil
}

func (p pacman) Explain(failed *act.ExitError) error {
	return p.failure(failed.Output, "", " package(s)")
}

func (p pacman) failure(out process.Output, before, after string) error {
	switch {
	case len(p.Names) == 0:
		return out.Failf("Could not upgrade")
	case p.removing():
		return out.Failf("failed to %sremove%s", before, after)
	}
	return out.Failf("Failed to %sinstall%s", before, after)
}

// report returns the values of the packages' stage, and then its part of the message.
func (p pacman) report(r *module.Report[pacmanPlan]) string {
	changed := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(r.Before.marked, maps.Keys(r.Before.after)))))
	for i, name := range changed {
		if p.removing() && len(p.Names) > 0 { // as pacman names what it removes
			changed[i] += "-" + r.Before.installed[name]
		}
	}
	var stdout, stderr string
	for _, done := range r.Done() {
		stdout, stderr = stdout+done.Output.Stdout, stderr+done.Output.Stderr
	}
	if r.Return("packages", append([]string{}, changed...)); stdout+stderr != "" {
		r.Return("stdout", stdout, "stderr", stderr)
	}
	verb := module.Either(p.removing(), "Removed", "Installed")
	switch {
	case len(p.Names) == 0 && changed == nil:
		return "Nothing to upgrade"
	case len(p.Names) == 0:
		return module.Either(r.CheckMode(), fmt.Sprintf("%d packages would have been upgraded", len(changed)), "System upgraded")
	case changed == nil:
		return "package(s) already " + module.Either(p.removing(), "absent", "installed")
	case r.CheckMode():
		return fmt.Sprintf("Would have %s %d packages", strings.ToLower(verb), len(changed))
	}
	return fmt.Sprintf("%s %d package(s)", verb, len(changed))
}
