package journal

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/apt"
)

func (s *scope) addPackages(k *Keeper, a act.Packages) error {
	// With one of these, packages go where the manager does not list them unasked.
	elsewhere := slices.ContainsFunc(a.Argv, func(word string) bool {
		option, root, _ := strings.Cut(word, "=")
		return option == "--installroot" && root != "/" ||
			slices.Contains([]string{"--root", "--sysroot", "--dbpath"}, option) && (a.Manager == "zypper" || a.Manager == "pacman") ||
			slices.Contains([]string{"--target", "-t", "--prefix", "--root"}, option) && a.Manager == "pip"
	})
	switch {
	case elsewhere:
		s.lose(k, "it installed packages under another root")
	case a.Manager == "dnf" || a.Manager == "zypper":
		s.tables = append(s.tables, watchedTable{kind: kindRPM})
	case a.Manager == "pacman":
		s.tables = append(s.tables, watchedTable{kind: kindPacman})
	case a.Manager == "pip":
		how, err := packCommand(k.host, a.Bare)
		s.tables = append(s.tables, watchedTable{kind: kindPython, how: how})
		return err
	case a.Manager == "apt":
		if slices.Contains(a.Argv, "--purge") || slices.Contains(a.Argv, "purge") {
			s.notes = append(s.notes, note{kindLost, "what a purge deletes is gone, though the packages come back", ""})
		}
		s.tables = append(s.tables, watchedTable{kind: kindPackage})
	default:
		s.lose(k, "it ran "+a.Manager)
	}
	return nil
}

// debs is the table of dpkg's packages. A row is a version, with a word after it for one that nobody asked for, or that
// is not whole. One that has left only its configuration is absent.
type debs struct{}

const (
	automatic  = " (automatic)"
	unfinished = " (unfinished)"
)

func version(row string) string {
	text, _, _ := strings.Cut(row, " ")
	return text
}

func (debs) read(host *inspect.Local, _ string) (rows, error) {
	db, err := apt.ReadDatabase(host)
	r := rows{}
	for name, p := range db {
		if p.Installed() {
			r[name] = p.Version
		} else if p.State != "not-installed" && p.State != "config-files" {
			r[name] = p.Version + unfinished
		}
	}
	marks, _ := host.ReadFile("/var/lib/apt/extended_states") // apt makes it for the first mark
	for paragraph := range strings.SplitSeq(marks, "\n\n") {
		words := fields(strings.Fields(paragraph)) // Package: NAME Architecture: ARCH Auto-Installed: 1
		name := words.at(1)
		if arch := words.at(3); arch != db["dpkg"].Arch && arch != "all" {
			name += ":" + arch
		}
		if strings.Contains(paragraph, "Auto-Installed: 1") && db[name].Installed() {
			r[name] = db[name].Version + automatic
		}
	}
	return r, err
}

func (debs) describe(s *step) string {
	switch {
	case s.before == "":
		return "remove"
	case version(s.before) == version(s.after):
		return "restore the mark of"
	}
	return "install version " + version(s.before) + " of"
}

func (debs) halfway(s *step, now string) bool {
	return version(now) == version(s.before) || version(now) == version(s.after)
}

func needsDownload(s *step) bool { return s.before != "" && version(s.before) != version(s.after) }

func (debs) lost(host *inspect.Local, steps []*step) map[*step]string {
	var names []string
	for _, s := range steps {
		if needsDownload(s) {
			names = append(names, s.name)
		}
	}
	if names == nil {
		return nil
	}
	listing, _ := do(host, process.Command("apt-cache", "madison", "--", names)) // then none is on offer
	offered := map[string]bool{}
	for line := range strings.Lines(listing) {
		if words := fields(strings.Fields(line)); strings.HasSuffix(strings.TrimSpace(line), "Packages") {
			offered[words.at(0)+"="+words.at(2)] = true
		}
	}
	lost := map[*step]string{}
	for _, s := range steps {
		if needsDownload(s) && !offered[s.name+"="+version(s.before)] {
			lost[s] = "no source has version " + version(s.before) + " any more"
		}
	}
	return lost
}

// restore removes and does not purge, which would delete data and configuration that may have changed since.
func (d debs) restore(host *inspect.Local, steps []*step) error {
	now, err := d.read(host, "")
	if err != nil {
		return err
	}
	var orders []string
	ours, marks := map[string]bool{}, map[bool][]string{}
	for _, s := range steps {
		if ours[s.name] = true; s.before == "" {
			orders = append(orders, s.name+"-")
			continue
		}
		if version(now[s.name]) != version(s.before) || strings.HasSuffix(now[s.name], unfinished) {
			orders = append(orders, s.name+"="+version(s.before))
		}
		auto := strings.HasSuffix(s.before, automatic)
		marks[auto] = append(marks[auto], s.name)
	}
	if orders != nil {
		err = transact(host, orders, ours)
	}
	for auto, names := range marks {
		if err == nil {
			_, err = do(host, process.Command("apt-mark", map[bool]string{true: "auto", false: "manual"}[auto], "--", names))
		}
	}
	return err
}

// transact has apt carry out orders, unless that would touch a package which is not among ours.
func transact(host *inspect.Local, orders []string, ours map[string]bool) error {
	unattended := []string{"DEBIAN_FRONTEND=noninteractive", "DEBIAN_PRIORITY=critical"}
	aptGet := func(more ...string) process.Cmd {
		return process.Command("apt-get", "-y", "-o", "quiet=1", "-o", "DPkg::Lock::Timeout=60", "-o", "Dpkg::Options::=--force-confdef",
			"-o", "Dpkg::Options::=--force-confold", "-o", "APT::Get::Purge=false", "-o", "APT::Get::AutomaticRemove=false",
			"--allow-downgrades", "--no-install-recommends", more, "install", "--", orders).WithEnv(unattended...)
	}
	simulation, err := do(host, aptGet("--simulate"))
	if err != nil {
		return err
	}
	for line := range strings.Lines(simulation) {
		words := fields(strings.Fields(line))
		if verb := words.at(0); (verb == "Inst" || verb == "Remv" || verb == "Purg") && !ours[words.at(1)] {
			return conflict("that would also change the package " + words.at(1))
		}
	}
	if len(inspect.Names(host, "/var/lib/dpkg/updates")) > 0 { // apt refuses to follow a dpkg that was cut short
		_, _ = query(host, process.Command("dpkg", "--force-confdef", "--force-confold", "--configure", "--pending").WithEnv(unattended...))
	}
	_, err = do(host, aptGet())
	return err
}
