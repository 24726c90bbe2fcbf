// Package service holds the modules that start, stop, enable and list services.
package service

import (
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
)

// Modules lists the service modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewProcedure[service]("service", "Manage a service with whatever init system the host has.").WithCheckMode(),
		module.NewProcedure[systemd]("systemd_service", "Manage a systemd unit.").WithCheckMode().WithAliases("systemd"),
		module.NewProcedure[sysvinit]("sysvinit", "Manage a service that has a script in /etc/init.d.").WithCheckMode(),
		module.NewQuery[serviceFacts]("service_facts", "List the host's services as the fact services.").WithFacts(),
	}
}

// service takes the parameters of every manager, since Ansible hands them on to the one that it picks.
type service struct {
	systemd
	script
	Runlevel string `arg:"runlevel" default:"default" doc:"With OpenRC, the runlevel to enable it in."`
	Use      string `arg:"use" default:"auto" doc:"The manager to use, if not the host's own: systemd, sysvinit or openrc."`

	ByManager *value.Dict `arg:"_by_manager" doc:"For each manager whose own module has module_defaults, the arguments over those."`
}

// Rules leaves it to Run to ask for something to do, since the defaults of the manager's module may give that.
func (service) Rules() param.Rules { return param.Rules{By: systemd{}.Rules().By} }

func (s service) Run(host *module.Host) error {
	manager := strings.ToLower(s.Use[strings.LastIndexByte(s.Use, '.')+1:])
	switch manager {
	case "auto", "service":
		manager = facts.ServiceManager(host.Reader)
	case "systemd", "systemd_service", "sysvinit", "openrc":
	default:
		return module.Failf("muster has no service manager named %s. It has systemd, sysvinit and openrc.", s.Use)
	}
	if strings.HasPrefix(manager, "systemd") || manager != s.Use && facts.SystemdBooted(host.Reader) {
		if args := s.ByManager.Dict("systemd_service"); args != nil {
			return runWith[service](host, args)
		}
		if s.State == nil && s.Enabled == nil && s.Masked == nil && !s.Reload && !s.Reexec {
			return module.Failf("one of the following is required: state, enabled, masked, daemon_reload, daemon_reexec")
		}
		s.warnUnused(host)
		return s.systemd.Run(host)
	}
	if args := s.ByManager.Dict("sysvinit"); args != nil && manager == "sysvinit" {
		args.Delete("use")
		args.Delete("runlevel")
		return runWith[sysvinit](host, args)
	}
	if s.Name == "" {
		return module.Failf("missing required arguments: name")
	}
	if s.State == nil && s.Enabled == nil {
		return module.Failf("one of the following is required: state, enabled")
	}
	if manager == "sysvinit" {
		return sysvinit{Name: s.Name, goal: s.goal, script: s.script}.Run(host)
	}
	job := initJob{goal: s.goal, script: s.script, name: s.Name}
	if host.Which("rc-service") != "" {
		job.openRC, job.runlevels = true, []string{s.Runlevel}
	}
	if _, err := job.converge(host); err != nil {
		return err
	}
	host.Return("name", s.Name)
	s.report(host)
	return nil
}

func runWith[M module.Procedure](host *module.Host, args *value.Dict) error {
	m, err := param.Decode[M](args, param.Context{Module: "service", Expand: host.Expand})
	if err != nil {
		return err
	}
	return m.Run(host)
}

func (s service) warnUnused(host *module.Host) {
	for i, given := range []bool{s.Pattern != "", s.Runlevel != "default", s.Sleep != nil, s.Arguments != ""} {
		if given {
			host.Warnf(`Ignoring "%s" as it is not used in "systemd"`, []string{"pattern", "runlevel", "sleep", "arguments"}[i])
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

func (g goal) report(host *module.Host) {
	if g.Enabled != nil {
		host.Return("enabled", *g.Enabled)
	}
	if g.State != nil {
		host.Return("state", module.Either(*g.State == "stopped", "stopped", "started"))
	}
}

func notFound(name string) error {
	return module.Failf("Could not find the requested service %s: host", name)
}
