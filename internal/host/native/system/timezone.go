package system

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/value"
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
	label           conf.File // the file that names the zone for people and packages
	copied          bool      // /etc/localtime is a file of its own
	systemd, debian bool
}

func (t timezone) Read(host *module.Reader) (have timezoneState, err error) {
	if t.Name != nil {
		if info, err := os.Stat(zonesDir + *t.Name); err != nil || info.IsDir() || !filepath.IsLocal(*t.Name) {
			return have, module.Failf(`given timezone "%s" is not available`, *t.Name)
		}
	}
	target, _ := os.Readlink(localTime) // a copy has no name
	_, have.name, _ = strings.Cut(target, "zoneinfo/")
	have.name, have.clock, have.systemd = cmp.Or(have.name, "n/a"), "UTC", facts.SystemdBooted(host) && host.Which("timedatectl") != ""
	if adjtime, _ := os.ReadFile("/etc/adjtime"); strings.Contains(string(adjtime), "\nLOCAL") {
		have.clock = "local"
	}
	if have.systemd || t.Name == nil {
		return have, nil
	}
	if have.debian = host.Which("dpkg-reconfigure") != ""; have.debian || host.Exists("/etc/timezone") {
		have.label, err = conf.Read(host, "/etc/timezone")
	} else {
		have.label, err = conf.Read(host, "/etc/sysconfig/clock")
	}
	if copied, problem := module.ReadText(localTime); problem == nil && target == "" {
		have.copied = true
		if wanted, _ := module.ReadText(zonesDir + *t.Name); copied == wanted {
			have.name = *t.Name
		}
	}
	return have, err
}

func (t timezone) Compare(have timezoneState) ([]module.Difference, error) {
	local := t.Clock != nil && *t.Clock == "local"
	if have.systemd {
		return slices.Concat(
			module.Attribute("name", have.name, t.Name, module.Command("timedatectl", "set-timezone", t.Name)),
			module.Attribute("hwclock", have.clock, t.Clock, module.Command("timedatectl", "set-local-rtc", module.Either(local, "yes", "no"))),
		), nil
	}
	differences := module.Attribute("name", have.name, t.Name, module.Func(func(host *module.Host) error {
		if have.copied && !have.debian {
			zone, err := module.ReadText(zonesDir + *t.Name)
			if err != nil {
				return err
			}
			return host.WriteFile(localTime, zone, module.FileOptions{})
		}
		const staged = "/etc/.localtime.muster"
		_ = os.Remove(staged) // left by a run that was killed
		if err := os.Symlink(zonesDir+*t.Name, staged); err != nil {
			return err
		}
		return os.Rename(staged, localTime)
	}))
	switch {
	case t.Name == nil, !have.label.Exists() && !have.debian:
	case have.label.Path == "/etc/timezone":
		differences = append(differences, have.label.BecomeLines([]string{*t.Name})...)
	default:
		differences = append(differences, have.label.BecomeLines(have.label.Assign("ZONE", `"`+*t.Name+`"`))...)
	}
	return append(differences, module.Attribute("hwclock", have.clock, t.Clock,
		module.Command("hwclock", "--systohc", module.Either(local, "--localtime", "--utc")))...), nil
}

func (t timezone) Report(r *module.Report[timezoneState]) {
	var said []string
	for _, d := range r.Differences {
		if c, ok := d.Action.(module.Cmd); ok {
			said = append(said, fmt.Sprintf("executed `%s %s`", r.Which(c.Argv[0]), strings.Join(c.Argv[1:], " ")))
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
