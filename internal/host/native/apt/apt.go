// Package apt holds the modules for Debian's packages and their sources. None of them needs Python on the host.
package apt

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Modules lists the everyday module, apt.
func Modules() module.Catalog {
	return module.Catalog{module.NewProcedure[apt]("apt", "Install, upgrade and remove Debian packages.").WithCheckMode()}
}

// RareModules lists the others.
func RareModules() module.Catalog {
	return module.Catalog{
		module.NewResource[aptKey]("apt_key", "Manage a key that apt trusts, with apt-key."),
		module.NewResource[repository]("apt_repository", "Manage a line of apt's sources."),
		module.NewResource[deb822]("deb822_repository", "Manage a .sources file for apt, and its key."),
		module.NewResource[debconf]("debconf", "Answer a Debian package's question."),
		module.NewResource[selections]("dpkg_selections", "Hold or release a Debian package."),
		module.NewResource[divert]("community.general.dpkg_divert", "Keep Debian packages from writing a file."),
	}
}

// apt is a procedure because what there is to do depends on lists that the task itself may first refresh.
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

func (a apt) Run(host *module.Host) error {
	host.Verified()
	wanted, err := parseRequests(a.Names)
	if err != nil {
		return err
	}
	if a.State == "latest" && slices.Contains(a.Names, "*") {
		if len(wanted) > 1 {
			return module.Failf("unable to install additional packages when upgrading all installed packages")
		}
		a.Upgrade = "yes"
	}
	idle := len(wanted) == 0 && a.Upgrade == "no" && a.Deb == ""
	if a.Clean {
		if err := clean(host, idle); err != nil {
			return err
		}
	}
	refreshed, err := a.refreshIfDue(host)
	if err != nil {
		return err
	}
	if idle && refreshed {
		host.Changed(taskresult.Change{What: "package lists refreshed"})
	}
	if a.Release != nil { // apt refuses a release that no source has
		if _, err := module.Succeeded(host.Query(module.Command("apt-cache", "-t", *a.Release, "policy", "dpkg"))); err != nil {
			return module.Failf("%v", err)
		}
	}
	db, err := ReadDatabase(host.Reader)
	switch {
	case err != nil:
		return err
	case a.Upgrade != "no":
		return a.upgrade(host, db)
	case a.Deb != "":
		return a.installFiles(host, db)
	case idle && (a.AutoClean || a.AutoRemove):
		return a.tidy(host, db)
	case a.State == "absent":
		return a.remove(host, db, wanted)
	}
	if err := a.install(host, db, wanted); err != nil {
		return err
	}
	host.Return("cache_updated", refreshed, "cache_update_time", listsTime().Unix())
	return nil
}

// clean counts as a change only where it is the whole task.
func clean(host *module.Host, alone bool) error {
	if alone {
		host.Return("msg", "", "stdout", "", "stderr", "")
		return host.Apply(module.Needs("downloads deleted", module.Command("apt-get", "clean")))
	}
	if host.CheckMode() {
		return nil
	}
	return module.Command("apt-get", "clean").Do(host)
}

func (a apt) upgrade(host *module.Host, db Database) error {
	verb := []string{"upgrade", "--with-new-pkgs"}
	if a.Upgrade == "dist" || a.Upgrade == "full" {
		verb = []string{"dist-upgrade"}
	}
	out, err := a.transact(host, db, a.installOptions(), verb)
	if err == nil {
		host.Return("msg", out)
	}
	return err
}

func (a apt) tidy(host *module.Host, db Database) error {
	if a.AutoRemove {
		if _, err := a.transact(host, db, module.Flag("--purge", a.Purge), "autoremove"); err != nil || !a.AutoClean {
			return err
		}
	}
	out, err := a.transact(host, db, "autoclean")
	if strings.Contains(out, "\nDel ") {
		host.Changed(taskresult.Change{What: "old downloads deleted"})
	}
	return err
}

func (a apt) remove(host *module.Host, db Database, wanted []request) error {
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
		return nil
	}
	_, err := a.transact(host, db, module.Flag("--purge", a.Purge), module.Flag("--auto-remove", a.AutoRemove), "remove", doomed)
	return err
}

func (a apt) install(host *module.Host, db Database, wanted []request) error {
	if a.State == "build-dep" && len(wanted) > 0 {
		_, err := a.transact(host, db, a.installOptions(), "build-dep", a.Names)
		return err
	}
	wanted, err := expand(host.Reader, wanted)
	if err != nil {
		return err
	}
	missing, err := a.resolve(host.Reader, db, wanted)
	if err != nil {
		return err
	}
	if missing != nil || a.State == "fixed" {
		_, err = a.transact(host, db, a.installOptions(), module.Flag("--only-upgrade", a.OnlyUpgrade),
			module.Flag("--fix-broken", a.State == "fixed"), "install", missing)
	}
	if err != nil || host.CheckMode() {
		return err
	}
	return markManual(host, db, wanted)
}

func (a apt) installOptions() []string {
	options := slices.Concat(module.Flag("--auto-remove", a.AutoRemove), module.Flag("--no-remove", a.FailOnAutoRemove), module.Option("-t", a.Release),
		module.Flag("--allow-unauthenticated", a.Unauthenticated), module.Flag("--allow-downgrades", a.Downgrade))
	if a.Recommends != nil {
		options = append(options, "-o", "APT::Install-Recommends="+module.Either(*a.Recommends, "yes", "no"))
	}
	return options
}
