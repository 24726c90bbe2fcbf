package compare

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/wire/taskresult"
)

// excuse is why a disagreement is set apart. The zero excuse is none.
type excuse struct {
	reason string
	// page is that of the manual which lists it, and empty for what differs on every run.
	page string
}

const (
	modulesPage   = "docs/differences/modules.md"
	templatesPage = "docs/differences/templates.md"
)

// pageOf returns the command that shows a module's own differences.
func pageOf(module string) string { return "muster doc " + module }

var (
	byClock  = excuse{reason: "the time of the run, or a temporary path"}
	byChance = excuse{reason: "differs between muster's own runs too"}

	byOrder     = excuse{"the order of a set or of fileglob", templatesPage}
	byRicher    = excuse{"muster's diff shows what Ansible's leaves out", modulesPage}
	byOwnerName = excuse{"muster's diff shows owners by name", modulesPage}
	byLineEnds  = excuse{"muster keeps the ends of the lines that it does not change", modulesPage}
)

// listedStates are the manual's differences that show in a task's state in check mode.
var listedStates = []struct {
	module          string
	ansible, muster taskresult.State
	excuse
}{
	{"unarchive", taskresult.Skipped, taskresult.OK, excuse{"unarchive has a check mode for tar too", pageOf("unarchive")}},
	{"unarchive", taskresult.Skipped, taskresult.Changed, excuse{"unarchive has a check mode for tar too", pageOf("unarchive")}},
	{"get_url", taskresult.Changed, taskresult.OK, excuse{"get_url downloads in check mode, so its prediction is exact", pageOf("get_url")}},
	{"locale_gen", taskresult.OK, taskresult.Changed, excuse{"locale_gen predicts its change", pageOf("locale_gen")}},
	{"pip", taskresult.Changed, taskresult.OK, excuse{"pip asks for a dry run in check mode", pageOf("pip")}},
}

func excuseState(module string, ansible, muster taskresult.State) excuse {
	for _, listed := range listedStates {
		if listed.module == module && listed.ansible == ansible && listed.muster == muster {
			return listed.excuse
		}
	}
	return excuse{}
}

var (
	editors      = []string{"lineinfile", "blockinfile", "replace", "ini_file", "cron", "known_hosts", "authorized_key", "pam_limits", "sysctl"}
	reformatters = []string{"apt_repository", "yum_repository", "cron", "sysctl", "pam_limits", "known_hosts", "authorized_key"}
)

// excuseContent covers what two editors made of the same file.
func excuseContent(module, ansible, muster string) excuse {
	plain := func(text string) string {
		return strings.TrimSuffix(strings.ReplaceAll(bom.Trim(text), "\r\n", "\n"), "\n")
	}
	settings := func(text string) []string {
		var lines []string
		for line := range strings.Lines(text) {
			if line = strings.Join(strings.Fields(strings.Replace(line, "=", " = ", 1)), " "); line != "" {
				lines = append(lines, line)
			}
		}
		return slices.Sorted(slices.Values(lines))
	}
	switch {
	case slices.Contains(editors, module) && plain(ansible) == plain(muster):
		return byLineEnds
	case slices.Contains(reformatters, module) && slices.Equal(settings(ansible), settings(muster)):
		return excuse{"muster leaves a file's other lines as they were", pageOf(module)}
	}
	return excuse{}
}

// excuseAttribute covers one attribute in the diff of a file.
func excuseAttribute(name, ansible, muster string) excuse {
	isNumber := func(text string) bool { return strings.Trim(text, "0123456789") == "" }
	if (name == "owner" || name == "group") && isNumber(ansible) && !isNumber(muster) {
		return byOwnerName
	}
	return excuse{}
}
