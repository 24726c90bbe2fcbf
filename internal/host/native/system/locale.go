package system

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/conf"
)

type localeGen struct {
	Names []string `arg:"name,required" doc:"The locales, such as en_GB.UTF-8."`
	State string   `arg:"state" choices:"absent,present" default:"present" doc:"Whether they should exist."`
}

type localeState struct {
	list      conf.File
	supported string   // lines of a locale and its character set
	built     []string // in their plain form
}

// plainLocale is the spelling that the C library gives a locale: en_GB.UTF-8 is en_GB.utf8.
func plainLocale(name string) string {
	language, charset, found := strings.Cut(name, ".")
	if !found {
		return name
	}
	return language + "." + strings.ToLower(strings.ReplaceAll(charset, "-", ""))
}

func (localeGen) Read(task *module.Task) (have localeState, err error) {
	if have.list, err = conf.Read(task, "/etc/locale.gen"); err != nil {
		return have, err
	}
	if !have.list.Exists() {
		return have, fail.Errorf(`/etc/locale.gen is missing. Is the package "locales" installed?`)
	}
	for _, path := range []string{"/usr/share/i18n/SUPPORTED", "/usr/local/share/i18n/SUPPORTED"} {
		text, _ := task.Host.ReadFile(path) // the second is the administrator's, and seldom there
		have.supported += "\n" + text
	}
	out, err := process.Succeeded(task.Host.Query(process.Command("locale", "-a")))
	for name := range strings.FieldsSeq(out) {
		have.built = append(have.built, plainLocale(name))
	}
	return have, err
}

func (l localeGen) Compare(have localeState) ([]module.Difference, error) {
	lines, present := have.list.Lines(), l.State == "present"
	var differences []module.Difference
	for _, name := range l.Names {
		_, rest, supported := strings.Cut(have.supported, "\n"+name+" ")
		built := slices.Contains(have.built, plainLocale(name))
		if !supported && !built {
			return nil, fail.Errorf("The following locales you have entered are not available on your system: %s", name)
		}
		if built == present {
			continue
		}
		charset, _, _ := strings.Cut(rest, "\n")
		entry := module.Either(present, "", "# ") + name + " " + charset
		listed := false
		for i, line := range lines {
			if strings.HasPrefix(strings.TrimLeft(line, "# "), name+" ") {
				lines[i], listed = entry, true
			}
		}
		if !listed && present {
			lines = append(lines, entry)
		}
		differences = append(differences, module.Attribute(name, built, &present, nil)...)
	}
	return append(have.list.BecomeLines(lines), module.Together(act.Command("locale-gen"), differences)...), nil
}

func (l localeGen) Report(r *module.Report[localeState]) {
	r.Return("name", l.Names, "mechanism", "glibc", "ubuntu_mode", false)
}
