package system

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/conf"
)

type modprobe struct {
	Name       string `arg:"name,required" doc:"The kernel module."`
	State      string `arg:"state" choices:"absent,present" default:"present" doc:"Whether it should be loaded."`
	Params     string `arg:"params" doc:"Its parameters."`
	Persistent string `arg:"persistent" choices:"disabled,absent,present" default:"disabled" doc:"Whether it is loaded at boot, with those parameters. disabled leaves that as it is."`
}

type modprobeState struct {
	loaded bool
	// The files of modules-load.d and of modprobe.d. In each list, the one named after the module is last.
	loads, options []conf.File
}

func (m modprobe) Read(task *module.Task) (have modprobeState, err error) {
	if m.Name == "" || m.Name[0] == '-' || strings.ContainsAny(m.Name, "/ \n") {
		return have, fail.Errorf("%q cannot be the name of a kernel module.", m.Name)
	}
	// Neither list exists under a kernel without modules.
	loaded, _ := task.Host.ReadFile("/proc/modules")
	release, _ := task.Host.ReadFile("/proc/sys/kernel/osrelease")
	builtin, _ := task.Host.ReadFile("/lib/modules/" + strings.TrimSpace(release) + "/modules.builtin")
	plain := strings.NewReplacer("-", "_").Replace
	have.loaded = strings.Contains("\n"+loaded, "\n"+plain(m.Name)+" ") || strings.Contains(plain(builtin), "/"+plain(m.Name)+".ko\n")
	if task.CheckMode() && !have.loaded && m.State == "present" { // an unknown module fails here too
		if _, err := process.Succeeded(task.Host.Query(process.Command("modprobe", "-n", m.Name))); err != nil {
			return have, err
		}
	}
	if m.Persistent == "disabled" {
		return have, nil
	}
	if have.loads, err = m.files(task, "/etc/modules-load.d/"); err == nil {
		have.options, err = m.files(task, "/etc/modprobe.d/")
	}
	return have, err
}

func (m modprobe) files(task *module.Task, dir string) (files []conf.File, err error) {
	own := dir + m.Name + ".conf"
	paths := inspect.Glob(task.Host, dir+"*.conf")
	for _, path := range append(slices.DeleteFunc(paths, func(path string) bool { return path == own }), own) {
		f, err := conf.Read(task, path)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

func (m modprobe) Compare(have modprobeState) ([]module.Difference, error) {
	params, err := shell.Split(m.Params)
	if err != nil {
		return nil, fail.Errorf("params: %v", err)
	}
	action := act.Command("modprobe", m.Name, params)
	if have.loaded {
		action = act.Command("modprobe", "-r", m.Name)
	}
	differences := module.Attribute("loaded", have.loaded, new(m.State == "present"), action)
	if m.Persistent == "disabled" {
		return differences, nil
	}
	var loads, options []string
	if m.Persistent == "present" {
		loads = []string{m.Name}
		for p := range strings.FieldsSeq(m.Params) {
			options = append(options, "options "+m.Name+" "+p)
		}
	}
	return slices.Concat(differences, only(have.loads, m.Name, loads), only(have.options, "options "+m.Name, options)), nil
}

// only makes wanted the only lines among files that start with some words. Others become comments, and what is missing
// goes in the last file.
func only(files []conf.File, start string, wanted []string) (differences []module.Difference) {
	missing := slices.Clone(wanted)
	for i, f := range files {
		lines := f.Lines()
		for n, line := range lines {
			line = strings.Join(strings.Fields(line), " ")
			missing = slices.DeleteFunc(missing, func(want string) bool { return want == line })
			if strings.HasPrefix(line+" ", start+" ") && !slices.Contains(wanted, line) {
				lines[n] = "#" + lines[n]
			}
		}
		if i == len(files)-1 {
			lines = append(lines, missing...)
		}
		differences = append(differences, f.BecomeLines(lines)...)
	}
	return differences
}

func (m modprobe) Report(r *module.Report[modprobeState]) {
	r.Return("name", m.Name, "params", m.Params, "state", m.State)
}
