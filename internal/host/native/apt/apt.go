// Package apt holds the modules for Debian's packages and their sources. None of them needs Python on the host.
package apt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Modules lists the everyday module, apt.
func Modules() module.Catalog {
	return module.Catalog{module.NewStaged[apt]("apt", "Install, upgrade and remove Debian packages.").WithReadAhead()}
}

// RareModules lists the others.
func RareModules() module.Catalog {
	return module.Catalog{
		module.NewStaged[aptKey]("apt_key", "Manage a key that apt trusts, with apt-key."),
		module.NewResource[repository]("apt_repository", "Manage a line of apt's sources.").WithReadAhead(),
		module.NewResource[deb822]("deb822_repository", "Manage a .sources file for apt, and its key.").WithReadAhead(),
		module.NewResource[debconf]("debconf", "Answer a Debian package's question.").WithReadAhead(),
		module.NewResource[selections]("dpkg_selections", "Hold or release a Debian package.").WithReadAhead(),
		module.NewResource[divert]("community.general.dpkg_divert", "Keep Debian packages from writing a file.").WithReadAhead(),
	}
}

type apt struct {
	Names   []string `arg:"package,blank" aliases:"pkg,name" doc:"Packages, each a name or pattern, with =version or >=version if wanted."`
	Deb     string   `arg:"deb,path,url" doc:"The path or URL of a .deb file to install, or several with commas between."`
	State   string   `arg:"state" choices:"absent,build-dep,fixed,latest,present" default:"present" doc:"What should become of them."`
	Upgrade string   `arg:"upgrade" choices:"dist,full,no,safe,yes" default:"no" doc:"Upgrade all packages. With dist and full, some may be removed for it."`

	UpdateCache    *bool `arg:"update_cache" aliases:"update-cache" doc:"Refresh the package lists first."`
	CacheValidTime int64 `arg:"cache_valid_time" default:"0" doc:"Refresh them only if they are older than this many seconds."`
	Retries

	Purge            bool    `arg:"purge" default:"false" doc:"Remove configuration files with a package."`
	AutoRemove       bool    `arg:"autoremove" default:"false" doc:"Remove the packages that nothing needs any more."`
	AutoClean        bool    `arg:"autoclean" default:"false" doc:"Delete downloaded packages that are out of date."`
	Clean            bool    `arg:"clean" default:"false" doc:"Delete all downloaded packages first."`
	Release          *string `arg:"default_release" aliases:"default-release" doc:"The release to prefer."`
	Recommends       *bool   `arg:"install_recommends" aliases:"install-recommends" doc:"Whether to install recommended packages, if not as the host is set up."`
	OnlyUpgrade      bool    `arg:"only_upgrade" default:"false" doc:"Pass over packages that are not installed."`
	FailOnAutoRemove bool    `arg:"fail_on_autoremove" default:"false" doc:"Fail rather than remove any package."`
	Force            bool    `arg:"force" default:"false" doc:"Override all of apt's safeguards, signatures included."`
	Unauthenticated  bool    `arg:"allow_unauthenticated" aliases:"allow-unauthenticated" default:"false" doc:"Accept packages that are not signed."`
	Downgrade        bool    `arg:"allow_downgrade" aliases:"allow-downgrade,allow_downgrades,allow-downgrades" default:"false" doc:"Allow an older version."`
	ChangeHeld       bool    `arg:"allow_change_held_packages" default:"false" doc:"Allow changes to packages that are on hold."`
	DpkgOptions      string  `arg:"dpkg_options" default:"force-confdef,force-confold" doc:"Long options for dpkg, with commas between."`
	PolicyRcD        *int    `arg:"policy_rc_d" doc:"The status that policy-rc.d gives meanwhile. With 101, no service starts."`
	LockTimeout      int     `arg:"lock_timeout" default:"60" doc:"Seconds to wait for another program's lock."`
	ForceAptGet      bool    `arg:"force_apt_get" default:"false" doc:"No effect: apt-get is always used."`
	InstallDeps      bool    `arg:"auto_install_module_deps" default:"true" doc:"No effect: the module needs nothing installed."`
}

func (apt) Rules() param.Rules {
	return param.Rules{Exclusive: [][]string{{"deb", "package", "upgrade"}}}
}

// Stages has the lists refreshed first, since what there is to do depends on them.
func (a apt) Stages(stages *module.Stages) error {
	wanted, err := parseRequests(a.Names)
	if err != nil {
		return err
	}
	if a.State == "latest" && slices.Contains(a.Names, "*") {
		if len(wanted) > 1 {
			return fail.Errorf("unable to install additional packages when upgrading all installed packages")
		}
		a.Upgrade = "yes"
	}
	idle := len(wanted) == 0 && a.Upgrade == "no" && a.Deb == ""
	lists := &cache{apt: a, alone: idle}
	if _, err := module.Converge(stages, lists); err != nil {
		return err
	}
	if a.Release != nil { // apt refuses a release that no source has
		if _, err := process.Succeeded(stages.Host.Query(process.Command("apt-cache", "-t", *a.Release, "policy", "dpkg"))); err != nil {
			return fail.Errorf("%v", err)
		}
	}
	switch {
	case a.Upgrade != "no":
		return a.upgrade(stages)
	case a.Deb != "":
		_, err = module.Converge(stages, transaction{a, a.installFiles})
	case idle && (a.AutoClean || a.AutoRemove):
		return a.tidy(stages)
	case a.State == "absent":
		_, err = module.Converge(stages, transaction{a, a.remove(wanted)})
	default:
		if _, err = module.Converge(stages, transaction{a, a.install(wanted)}); err == nil {
			stages.Return("cache_updated", lists.refreshed, "cache_update_time", listsTime(stages.Host).Unix())
		}
	}
	return err
}

func (a apt) upgrade(stages *module.Stages) error {
	verb := []string{"upgrade", "--with-new-pkgs"}
	if a.Upgrade == "dist" || a.Upgrade == "full" {
		verb = []string{"dist-upgrade"}
	}
	r, err := module.Converge(stages, transaction{a, a.whatever(a.installOptions(), verb)})
	if err == nil {
		stages.Return("msg", outputOf(r).Stdout)
	}
	return err
}

func (a apt) tidy(stages *module.Stages) (err error) {
	if a.AutoRemove {
		_, err = module.Converge(stages, transaction{a, a.whatever(process.Flag("--purge", a.Purge), "autoremove")})
	}
	if err == nil && a.AutoClean {
		_, err = module.Converge(stages, oldDownloads{a})
	}
	return err
}

// whatever orders a command of which only apt-get can tell what it comes to.
func (a apt) whatever(args ...any) orderer {
	return func(task *module.Task, db Database) (order, error) { return a.order(task, db, nil, args...) }
}

func (a apt) remove(wanted []request) orderer {
	return func(task *module.Task, db Database) (order, error) {
		var doomed []string
		for _, r := range wanted {
			for _, name := range r.among(db) {
				p := db[name]
				hasFiles := p.State != "" && p.State != "not-installed"
				if hasFiles && a.Purge || hasFiles && p.State != "config-files" && r.accepts(p.Version) {
					doomed = append(doomed, name)
				}
			}
		}
		if doomed == nil {
			return order{}, nil
		}
		var asked []taskresult.Change
		for _, name := range doomed {
			asked = append(asked, taskresult.Change{What: name, Before: db[name].describe(), After: "absent"})
		}
		return a.order(task, db, asked, process.Flag("--purge", a.Purge), process.Flag("--auto-remove", a.AutoRemove), "remove", doomed)
	}
}

func (a apt) install(wanted []request) orderer {
	if a.State == "build-dep" && len(wanted) > 0 {
		return a.whatever(a.installOptions(), "build-dep", a.Names)
	}
	return func(task *module.Task, db Database) (o order, err error) {
		wanted, err := expand(task.Host, wanted)
		if err != nil {
			return o, err
		}
		missing, err := a.resolve(task.Host, db, wanted)
		var asked []taskresult.Change
		for _, spec := range missing {
			name, version, _ := strings.Cut(spec, "=")
			asked = append(asked, taskresult.Change{What: name, Before: db[db.key(name)].describe(), After: cmp.Or(version, "installed")})
		}
		if err == nil && (missing != nil || a.State == "fixed") {
			o, err = a.order(task, db, asked, a.installOptions(), process.Flag("--only-upgrade", a.OnlyUpgrade),
				process.Flag("--fix-broken", a.State == "fixed"), "install", missing)
		}
		o.markManual = automatic(task.Host, db, wanted)
		return o, err
	}
}

func (a apt) installOptions() []string {
	options := slices.Concat(process.Flag("--auto-remove", a.AutoRemove), process.Flag("--no-remove", a.FailOnAutoRemove), process.Option("-t", a.Release),
		process.Flag("--allow-unauthenticated", a.Unauthenticated), process.Flag("--allow-downgrades", a.Downgrade))
	if a.Recommends != nil {
		options = append(options, "-o", "APT::Install-Recommends="+module.Either(*a.Recommends, "yes", "no"))
	}
	return options
}
