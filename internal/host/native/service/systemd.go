package service

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
)

// systemd is a procedure because a reload comes first, and decides what there is to read.
type systemd struct {
	Name string `arg:"name" aliases:"service,unit" doc:"The unit. Without an ending it is a service."`
	goal
	Masked  *bool  `arg:"masked" doc:"Whether it should be impossible to start."`
	Force   bool   `arg:"force" doc:"Replace links that are in the way."`
	Reload  bool   `arg:"daemon_reload" aliases:"daemon-reload" default:"false" doc:"First have systemd read its units again."`
	Reexec  bool   `arg:"daemon_reexec" aliases:"daemon-reexec" default:"false" doc:"First have systemd start itself again."`
	Scope   string `arg:"scope" choices:"system,user,global" default:"system" doc:"The system's manager, this user's, or the settings of all users."`
	NoBlock bool   `arg:"no_block" default:"false" doc:"Queue the job, and do not wait for it."`
}

func (systemd) Rules() param.Rules {
	name := []string{"name"}
	return param.Rules{
		OneOf: [][]string{{"state", "enabled", "masked", "daemon_reload", "daemon_reexec"}},
		By:    []param.By{{Name: "state", Needs: name}, {Name: "enabled", Needs: name}, {Name: "masked", Needs: name}},
	}
}

func (s systemd) ctl(host *module.Reader, args ...any) module.Cmd {
	options := slices.Concat(module.Flag("--"+s.Scope, s.Scope != "system"), module.Flag("--no-block", s.NoBlock), module.Flag("--force", s.Force))
	return module.Command("systemctl", append([]any{options}, args...)...).
		WithEnv("XDG_RUNTIME_DIR=" + cmp.Or(host.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Geteuid())))
}

// offline reports whether out comes from a systemctl that had no manager to talk to, and did not mind.
func offline(out module.Output) bool {
	said := out.Stdout + out.Stderr
	return !strings.Contains(out.Stdout, "=") && (strings.Contains(said, "ignoring request") || strings.Contains(said, "ignoring command"))
}

func (s systemd) Run(host *module.Host) error {
	if i := strings.IndexAny(s.Name, "*?["); i >= 0 {
		return module.Failf("This module does not currently support using glob patterns, found '%c' in unit name: %s", s.Name[i], s.Name)
	}
	for _, verb := range slices.Concat(module.Flag("daemon-reload", s.Reload), module.Flag("daemon-reexec", s.Reexec)) {
		if host.CheckMode() {
			break
		}
		if out, err := host.Run(s.ctl(host.Reader, verb)); err != nil || out.Code != 0 {
			return cmp.Or(err, error(module.Failf("failure %d during %s: %s", out.Code, verb, out.Stderr)))
		}
	}
	if s.Name == "" {
		host.Return("name", nil, "status", &value.Dict{})
		return nil
	}
	have, err := s.read(host.Reader)
	if err != nil {
		return err
	}
	if !have.found && (s.Enabled != nil || s.State != nil) {
		return notFound(s.Name)
	}
	if have, err = s.setMask(host, have); err != nil {
		return err
	}
	differences, err := s.compare(host.Reader, have)
	if err == nil {
		err = host.Apply(differences)
	}
	if err != nil {
		return err
	}
	host.Verified()
	host.Return("name", s.Name, "status", have.status)
	s.report(host)
	return nil
}

type unit struct {
	status         *value.Dict
	file           string // what is-enabled says
	found, offline bool
}

func (s systemd) read(host *module.Reader) (u unit, err error) {
	out, err := host.Query(s.ctl(host, "show", "--", s.Name))
	if err != nil {
		return u, err
	}
	u.status, u.offline = parseShow(out.Stdout), offline(out)
	load, _ := u.status.At("LoadState").(string)
	u.found = load != "" && load != "not-found"
	if problem, broken := u.status.Get("LoadError"); broken && u.found && load != "masked" {
		return u, module.Failf("Error loading unit file '%s': %s", s.Name, problem)
	}
	// Every host has these two answers in show already. The others depend on systemd's version, or on SysV links.
	u.file, _ = u.status.At("UnitFileState").(string)
	if u.found && (s.Enabled == nil && s.Masked == nil || (u.file == "enabled" || u.file == "disabled") && u.status.At("NeedDaemonReload") == "no" && s.namesItself(u)) {
		return u, nil
	}
	if out, err = host.Query(s.ctl(host, "is-enabled", "--", s.Name)); err != nil {
		return u, err
	}
	if words := strings.Fields(out.Stdout); len(words) > 0 && words[len(words)-1] != "not-found" {
		u.file, u.found = words[len(words)-1], true
	}
	u.found = u.found || host.Exists(initDir+strings.TrimSuffix(s.Name, ".service"))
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

// setMask comes before any other comparison, since a mask hides whether a unit is enabled.
func (s systemd) setMask(host *module.Host, have unit) (unit, error) {
	masked := have.file == "masked"
	differences := module.Attribute("masked", masked, s.Masked, s.act(module.Either(masked, "unmask", "mask")))
	if err := host.Apply(differences); err != nil || differences == nil || s.Enabled == nil || host.CheckMode() {
		return have, err
	}
	now, err := s.read(host.Reader)
	have.file = now.file
	return have, err
}

func (s systemd) compare(host *module.Reader, have unit) ([]module.Difference, error) {
	// A unit that cannot be switched counts as enabled, as it does for systemctl.
	enabled := slices.Contains([]string{"enabled", "static", "generated", "transient"}, have.file)
	differences := module.Attribute("enabled", enabled, s.Enabled, s.act(module.Either(enabled, "disable", "enable")))
	active, known := have.status.Get("ActiveState")
	switch {
	case s.State == nil:
	case known:
		running := active == "active" || active == "activating" || active == "deactivating" && *s.State == "stopped"
		if verb := s.verb(running); verb != "" {
			differences = append(differences, module.Needs(pastTense(verb), s.act(verb))...)
		}
	case have.offline:
		host.Warnf("Target is a chroot or systemd is offline. This can lead to false positives or prevent the init system tools from working.")
	default:
		return nil, module.Failf("Service is in unknown state").With("status", have.status)
	}
	return differences, nil
}

func (s systemd) act(verb string) module.Action {
	return module.Func(func(host *module.Host) error {
		out, err := host.Run(s.ctl(host.Reader, verb, "--", s.Name))
		if err == nil && out.Code != 0 {
			return module.Failf("Unable to %s service %s: %s", verb, s.Name, out.Stdout+out.Stderr)
		}
		return err
	})
}
