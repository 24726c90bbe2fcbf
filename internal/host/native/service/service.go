// Package service holds the modules that start, stop, enable and list services.
package service

import (
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
)

// Modules lists the service modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewStaged[service]("service", "Manage a service with whatever init system the host has.").WithReadAhead(),
		module.NewStaged[systemd]("systemd_service", "Manage a systemd unit.").WithReadAhead().WithAliases("systemd"),
		module.NewStaged[sysvinit]("sysvinit", "Manage a service that has a script in /etc/init.d.").WithReadAhead(),
		module.NewQuery[serviceFacts]("service_facts", "List the host's services as the fact services.").WithReadAhead().WithFacts(),
	}
}

// service takes the parameters of every manager, since Ansible hands them on to the one that it picks.
type service struct {
	systemd
	script
	Runlevel string `arg:"runlevel" default:"default" doc:"With OpenRC, the runlevel to enable it in."`
	Use      string `arg:"use" default:"auto" native:"auto,service,systemd,systemd_service,sysvinit,openrc" doc:"The manager to use, if not the host's own: systemd, sysvinit or openrc."`

	ByManager *value.Dict `arg:"_by_manager" doc:"For each manager whose own module has module_defaults, the arguments over those."`
}

// Rules leaves it to Stages to ask for something to do, since the defaults of the manager's module may give that.
func (service) Rules() param.Rules { return param.Rules{By: systemd{}.Rules().By} }

func (s service) Stages(stages *module.Stages) error {
	manager := strings.ToLower(s.Use[strings.LastIndexByte(s.Use, '.')+1:])
	if manager == "auto" || manager == "service" {
		manager = facts.ServiceManager(stages.Host)
	}
	if strings.HasPrefix(manager, "systemd") || manager != s.Use && facts.SystemdBooted(stages.Host) {
		if args := s.ByManager.Dict("systemd_service"); args != nil {
			return handOn[service](stages, args)
		}
		if s.State == nil && s.Enabled == nil && s.Masked == nil && !s.Reload && !s.Reexec {
			return fail.Errorf("one of the following is required: state, enabled, masked, daemon_reload, daemon_reexec")
		}
		s.warnUnused(stages.Task)
		return s.systemd.Stages(stages)
	}
	if args := s.ByManager.Dict("sysvinit"); args != nil && manager == "sysvinit" {
		args.Delete("use")
		args.Delete("runlevel")
		return handOn[sysvinit](stages, args)
	}
	if s.Name == "" {
		return fail.Errorf("missing required arguments: name")
	}
	if s.State == nil && s.Enabled == nil {
		return fail.Errorf("one of the following is required: state, enabled")
	}
	if manager == "sysvinit" {
		return sysvinit{Name: s.Name, goal: s.goal, script: s.script}.Stages(stages)
	}
	job := initJob{goal: s.goal, script: s.script, name: s.Name}
	if inspect.Which(stages.Host, "rc-service") != "" {
		job.openRC, job.runlevels = true, []string{s.Runlevel}
	}
	if _, err := module.Converge(stages, job); err != nil {
		return err
	}
	stages.Return("name", s.Name)
	s.report(stages.Task)
	return nil
}

func handOn[M module.Staged](stages *module.Stages, args *value.Dict) error {
	m, err := module.Decode[M](stages.Task, "service", args)
	if err != nil {
		return err
	}
	return m.Stages(stages)
}

func (s service) warnUnused(task *module.Task) {
	for i, given := range []bool{s.Pattern != "", s.Runlevel != "default", s.Sleep != nil, s.Arguments != ""} {
		if given {
			task.Warnf(`Ignoring "%s" as it is not used in "systemd"`, []string{"pattern", "runlevel", "sleep", "arguments"}[i])
		}
	}
}

// goal is what every manager can be asked for.
type goal struct {
	State   *string `arg:"state" choices:"reloaded,restarted,started,stopped" doc:"Whether it should run. restarted and reloaded always act, and start one that is stopped."`
	Enabled *bool   `arg:"enabled" doc:"Whether it should start at boot."`
}

// verb returns the command that brings a service to the declared state, or "".
func (g goal) verb(running bool) string {
	switch {
	case g.State == nil, *g.State == "started" && running, *g.State == "stopped" && !running:
		return ""
	case *g.State == "stopped":
		return "stop"
	case !running:
		return "start"
	}
	return strings.TrimSuffix(*g.State, "ed")
}

func pastTense(verb string) string { return strings.Replace(verb, "stop", "stopp", 1) + "ed" }

func (g goal) report(task *module.Task) {
	if g.Enabled != nil {
		task.Return("enabled", *g.Enabled)
	}
	if g.State != nil {
		task.Return("state", module.Either(*g.State == "stopped", "stopped", "started"))
	}
}

func notFound(name string) error {
	return fail.Errorf("Could not find the requested service %s: host", name)
}
