package apt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// dpkgOptions returns the parameter as options, each behind a prefix.
func (a apt) dpkgOptions(prefix string) (options []string) {
	for option := range strings.SplitSeq(a.DpkgOptions, ",") {
		options = append(options, module.Flag(prefix+"--"+option, option != "")...)
	}
	return options
}

// unattended keeps a package from asking. Some take their encoding from the locale that they are installed under.
func unattended(c module.Cmd) module.Cmd {
	return c.WithEnv("DEBIAN_FRONTEND=noninteractive", "DEBIAN_PRIORITY=critical", "LC_ALL=C.UTF-8", "LANG=C.UTF-8")
}

// aptGet fixes how much apt-get says, which is read for --diff and autoclean, whatever the host has configured.
func (a apt) aptGet(args ...any) module.Cmd {
	options := slices.Concat([]string{"-y", "-o", "quiet=1", "-o", fmt.Sprint("DPkg::Lock::Timeout=", a.LockTimeout)}, a.dpkgOptions("-oDpkg::Options::="),
		module.Flag("--force-yes", a.Force), module.Flag("--allow-change-held-packages", a.ChangeHeld))
	return unattended(module.Command("apt-get", append([]any{options}, args...)...))
}

// transact runs apt-get, or in check mode its simulation, and records what became of each package.
func (a apt) transact(host *module.Host, before Database, args ...any) (stdout string, err error) {
	c := a.aptGet(append([]any{module.Flag("--simulate", host.CheckMode())}, args...)...)
	out, err := a.underPolicy(host, c)
	if err == nil && out.Code != 0 {
		err = module.Failf("'%s' failed: %s", c, out.Stderr).With("rc", out.Code, "stdout", out.Stdout, "stderr", out.Stderr)
	}
	if err != nil {
		return "", err
	}
	return out.Stdout, record(host, before, out)
}

// underPolicy runs a command with policy_rc_d in force.
func (a apt) underPolicy(host *module.Host, c module.Cmd) (_ module.Output, err error) {
	if a.PolicyRcD != nil && !host.CheckMode() {
		restore, failure := overridePolicy(*a.PolicyRcD)
		if failure != nil {
			return module.Output{}, failure
		}
		defer func() { err = cmp.Or(err, restore()) }()
	}
	return host.Run(c)
}

// record reports what a command has changed in dpkg's database, or in check mode what its simulation would.
func record(host *module.Host, before Database, out module.Output) error {
	changes := simulatedChanges(before, out.Stdout)
	if !host.CheckMode() {
		after, err := ReadDatabase(host.Reader)
		if err != nil {
			return err
		}
		changes = changesBetween(before, after)
	}
	for _, change := range changes {
		host.Changed(change)
	}
	host.Return("stdout", out.Stdout, "stderr", out.Stderr)
	if host.DiffMode() && changes != nil {
		host.Return("diff", value.DictOf("prepared", summary(out.Stdout)))
	}
	return nil
}

func (p Package) describe() string {
	switch {
	case p.Installed():
		return p.Version
	case p.State == "" || p.State == "not-installed":
		return "absent"
	}
	return p.State
}

func changesBetween(before, after Database) (changes []taskresult.Change) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if was, is := before[name].describe(), after[name].describe(); was != is {
			changes = append(changes, taskresult.Change{What: name, Before: was, After: is})
		}
	}
	return changes
}

// simulatedChanges reads lines such as "Inst name [old] (new origin)" and "Remv name [old]".
func simulatedChanges(before Database, simulation string) []taskresult.Change {
	after := maps.Clone(before)
	for line := range strings.Lines(simulation) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "Conf" && len(words) > 2:
			after[before.key(words[1])] = Package{State: "installed", Version: strings.TrimPrefix(words[2], "(")}
		case words[0] == "Remv" || words[0] == "Purg":
			delete(after, before.key(words[1]))
		}
	}
	return changesBetween(before, after)
}

// summary cuts from apt-get's output the part that says what it is about to do.
func summary(output string) string {
	if _, rest, ok := strings.Cut(output, "Reading state information...\n"); ok {
		output = rest
	}
	const last = " not upgraded."
	if plan, _, ok := strings.Cut(output, last); ok {
		return plan + last
	}
	return output
}

// overridePolicy puts a policy-rc.d in place of the host's own.
func overridePolicy(status int) (restore func() error, err error) {
	const (
		path = "/usr/sbin/policy-rc.d"
		kept = path + ".muster-kept"
		mark = "#!/bin/sh\n# Only for the length of one apt task.\n"
	)
	// One that a killed run left behind must not be kept as the host's own.
	if script, _ := os.ReadFile(path); !strings.HasPrefix(string(script), mark) {
		if err := os.Rename(path, kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	restore = func() error {
		if err := os.Rename(kept, path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return os.Remove(path)
	}
	if err := cmp.Or(os.WriteFile(path, fmt.Appendf(nil, "%sexit %d\n", mark, status), 0o755), os.Chmod(path, 0o755)); err != nil {
		return nil, errors.Join(err, restore())
	}
	return restore, nil
}
