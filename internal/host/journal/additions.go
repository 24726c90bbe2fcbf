package journal

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// onlyAdditions is a table of packages of which only a transaction that added some is taken back. Where an earlier
// version came from is not known, and another source may have something else under its name.
type onlyAdditions struct{}

func (onlyAdditions) describe(*step) string { return "remove" }

func (onlyAdditions) lost(_ *inspect.Local, steps []*step) map[*step]string {
	lost := map[*step]string{}
	if slices.ContainsFunc(steps, func(s *step) bool { return s.before != "" }) {
		for _, s := range steps {
			lost[s] = "it came with a change of version"
			if s.before != "" {
				lost[s] = "it was at " + s.before + ", and undo installs only apt's packages"
			}
		}
	}
	return lost
}

func stepNames(steps []*step) (names []string) {
	for _, s := range steps {
		names = append(names, s.name)
	}
	return names
}

// listing reads lines of a name and a version. A name may have several.
func listing(host *inspect.Local, c process.Cmd, separator string) (rows, error) {
	text, err := do(host, c)
	r := rows{}
	for _, line := range slices.Sorted(strings.Lines(text)) {
		if name, version, ok := strings.Cut(strings.TrimSpace(line), separator); ok && !strings.HasPrefix(name, "gpg-pubkey.") {
			r[name] = strings.TrimSpace(r[name] + " " + version)
		}
	}
	return r, err
}

// rpms is the table of dnf's and zypper's packages.
type rpms struct{ onlyAdditions }

func (rpms) read(host *inspect.Local, _ string) (rows, error) {
	return listing(host, process.Command("rpm", "--query", "--all", "--queryformat", `%{NAME}.%{ARCH} %{EVR}\n`), " ")
}

// restore has rpm do it, which refuses where dnf would also remove what has come to need a package.
func (rpms) restore(host *inspect.Local, steps []*step) error {
	_, err := do(host, process.Command("rpm", "--erase", "--", stepNames(steps)))
	if err != nil && strings.Contains(err.Error(), "is needed by") {
		return conflict(strings.Join(strings.Fields(err.Error()), " "))
	}
	return err
}

// pacmanPackages is the table of pacman's.
type pacmanPackages struct{ onlyAdditions }

func (pacmanPackages) read(host *inspect.Local, _ string) (rows, error) {
	return listing(host, process.Command("pacman", "--query"), " ")
}

func (pacmanPackages) restore(host *inspect.Local, steps []*step) error {
	out, err := query(host, process.Command("pacman", "--remove", "--noconfirm", "--", stepNames(steps)))
	if out.Code != 0 && strings.Contains(out.Stdout+out.Stderr, "required by") {
		return conflict(strings.Join(strings.Fields(out.Stderr+out.Stdout), " "))
	}
	_, err = process.Succeeded(out, err)
	return err
}

// pythonPackages is the table of the environment of one pip.
type pythonPackages struct{ onlyAdditions }

func pip(how string, args ...string) process.Cmd {
	c := unpackCommand(how)
	c.Argv = append(c.Argv, args...)
	return c.WithEnv("PIP_DISABLE_PIP_VERSION_CHECK=1")
}

func (pythonPackages) read(host *inspect.Local, how string) (rows, error) {
	return listing(host, pip(how, "list", "--format=freeze"), "==")
}

func (pythonPackages) restore(host *inspect.Local, steps []*step) error {
	_, err := do(host, pip(steps[0].how, append([]string{"uninstall", "--yes", "--"}, stepNames(steps)...)...))
	return err
}
