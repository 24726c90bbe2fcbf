package packages

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

type zypper struct {
	Names           []string `arg:"name,required,url" aliases:"pkg" doc:"Packages, with a range of versions if need be, files or URLs. One with - in front is removed. With latest, * is all that are installed."`
	State           string   `arg:"state" choices:"present,latest,absent,dist-upgrade,installed,removed" default:"present" doc:"What should become of them. dist-upgrade needs the name *."`
	Type            string   `arg:"type" choices:"package,patch,pattern,product,srcpackage,application" default:"package" doc:"What the names stand for."`
	Refresh         bool     `arg:"update_cache" aliases:"refresh" default:"false" doc:"Refresh the repositories first."`
	NoGPG           bool     `arg:"disable_gpg_check" default:"false" doc:"Accept packages that are not signed."`
	ImportKeys      bool     `arg:"auto_import_keys" default:"false" doc:"Trust the keys of new repositories."`
	NoRecommends    bool     `arg:"disable_recommends" default:"true" doc:"Leave recommended packages out."`
	Force           bool     `arg:"force" default:"false" doc:"Allow another version, vendor or architecture."`
	ForceResolution bool     `arg:"force_resolution" default:"false" doc:"Let zypper settle conflicts, by removing packages too."`
	OldPackage      bool     `arg:"oldpackage" default:"false" doc:"Allow an older version. A name with a version implies it."`
	ReplaceFiles    bool     `arg:"replacefiles" default:"false" doc:"Overwrite the files of other packages."`
	VendorChange    bool     `arg:"allow_vendor_change" default:"false" doc:"Let dist-upgrade take a package from another vendor."`
	CleanDeps       bool     `arg:"clean_deps" default:"false" doc:"Remove the dependencies that nothing needs any more."`
	SkipPostErrors  bool     `arg:"skip_post_errors" default:"false" doc:"Succeed although a package's script has failed."`
	SimpleErrors    bool     `arg:"simple_errors" default:"false" doc:"On a failure, give zypper's messages as stdout, and not its XML."`
	Quiet           bool     `arg:"quiet" default:"true" doc:"Have zypper say less."`
	ExtraArgs       string   `arg:"extra_args" doc:"More options, after zypper's command."`
	GlobalArgs      string   `arg:"extra_args_precommand" doc:"More options, before it."`
}

// zypper's statuses that are no failure.
const (
	zypperWantsReboot   = 102
	zypperWantsRerun    = 103
	zypperNotFound      = 104
	zypperSkippedSource = 106
	zypperScriptFailed  = 107
)

// zypperRun is one run of the module, and the resource of the installed packages.
type zypperRun struct {
	zypper
	global, extra []string
	// verb is zypper's command, and operands what it is about.
	verb     string
	operands []string
	// due says that something is known to change.
	due bool
}

// refuseTransactional is for a system whose root is changed in a snapshot, and never in place.
func refuseTransactional(host inspect.Reader) error {
	if inspect.Exists(host, "/usr/sbin/transactional-update") && inspect.Exists(host, "/var/lib/misc/transactional-update.state") {
		return fail.NotNative("muster's zypper does not know transactional-update.")
	}
	return nil
}

func (z zypper) Stages(stages *module.Stages) error {
	r := zypperRun{zypper: z}
	var globalErr, extraErr error
	r.global, globalErr = shell.Split(z.GlobalArgs)
	r.extra, extraErr = shell.Split(z.ExtraArgs)
	if err := cmp.Or(globalErr, extraErr); err != nil {
		return fail.Errorf("The extra arguments cannot be split into words: %w", err)
	}
	if err := refuseTransactional(stages.Host); err != nil {
		return err
	}
	r.global = slices.Concat([]string{inspect.Which(stages.Host, "zypper")}, r.global)
	if _, err := inspect.Require(stages.Host, "zypper"); err != nil {
		return err
	}
	r.Names = slices.DeleteFunc(slices.Clone(z.Names), func(name string) bool { return name == "" })
	if z.Refresh {
		if _, err := module.Converge(stages, zypperCache{r}); err != nil {
			return err
		}
	}
	if err := r.choose(stages.Host); err != nil {
		return err
	}
	var err error
	if r.operands, err = fetchPrivateRPMs(stages.Task, r.operands, true, func() []string { return zyppProxy(stages.Host) }); err != nil {
		return err
	}
	stages.Return("rc", 0)
	if r.verb != "" {
		if _, err := module.Converge(stages, r); err != nil {
			return err
		}
	}
	if done := stages.Done(); len(done) > 0 && done[len(done)-1].Output.Code == zypperWantsRerun { // it has only updated itself
		r.due = false
		if _, err := module.Converge(stages, r); err != nil {
			return err
		}
	}
	stages.Return("name", append([]string{}, r.Names...), "state", z.State, "update_cache", z.Refresh)
	return nil
}

func (r zypperRun) command(verb string, args ...any) process.Cmd {
	installs := slices.Contains([]string{"install", "update", "patch", "dist-upgrade"}, verb)
	c := process.Command(r.global[0], append([]any{
		"--non-interactive", "--xmlout", process.Flag("--quiet", r.Quiet), r.global[1:], process.Flag("--no-gpg-checks", r.NoGPG && (installs || verb == "refresh")),
		process.Flag("--gpg-auto-import-keys", r.ImportKeys && (installs || verb == "refresh")), verb,
	}, args...)...)
	c.InTurn = true
	return c
}

func (r zypperRun) transaction(dryRun bool) process.Cmd {
	kind := process.Setting("--type", module.Either(r.verb == "patch" || r.verb == "dist-upgrade", "", r.Type))
	if r.verb == "remove" {
		return r.command(r.verb, kind, process.Flag("--dry-run", dryRun), process.Flag("--clean-deps", r.CleanDeps), r.extra, r.operands)
	}
	return r.command(r.verb, kind, process.Flag("--dry-run", dryRun), "--auto-agree-with-licenses", process.Flag("--no-recommends", r.NoRecommends),
		process.Flag("--force", r.Force), process.Flag("--force-resolution", r.ForceResolution), process.Flag("--oldpackage", r.OldPackage),
		process.Flag("--replacefiles", r.ReplaceFiles), process.Flag("--allow-vendor-change", r.VendorChange && r.verb == "dist-upgrade"), r.extra,
		process.Flag("--", r.operands != nil), r.operands)
}

// choose works out what to ask of zypper. It leaves no verb where nothing can change.
func (r *zypperRun) choose(host inspect.Reader) error {
	removing, all := r.State == "absent" || r.State == "removed", slices.Equal(r.Names, []string{"*"})
	switch {
	case all && r.State == "dist-upgrade":
		r.verb = r.State
		return nil
	case all && r.State == "latest":
		r.verb = module.Either(r.Type == "patch", "patch", "update")
		return nil
	case r.State == "dist-upgrade":
		return fail.Errorf("Can not dist-upgrade specific packages.")
	case removing && r.Type == "patch":
		return fail.Errorf("Can not remove patches.")
	}
	for _, name := range r.Names {
		spec := strings.TrimLeft(name, "+-~")
		unwanted := removing || name[0] == '-' || name[0] == '~'
		if isFile := isRPMFile(name) || strings.Contains(name, "://"); isFile && removing {
			return fail.Errorf("Can not remove via URL.")
		} else if isFile {
			r.operands = append(r.operands, name)
			continue
		} else if removing && name[0] == '+' {
			return fail.Errorf("Can not combine '+' prefix with state=remove/absent.")
		}
		bare := strings.TrimSpace(spec[:strings.IndexAny(spec+"=", "<>=")])
		versioned := bare != spec
		installed, err := r.installed(host, bare)
		if err != nil {
			return err
		}
		if unwanted && !installed || !unwanted && installed && !versioned && r.State != "latest" {
			continue
		}
		r.OldPackage, r.due = r.OldPackage || versioned, r.due || unwanted && !versioned
		r.operands = append(r.operands, module.Either(removing, "", module.Either(unwanted, "-", "+"))+spec)
	}
	if r.operands != nil {
		r.verb = module.Either(removing, "remove", "install")
	}
	return nil
}

// installed reports whether something of exactly that name is there. Where rpm can tell, zypper is not started.
func (r zypperRun) installed(host inspect.Reader, name string) (bool, error) {
	if r.Type == "package" && r.GlobalArgs == "" {
		out, err := host.Query(process.Command("rpm", "--query", "--queryformat", `%{NAME}\n`, "--", name))
		return slices.Contains(strings.Fields(out.Stdout), name) && out.Code == 0, err
	}
	out, err := host.Query(r.command("search", "--type", r.Type, "--match-exact", "--installed-only", "--", name))
	if err != nil || out.Code == zypperNotFound {
		return false, err
	} else if out.Code != 0 && out.Code != zypperSkippedSource {
		return false, r.failure(out)
	}
	return slices.ContainsFunc(parseZypper(out.Stdout).Found, func(s solvable) bool { return s.Name == name }), nil
}

func (r zypperRun) passes() []int {
	statuses := []int{zypperWantsReboot, zypperWantsRerun, zypperSkippedSource}
	if r.SkipPostErrors {
		return append(statuses, zypperScriptFailed)
	}
	return statuses
}

// zypperForecast is what a dry run said, or nil where there was none.
type zypperForecast *process.Output

func (r zypperRun) Read(task *module.Task) (zypperForecast, error) {
	if r.due && !task.CheckMode() && !task.Planned() {
		return nil, nil
	}
	r.ImportKeys = r.ImportKeys && !task.CheckMode() && !task.Planned() // even a dry run would come to trust a key
	out, err := task.Host.Query(r.transaction(true))
	if err == nil && out.Code != 0 && !slices.Contains(r.passes(), out.Code) {
		err = r.failure(out)
	}
	return &out, err
}

func (r zypperRun) Compare(said zypperForecast) (differences []module.Difference, _ error) {
	expected := r.operands
	if said != nil {
		expected = parseZypper(said.Stdout).changes()
	}
	for _, what := range expected {
		differences = append(differences, module.Difference{What: what})
	}
	return module.Together(act.Packages{Manager: "zypper", Names: r.operands, Run: act.Run{Cmd: r.transaction(false), Passes: r.passes()}}, differences), nil
}

// Report says what became of each package, dependencies included.
func (r zypperRun) Report(report *module.Report[zypperForecast]) {
	report.Return("cmd", r.transaction(report.CheckMode()).Argv)
	done := report.Done()
	if len(report.Differences) == 0 || report.CheckMode() || len(done) == 0 {
		return
	}
	out := done[len(done)-1].Output
	var changes []taskresult.Change
	for _, what := range parseZypper(out.Stdout).changes() {
		changes = append(changes, taskresult.Change{What: what})
	}
	report.Amend(changes)
	if out.Code == zypperWantsReboot || out.Code == zypperSkippedSource {
		report.Return("rc", out.Code, "failed", false) // by itself, such an rc would fail the task
	}
}

func (r zypperRun) Explain(failed *act.ExitError) error { return r.failure(failed.Output) }

func (r zypperRun) failure(out process.Output) error {
	said, stdout := parseZypper(out.Stdout), out.Stdout
	if r.SimpleErrors {
		stdout = strings.Join(said.Messages, "\n")
	}
	err := fail.Errorf("Zypper run command failed with return code %d.", out.Code)
	if out.Code == zypperNotFound && len(said.Messages) > 0 {
		err = fail.Errorf("%s", said.Messages[len(said.Messages)-1])
	}
	argv := slices.DeleteFunc(slices.Clone(out.Cmd.Argv), func(word string) bool { return word == "--dry-run" })
	return err.With("cmd", argv, "rc", out.Code, "stdout", stdout, "stderr", out.Stderr)
}

// zypperCache is the repositories' lists. As in Ansible, to refresh them is no change.
type zypperCache struct{ run zypperRun }

func (zypperCache) Read(*module.Task) (struct{}, error) { return struct{}{}, nil }

func (c zypperCache) Compare(struct{}) ([]module.Difference, error) {
	return module.Quietly(module.Needs("lists refreshed", refreshZypper(c.run.command("refresh")))), nil
}

func (c zypperCache) Explain(failed *act.ExitError) error {
	return failed.Failf("Zypper refresh run failed.")
}

func refreshZypper(c process.Cmd) act.Action {
	return act.Packages{Manager: "zypper", Upkeep: true, Run: act.Run{Cmd: c}}
}

// zypperOutput is what matters of zypper's XML.
type zypperOutput struct {
	Messages []string   `xml:"message"`
	Found    []solvable `xml:"search-result>solvable-list>solvable"`
	Summary  struct {
		Groups []struct {
			XMLName   xml.Name
			Solvables []solvable `xml:"solvable"`
		} `xml:",any"`
	} `xml:"install-summary"`
}

type solvable struct {
	Name    string `xml:"name,attr"`
	Edition string `xml:"edition,attr"`
}

// parseZypper returns as much as can be read. The scripts of packages may print anything, but only after the summary.
func parseZypper(text string) (out zypperOutput) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict = false
	_ = decoder.Decode(&out)
	return out
}

func (out zypperOutput) changes() (changes []string) {
	for _, group := range out.Summary.Groups {
		for _, s := range group.Solvables {
			changes = append(changes, strings.TrimPrefix(group.XMLName.Local, "to-")+" "+s.Name+"-"+s.Edition)
		}
	}
	return changes
}
