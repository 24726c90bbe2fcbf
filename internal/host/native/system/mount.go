package system

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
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
}

func (m mount) Read(host *module.Reader) (have mountState, err error) {
	if m.HideOpts {
		host.Hide(m.Options)
	}
	if (m.Source == "" || m.Type == "") && slices.Contains(mountingStates, m.State) {
		return have, module.Failf("src and fstype cannot be empty with state=%s.", m.State)
	}
	table, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return have, err
	}
	// The point itself is looked at only if the table does not have it, since a dead share would hang that.
	for _, resolve := range []func(string) string{filepath.Clean, host.RealPath} {
		point := resolve(host.Abs(m.Path))
		for line := range strings.Lines(string(table)) {
			if entry, ok := facts.ParseMount(line); ok && entry.Point == point {
				have.mounted = &entry
			}
		}
		if have.mounted != nil {
			break
		}
	}
	have.folder = have.mounted != nil || host.Exists(m.Path)
	if have.fstab, err = conf.Read(host, cmp.Or(m.Fstab, "/etc/fstab")); err == nil {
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
		return nil, module.Failf("dump and passno must be numbers.")
	}
	table := have.fstab.BecomeLines(m.edited(have.fstab.Lines(), !strings.HasPrefix(m.State, "absent")))
	unmount := module.Needs("unmounted", m.run("unmounting", "umount", m.Path))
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
			table = module.Then(table, module.Func(func(host *module.Host) error { return os.Remove(host.Abs(m.Path)) }))
		}
		return append(unmount, table...), nil
	case "ephemeral":
		return m.ephemeral(have)
	}
	// A line that cannot be mounted is taken out again: it could stop the next boot.
	undo := module.Steps()
	if table != nil {
		undo = have.fstab.Restore()
	}
	if have.mounted == nil {
		return append(table, module.Needs("mounted", orElse(m.attach(have, m.table()), undo))...), nil
	}
	return module.Then(table, orElse(m.remount(), undo)), nil
}

func (m mount) ephemeral(have mountState) ([]module.Difference, error) {
	if have.mounted == nil {
		return module.Needs("mounted", m.attach(have, []string{"-t", m.Type, "-o", m.options(), m.Source})), nil
	}
	source, _ := os.Stat(m.Source)
	point, _ := os.Stat(m.Path)
	if have.mounted.Device != m.Source && !os.SameFile(source, point) {
		return nil, module.Failf("Ephemeral mount point is already mounted with a different source than the specified one. " +
			"Failing in order to prevent an unwanted unmount or override operation. Try replacing this command with " +
			`a "state: unmounted" followed by a "state: ephemeral", or use a different destination path.`)
	}
	return module.Needs("remounted", m.run("mounting", "mount", "-o", "remount,"+m.options(), m.Path)), nil
}

func (m mount) table() []string { return module.Flag("--fstab="+m.Fstab, m.Fstab != "") }

func (m mount) attach(have mountState, args []string) module.Action {
	attach := m.run("mounting", "mount", args, m.Path)
	if have.folder {
		return attach
	}
	return module.Steps(module.Func(func(host *module.Host) error { return host.MakeFolders(m.Path) }), attach)
}

// remount falls back on a full cycle, which some options need, unless the options were given only for this once.
func (m mount) remount() module.Action {
	if m.State == "remounted" && m.options() != "defaults" {
		return m.run("remounting", "mount", "-o", "remount,"+m.options(), m.table(), m.Path)
	}
	return module.Func(func(host *module.Host) error {
		if m.run("remounting", "mount", "-o", "remount", m.table(), m.Path).Do(host) == nil {
			return nil
		}
		return module.Steps(m.run("unmounting", "umount", m.Path), m.run("mounting", "mount", m.table(), m.Path)).Do(host)
	})
}

func (m mount) run(doing, program string, args ...any) module.Action {
	return module.Func(func(host *module.Host) error {
		if err := module.Command(program, args...).Do(host); err != nil {
			return module.Failf("Error %s %s: %v", doing, m.Path, err)
		}
		return nil
	})
}

// orElse undoes what came before where an action fails.
func orElse(action, undo module.Action) module.Action {
	return module.Func(func(host *module.Host) error {
		err := action.Do(host)
		if err != nil {
			if undoErr := undo.Do(host); undoErr != nil {
				host.Warnf("Could not undo the change: %v", undoErr)
			}
		}
		return err
	})
}

func (m mount) Report(r *module.Report[mountState]) {
	r.Return("name", m.Path, "opts", m.options(), "dump", m.Dump, "passno", m.Pass, "fstab", cmp.Or(m.Fstab, "/etc/fstab"),
		"boot", module.Either(m.Boot, "yes", "no"), "backup_file", r.Before.fstab.BackupPath)
	if m.Source != "" {
		r.Return("src", m.Source)
	}
	if m.Type != "" {
		r.Return("fstype", m.Type)
	}
}
