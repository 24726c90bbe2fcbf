package journal

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

func (s *scope) addCrontab(host *inspect.Local, a act.Crontab) error {
	list, err := packCommand(host, a.List)
	if err != nil {
		return err
	}
	text, err := a.Stdin.Text()
	s.tables = append(s.tables, watchedTable{kindCrontab, list, rows{crontabOwner(host, a.List): pack(text)}})
	return err
}

func crontabOwner(host inspect.Reader, list process.Cmd) string {
	if name, other := strings.CutPrefix(fields(list.Argv).at(1), "-u"); other {
		return name
	}
	return inspect.UserName(host, host.Env().UID())
}

// crontabs is the table of users' tables. A row is packed, since an empty table is not a missing one.
type crontabs struct{}

func (crontabs) read(host *inspect.Local, how string) (rows, error) {
	list := unpackCommand(how)
	out, err := query(host, list)
	if err != nil || out.Code == 1 { // there is none
		return rows{}, err
	}
	text, err := process.Succeeded(out, nil)
	return rows{crontabOwner(host, list): pack(act.BareCrontab(text))}, err
}

func (crontabs) describe(s *step) string { return s.verb() }

func (crontabs) restore(host *inspect.Local, steps []*step) error {
	c := unpackCommand(steps[0].how)
	c.Argv = append(c.Argv[:max(len(c.Argv)-1, 0)], cmp.Or(when(steps[0].before == "", "-r"), "-"))
	_, err := do(host, c.WithStdin(unpack(steps[0].before).at(0)))
	return err
}

// addSysctl watches one setting, or each that a file has.
func (s *scope) addSysctl(host inspect.Reader, a act.Sysctl) {
	expected := rows{a.Name: a.Value}
	if a.Name == "" {
		text, _ := host.ReadFile(a.Argv[len(a.Argv)-1]) // or else sysctl fails
		clear(expected)
		for line := range strings.Lines(text) {
			if name, setting, ok := strings.Cut(strings.TrimLeft(line, " \t-"), "="); ok && !strings.ContainsAny(line[:1], "#;") {
				expected[strings.TrimSpace(name)] = setting
			}
		}
	}
	w := watchedTable{kind: kindSysctl, expected: rows{}}
	for name, setting := range expected {
		if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '.' {
			name = strings.NewReplacer(".", "/", "/", ".").Replace(name)
		}
		for _, path := range inspect.Glob(host, kernelSettings+name) {
			w.expected[strings.TrimPrefix(path, kernelSettings)] = strings.Join(strings.Fields(setting), " ")
		}
	}
	w.how = w.expected.pack()
	s.tables = append(s.tables, w)
}

const kernelSettings = "/proc/sys/"

// sysctls is the table of the running kernel's settings.
type sysctls struct{}

func (sysctls) read(host *inspect.Local, how string) (rows, error) {
	r := rows{}
	for name := range unpackRows(how) {
		text, _ := host.ReadFile(kernelSettings + name) // some can only be written
		r[name] = strings.Join(strings.Fields(text), " ")
	}
	return r, nil
}

func (sysctls) describe(*step) string { return "restore" }

func (sysctls) restore(_ *inspect.Local, steps []*step) (err error) {
	for _, s := range steps {
		err = errors.Join(err, os.WriteFile(kernelSettings+s.name, []byte(s.before+"\n"), 0))
	}
	return err
}

// mounts is the table of what is mounted. A row is the source, the type, the options, and the folder of the file system
// that shows.
type mounts struct{}

func (mounts) read(host *inspect.Local, point string) (rows, error) {
	table, err := host.ReadFile("/proc/self/mounts")
	details, _ := host.ReadFile("/proc/self/mountinfo") // it has the same lines in the same order
	r, roots := rows{}, fields(strings.Split(details, "\n"))
	for i, line := range strings.Split(table, "\n") {
		if m, ok := facts.ParseMount(line); ok && m.Point == point {
			r[point] = pack(m.Device, m.Type, m.Options, fields(strings.Fields(roots.at(i))).at(3))
		}
	}
	return r, err
}

func (mounts) describe(s *step) string {
	return map[string]string{"remove": "release", "bring back": "bring back", "restore": "restore the options of"}[s.verb()]
}

func (t mounts) restore(host *inspect.Local, steps []*step) error {
	s := steps[0]
	was, is := unpack(s.before), unpack(s.after)
	if was.at(0) != is.at(0) || was.at(3) != is.at(3) {
		if s.after != "" {
			if is.at(1) == "tmpfs" && is.at(3) == "/" && len(inspect.Names(host, s.name)) > 0 {
				return errHolds
			}
			if _, err := do(host, process.Command("umount", s.name)); err != nil {
				return err
			}
		}
		if now, err := t.read(host, s.name); err != nil || now[s.name] == s.before {
			return err
		}
		if err := mountAgain(host, s.name, was); err != nil {
			return err
		}
	}
	if now, err := t.read(host, s.name); err != nil || now[s.name] == s.before {
		return err
	}
	// What is not named stays as it is, so the flags that the run may have set are first taken off.
	_, err := do(host, process.Command("mount", "-o", "remount,"+when(was.at(3) != "/", "bind,")+"rw,suid,dev,exec,"+was.at(2), s.name))
	return err
}

// mountAgain prefers fstab, which knows what the kernel does not show, such as a password's file or a bound folder.
func mountAgain(host *inspect.Local, point string, was fields) error {
	fstab, _ := host.ReadFile("/etc/fstab") // then it lists nothing
	listed := slices.ContainsFunc(strings.Split(fstab, "\n"), func(line string) bool {
		m, ok := facts.ParseMount(line)
		return ok && inspect.RealPath(host, m.Point) == point
	})
	c := process.Command("mount", "-t", was.at(1), "-o", was.at(2), "--", was.at(0), point)
	if listed {
		c = process.Command("mount", point)
	} else if was.at(3) != "/" {
		return errors.New("it was a folder that was bound there, and fstab does not say which")
	}
	_, err := do(host, c)
	return err
}
