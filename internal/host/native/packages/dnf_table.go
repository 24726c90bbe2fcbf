package packages

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/process"
)

// An rpmSet holds installed packages: under each full name, its name.arch.
type rpmSet map[string]string

func (d dnfRun) packages() (rpmSet, error) {
	out, err := d.rpm("-qa", "--qf", `%{NEVRA} %{NAME}.%{ARCH}\n`) // it lists nothing under a new root
	installed := rpmSet{}
	for line := range strings.Lines(out.Stdout) {
		if full, key, _ := strings.Cut(strings.TrimSpace(line), " "); !strings.HasPrefix(full, "gpg-pubkey-") {
			installed[strings.Replace(full, "-0:", "-", 1)] = key
		}
	}
	return installed, err
}

// without returns the packages that another set lacks, in order.
func (s rpmSet) without(other rpmSet) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(full string) bool { return other[full] != "" })
}

// confirmed returns what rpm's database shows to have happened. What dnf announced gives only the wording.
func confirmed(announced []string, before, after rpmSet) (done []string) {
	for _, full := range after.without(before) {
		done = append(done, module.Either(slices.Contains(announced, "Downgrade: "+full), "Downgrade: ", "Installed: ")+full)
	}
	for _, full := range before.without(after) {
		done = append(done, "Removed: "+full)
	}
	return done
}

// describe words a transaction as Ansible does: what comes, then what goes.
func (d dnfRun) describe(rows []transactionRow, before rpmSet) []string {
	// dnf 4 does not say which version an upgrade replaces.
	versions := map[string]string{}
	for full, key := range before {
		versions[key] = full
	}
	var coming, going []string
	for _, r := range rows {
		switch {
		case r.group:
		case d.Download && r.heading != "Removing":
			coming = append(coming, "Downloaded: "+r.String())
		case d.Download:
		case r.heading == "Removing":
			going = append(going, "Removed: "+r.String())
		default:
			coming = append(coming, module.Either(r.heading == "Downgrading" && d.five(), "Downgrade: ", "Installed: ")+r.String())
			if old := versions[r.name+"."+r.arch]; old != "" && r.heading != "Installing" {
				going = append(going, "Removed: "+old)
			}
		}
	}
	return append(coming, going...)
}

// transactionRow is a package or a group in the table that dnf prints before it acts.
type transactionRow struct {
	heading             string // its first word
	group               bool
	name, arch, version string
}

func (r transactionRow) String() string {
	return r.name + "-" + strings.TrimPrefix(r.version, "0:") + "." + r.arch
}

// parseTransaction reads that table. A long name has a line to itself.
func parseTransaction(text string) (rows []transactionRow) {
	text, _, _ = strings.Cut(text, "\nTransaction Summary")
	var section transactionRow
	var words []string
	for line := range strings.Lines(text) {
		if line[0] != ' ' {
			section.heading, _, _ = strings.Cut(strings.TrimSuffix(line, ":\n"), " ")
			section.group = strings.Contains(strings.ToLower(line), "groups:") || strings.HasPrefix(line, "Enabling module")
			words = nil
			continue
		}
		row := section
		switch words = append(words, strings.Fields(line)...); {
		case len(words) == 0 || words[0] == "replacing":
		case row.group:
			row.name = strings.Join(words, " ")
			rows = append(rows, row)
		case !slices.Contains([]string{"Installing", "Upgrading", "Downgrading", "Removing"}, row.heading):
		case len(words) < 5:
			continue
		default:
			row.name, row.arch, row.version = words[0], words[1], words[2]
			rows = append(rows, row)
		}
		words = nil
	}
	return rows
}

func unmatched(out process.Output) (names []string) {
	for line := range strings.Lines(out.Stdout + out.Stderr) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), noMatch); ok {
			names = append(names, name)
		}
	}
	return names
}
