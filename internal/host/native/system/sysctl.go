package system

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/value"
)

type sysctl struct {
	Name         string `arg:"name,required" aliases:"key" doc:"The setting, such as vm.swappiness."`
	Value        string `arg:"value" aliases:"val" doc:"Its value."`
	State        string `arg:"state" choices:"present,absent" default:"present" doc:"Whether the file should have it."`
	File         string `arg:"sysctl_file,path" default:"/etc/sysctl.conf" doc:"The file."`
	Reload       bool   `arg:"reload" default:"true" doc:"Load the whole file if it changed, or if the kernel's value differs."`
	Set          bool   `arg:"sysctl_set" default:"false" doc:"Set this one value in the kernel if it differs."`
	IgnoreErrors bool   `arg:"ignoreerrors" default:"false" doc:"Pass over settings that the kernel does not have."`
}

func (sysctl) Rules() param.Rules {
	return param.Rules{If: []param.If{{Name: "state", Is: "present", Needs: []string{"value"}}}}
}

type sysctlState struct {
	file conf.File
	live *string // nil where the kernel has no such setting
}

func (s sysctl) value() string {
	if on, ok := value.Bool(s.Value); ok && !strings.Contains(s.Value, ".") {
		return module.Either(on, "1", "0")
	}
	return strings.TrimSpace(s.Value)
}

func (s sysctl) Read(task *module.Task) (have sysctlState, err error) {
	switch name := strings.TrimSpace(s.Name); {
	case name == "":
		return have, fail.Errorf("name cannot be blank")
	case s.State == "present" && s.Value == "":
		return have, fail.Errorf("value cannot be blank")
	case strings.Contains(name+s.value(), "\n"):
		return have, fail.Errorf("A setting cannot hold a line break.")
	}
	if live, err := task.Host.ReadFile(inspect.SysctlPath(strings.TrimSpace(s.Name))); !errors.Is(err, fs.ErrNotExist) {
		have.live = new(strings.Join(strings.Fields(live), " "))
		if err != nil {
			have.live = new(s.value()) // some can only be written, and so cannot be found to differ
		}
	}
	have.file, err = conf.Read(task, s.File)
	return have, err
}

func (s sysctl) edited(lines []string) []string {
	name, last := strings.TrimSpace(s.Name), ""
	sets := func(line string) bool {
		key, _, ok := strings.Cut(line, "=")
		return ok && strings.TrimSpace(key) == name
	}
	for _, line := range lines {
		if sets(line) {
			_, last, _ = strings.Cut(line, "=")
		}
	}
	if s.State == "present" && strings.TrimSpace(last) == s.value() {
		return lines
	}
	at := slices.IndexFunc(lines, sets)
	if lines = slices.DeleteFunc(lines, sets); s.State == "absent" {
		return lines
	}
	if at < 0 {
		at = len(lines)
	}
	return slices.Insert(lines, at, name+"="+s.value())
}

func (s sysctl) Compare(have sysctlState) ([]module.Difference, error) {
	var live []module.Difference
	switch {
	case s.State == "absent" || !s.Set && !s.Reload:
	case have.live != nil:
		live = module.Attribute(s.Name, *have.live, new(strings.Join(strings.Fields(s.value()), " ")), act.Steps{})
	case !s.IgnoreErrors:
		live = module.Needs(s.Name+" set", act.Steps{})
	}
	file := have.file.BecomeLines(s.edited(have.file.Lines()))
	differences := append(file, live...)
	if s.Set && live != nil {
		name := strings.TrimSpace(s.Name)
		// The kernel goes first, so that a value which it refuses does not reach the file.
		live[0].Action = act.Sysctl{Name: name, Value: s.value(), Run: s.run("-w", "--", name+"="+s.value())}
		differences = append(live, file...)
	}
	if s.Reload {
		differences = module.Then(differences, act.Sysctl{Run: s.run("-p", s.File)})
	}
	return differences, nil
}

// run does not go by the status alone, which some versions of sysctl leave at 0 when the kernel refuses a value.
func (s sysctl) run(args ...string) act.Run {
	return act.Run{Cmd: process.Command("sysctl", process.Flag("-e", s.IgnoreErrors), args), FailOn: []string{": Invalid argument", "Read-only file system\n"}}
}

func (s sysctl) Explain(failed *act.ExitError) error {
	what := module.Either(failed.Action.(act.Sysctl).Name == "", "Failed to reload sysctl", "setting "+s.Name+" failed")
	return fail.Errorf("%s: %s", what, failed.Stdout+failed.Stderr)
}
