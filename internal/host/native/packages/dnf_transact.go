package packages

import (
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

const noMatch = "No match for argument: "

func (d dnfRun) carryOut(p dnfPlan) error {
	results, changed := append([]string{}, p.notes...), false
	for _, step := range p.steps {
		report, err := module.Converge(d.stages, transaction{d, step, &results})
		if err != nil {
			if !d.five() {
				d.stages.Return("results", results)
			}
			return err
		}
		changed = changed || report.Changed()
	}
	msg := module.Either(d.stages.CheckMode(), "Check mode: No changes made, but would have if not in check mode", "")
	d.stages.Return("msg", module.Either(changed, msg, "Nothing to do"), "results", results, "rc", 0)
	return nil
}

// A transaction is the resource of the installed packages, for one command. It adds to the task's results.
type transaction struct {
	dnfRun
	dnfStep
	results *[]string
}

// A forecast is what dnf would do.
type forecast struct {
	// idle says that dnf would do nothing at all.
	idle   bool
	before rpmSet
	// declined is what dnf said when it was asked and then told no, if it was.
	declined *process.Output
}

// Read has dnf work the transaction out. That takes as long as a small installation, so a real run does without where
// it is known to be due.
func (t transaction) Read(task *module.Task) (f forecast, err error) {
	if !t.due || task.CheckMode() || task.Planned() {
		out, err := t.decline(task)
		if err != nil {
			return f, err
		}
		if f.idle, f.declined = out.Code == 0, &out; f.idle {
			return f, nil
		}
		if !strings.Contains(out.Stdout+out.Stderr, "Operation aborted") {
			return f, t.failure(out)
		}
	}
	f.before, err = t.packages()
	return f, err
}

// lockedStatus is dnf 4's status where it has been told not to wait for another program's lock.
const lockedStatus = 200

// bounded reports whether the task limits that wait, which by itself has no end.
func (d dnfRun) bounded() bool { return d.LockTimeout != nil && !d.five() }

func (t transaction) answering(answer string) process.Cmd {
	return t.command(process.Flag("--setopt=exit_on_lock=true", t.bounded()), answer, t.words, t.names)
}

func (t transaction) decline(task *module.Task) (process.Output, error) {
	for start := time.Now(); ; {
		out, err := task.Host.Query(t.answering("--assumeno"))
		if err != nil || !t.bounded() || out.Code != lockedStatus || time.Since(start).Seconds() >= float64(*t.LockTimeout) {
			return out, err
		}
		if err := interrupt.Sleep(task.Context(), time.Second); err != nil {
			return out, err
		}
	}
}

func (t transaction) Compare(f forecast) (differences []module.Difference, _ error) {
	if f.idle {
		return nil, nil
	}
	expected := t.names
	if f.declined != nil {
		rows := parseTransaction(f.declined.Stdout)
		expected = append(t.groupChanges(rows), t.describe(rows, f.before)...)
		t.Refresh = false // the lists have just been fetched
	}
	action := act.Packages{Manager: "dnf", Names: t.names, Run: act.Run{Cmd: t.answering("--assumeyes")}}
	if t.bounded() {
		action.Retries = []act.Retry{{Phrase: "already locked by", For: time.Duration(*t.LockTimeout) * time.Second, MaxPause: time.Second}}
	}
	if expected == nil { // dnf only notes that a group or a package was asked for
		return module.Quietly(module.Needs("marked as installed", action)), nil
	}
	for _, what := range expected {
		differences = append(differences, module.Difference{What: what})
	}
	return module.Together(action, differences), nil
}

// Report says what became of each package, dependencies included.
func (t transaction) Report(r *module.Report[forecast]) {
	out, acted := r.Before.declined, !r.Before.idle && len(r.Done()) > 0 // a plan, like check mode, runs nothing
	if acted {
		out = &r.Done()[len(r.Done())-1].Output
	}
	if t.words[0] == "remove" && !t.five() {
		for _, name := range unmatched(*out) {
			*t.results = append(*t.results, noMatch+name)
		}
	}
	if r.Before.idle {
		return
	}
	rows := parseTransaction(out.Stdout)
	done := t.describe(rows, r.Before.before)
	if acted && !t.Download {
		if after, err := t.packages(); err == nil { // or else what dnf announced stands
			done = confirmed(done, r.Before.before, after)
		}
	}
	// Check mode does not carry a step out, so the next may name the same package.
	done = slices.DeleteFunc(done, func(what string) bool { return slices.Contains(*t.results, what) })
	*t.results = append(*t.results, done...)
	var changes []taskresult.Change
	for _, what := range append(t.groupChanges(rows), done...) {
		changes = append(changes, taskresult.Change{What: what})
	}
	r.Amend(changes)
}

func (t transaction) Explain(failed *act.ExitError) error { return t.failure(failed.Output) }

// groupChanges returns what happens to groups and modules, as far as that counts as a change.
func (d dnfRun) groupChanges(rows []transactionRow) (changes []string) {
	for _, r := range rows {
		if r.group && (r.heading == "Enabling" || r.heading == "Removing" && !d.five()) {
			changes = append(changes, r.heading+" "+r.name)
		}
	}
	return changes
}

// failure has the words by which playbooks tell Ansible's failures apart.
func (d dnfRun) failure(out process.Output) error {
	if d.bounded() && out.Code == lockedStatus {
		return fail.Errorf("dnf lockfile is held by another process")
	}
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
