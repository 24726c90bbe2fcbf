package packages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/module/param"
	"github.com/muster/muster/internal/outcome"
	"github.com/muster/muster/internal/value"
)

// rpmJob is what dnf and dnf5 share. They are procedures because only dnf can work out a transaction.
type rpmJob struct {
	Names       []string `arg:"name" aliases:"pkg" doc:"Packages, @groups, files or URLs. With latest, * is all that are installed."`
	State       string   `arg:"state" choices:"absent,installed,latest,present,removed" doc:"What should become of them: by default present, or absent with autoremove."`
	List        string   `arg:"list" doc:"Only return a list: installed, updates, available, repos, or the packages that match."`
	AutoRemove  bool     `arg:"autoremove" default:"false" doc:"Remove the packages that nothing needs any more."`
	UpdateOnly  bool     `arg:"update_only" default:"false" doc:"With latest, pass over packages that are not installed."`
	Downgrade   bool     `arg:"allow_downgrade" default:"false" doc:"Allow an older version."`
	Erasing     bool     `arg:"allowerasing" default:"false" doc:"Allow the removal of packages that conflict."`
	Security    bool     `arg:"security" default:"false" doc:"With latest, take only security updates."`
	Bugfix      bool     `arg:"bugfix" default:"false" doc:"With latest, take only bug fixes."`
	SkipBroken  bool     `arg:"skip_broken" default:"false" doc:"Pass over packages that cannot be installed."`
	Best        *bool    `arg:"best" doc:"Take the newest version or fail."`
	NoBest      *bool    `arg:"nobest" doc:"The opposite of best."`
	WeakDeps    bool     `arg:"install_weak_deps" default:"true" doc:"Install recommended packages too."`
	Download    bool     `arg:"download_only" default:"false" doc:"Only download."`
	DownloadDir string   `arg:"download_dir" doc:"Where those downloads go."`
	Refresh     bool     `arg:"update_cache" aliases:"expire-cache" default:"false" doc:"Refresh the package lists first."`
	CacheOnly   bool     `arg:"cacheonly" default:"false" doc:"Use only what was downloaded before."`
	Config      string   `arg:"conf_file" doc:"The configuration file."`
	Root        string   `arg:"installroot" default:"/" doc:"The root to install under."`
	Release     string   `arg:"releasever" doc:"The release to take packages from."`
	Enable      []string `arg:"enablerepo" doc:"Repositories to turn on for this task."`
	Disable     []string `arg:"disablerepo" doc:"Repositories to turn off for this task."`
	Plugins     []string `arg:"enable_plugin" doc:"Plugins to turn on for this task."`
	NoPlugins   []string `arg:"disable_plugin" doc:"Plugins to turn off for this task."`
	Exclude     []string `arg:"exclude" doc:"Packages to leave alone."`
	NoExcludes  string   `arg:"disable_excludes" doc:"Ignore the configured exclusions: all, main, or a repository's."`
	NoGPG       bool     `arg:"disable_gpg_check" default:"false" doc:"Accept packages that are not signed."`
	SSLVerify   bool     `arg:"sslverify" default:"true" doc:"Check the certificates of repositories."`
	Validate    bool     `arg:"validate_certs" default:"true" doc:"Check the certificate where a package is given by URL."`
	LockTimeout int      `arg:"lock_timeout" default:"30" doc:"No effect: dnf waits for its lock as long as it takes."`
}

func (rpmJob) Rules() param.Rules {
	return param.Rules{Exclusive: [][]string{{"name", "list"}, {"best", "nobest"}}}
}

type dnf struct {
	rpmJob
	Backend string `arg:"use_backend" choices:"auto,dnf,yum,yum4,dnf4,dnf5" default:"auto" doc:"Which dnf to run, if not the host's own."`
}

type dnf5 struct {
	rpmJob
	InstallDeps bool `arg:"auto_install_module_deps" default:"true" doc:"No effect: the module needs nothing installed."`
}

func (d dnf) Run(host *module.Host) error {
	program := cmp.Or(host.Which("dnf"), host.Which("dnf5"), "dnf")
	if d.Backend == "dnf5" || strings.HasSuffix(host.RealPath(program), "dnf5") {
		return dnfRun{d.rpmJob, host, "dnf5"}.run()
	}
	return dnfRun{d.rpmJob, host, "dnf"}.run()
}

func (d dnf5) Run(host *module.Host) error { return dnfRun{d.rpmJob, host, "dnf5"}.run() }

type dnfRun struct {
	rpmJob
	host    *module.Host
	program string
}

func (d dnfRun) command(args ...any) module.Cmd {
	var options []string
	add := func(flag string, settings ...string) {
		for _, setting := range settings {
			options = append(options, module.Flag(flag+"="+setting, setting != "")...)
		}
	}
	add("--config", d.Config)
	add("--installroot", strings.TrimSuffix(d.Root, "/"))
	add("--releasever", d.Release)
	add("--disablerepo", d.Disable...)
	add("--enablerepo", d.Enable...)
	add("--disableplugin", d.NoPlugins...)
	add("--enableplugin", d.Plugins...)
	add("--exclude", d.Exclude...)
	add("--setopt=disable_excludes", d.NoExcludes)
	add("--setopt", fmt.Sprint("clean_requirements_on_remove=", d.AutoRemove), fmt.Sprint("install_weak_deps=", d.WeakDeps), fmt.Sprint("localpkg_gpgcheck=", !d.NoGPG))
	if d.Best != nil || d.NoBest != nil {
		add("--setopt", fmt.Sprint("best=", d.Best != nil && *d.Best || d.NoBest != nil && !*d.NoBest))
	}
	byURL := slices.ContainsFunc(d.Names, func(name string) bool { return strings.Contains(name, "://") })
	options = slices.Concat(options, module.Flag("--setopt=sslverify=false", !d.SSLVerify || !d.Validate && byURL), module.Flag("--nogpgcheck", d.NoGPG),
		module.Flag("--cacheonly", d.CacheOnly), module.Flag("--refresh", d.Refresh), module.Flag("--setopt=strict=false", d.SkipBroken))
	return module.Command(d.program, append([]any{options}, args...)...).WithEnv("LC_ALL=C.UTF-8", "COLUMNS=400")
}

func (d dnfRun) rpm(args ...any) (module.Output, error) {
	return d.host.Query(module.Command("rpm", append([]any{"--root", d.Root}, args...)...))
}

// installed reports whether rpm alone can tell that a package, or something that provides it, is there.
func (d dnfRun) installed(name string) bool {
	for _, query := range [][]string{{"-q"}, {"-q", "--whatprovides"}} {
		if out, err := d.rpm(query, "--", name); err == nil && out.Code == 0 && !strings.HasSuffix(name, ".rpm") {
			return true
		}
	}
	return false
}

func (d dnfRun) run() error {
	if d.List != "" {
		return d.list()
	}
	var names []string
	for _, name := range d.Names {
		if name = strings.TrimSpace(name); strings.HasPrefix(name, "-") {
			return module.Failf("%q cannot be the name of a package.", name)
		} else if name != "" {
			names = append(names, name)
		}
	}
	d.host.Verified()
	d.host.Return("msg", "Nothing to do", "results", []string{}, "rc", 0)
	if names == nil && d.Refresh && !d.AutoRemove {
		d.host.Return("msg", "Cache updated")
		_, err := module.Succeeded(d.host.Query(d.command("makecache")))
		return err
	}
	var results []string
	for _, step := range d.steps(names) {
		done, err := d.transact(step)
		if err != nil {
			return err
		}
		for _, change := range done {
			d.host.Changed(outcome.Change{What: change})
		}
		if results = append(results, done...); results != nil {
			d.host.Return("msg", map[bool]string{true: "Check mode: No changes made, but would have if not in check mode"}[d.host.CheckMode()], "results", results)
		}
	}
	return nil
}

// steps returns the arguments of each dnf command that the task needs.
func (d dnfRun) steps(names []string) (steps [][]string) {
	step := func(names []string, words ...[]string) {
		if len(names) > 0 {
			steps = append(steps, append(slices.Concat(words...), names...))
		}
	}
	options := slices.Concat(module.Flag("--allowerasing", d.Erasing), module.Flag("--downloadonly", d.Download), module.Flag("--destdir="+d.DownloadDir, d.Download && d.DownloadDir != ""))
	upgrade := slices.Concat([]string{"upgrade"}, options, module.Flag("--security", d.Security), module.Flag("--bugfix", d.Bugfix))
	switch {
	case d.State == "absent" || d.State == "removed" || d.State == "" && d.AutoRemove:
		step(slices.DeleteFunc(names, func(name string) bool { return !strings.ContainsAny(name, "@*?<>=") && !d.installed(name) }), []string{"remove"})
	case d.State == "latest" && slices.Equal(names, []string{"*"}):
		steps = append(steps, upgrade)
	default:
		if out, err := d.rpm("-q", "--", names); d.State != "latest" && err == nil && out.Code == 0 && !strings.Contains(strings.Join(names, " ")+" ", ".rpm ") {
			break // one question settles the usual case
		}
		var have, missing []string
		for _, name := range names {
			if d.installed(name) {
				have = append(have, name)
			} else if !d.UpdateOnly && (d.Downgrade || !d.wouldDowngrade(name)) {
				missing = append(missing, name)
			}
		}
		step(missing, []string{"install"}, options)
		if d.State == "latest" {
			step(have, upgrade)
		}
	}
	if d.AutoRemove {
		steps = append(steps, []string{"autoremove"})
	}
	return steps
}

// wouldDowngrade asks dnf about a name that may hold a version, since its install command downgrades unasked.
func (d dnfRun) wouldDowngrade(name string) bool {
	if !strings.ContainsAny(name, "0123456789") {
		return false
	}
	out, _ := d.host.Query(d.command("--assumeno", "install", name)) // the real command reports what is wrong
	return strings.Contains(out.Stdout, "\nDowngrading:")
}

func (d dnfRun) transact(args []string) (results []string, err error) {
	out, err := d.host.Run(d.command(map[bool]string{true: "--assumeno", false: "--assumeyes"}[d.host.CheckMode()], args))
	said := out.Stdout + out.Stderr
	switch {
	case err != nil:
		return nil, err
	case out.Code == 0 || d.host.CheckMode() && strings.Contains(said, "Operation aborted"):
		return parseTransaction(out.Stdout, d.Download), nil
	}
	var failures []string
	for line := range strings.Lines(said) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "No match for argument: "); ok {
			failures = append(failures, "No package "+name+" available.")
		}
	}
	if failures != nil {
		return nil, module.Failf("Failed to install some of the specified packages").With("failures", failures, "rc", 1)
	}
	return nil, module.Failf("%s", strings.TrimSpace(out.Stderr)).With("failures", []string{}, "rc", out.Code)
}

// parseTransaction reads the table that dnf prints before it acts. A long name has a line to itself.
func parseTransaction(text string, downloadOnly bool) (results []string) {
	text, _, _ = strings.Cut(text, "\nTransaction Summary")
	var verb string
	var words []string
	for line := range strings.Lines(text) {
		if line[0] != ' ' {
			heading, _, _ := strings.Cut(strings.TrimSuffix(line, ":\n"), " ")
			verb, words = map[string]string{"Installing": "Installed", "Upgrading": "Installed", "Downgrading": "Installed", "Removing": "Removed"}[heading], nil
			if downloadOnly && verb == "Installed" {
				verb = "Downloaded"
			}
			if strings.Contains(strings.ToLower(line), "groups:") || strings.HasPrefix(line, "Enabling module") {
				verb = "Group"
			}
			continue
		}
		switch words = append(words, strings.Fields(line)...); {
		case verb == "" || len(words) == 0 || words[0] == "replacing":
		case verb == "Group":
			results = append(results, "Group "+strings.Join(words, " ")+" changed.")
		case len(words) < 5:
			continue
		default:
			results = append(results, fmt.Sprintf("%s: %s-%s.%s", verb, words[0], strings.TrimPrefix(words[2], "0:"), words[1]))
		}
		words = nil
	}
	return results
}

func (d dnfRun) list() error {
	results := []*value.Dict{}
	if d.List == "repos" || d.List == "repositories" {
		out, err := module.Succeeded(d.host.Query(d.command("-q", "repolist")))
		for line := range strings.Lines(out) {
			if id, _, _ := strings.Cut(line, " "); !strings.HasPrefix(line, "repo id") {
				results = append(results, value.DictOf("repoid", id, "state", "enabled"))
			}
		}
		d.host.Return("msg", "", "results", results)
		return err
	}
	queries := map[string][][]string{"installed": {{"--installed"}}, "available": {{"--available"}}, "updates": {{"--upgrades"}}, "upgrades": {{"--upgrades"}}}[d.List]
	if queries == nil {
		queries = [][]string{{"--installed", d.List}, {"--available", d.List}}
	}
	for _, query := range queries {
		rows, err := table(d.host.Reader, d.command("-q", "repoquery", "--qf", "%{name} %{arch} %{epoch} %{release} %{version} %{repoid}\n", query),
			"name", "arch", "epoch", "release", "version", "repo")
		if err != nil {
			return err
		}
		for _, r := range rows {
			envra := fmt.Sprintf("%s:%s-%s-%s.%s", r.At("epoch"), r.At("name"), r.At("version"), r.At("release"), r.At("arch"))
			r.Update(value.DictOf("envra", envra, "nevra", envra, "yumstate", map[bool]string{true: "installed", false: "available"}[query[0] == "--installed"]))
		}
		results = append(results, rows...)
	}
	d.host.Return("msg", "", "results", results)
	return nil
}
