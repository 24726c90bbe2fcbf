package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

type systemd struct {
	Name string `arg:"name" aliases:"service,unit" doc:"The unit. Without an ending it is a service."`
	goal
	Masked  *bool  `arg:"masked" doc:"Whether it should be impossible to start."`
	Force   bool   `arg:"force" doc:"Replace links that are in the way."`
	Reload  bool   `arg:"daemon_reload" aliases:"daemon-reload" default:"false" doc:"First have systemd read its units again."`
	Reexec  bool   `arg:"daemon_reexec" aliases:"daemon-reexec" default:"false" doc:"First have systemd start itself again."`
	Scope   string `arg:"scope" choices:"system,user,global" default:"system" doc:"The system's manager, this user's, or the settings of all users."`
	NoBlock bool   `arg:"no_block" default:"false" doc:"Queue the job, and do not wait for it."`

	runtimeDir string
}

func (systemd) Rules() param.Rules {
	name := []string{"name"}
	return param.Rules{
		OneOf: [][]string{{"state", "enabled", "masked", "daemon_reload", "daemon_reexec"}},
		By:    []param.By{{Name: "state", Needs: name}, {Name: "enabled", Needs: name}, {Name: "masked", Needs: name}},
	}
}

func (s systemd) ctl(args ...any) process.Cmd {
	options := slices.Concat(process.Flag("--"+s.Scope, s.Scope != "system"), process.Flag("--no-block", s.NoBlock), process.Flag("--force", s.Force))
	return process.Command("systemctl", append([]any{options}, args...)...).WithEnv("XDG_RUNTIME_DIR=" + s.runtimeDir)
}

// offline reports whether out comes from a systemctl that had no manager to talk to, and did not mind.
func offline(out process.Output) bool {
	said := out.Stdout + out.Stderr
	return !strings.Contains(out.Stdout, "=") && (strings.Contains(said, "ignoring request") || strings.Contains(said, "ignoring command"))
}

// Stages has a reload come first and a mask second, since each decides what there is to read.
func (s systemd) Stages(stages *module.Stages) error {
	if i := strings.IndexAny(s.Name, "*?["); i >= 0 {
		return fail.Errorf("This module does not currently support using glob patterns, found '%c' in unit name: %s", s.Name[i], s.Name)
	}
	s.runtimeDir = cmp.Or(stages.Host.Env().Get("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", stages.Host.Env().UID()))
	if _, err := module.Converge(stages, daemonReload{s}); err != nil {
		return err
	}
	if s.Name == "" {
		stages.Return("name", nil, "status", &value.Dict{})
		return nil
	}
	mask, err := module.Converge(stages, unitMask{s})
	if err != nil {
		return err
	}
	have := mask.Before
	if s.Enabled != nil {
		have.file = mask.After().file
	}
	if _, err := module.Converge(stages, unitGoal{s, have}); err != nil {
		return err
	}
	stages.Return("name", s.Name, "status", have.status)
	s.report(stages.Task)
	return nil
}

func (s systemd) action(verb string) act.Action {
	return act.Unit{Name: s.Name, Verb: verb, Run: act.Run{Cmd: s.ctl(verb, "--", s.Name)}}
}

func (s systemd) Explain(failed *act.ExitError) error {
	unit := failed.Action.(act.Unit)
	if unit.Name == "" {
		return fail.Errorf("failure %d during %s: %s", failed.Code, unit.Verb, failed.Stderr)
	}
	return fail.Errorf("Unable to %s service %s: %s", unit.Verb, s.Name, failed.Stdout+failed.Stderr)
}

// daemonReload is asked for and not compared, and as in Ansible is no change.
type daemonReload struct{ systemd }

func (daemonReload) Read(*module.Task) (struct{}, error) { return struct{}{}, nil }

func (d daemonReload) Compare(struct{}) (differences []module.Difference, _ error) {
	for _, verb := range slices.Concat(process.Flag("daemon-reload", d.Reload), process.Flag("daemon-reexec", d.Reexec)) {
		differences = append(differences, module.Needs(verb, act.Unit{Verb: verb, Run: act.Run{Cmd: d.ctl(verb)}})...)
	}
	return module.Quietly(differences), nil
}

// unitMask is whether the unit is masked, which hides whether it is enabled.
type unitMask struct{ systemd }

func (m unitMask) Read(task *module.Task) (unit, error) { return m.read(task.Host) }

func (m unitMask) Compare(have unit) ([]module.Difference, error) {
	if !have.found && (m.Enabled != nil || m.State != nil) {
		return nil, notFound(m.Name)
	}
	masked := have.file == "masked"
	return module.Attribute("masked", masked, m.Masked, m.action(module.Either(masked, "unmask", "mask"))), nil
}

// unitGoal is whether the unit, which has been read, is enabled and runs.
type unitGoal struct {
	systemd
	have unit
}

func (g unitGoal) Read(task *module.Task) (unit, error) {
	switch {
	case g.State == nil || g.have.status.Has("ActiveState"):
	case g.have.offline:
		task.Warnf("Target is a chroot or systemd is offline. This can lead to false positives or prevent the init system tools from working.")
	default:
		return g.have, fail.Errorf("Service is in unknown state").With("status", g.have.status)
	}
	return g.have, nil
}

func (g unitGoal) Compare(have unit) ([]module.Difference, error) {
	// A unit that cannot be switched counts as enabled, as it does for systemctl.
	enabled := slices.Contains([]string{"enabled", "static", "generated", "transient"}, have.file)
	differences := module.Attribute("enabled", enabled, g.Enabled, g.action(module.Either(enabled, "disable", "enable")))
	if active, known := have.status.Get("ActiveState"); known && g.State != nil {
		running := active == "active" || active == "activating" || active == "deactivating" && *g.State == "stopped"
		if verb := g.verb(running); verb != "" {
			differences = append(differences, module.Needs(pastTense(verb), g.action(verb))...)
		}
	}
	return differences, nil
}

type unit struct {
	status         *value.Dict
	file           string // what is-enabled says
	found, offline bool
}

func (s systemd) read(host inspect.Reader) (u unit, err error) {
	out, err := host.Query(s.ctl("show", "--", s.Name))
	if err != nil {
		return u, err
	}
	u.status, u.offline = parseShow(out.Stdout), offline(out)
	load, _ := u.status.At("LoadState").(string)
	u.found = load != "" && load != "not-found"
	if problem, broken := u.status.Get("LoadError"); broken && u.found && load != "masked" {
		return u, fail.Errorf("Error loading unit file '%s': %s", s.Name, problem)
	}
	// Every host has these two answers in show already. The others depend on systemd's version, or on SysV links.
	u.file, _ = u.status.At("UnitFileState").(string)
	if u.found && (s.Enabled == nil && s.Masked == nil || (u.file == "enabled" || u.file == "disabled") && u.status.At("NeedDaemonReload") == "no" && s.namesItself(u)) {
		return u, nil
	}
	if out, err = host.Query(s.ctl("is-enabled", "--", s.Name)); err != nil {
		return u, err
	}
	if words := strings.Fields(out.Stdout); len(words) > 0 && words[len(words)-1] != "not-found" {
		u.file, u.found = words[len(words)-1], true
	}
	u.found = u.found || inspect.Exists(host, initDir+strings.TrimSuffix(s.Name, ".service"))
	return u, nil
}

func (s systemd) namesItself(u unit) bool {
	return u.status.At("Id") == s.Name || u.status.At("Id") == s.Name+".service"
}

// parseShow reads systemctl show, in which only the commands of Exec settings can go over several lines.
func parseShow(text string) *value.Dict {
	status, open := &value.Dict{}, ""
	for line := range strings.Lines(text) {
		line = open + line
		name, setting, ok := strings.Cut(strings.TrimSpace(line), "=")
		if open = ""; strings.HasPrefix(name, "Exec") && strings.HasPrefix(setting, "{") && !strings.HasSuffix(setting, "}") {
			open = line
		} else if ok {
			status.Set(name, setting)
		}
	}
	return status
}
