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
	"github.com/muster/muster/internal/wire/taskresult"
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
	Dir          string   `arg:"chdir,path" doc:"The folder to run in."`
	Umask        string   `arg:"umask" doc:"The umask to install with, in octal."`
	BreakSystem  bool     `arg:"break_system_packages" default:"false" doc:"Allow changes to a Python that the distribution manages."`
	Python       string   `arg:"_python" doc:"The interpreter that ansible_python_interpreter names."`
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
	c := process.Cmd{Argv: slices.Concat(argv...), Dir: cmp.Or(p.Dir, "/tmp"), Umask: p.Umask, Env: []string{"LC_ALL=C.UTF-8", "PIP_QUIET=0"}}
	if p.BreakSystem {
		c = c.WithEnv("PIP_BREAK_SYSTEM_PACKAGES=1")
	}
	return c
}

// program returns the words that start pip, after making the environment if need be. In check mode they are nil then.
func (p pip) program(runner *module.Runner) ([]string, error) {
	python := "python3"
	if p.Python != "" && !strings.HasPrefix(p.Python, "auto") {
		python = strings.TrimPrefix(p.Python, "/usr/bin/env ")
	}
	if p.Executable != "" {
		return []string{p.Executable}, nil
	}
	if p.Virtualenv == nil {
		return []string{python, "-m", "pip"}, nil
	}
	env := *p.Virtualenv
	if !filepath.IsAbs(env) {
		env = runner.Host.Env().Abs(filepath.Join(p.Dir, env))
	}
	if inspect.Exists(runner.Host, env+"/bin/activate") {
		return []string{env + "/bin/pip"}, nil
	}
	maker, err := shell.Split(p.VenvCommand)
	switch builtin := slices.Contains(maker, "venv") || strings.HasSuffix(p.VenvCommand, "pyvenv"); {
	case err != nil || len(maker) == 0:
		return nil, fail.Errorf("virtualenv_command is not a command: %q", p.VenvCommand)
	case builtin && p.VenvPython != nil:
		return nil, fail.Errorf("virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command")
	case !builtin:
		maker = append(maker, "-p"+*cmp.Or(p.VenvPython, &python))
	}
	err = runner.Apply(module.Needs("environment created", act.Run{Cmd: p.command(maker, process.Flag("--system-site-packages", p.SitePackages), []string{env})}))
	if runner.CheckMode() {
		return nil, err
	}
	return []string{env + "/bin/pip"}, err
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

func (p pip) Run(runner *module.Runner) error {
	specs, err := p.specs()
	if err != nil {
		return err
	}
	args, err := p.arguments(specs)
	if err != nil {
		return err
	}
	program, err := p.program(runner)
	if program == nil || err != nil {
		return err
	}
	if specs == nil && p.Requirements == nil {
		runner.Warnf("No valid name or requirements file found.")
		return nil
	}
	if runner.CheckMode() {
		return p.predict(runner, program, args)
	}
	// pip installs from a URL or a folder every time, and may be told to say nothing. There only the list of versions tells.
	var before string
	compare := p.State != "forcereinstall" && (p.Requirements != nil || slices.ContainsFunc(args, isQuiet) || strings.Contains(strings.Join(specs, ""), "+"))
	if compare {
		before = p.freeze(runner.Host, program)
	}
	out, err := runner.Run(p.command(program, args))
	if err != nil {
		return err
	}
	if out.Code != 0 {
		return fail.Errorf("stdout: %s\n:stderr: %s", out.Stdout, out.Stderr).With("cmd", out.Cmd.Argv)
	}
	done := lineWith(out.Stdout, "Successfully installed", "Successfully uninstalled")
	if p.State == "forcereinstall" || done != "" && !compare || compare && before != p.freeze(runner.Host, program) {
		runner.Changed(taskresult.Change{What: cmp.Or(strings.TrimPrefix(done, "Successfully "), "packages")})
	}
	runner.Verified()
	runner.Return("cmd", out.Cmd.Argv, "name", nil, "version", p.Version, "state", p.State, "requirements", p.Requirements,
		"virtualenv", p.Virtualenv, "stdout", out.Stdout, "stderr", out.Stderr)
	if p.Names != nil {
		runner.Return("name", p.Names)
	}
	return nil
}

func isQuiet(arg string) bool {
	return arg == "--quiet" || strings.HasPrefix(arg, "-q") && strings.Trim(arg[1:], "q") == ""
}

func (p pip) freeze(host inspect.Reader, program []string) string {
	out, _ := host.Query(p.command(program, []string{"freeze", "--all"})) // a pip that does not work fails the task anyway
	return out.Stdout
}

// predict has pip say what it would do. One that cannot say is taken to have something to do.
func (p pip) predict(runner *module.Runner, program, args []string) error {
	args = slices.DeleteFunc(args, isQuiet)
	c := p.command(program, args, []string{"--dry-run"})
	if p.State == "absent" {
		c = p.command(program, []string{"uninstall"}, args[2:]).WithStdin(strings.Repeat("n\n", 10000))
	}
	out, err := runner.Host.Query(c)
	if plan := lineWith(out.Stdout, "Would install", "Found existing installation"); plan != "" || out.Code != 0 {
		runner.Changed(taskresult.Change{What: cmp.Or(plan, "packages")})
	}
	runner.Return("cmd", c.Argv, "stdout", out.Stdout, "stderr", out.Stderr)
	return err
}

// lineWith returns the first line that starts with one of the prefixes, tried in order.
func lineWith(text string, prefixes ...string) string {
	for _, prefix := range prefixes {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, prefix) {
				return line
			}
		}
	}
	return ""
}
