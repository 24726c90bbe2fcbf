package packages

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

const noMatch = "No match for argument: "

// A dnfOutcome is what the commands of a task have done so far.
type dnfOutcome struct {
	results []string
	changed bool
}

func (d dnfRun) carryOut(p dnfPlan) error {
	o := dnfOutcome{results: append([]string{}, p.notes...)}
	for _, step := range p.steps {
		if err := d.transact(step, &o); err != nil {
			if !d.five() {
				d.runner.Return("results", o.results)
			}
			return err
		}
	}
	msg := module.Either(d.runner.CheckMode(), "Check mode: No changes made, but would have if not in check mode", "")
	d.runner.Return("msg", module.Either(o.changed, msg, "Nothing to do"), "results", o.results, "rc", 0)
	return nil
}

// transact runs one command, or in check mode has it say what it would do.
func (d dnfRun) transact(args []string, o *dnfOutcome) error {
	before, err := d.packages()
	if err != nil {
		return err
	}
	out, err := d.whenUnlocked(module.Either(d.runner.CheckMode(), "--assumeno", "--assumeyes"), args)
	if err != nil {
		return err
	}
	if declined := d.runner.CheckMode() && strings.Contains(out.Stdout+out.Stderr, "Operation aborted"); out.Code != 0 && !declined {
		return d.failure(out)
	}
	if args[0] == "remove" && !d.five() {
		for _, name := range unmatched(out) {
			o.results = append(o.results, noMatch+name)
		}
	}
	rows := parseTransaction(out.Stdout)
	for _, r := range rows {
		if r.group && (r.heading == "Enabling" || r.heading == "Removing" && !d.five()) {
			d.runner.Changed(taskresult.Change{What: r.heading + " " + r.name})
			o.changed = true
		}
	}
	done := d.describe(rows, before)
	if !d.runner.CheckMode() && !d.Download {
		after, err := d.packages()
		if err != nil {
			return err
		}
		done = confirmed(done, before, after)
	}
	for _, change := range done {
		// Check mode does not carry a step out, so the next may name the same package.
		if !slices.Contains(o.results, change) {
			o.results, o.changed = append(o.results, change), true
			d.runner.Changed(taskresult.Change{What: change})
		}
	}
	return nil
}

// whenUnlocked runs a command, which by itself would wait for another program's lock without end.
func (d dnfRun) whenUnlocked(args ...any) (process.Output, error) {
	if d.LockTimeout == nil || d.five() {
		return d.runner.Run(d.command(args...))
	}
	const locked = 200
	for start := time.Now(); ; {
		out, err := d.runner.Run(d.command(append([]any{"--setopt=exit_on_lock=true"}, args...)...))
		if err != nil || out.Code != locked {
			return out, err
		}
		if time.Since(start).Seconds() >= float64(*d.LockTimeout) {
			return out, fail.Errorf("dnf lockfile is held by another process")
		}
		if err := interrupt.Sleep(d.runner.Context(), time.Second); err != nil {
			return out, err
		}
	}
}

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

// failure has the words by which playbooks tell Ansible's failures apart.
func (d dnfRun) failure(out process.Output) error {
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
	return fail.Errorf("%s", msg).With("failures", failures, "rc", out.Code)
}
