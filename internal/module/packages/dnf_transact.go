package packages

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/outcome"
)

const noMatch = "No match for argument: "

func (d dnfRun) carryOut(p dnfPlan) error {
	results, msg := append([]string{}, p.notes...), "Nothing to do"
	for _, step := range p.steps {
		done, notes, err := d.transact(step)
		if err != nil {
			if !d.five() {
				d.host.Return("results", results)
			}
			return err
		}
		results = append(results, notes...)
		for _, change := range done {
			// Check mode does not carry a step out, so the next may name the same package.
			if !slices.Contains(results, change) {
				results = append(results, change)
				d.host.Changed(outcome.Change{What: change})
			}
			msg = module.Either(d.host.CheckMode(), "Check mode: No changes made, but would have if not in check mode", "")
		}
	}
	d.host.Return("msg", msg, "results", results, "rc", 0)
	return nil
}

// transact runs one command, or in check mode has it say what it would do.
func (d dnfRun) transact(args []string) (done, notes []string, err error) {
	groups := d.groupsBefore(args)
	before, err := d.packagesBefore()
	if err != nil {
		return nil, nil, err
	}
	out, err := d.host.Run(d.command(module.Either(d.host.CheckMode(), "--assumeno", "--assumeyes"), args))
	if err != nil {
		return nil, nil, err
	}
	if declined := d.host.CheckMode() && strings.Contains(out.Stdout+out.Stderr, "Operation aborted"); out.Code != 0 && !declined {
		return nil, nil, d.failure(out)
	}
	if args[0] == "remove" && !d.five() {
		for _, name := range unmatched(out) {
			notes = append(notes, noMatch+name)
		}
	}
	return d.describe(parseTransaction(out.Stdout), before, groups), notes, nil
}

// packagesBefore gives the full name of each name.arch, since dnf 4 does not say which version an upgrade replaces.
func (d dnfRun) packagesBefore() (map[string]string, error) {
	out, err := d.rpm("-qa", "--qf", `%{NAME}.%{ARCH} %{NEVRA}\n`) // it lists nothing under a new root
	installed := map[string]string{}
	for line := range strings.Lines(out.Stdout) {
		key, full, _ := strings.Cut(strings.TrimSpace(line), " ")
		installed[key] = full
	}
	return installed, err
}

// groupsBefore lists the installed groups, which dnf 4 shows in its table as if they were new.
func (d dnfRun) groupsBefore(args []string) (groups []string) {
	if d.five() || args[0] == "remove" || !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "@") }) {
		return nil
	}
	out, _ := d.host.Query(d.command("group", "list", "--hidden")) // the real command reports what is wrong
	heading := ""
	for line := range strings.Lines(out.Stdout) {
		if line[0] != ' ' {
			heading = line
		} else if strings.HasPrefix(heading, "Installed") {
			groups = append(groups, strings.TrimSpace(line))
		}
	}
	return groups
}

// describe words a transaction as Ansible does: groups, then what comes, then what goes.
func (d dnfRun) describe(rows []transactionRow, before map[string]string, knownGroups []string) []string {
	var groups, coming, going []string
	for _, r := range rows {
		switch {
		case r.group && slices.Contains(knownGroups, r.name):
		case r.group:
			groups = append(groups, "Group "+r.name+" changed.")
		case d.Download && r.heading != "Removing":
			coming = append(coming, "Downloaded: "+r.String())
		case d.Download:
		case r.heading == "Removing":
			going = append(going, "Removed: "+r.String())
		default:
			coming = append(coming, module.Either(r.heading == "Downgrading" && d.five(), "Downgrade: ", "Installed: ")+r.String())
			if old := before[r.name+"."+r.arch]; old != "" && r.heading != "Installing" {
				going = append(going, "Removed: "+old)
			}
		}
	}
	return slices.Concat(groups, coming, going)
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

func unmatched(out module.Output) (names []string) {
	for line := range strings.Lines(out.Stdout + out.Stderr) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), noMatch); ok {
			names = append(names, name)
		}
	}
	return names
}

// failure has the words by which playbooks tell Ansible's failures apart.
func (d dnfRun) failure(out module.Output) error {
	msg, failures := strings.TrimSpace(out.Stderr), []string{}
	if _, rest, ok := strings.Cut(msg, "Repositories loaded.\n"); ok { // dnf5 reports its progress there too
		msg = rest
	}
	for _, name := range unmatched(out) {
		failures = append(failures, "No package "+name+" available.")
	}
	_, problem, unsolved := strings.Cut(msg, "Problem")
	problem, _, _ = strings.Cut("Problem"+problem, "\nYou can try")
	switch {
	case len(failures) > 0:
		msg = "Failed to install some of the specified packages"
	case unsolved && d.five():
		msg, failures = "Depsolve Error occurred", []string{problem}
	case unsolved:
		msg = "Depsolve Error occurred: \n " + problem
	case strings.Contains(msg, "GPG check FAILED"), strings.Contains(msg, "Signature verification failed"):
		msg = "Failed to validate GPG signatures: " + msg
	}
	return module.Failf("%s", msg).With("failures", failures, "rc", out.Code)
}
