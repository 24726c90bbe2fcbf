package system

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

const (
	zonesDir  = "/usr/share/zoneinfo/"
	localTime = "/etc/localtime"
)

type timezone struct {
	Name  *string `arg:"name" doc:"The zone, such as Europe/Paris."`
	Clock *string `arg:"hwclock" aliases:"rtc" choices:"local,UTC" doc:"The time that the hardware clock keeps."`
}

func (timezone) Rules() param.Rules { return param.Rules{OneOf: [][]string{{"hwclock", "name"}}} }

type timezoneState struct {
	name, clock     string
	label           conf.File  // the file that names the zone for people and packages
	set             act.Action // gives /etc/localtime the zone, where there is no systemd
	systemd, debian bool
}

func (t timezone) Read(task *module.Task) (have timezoneState, err error) {
	if t.Name != nil {
		if zone, _ := task.Host.Stat(zonesDir + *t.Name); zone == nil || zone.IsDir() || !filepath.IsLocal(*t.Name) {
			return have, fail.Errorf(`given timezone "%s" is not available`, *t.Name)
		}
	}
	target, _ := task.Host.Readlink(localTime) // a copy has no name
	_, have.name, _ = strings.Cut(target, "zoneinfo/")
	have.name, have.clock, have.systemd = cmp.Or(have.name, "n/a"), "UTC", facts.SystemdBooted(task.Host) && inspect.Which(task.Host, "timedatectl") != ""
	if adjtime, _ := task.Host.ReadFile("/etc/adjtime"); strings.Contains(adjtime, "\nLOCAL") {
		have.clock = "local"
	}
	if have.systemd || t.Name == nil {
		return have, nil
	}
	if have.debian = inspect.Which(task.Host, "dpkg-reconfigure") != ""; have.debian || inspect.Exists(task.Host, "/etc/timezone") {
		have.label, err = conf.Read(task, "/etc/timezone")
	} else {
		have.label, err = conf.Read(task, "/etc/sysconfig/clock")
	}
	current := act.Found{Path: localTime}
	current.Inode, _ = task.Host.Lstat(localTime) // replacing it reports what is wrong
	have.set = act.Link{Found: current, Target: zonesDir + *t.Name}
	if copied, problem := task.Host.ReadFile(localTime); problem == nil && target == "" {
		wanted, unreadable := task.Host.ReadFile(zonesDir + *t.Name)
		if err = cmp.Or(err, unreadable); copied == wanted {
			have.name = *t.Name
		}
		if !have.debian {
			have.set = act.WriteFile{Found: current, Content: wire.TextPayload(wanted)}
		}
	}
	return have, err
}

func (t timezone) Compare(have timezoneState) ([]module.Difference, error) {
	local := t.Clock != nil && *t.Clock == "local"
	if have.systemd {
		return slices.Concat(
			module.Attribute("name", have.name, t.Name, act.Command("timedatectl", "set-timezone", t.Name)),
			module.Attribute("hwclock", have.clock, t.Clock, act.Command("timedatectl", "set-local-rtc", module.Either(local, "yes", "no"))),
		), nil
	}
	differences := module.Attribute("name", have.name, t.Name, have.set)
	switch {
	case t.Name == nil, !have.label.Exists() && !have.debian:
	case have.label.Path == "/etc/timezone":
		differences = append(differences, have.label.BecomeLines([]string{*t.Name})...)
	default:
		differences = append(differences, have.label.BecomeLines(have.label.Assign("ZONE", `"`+*t.Name+`"`))...)
	}
	return append(differences, module.Attribute("hwclock", have.clock, t.Clock,
		act.Command("hwclock", "--systohc", module.Either(local, "--localtime", "--utc")))...), nil
}

func (t timezone) Report(r *module.Report[timezoneState]) {
	var said []string
	for _, d := range r.Differences {
		if c, ok := d.Action.(act.Run); ok {
			said = append(said, fmt.Sprintf("executed `%s %s`", inspect.Which(r.Host, c.Argv[0]), strings.Join(c.Argv[1:], " ")))
		} else if d.Subject != "" {
			said = append(said, fmt.Sprintf("Added 1 line and deleted %d line(s) on %s", min(len(r.Before.label.Text), 1), d.Subject))
		}
	}
	if r.Changed() && !r.CheckMode() {
		r.Return("msg", strings.Join(said, "\n"))
	}
	// Playbooks read the former zone from the diff, which is therefore returned without --diff too.
	before, after := &value.Dict{}, &value.Dict{}
	if t.Name != nil {
		before.Set("name", r.Before.formerName(*t.Name))
		after.Set("name", *t.Name)
	}
	if t.Clock != nil {
		before.Set("hwclock", r.Before.clock)
		after.Set("hwclock", *t.Clock)
	}
	r.Return("diff", value.DictOf("before", before, "after", after))
}

// formerName returns the zone that /etc/timezone names, or where that is the wanted one, the zone that is in force.
func (s timezoneState) formerName(wanted string) string {
	if named := strings.TrimSpace(s.label.Text); s.label.Path == "/etc/timezone" && named != wanted {
		return cmp.Or(named, "n/a")
	}
	return s.name
}
