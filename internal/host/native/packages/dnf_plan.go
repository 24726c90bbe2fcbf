package packages

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/process"
)

// dnfPlan has the arguments of each dnf command that a task needs, and what to say of the names that need none.
type dnfPlan struct {
	steps [][]string
	notes []string
}

func (p *dnfPlan) add(verb, names []string) {
	if len(names) > 0 {
		p.steps = append(p.steps, slices.Concat(verb, names))
	}
}

func (d dnfRun) plan(names []string) (p dnfPlan) {
	switch {
	case d.State == "absent" || d.State == "removed" || d.State == "" && d.AutoRemove:
		p = d.planRemoval(names)
	case d.State == "latest" && slices.Equal(names, []string{"*"}):
		p.steps = [][]string{d.verb("upgrade")}
	case d.State == "latest" || !d.allInstalled(names):
		p = d.planInstallation(names)
	}
	if d.AutoRemove {
		p.steps = append(p.steps, []string{"autoremove"})
	}
	return p
}

// allInstalled settles the usual case with one question.
func (d dnfRun) allInstalled(names []string) bool {
	out, err := d.rpm("-q", "--", names)
	return err == nil && out.Code == 0 && !slices.ContainsFunc(names, isRPMFile)
}

func (d dnfRun) planRemoval(names []string) (p dnfPlan) {
	var doomed []string
	for _, name := range names {
		if strings.ContainsAny(name, "@*?[<>=") || d.installed(name) { // rpm cannot tell for a group, a pattern or a range
			doomed = append(doomed, name)
		} else if !d.five() {
			p.notes = append(p.notes, noMatch+name)
		}
	}
	p.add([]string{"remove"}, doomed)
	return p
}

func (d dnfRun) planInstallation(names []string) (p dnfPlan) {
	var have, missing []string
	for _, name := range names {
		// Only dnf's upgrade takes all that a pattern matches to their newest, and only its install adds what is missing.
		installed := (!isSeveral(name) || d.State == "latest" || d.UpdateOnly) && d.installed(name)
		if installed {
			have = append(have, name)
		}
		switch {
		case installed && (!isSeveral(name) || d.UpdateOnly):
		case d.UpdateOnly && (d.five() || !isRPMFile(name)):
			p.notes = append(p.notes, "Packages providing "+name+" not installed due to update_only specified")
		case d.UpdateOnly:
		case d.Downgrade || !d.wouldDowngrade(name):
			missing = append(missing, name)
		}
		if note := installationNote(name, installed); note != "" && !d.five() {
			p.notes = append(p.notes, note)
		}
	}
	if p.add(d.verb("install"), missing); d.State == "latest" {
		p.add(d.verb("upgrade"), have)
	}
	return p
}

// installationNote is what the results of dnf 4 say of a name that is no plain package, whether or not it changes.
func installationNote(name string, installed bool) string {
	switch {
	case isRPMFile(name):
		return "Installed " + name
	case !isGroup(name):
		return ""
	case strings.ContainsAny(name, ":/"):
		return "Module " + name[1:] + " installed."
	}
	return "Group " + name[1:] + module.Either(installed, " upgraded.", " installed.")
}

// verb returns install or upgrade, with the options that dnf5 takes only after it.
func (d dnfRun) verb(verb string) []string {
	folder := module.Either(d.five(), "--setopt=destdir=", "--destdir=") + d.DownloadDir
	return slices.Concat([]string{verb}, process.Flag("--allowerasing", d.Erasing),
		process.Flag("--downloadonly", d.Download), process.Flag(folder, d.Download && d.DownloadDir != ""),
		process.Flag("--security", d.Security && verb == "upgrade"), process.Flag("--bugfix", d.Bugfix && verb == "upgrade"))
}

// wouldDowngrade asks dnf about a name that may hold a version, since its install command downgrades unasked.
func (d dnfRun) wouldDowngrade(name string) bool {
	if !strings.ContainsAny(name, "0123456789") || isGroup(name) {
		return false
	}
	out, _ := d.runner.Host.Query(d.command("--assumeno", "install", name)) // the real command reports what is wrong
	return strings.Contains(out.Stdout, "\nDowngrading:")
}
