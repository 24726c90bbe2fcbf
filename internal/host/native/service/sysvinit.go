package service

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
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

func (s sysvinit) Stages(stages *module.Stages) error {
	s.Sleep = cmp.Or(s.Sleep, new(1))
	job, err := module.Converge(stages, initJob{goal: s.goal, script: s.script, name: s.Name, runlevels: s.Runlevels})
	if err != nil {
		return err
	}
	idle := func() *value.Dict { return value.DictOf("changed", false, "rc", nil, "stdout", nil, "stderr", nil) }
	status := value.DictOf("enabled", idle())
	if s.State != nil {
		status.Set(*s.State, idle())
	}
	for _, done := range job.Done() {
		if unit, ok := done.Action.(act.Unit); ok {
			key := "enabled"
			if !strings.HasSuffix(unit.Verb, "able") {
				key = *s.State
			}
			status.Set(key, value.DictOf("changed", true, "rc", done.Output.Code, "stdout", done.Output.Stdout, "stderr", done.Output.Stderr))
		}
	}
	stages.Return("name", s.Name, "status", status)
	return nil
}

// initJob manages a service through its script, under SysV init or OpenRC.
type initJob struct {
	goal
	script
	name      string
	runlevels []string
	openRC    bool
}

// initState is what a script says of its service, with the actions that this host has for changing that.
type initState struct {
	enabled          bool
	verb             string
	switchOver, obey act.Steps
}

func (j initJob) Read(task *module.Task) (have initState, err error) {
	host := task.Host
	if strings.HasPrefix(j.name, "-") || strings.Contains(j.name, "/") || !inspect.Exists(host, initDir+j.name) {
		return have, fail.Errorf("Could not find the requested service %s: ", j.name)
	}
	arguments, err := shell.Split(j.Arguments)
	if err != nil {
		return have, fail.Errorf("arguments: %v", err)
	}
	step := func(verb string, c process.Cmd) act.Action {
		return act.Unit{Name: j.name, Verb: verb, Run: act.Run{Cmd: c}}
	}
	if j.Enabled != nil {
		have.enabled = j.enabled(host)
		for _, c := range j.switchOver(host) {
			if err := task.Unproved("chkconfig"); err != nil && c.Argv[0] == "chkconfig" {
				return have, err
			}
			have.switchOver = append(have.switchOver, step(module.Either(*j.Enabled, "enable", "disable"), c))
		}
	}
	if j.State == nil {
		return have, nil
	}
	running, err := j.running(host, arguments)
	have.verb = j.verb(running)
	have.obey = act.Steps{step(have.verb, j.command(host, have.verb, arguments))}
	if have.verb == "restart" && (!j.openRC || j.Sleep != nil) {
		have.obey = act.Steps{step("restart", j.command(host, "stop", arguments)), step("restart", process.Command("sleep", cmp.Or(j.Sleep, new(0)))),
			step("restart", j.command(host, "start", arguments))}
	}
	return have, err
}

func (j initJob) Compare(have initState) ([]module.Difference, error) {
	differences := module.Attribute("enabled", have.enabled, j.Enabled, have.switchOver)
	if have.verb != "" {
		differences = append(differences, module.Needs(pastTense(have.verb), have.obey)...)
	}
	return differences, nil
}

// Explain has words of its own, since what a script says is seldom more than "failed!".
func (j initJob) Explain(failed *act.ExitError) error {
	return failed.Failf("Failed to %s service: %s", failed.Action.(act.Unit).Verb, j.name)
}

// command prefers the wrappers, which give the daemon a clean environment. The locale is not forced, since the daemon would keep it.
func (j initJob) command(host inspect.Reader, verb string, arguments []string) process.Cmd {
	c := process.Command(initDir+j.name, verb, arguments)
	if wrapper := cmp.Or(inspect.Which(host, "rc-service"), inspect.Which(host, "service")); wrapper != "" {
		c = process.Command(wrapper, j.name, verb, arguments)
	}
	c.AsWritten = true
	return c
}

func (j initJob) running(host inspect.Reader, arguments []string) (bool, error) {
	if j.Pattern != "" {
		return slices.ContainsFunc(inspect.Glob(host, "/proc/[0-9]*/cmdline"), func(path string) bool {
			words, _ := host.ReadFile(path)
			return strings.Contains(strings.ReplaceAll(words, "\x00", " "), j.Pattern)
		}), nil
	}
	out, err := host.Query(j.command(host, "status", arguments).WithEnv("LC_ALL=C"))
	return SaysRunning(j.name, out), err
}

// SaysRunning reads an init script's answer to status. Some exit with 0 whatever they find, and say it in one line.
func SaysRunning(name string, out process.Output) bool {
	said := strings.ReplaceAll(strings.ToLower(out.Stdout), strings.ToLower(name), "")
	denied := strings.Count(said, "\n") <= 1 && slices.ContainsFunc([]string{"stop", "not run", "dead", "inactive"}, func(word string) bool { return strings.Contains(said, word) })
	return out.Code == 0 && !denied
}

// enabled reports the opposite of what was declared if any one of the runlevels disagrees.
func (j initJob) enabled(host inspect.Reader) bool {
	levels := j.runlevels
	if levels == nil {
		levels = []string{"?"}
	}
	for _, level := range levels {
		links := inspect.Glob(host, "/etc/rc"+level+".d/S[0-9][0-9]"+j.name)
		if on := len(links) > 0 || j.openRC && inspect.Exists(host, "/etc/runlevels/"+level+"/"+j.name); on != *j.Enabled {
			return on
		}
	}
	return *j.Enabled
}

func (j initJob) switchOver(host inspect.Reader) []process.Cmd {
	pick := func(on, off string) string { return module.Either(*j.Enabled, on, off) }
	switch {
	case j.openRC:
		return []process.Cmd{process.Command("rc-update", pick("add", "delete"), j.name, j.runlevels)}
	case inspect.Which(host, "update-rc.d") != "":
		// defaults makes the links if there are none, and otherwise leaves them.
		return []process.Cmd{process.Command("update-rc.d", j.name, "defaults"), process.Command("update-rc.d", j.name, pick("enable", "disable"), j.runlevels)}
	case j.runlevels != nil:
		return []process.Cmd{process.Command("chkconfig", "--level", strings.Join(j.runlevels, ""), j.name, pick("on", "off"))}
	}
	return []process.Cmd{process.Command("chkconfig", j.name, pick("on", "off"))}
}
