package system

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/conf"
)

type mount struct {
	Path     string `arg:"path,required,path" aliases:"name" doc:"The mount point."`
	Source   string `arg:"src,path" doc:"The device or share."`
	Type     string `arg:"fstype" doc:"The type of file system."`
	Options  string `arg:"opts" doc:"Its options, if not the defaults."`
	State    string `arg:"state,required" choices:"absent,absent_from_fstab,mounted,present,unmounted,remounted,ephemeral" doc:"mounted and absent are about both fstab and the kernel; present and absent_from_fstab only about fstab; the others only about the kernel."`
	Dump     string `arg:"dump" default:"0" doc:"The fifth field of fstab."`
	Pass     string `arg:"passno" default:"0" doc:"The sixth field: its turn in the check at boot."`
	Boot     bool   `arg:"boot" default:"true" doc:"Whether to mount it at boot. If not, noauto is added."`
	Fstab    string `arg:"fstab" doc:"The file to use in place of /etc/fstab."`
	Backup   bool   `arg:"backup" default:"false" doc:"Keep the old file, and return its path as backup_file."`
	HideOpts bool   `arg:"opts_no_log" default:"false" doc:"Treat opts as a secret."`
}

var mountingStates = []string{"mounted", "present", "ephemeral"}

func (mount) Rules() (rules param.Rules) {
	for _, state := range mountingStates {
		rules.If = append(rules.If, param.If{Name: "state", Is: state, Needs: []string{"src", "fstype"}})
	}
	return rules
}

type mountState struct {
	fstab   conf.File
	mounted *facts.Mount // nil if nothing is
	folder  bool
	bound   bool // the source is a folder, and is what is mounted
}

func (m mount) Read(task *module.Task) (have mountState, err error) {
	if m.HideOpts {
		task.Hide(m.Options)
	}
	if (m.Source == "" || m.Type == "") && slices.Contains(mountingStates, m.State) {
		return have, fail.Errorf("src and fstype cannot be empty with state=%s.", m.State)
	}
	table, err := task.Host.ReadFile("/proc/self/mounts")
	if err != nil {
		return have, err
	}
	realPath := func(path string) string { return inspect.RealPath(task.Host, path) }
	// The point itself is looked at only if the table does not have it, since a dead share would hang that.
	for _, resolve := range []func(string) string{filepath.Clean, realPath} {
		point := resolve(task.Host.Env().Abs(m.Path))
		for line := range strings.Lines(table) {
			if entry, ok := facts.ParseMount(line); ok && entry.Point == point {
				have.mounted = &entry
			}
		}
		if have.mounted != nil {
			break
		}
	}
	if m.State == "ephemeral" && have.mounted != nil && have.mounted.Device != m.Source {
		source, _ := task.Host.Stat(m.Source)
		point, _ := task.Host.Stat(m.Path)
		have.bound = source.Same(point)
	}
	have.folder = have.mounted != nil || inspect.Exists(task.Host, m.Path)
	if have.fstab, err = conf.Read(task, cmp.Or(m.Fstab, "/etc/fstab")); err == nil {
		have.fstab.Backup = m.Backup
	}
	return have, err
}

func (m mount) options() string {
	options := cmp.Or(m.Options, "defaults")
	if !m.Boot && !slices.Contains(strings.Split(options, ","), "noauto") {
		options += ",noauto"
	}
	return options
}

// edited returns the lines of fstab with the entry as declared, or without it.
func (m mount) edited(old []string, present bool) (lines []string) {
	escape := strings.NewReplacer(`\`, `\134`, " ", `\040`, "&", `\046`, "\t", `\011`, "\n", `\012`).Replace
	want := strings.Join([]string{escape(m.Source), escape(m.Path), m.Type, escape(m.options()), m.Dump, m.Pass}, " ")
	wanted, _ := facts.ParseMount(want)
	found := false
	for _, line := range old {
		entry, ok := facts.ParseMount(line)
		// Swap areas have no point of their own to tell them apart.
		if !ok || entry.Point != m.Path || entry.Type == "swap" && m.Source != "" && entry.Device != m.Source {
			lines = append(lines, line)
			continue
		}
		// As in Ansible, a line that leaves out the last two fields is written in full.
		if found = true; present && entry == wanted && len(strings.Fields(line)) >= 6 {
			lines = append(lines, line)
		} else if present {
			lines = append(lines, want)
		}
	}
	if present && !found {
		lines = append(lines, want)
	}
	return lines
}

func (m mount) Compare(have mountState) ([]module.Difference, error) {
	if _, err := strconv.Atoi(m.Dump + m.Pass); err != nil {
		return nil, fail.Errorf("dump and passno must be numbers.")
	}
	table := have.fstab.BecomeLines(m.edited(have.fstab.Lines(), !strings.HasPrefix(m.State, "absent")))
	unmount := module.Needs("unmounted", m.run("unmount"))
	if have.mounted == nil {
		unmount = nil
	}
	switch m.State {
	case "present", "absent_from_fstab":
		return table, nil
	case "unmounted":
		return unmount, nil
	case "remounted":
		return module.Needs("remounted", m.remount()), nil
	case "absent":
		if table != nil && have.folder {
			table = module.Then(table, act.Remove{Found: act.Found{Path: m.Path}})
		}
		return append(unmount, table...), nil
	case "ephemeral":
		return m.ephemeral(have)
	}
	// A line that cannot be mounted is taken out again: it could stop the next boot.
	var undo act.Action
	if table != nil {
		undo = have.fstab.Restore()
	}
	if have.mounted == nil {
		return append(table, module.Needs("mounted", act.Try{Do: m.attach(have, m.table()), Undo: undo})...), nil
	}
	return module.Then(table, act.Try{Do: m.remount(), Undo: undo}), nil
}

func (m mount) ephemeral(have mountState) ([]module.Difference, error) {
	if have.mounted == nil {
		return module.Needs("mounted", m.attach(have, []string{"-t", m.Type, "-o", m.options(), m.Source})), nil
	}
	if have.mounted.Device != m.Source && !have.bound {
		return nil, fail.Errorf("Ephemeral mount point is already mounted with a different source than the specified one. " +
			"Failing in order to prevent an unwanted unmount or override operation. Try replacing this command with " +
			`a "state: unmounted" followed by a "state: ephemeral", or use a different destination path.`)
	}
	return module.Needs("remounted", m.run("remount", "-o", "remount,"+m.options())), nil
}

func (m mount) table() []string { return process.Flag("--fstab="+m.Fstab, m.Fstab != "") }

func (m mount) attach(have mountState, args []string) act.Action {
	if have.folder {
		return m.run("mount", args)
	}
	return act.Steps{act.MakeFolder{Path: m.Path}, m.run("mount", args)}
}

// remount falls back on a full cycle, which some options need, unless the options were given only for this once.
func (m mount) remount() act.Action {
	if m.State == "remounted" && m.options() != "defaults" {
		return m.run("remount", "-o", "remount,"+m.options(), m.table())
	}
	return act.Try{Do: m.run("remount", "-o", "remount", m.table()), Else: act.Steps{m.run("unmount"), m.run("mount", m.table())}}
}

func (m mount) run(verb string, args ...any) act.Action {
	return act.Mount{Point: m.Path, Verb: verb, Run: act.Command(module.Either(verb == "unmount", "umount", "mount"), append(args, m.Path)...)}
}

func (m mount) Explain(failed *act.ExitError) error {
	verb := module.Either(m.State == "ephemeral", "mount", failed.Action.(act.Mount).Verb)
	return fail.Errorf("Error %sing %s: %v", verb, m.Path, failed)
}

func (m mount) Report(r *module.Report[mountState]) {
	r.Return("name", m.Path, "opts", m.options(), "dump", m.Dump, "passno", m.Pass, "fstab", cmp.Or(m.Fstab, "/etc/fstab"),
		"boot", module.Either(m.Boot, "yes", "no"), "backup_file", r.Written(r.Before.fstab.File).Made)
	if m.Source != "" {
		r.Return("src", m.Source)
	}
	if m.Type != "" {
		r.Return("fstype", m.Type)
	}
}
