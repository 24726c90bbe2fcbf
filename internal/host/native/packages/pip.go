package packages

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
)

type pip struct {
	Names        []string `arg:"name,url" doc:"Packages, each with a version range if wanted, or their URLs."`
	Version      *string  `arg:"version" doc:"The version of the one package."`
	Requirements *string  `arg:"requirements,url" doc:"A requirements file on the host."`
	State        string   `arg:"state" choices:"absent,forcereinstall,latest,present" default:"present" doc:"What should become of them."`
	Virtualenv   *string  `arg:"virtualenv,path" doc:"The environment to install in. It is made if it is missing."`
	SitePackages bool     `arg:"virtualenv_site_packages" default:"false" doc:"Let a new environment see the system's packages."`
	VenvCommand  string   `arg:"virtualenv_command,path" default:"virtualenv" doc:"The command that makes an environment."`
	VenvPython   *string  `arg:"virtualenv_python" doc:"The interpreter of a new environment."`
	Executable   string   `arg:"executable,path" doc:"The pip to run, if not that of the host's Python."`
	ExtraArgs    string   `arg:"extra_args,url" doc:"More arguments for pip."`
	Editable     bool     `arg:"editable" default:"false" doc:"Install each package as a link to its source."`
	Dir          string   `arg:"chdir,path" doc:"The folder to run in, if not that of temporary files."`
	Umask        string   `arg:"umask" doc:"The umask to install with, in octal."`
	BreakSystem  bool     `arg:"break_system_packages" default:"false" doc:"Allow changes to a Python that the distribution manages."`
	module.Python
}

func (pip) Rules() param.Rules {
	return param.Rules{OneOf: [][]string{{"name", "requirements"}}, Exclusive: [][]string{{"name", "requirements"}, {"executable", "virtualenv"}}}
}

// specs joins again the version ranges that were split at their commas, and adds the version parameter.
func (p pip) specs() (specs []string, err error) {
	for _, name := range p.Names {
		name = strings.TrimSpace(name)
		last := len(specs) - 1
		if last >= 0 && (strings.IndexAny(name, "<>=!~") == 0 && !strings.HasPrefix(name, "~/") || strings.Count(specs[last], "[") > strings.Count(specs[last], "]")) {
			specs[last] += "," + name
		} else if name != "" {
			specs = append(specs, name)
		}
	}
	switch {
	case p.Version == nil || len(specs) == 0:
	case p.State == "latest":
		return nil, fail.Errorf("version is incompatible with state=latest")
	case len(specs) > 1:
		return nil, fail.Errorf("'version' argument is ambiguous when installing multiple package distributions. Please specify version restrictions next to each package in 'name' argument.")
	case strings.ContainsAny(specs[0], "<>=") && !strings.Contains(specs[0], "://"):
		return nil, fail.Errorf("The 'version' argument conflicts with any version specifier provided along with a package name. Please keep the version specifier, but remove the 'version' argument.")
	case strings.IndexAny(*p.Version, "<>=!~") == 0:
		specs[0] += *p.Version
	case *p.Version != "":
		specs[0] += "==" + *p.Version
	}
	return specs, nil
}

func (p pip) command(argv ...[]string) process.Cmd {
	c := process.Cmd{Argv: slices.Concat(argv...), Dir: p.Dir, Umask: p.Umask, Env: []string{"LC_ALL=C.UTF-8", "PIP_QUIET=0"}}
	if p.BreakSystem {
		c = c.WithEnv("PIP_BREAK_SYSTEM_PACKAGES=1")
	}
	return c
}

// lacksPip reports whether an interpreter runs, and has no pip of its own.
func lacksPip(host inspect.Reader, python string) bool {
	out, err := host.Query(process.Command(python, "-c", "import importlib.util; print(importlib.util.find_spec('pip'))"))
	return err == nil && out.Stdout == "None\n"
}

// Stages makes the environment first, since only its own pip can tell what it lacks.
func (p pip) Stages(stages *module.Stages) error {
	specs, err := p.specs()
	if err != nil {
		return err
	}
	args, err := p.arguments(specs)
	if err != nil {
		return err
	}
	python := cmp.Or(p.Find(stages.Task), "python3")
	d := distributions{program: []string{python, "-m", "pip"}, wanted: specs, args: args}
	if p.Executable != "" {
		d.program = []string{p.Executable}
	} else if p.Virtualenv != nil {
		if d.env = *p.Virtualenv; !filepath.IsAbs(d.env) {
			d.env = stages.Host.Env().Abs(filepath.Join(p.Dir, d.env))
		}
		d.program = []string{d.env + "/bin/pip"}
	} else if other := inspect.Which(stages.Host, "pip3"); other != "" && lacksPip(stages.Host, python) {
		d.program = []string{other}
	}
	if p.Dir = cmp.Or(p.Dir, tempFolder(stages.Host)); d.env != "" {
		made, err := module.Converge(stages, environment{p, d.env, python})
		if err != nil || made.Changed() && stages.CheckMode() {
			return err
		}
		d.fresh = made.Changed()
	}
	if specs == nil && p.Requirements == nil {
		stages.Warnf("No valid name or requirements file found.")
		return nil
	}
	d.pip = p
	call := d.newCall(stages.Task)
	if d.shown, err = call.hideLogins(p.State != "absent"); err != nil {
		return err
	}
	d.hidden = call.env
	return d.install(stages, call.editables)
}

func tempFolder(host inspect.Reader) string {
	for _, name := range []string{"TMPDIR", "TEMP", "TMP"} {
		if dir := host.Env().Get(name); dir != "" && inspect.IsDir(host, dir) {
			return dir
		}
	}
	return "/tmp"
}

// environment is the resource of a virtual environment.
type environment struct {
	pip
	path   string
	python string
}

func (e environment) Read(task *module.Task) (bool, error) {
	return inspect.Exists(task.Host, e.path+"/bin/activate"), nil
}

func (e environment) Compare(exists bool) ([]module.Difference, error) {
	if exists {
		return nil, nil
	}
	maker, err := shell.Split(e.VenvCommand)
	switch builtin := slices.Contains(maker, "venv") || strings.HasSuffix(e.VenvCommand, "pyvenv"); {
	case err != nil || len(maker) == 0:
		return nil, fail.Errorf("virtualenv_command is not a command: %q", e.VenvCommand)
	case builtin && e.VenvPython != nil:
		return nil, fail.Errorf("virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command")
	case !builtin:
		maker = append(maker, "-p"+*cmp.Or(e.VenvPython, &e.python))
	}
	return module.Needs("environment created", act.Run{Cmd: e.command(maker, process.Flag("--system-site-packages", e.SitePackages), []string{e.path})}), nil
}

func (p pip) arguments(specs []string) ([]string, error) {
	extra, err := shell.Split(p.ExtraArgs)
	if err != nil {
		return nil, fail.Errorf("extra_args: %v", err)
	}
	args := append(map[string][]string{
		"present": {"install"}, "absent": {"uninstall", "-y"}, "latest": {"install", "-U"}, "forcereinstall": {"install", "-U", "--force-reinstall"},
	}[p.State], extra...)
	for _, spec := range specs {
		args = append(append(args, process.Flag("-e", p.Editable && p.State != "absent")...), spec)
	}
	return append(args, process.Option("-r", p.Requirements)...), nil
}
