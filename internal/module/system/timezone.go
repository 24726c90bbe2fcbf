package system

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/facts"
	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/module/conf"
	"github.com/muster/muster/internal/module/param"
)

const zonesDir = "/usr/share/zoneinfo/"

type timezone struct {
	Name  *string `arg:"name" doc:"The zone, such as Europe/Paris."`
	Clock *string `arg:"hwclock" aliases:"rtc" choices:"local,UTC" doc:"The time that the hardware clock keeps."`
}

func (timezone) Rules() param.Rules { return param.Rules{OneOf: [][]string{{"hwclock", "name"}}} }

type timezoneState struct {
	name, clock string
	label       conf.File // Debian's /etc/timezone
	systemd     bool
}

func (t timezone) Read(host *module.Reader) (have timezoneState, err error) {
	if t.Name != nil {
		if info, err := os.Stat(zonesDir + *t.Name); err != nil || info.IsDir() || !filepath.IsLocal(*t.Name) {
			return have, module.Failf(`given timezone "%s" is not available`, *t.Name)
		}
	}
	target, _ := os.Readlink("/etc/localtime") // where it is a copy, the name is unknown
	_, have.name, _ = strings.Cut(target, "zoneinfo/")
	have.name, have.clock, have.systemd = cmp.Or(have.name, "n/a"), "UTC", facts.SystemdBooted(host) && host.Which("timedatectl") != ""
	if adjtime, _ := os.ReadFile("/etc/adjtime"); strings.Contains(string(adjtime), "\nLOCAL") {
		have.clock = "local"
	}
	have.label, err = conf.Read(host, "/etc/timezone")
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
	differences := module.Attribute("name", have.name, t.Name, module.Func(func(*module.Host) error {
		const staged = "/etc/.localtime.muster"
		_ = os.Remove(staged) // left by a run that was killed
		if err := os.Symlink(zonesDir+*t.Name, staged); err != nil {
			return err
		}
		return os.Rename(staged, "/etc/localtime")
	}))
	if t.Name != nil && have.label.Exists() {
		differences = append(differences, have.label.BecomeLines([]string{*t.Name})...)
	}
	return append(differences, module.Attribute("hwclock", have.clock, t.Clock,
		module.Command("hwclock", "--systohc", module.Either(local, "--localtime", "--utc")))...), nil
}
