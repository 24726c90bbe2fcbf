package packages

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/process"
)

// dnfPlan has each dnf command that a task may need, and what to say of the names that need none.
type dnfPlan struct {
	steps []dnfStep
	notes []string
}

type dnfStep struct {
	// words are the verb and its options.
	words, names []string
	// due says that rpm has already shown that there is something to do.
	due bool
}

func (p *dnfPlan) add(step dnfStep) {
	if len(step.names) > 0 {
		p.steps = append(p.steps, step)
	}
}

func (d dnfRun) plan(names []string) (p dnfPlan) {
	switch {
	case d.State == "absent" || d.State == "removed" || d.State == "" && d.AutoRemove:
		p = d.planRemoval(names)
	case d.State == "latest" && slices.Equal(names, []string{"*"}):
		p.steps = []dnfStep{{words: d.verb("upgrade")}}
	case d.State == "latest" || !d.allInstalled(names):
		p = d.planInstallation(names)
	}
	if d.AutoRemove {
		p.steps = append(p.steps, dnfStep{words: []string{"autoremove"}})
	}
	return p
}

// allInstalled settles the usual case with one question.
func (d dnfRun) allInstalled(names []string) bool {
	out, err := d.rpm("-q", "--", names)
	return err == nil && out.Code == 0 && !slices.ContainsFunc(names, isRPMFile)
}

// isPlain reports whether a name is no group, pattern or range, of which rpm can tell nothing.
func isPlain(name string) bool { return !strings.ContainsAny(name, "@*?[<>=") }

func (d dnfRun) planRemoval(names []string) (p dnfPlan) {
	var doomed []string
	for _, name := range names {
		if !isPlain(name) || d.installed(name) {
			doomed = append(doomed, name)
		} else if !d.five() {
			p.notes = append(p.notes, noMatch+name)
		}
	}
	p.add(dnfStep{[]string{"remove"}, doomed, slices.ContainsFunc(doomed, isPlain)})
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
	due := !d.SkipBroken && slices.ContainsFunc(missing, func(name string) bool { return !isSeveral(name) && !isRPMFile(name) })
	if p.add(dnfStep{d.verb("install"), missing, due}); d.State == "latest" {
		p.add(dnfStep{words: d.verb("upgrade"), names: have})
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
	out, _ := d.stages.Host.Query(d.command("--assumeno", "install", name)) // the real command reports what is wrong
	return strings.Contains(out.Stdout, "\nDowngrading:")
}
