package service

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
)

const initDir = "/etc/init.d/"

// script holds the parameters that only a service with an init script has.
type script struct {
	Arguments string `arg:"arguments" aliases:"args" doc:"More arguments for an init script."`
	Pattern   string `arg:"pattern" doc:"Text in the command line of its process, for an init script that has no status command."`
	Sleep     *int   `arg:"sleep" doc:"Seconds between stopping and starting an init script's service. With sysvinit, 1 by default."`
}

type sysvinit struct {
	Name string `arg:"name,required" aliases:"service" doc:"The script's name."`
	goal
	script
	Runlevels []string `arg:"runlevels" doc:"The runlevels that enabled is about, if not the script's own."`
	Daemonize bool     `arg:"daemonize" default:"false" doc:"No effect: a script always runs in a session of its own."`
}

func (sysvinit) Rules() param.Rules { return param.Rules{OneOf: [][]string{{"state", "enabled"}}} }

func (s sysvinit) Run(host *module.Host) error {
	s.Sleep = cmp.Or(s.Sleep, new(1))
	status, err := initJob{goal: s.goal, script: s.script, name: s.Name, runlevels: s.Runlevels}.converge(host)
	if err == nil {
		host.Return("name", s.Name, "status", status)
	}
	return err
}

// initJob manages a service through its script, under SysV init or OpenRC.
type initJob struct {
	goal
	script
	name      string
	runlevels []string
	openRC    bool
}

// converge returns what each step printed.
func (j initJob) converge(host *module.Host) (*value.Dict, error) {
	if strings.HasPrefix(j.name, "-") || strings.Contains(j.name, "/") || !host.Exists(initDir+j.name) {
		return nil, module.Failf("Could not find the requested service %s: ", j.name)
	}
	arguments, err := shell.Split(j.Arguments)
	if err != nil {
		return nil, module.Failf("arguments: %v", err)
	}
	idle := func() *value.Dict { return value.DictOf("changed", false, "rc", nil, "stdout", nil, "stderr", nil) }
	status := value.DictOf("enabled", idle())
	logged := func(key, verb string, commands ...module.Cmd) module.Action {
		status.Set(key, idle())
		return module.Func(func(host *module.Host) error {
			for _, c := range commands {
				out, err := host.Run(c)
				if err != nil {
					return err
				}
				if out.Code != 0 { // what a script says is seldom more than "failed!"
					return out.Failf("Failed to %s service: %s", verb, j.name)
				}
				status.Set(key, value.DictOf("changed", true, "rc", out.Code, "stdout", out.Stdout, "stderr", out.Stderr))
			}
			return nil
		})
	}
	var differences []module.Difference
	if j.Enabled != nil {
		differences = module.Attribute("enabled", j.enabled(host.Reader), j.Enabled, logged("enabled", module.Either(*j.Enabled, "enable", "disable"), j.switchOver(host.Reader)...))
	}
	if j.State != nil {
		running, err := j.running(host.Reader, arguments)
		if err != nil {
			return nil, err
		}
		verb := j.verb(running)
		commands := []module.Cmd{j.command(host.Reader, verb, arguments)}
		if verb == "restart" && (!j.openRC || j.Sleep != nil) {
			commands = []module.Cmd{j.command(host.Reader, "stop", arguments), module.Command("sleep", cmp.Or(j.Sleep, new(0))), j.command(host.Reader, "start", arguments)}
		}
		if action := logged(*j.State, verb, commands...); verb != "" {
			differences = append(differences, module.Needs(pastTense(verb), action)...)
		}
	}
	host.Verified()
	return status, host.Apply(differences)
}

// command prefers the wrappers, which give the daemon a clean environment. The locale is not forced, since the daemon would keep it.
func (j initJob) command(host *module.Reader, verb string, arguments []string) module.Cmd {
	c := module.Command(initDir+j.name, verb, arguments)
	if wrapper := cmp.Or(host.Which("rc-service"), host.Which("service")); wrapper != "" {
		c = module.Command(wrapper, j.name, verb, arguments)
	}
	c.AsWritten = true
	return c
}

func (j initJob) running(host *module.Reader, arguments []string) (bool, error) {
	if j.Pattern != "" {
		processes, err := filepath.Glob("/proc/[0-9]*/cmdline")
		return slices.ContainsFunc(processes, func(path string) bool {
			words, _ := os.ReadFile(path)
			return strings.Contains(strings.ReplaceAll(string(words), "\x00", " "), j.Pattern)
		}), err
	}
	out, err := host.Query(j.command(host, "status", arguments).WithEnv("LC_ALL=C"))
	// Some scripts exit with 0 whatever they find, and say it in one line.
	said := strings.ReplaceAll(strings.ToLower(out.Stdout), strings.ToLower(j.name), "")
	denied := strings.Count(said, "\n") <= 1 && slices.ContainsFunc([]string{"stop", "not run", "dead", "inactive"}, func(word string) bool { return strings.Contains(said, word) })
	return out.Code == 0 && !denied, err
}

// enabled reports the opposite of what was declared if any one of the runlevels disagrees.
func (j initJob) enabled(host *module.Reader) bool {
	levels := j.runlevels
	if levels == nil {
		levels = []string{"?"}
	}
	for _, level := range levels {
		links, _ := filepath.Glob("/etc/rc" + level + ".d/S[0-9][0-9]" + j.name)
		if on := len(links) > 0 || j.openRC && host.Exists("/etc/runlevels/"+level+"/"+j.name); on != *j.Enabled {
			return on
		}
	}
	return *j.Enabled
}

func (j initJob) switchOver(host *module.Reader) []module.Cmd {
	pick := func(on, off string) string { return module.Either(*j.Enabled, on, off) }
	switch {
	case j.openRC:
		return []module.Cmd{module.Command("rc-update", pick("add", "delete"), j.name, j.runlevels)}
	case host.Which("update-rc.d") != "":
		// defaults makes the links if there are none, and otherwise leaves them.
		return []module.Cmd{module.Command("update-rc.d", j.name, "defaults"), module.Command("update-rc.d", j.name, pick("enable", "disable"), j.runlevels)}
	case j.runlevels != nil:
		return []module.Cmd{module.Command("chkconfig", "--level", strings.Join(j.runlevels, ""), j.name, pick("on", "off"))}
	}
	return []module.Cmd{module.Command("chkconfig", j.name, pick("on", "off"))}
}
