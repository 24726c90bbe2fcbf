package journal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	initscript "github.com/muster/muster/internal/host/native/service"
)

// A service is the command with which a task told one to do something. Any other verb can take the place of that one.
type service struct {
	name    string
	command process.Cmd
	verbAt  int
}

func (v service) isSystemd() bool { return fields(v.command.Argv).at(0) == "systemctl" }

func (v service) told(verb string) process.Cmd {
	c := v.command
	c.Argv = slices.Clone(c.Argv)
	if v.verbAt < len(c.Argv) {
		c.Argv[v.verbAt] = verb
	}
	c.Argv = slices.DeleteFunc(c.Argv, func(word string) bool { return word == "--no-block" }) // the next step may count on it
	return c
}

func unpackService(how string) service {
	f := unpack(how)
	return service{f.at(0), unpackCommand(f.at(1)), int(f.number(2))}
}

func (s *scope) addUnit(k *Keeper, a act.Unit) error {
	host := k.host
	command, err := packCommand(host, a.Cmd)
	v := service{name: strings.TrimSuffix(a.Name, ".service"), command: a.Cmd}
	switch {
	case err != nil || a.Argv[0] == "sleep":
		return err
	case a.Name == "":
		s.notes = append(s.notes, note{kindRefresh, "systemd", command})
		return nil
	case v.isSystemd():
		v.verbAt = len(a.Argv) - 3 // VERB -- NAME
	case strings.HasSuffix(a.Verb, "able"):
		links := slices.Concat(inspect.Glob(host, "/etc/rc[0-6S].d"), inspect.Glob(host, "/etc/runlevels/*"))
		for i, dir := range links {
			links[i] = inspect.RealPath(host, dir)
		}
		s.addScope(host, &act.Scope{Trees: links})
		return nil
	case strings.HasPrefix(a.Argv[0], "/etc/init.d/"):
		v.verbAt = 1
	default:
		v.verbAt = 2 // service NAME VERB
	}
	how := pack(v.name, command, decimal(int64(v.verbAt)))
	switch verb := fields(a.Argv).at(v.verbAt); {
	case strings.HasSuffix(verb, "able") || strings.HasSuffix(verb, "mask"):
		s.tables = append(s.tables, watchedTable{kindUnit, how, rows{v.name: strings.TrimSuffix(verb, "e") + "ed"}})
	case k.restarting: // a script is told to stop and then to start
	case a.Verb == "start" || a.Verb == "stop" || !v.isRunning(host):
		s.tables = append(s.tables, watchedTable{kindService, how, rows{v.name: when(a.Verb != "stop", running)}})
	default:
		// It must come after the files that it reads, whether or not it has survived this.
		s.notes = append(s.notes, note{kindRestart, v.name, pack(how, a.Verb)})
		k.restarting = true
	}
	return nil
}

const running = "running"

func (v service) isRunning(host *inspect.Local) bool {
	if v.isSystemd() {
		out, _ := query(host, v.told("is-active")) // without an answer it is not
		return slices.Contains([]string{"active", "activating", "reloading"}, strings.TrimSpace(out.Stdout))
	}
	out, err := query(host, v.told("status").WithEnv("LC_ALL=C"))
	return err == nil && initscript.SaysRunning(v.name, out)
}

// reread has systemd notice the units that an undo has put back.
func (v service) reread(host *inspect.Local) {
	if v.isSystemd() {
		reload := v.told("daemon-reload")
		reload.Argv = reload.Argv[:max(len(reload.Argv)-2, 1)]
		_, _ = query(host, reload) // what follows says what is wrong
	}
}

// isGone reports whether the service has gone with its package or its file.
func (v service) isGone(host *inspect.Local) bool {
	if !v.isSystemd() {
		return !inspect.Exists(host, "/etc/init.d/"+v.name)
	}
	out, _ := query(host, v.told("show"))
	return strings.Contains(out.Stdout, "LoadState=not-found\n") || strings.Contains(out.Stdout, "LoadState=masked\n")
}

// restart does again what a run did to a service that ran, which may not have outlived that.
func restart(host *inspect.Local, how string) error {
	v, verb := unpackService(unpack(how).at(0)), unpack(how).at(1)
	if v.reread(host); v.isGone(host) {
		return nil
	}
	if !v.isRunning(host) {
		if verb = "start"; v.isSystemd() {
			_, _ = query(host, v.told("reset-failed")) // it may have used up its starts on the bad configuration
		}
	}
	_, err := do(host, v.told(verb))
	return err
}

// services is the table of those that run.
type services struct{}

func (services) read(host *inspect.Local, how string) (rows, error) {
	v := unpackService(how)
	return rows{v.name: when(v.isRunning(host), running)}, nil
}

func (services) describe(s *step) string { return cmp.Or(when(s.before == running, "start"), doStop) }

const doStop = "stop"

func (t services) restore(host *inspect.Local, steps []*step) error {
	v := unpackService(steps[0].how)
	if steps[0].before == running {
		v.reread(host)
	}
	_, err := do(host, v.told(t.describe(steps[0])))
	return err
}

// unitFiles is the table of what systemctl is-enabled says.
type unitFiles struct{}

func (unitFiles) read(host *inspect.Local, how string) (rows, error) {
	v := unpackService(how)
	out, err := query(host, v.told("is-enabled"))
	words := fields(strings.Fields(out.Stdout))
	return rows{v.name: words.at(max(len(words)-1, 0))}, err
}

func (unitFiles) describe(s *step) string {
	switch {
	case s.before == "masked":
		return "mask"
	case s.after == "masked":
		return "unmask"
	case s.before == "enabled":
		return "enable"
	}
	return "disable"
}

func (t unitFiles) restore(host *inspect.Local, steps []*step) error {
	_, err := do(host, unpackService(steps[0].how).told(t.describe(steps[0])))
	return err
}
