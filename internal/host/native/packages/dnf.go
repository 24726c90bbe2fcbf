package packages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
)

// rpmJob is what dnf and dnf5 share.
type rpmJob struct {
	Names       []string `arg:"name,url" aliases:"pkg" doc:"Packages, @groups, files or URLs. With latest, * is all that are installed."`
	State       string   `arg:"state" choices:"absent,installed,latest,present,removed" doc:"What should become of them: by default present, or absent with autoremove."`
	List        string   `arg:"list" doc:"Only return a list: installed, updates, available, repos, or the packages that match."`
	AutoRemove  bool     `arg:"autoremove" default:"false" doc:"Remove the packages that nothing needs any more."`
	UpdateOnly  bool     `arg:"update_only" default:"false" doc:"Pass over packages that are not installed."`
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
	LockTimeout *int     `arg:"lock_timeout" doc:"Seconds that dnf 4 waits for another program's lock, if not as long as it takes."`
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

func (d dnf) Stages(stages *module.Stages) error {
	program := cmp.Or(inspect.Which(stages.Host, "dnf"), inspect.Which(stages.Host, "dnf5"), "dnf")
	if d.Backend == "dnf5" || strings.HasSuffix(inspect.RealPath(stages.Host, program), "dnf5") {
		return dnfRun{d.rpmJob, stages, "dnf5"}.run()
	}
	return dnfRun{d.rpmJob, stages, "dnf"}.run()
}

func (d dnf5) Stages(stages *module.Stages) error { return dnfRun{d.rpmJob, stages, "dnf5"}.run() }

// dnfRun is one run of either module.
type dnfRun struct {
	rpmJob
	stages  *module.Stages
	program string
}

func (d dnfRun) five() bool { return d.program == "dnf5" }

func (d dnfRun) command(args ...any) process.Cmd {
	var options []string
	add := func(flag string, settings ...string) {
		for _, setting := range settings {
			options = append(options, process.Flag(flag+"="+setting, setting != "")...)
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
	// The table of a transaction is read, so the host's configuration must not hide or colour it.
	add("--setopt", "debuglevel=2", "color=never")
	if d.Best != nil || d.NoBest != nil {
		add("--setopt", fmt.Sprint("best=", d.Best != nil && *d.Best || d.NoBest != nil && !*d.NoBest))
	}
	byURL := slices.ContainsFunc(d.Names, func(name string) bool { return strings.Contains(name, "://") })
	options = slices.Concat(options, process.Flag("--setopt=sslverify=false", !d.SSLVerify || !d.Validate && byURL), process.Flag("--nogpgcheck", d.NoGPG),
		process.Flag("--cacheonly", d.CacheOnly), process.Flag("--refresh", d.Refresh), process.Flag("--setopt=strict=false", d.SkipBroken))
	c := process.Command(d.program, append([]any{options}, args...)...).WithEnv("LC_ALL=C.UTF-8", "COLUMNS=400")
	c.InTurn = true
	return c
}

func (d dnfRun) rpm(args ...any) (process.Output, error) {
	return d.stages.Host.Query(process.Command("rpm", append([]any{"--root", d.Root}, args...)...))
}

func isRPMFile(name string) bool { return strings.HasSuffix(name, ".rpm") }

func isGroup(name string) bool { return strings.HasPrefix(name, "@") }

// isSeveral reports whether a name stands for packages of which some may be installed and others not.
func isSeveral(name string) bool {
	return isGroup(name) || glob.HasWildcard(name) && !strings.Contains(name, "://")
}

// installed reports whether anything that a name stands for is there. Where rpm can tell, dnf is not started.
func (d dnfRun) installed(name string) bool {
	lists := func(args ...any) bool {
		out, _ := d.stages.Host.Query(d.command(append([]any{"-q"}, args...)...)) // the real command reports what is wrong
		return strings.TrimSpace(out.Stdout) != ""
	}
	switch {
	case isGroup(name):
		return lists("group", "list", "--hidden", "--installed", name[1:])
	case isRPMFile(name):
		return false
	case strings.ContainsAny(name, "<>="):
		return lists("repoquery", "--installed", "--whatprovides", name)
	case glob.HasWildcard(name):
		return lists("repoquery", "--installed", name)
	}
	for _, query := range [][]string{{"-q"}, {"-q", "--whatprovides"}} {
		if out, err := d.rpm(query, "--", name); err == nil && out.Code == 0 {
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
			return fail.Errorf("%q cannot be the name of a package.", name)
		} else if name != "" {
			names = append(names, name)
		}
	}
	if names == nil && d.Refresh && !d.AutoRemove {
		d.stages.Return("msg", "Cache updated", "results", []string{}, "rc", 0)
		_, err := module.Converge(d.stages, dnfCache{d})
		return err
	}
	names, err := fetchPrivateRPMs(d.stages.Task, names, d.Validate && d.SSLVerify, d.proxy)
	if err != nil {
		return err
	}
	return d.carryOut(d.plan(names))
}

// dnfCache is the package lists, for a task that only refreshes them. As in Ansible, that is no change.
type dnfCache struct{ dnfRun }

func (dnfCache) Read(*module.Task) (struct{}, error) { return struct{}{}, nil }

func (c dnfCache) Compare(struct{}) ([]module.Difference, error) {
	return module.Quietly(module.Needs("lists refreshed", act.Packages{Manager: "dnf", Run: act.Run{Cmd: c.command("makecache")}})), nil
}
