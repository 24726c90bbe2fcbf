package scm

import (
	"cmp"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

type subversion struct {
	Repo          string `arg:"repo,required,url" aliases:"name,repository" doc:"The repository's URL."`
	Dest          string `arg:"dest,path" doc:"The folder of the working copy. It is needed unless checkout, update and export are all false."`
	Revision      string `arg:"revision" aliases:"rev,version" default:"HEAD" doc:"The revision."`
	Force         bool   `arg:"force" default:"false" doc:"Discard changes to tracked files."`
	Username      string `arg:"username" doc:"The user to log in as."`
	Password      string `arg:"password,secret" doc:"That user's password. It reaches svn on its input, which takes svn 1.10."`
	Executable    string `arg:"executable,path" doc:"The svn program."`
	Checkout      bool   `arg:"checkout" default:"true" doc:"Check out where there is no working copy."`
	Update        bool   `arg:"update" default:"true" doc:"Update where there is one."`
	Export        bool   `arg:"export" default:"false" doc:"Write the files alone, with no working copy."`
	Switch        bool   `arg:"switch" default:"true" doc:"Move a working copy to repo, if it is of another URL."`
	InPlace       bool   `arg:"in_place" default:"false" doc:"Check out over a folder that exists."`
	ValidateCerts bool   `arg:"validate_certs" default:"false" doc:"Check that the server's certificate is from a known authority."`
}

// workingCopy is one run of the subversion module. After a command has failed, the rest do nothing.
type workingCopy struct {
	subversion
	runner *module.Runner
	err    error
}

func (s subversion) Run(runner *module.Runner) error {
	w := &workingCopy{subversion: s, runner: runner}
	tracked := inspect.IsDir(runner.Host, s.Dest) && w.isTracked()
	switch {
	case !s.Checkout && !s.Update && !s.Export:
		runner.Return("after", "Revision: "+w.item("revision", "--", s.Repo))
	case s.Dest == "":
		return fail.Errorf("the destination directory must be specified unless checkout=no, update=no, and export=no")
	case s.Export || !inspect.Exists(runner.Host, s.Dest):
		w.create()
	case tracked:
		w.update()
	case s.InPlace:
		w.create()
	default:
		return fail.Errorf("ERROR: %s folder already exists, but its not a subversion repository.", s.Dest)
	}
	return w.err
}

func (w *workingCopy) svn(args ...any) string {
	if w.err != nil {
		return ""
	}
	general := []any{"--non-interactive", "--no-auth-cache", process.Flag("--trust-server-cert", !w.ValidateCerts),
		process.Setting("--username", w.Username), process.Flag("--password-from-stdin", w.Password != "")}
	cmd := process.Command(cmp.Or(w.Executable, "svn"), append(general, args...)...).WithStdin(w.Password)
	// In the plain C locale, svn refuses file names that are not ASCII.
	out, err := process.Succeeded(w.runner.Run(cmd.WithEnv("LC_ALL=C.UTF-8")))
	w.err = err
	return strings.TrimRight(out, "\n")
}

func (w *workingCopy) item(name string, target ...string) string {
	return strings.TrimSpace(w.svn("info", "--show-item", name, target))
}

func (w *workingCopy) isTracked() bool {
	probe := *w
	return probe.item("url", "--", w.Dest) != ""
}

func (w *workingCopy) state() []string {
	return []string{"Revision: " + w.item("revision", "--", w.Dest), "URL: " + w.item("url", "--", w.Dest)}
}

func (w *workingCopy) create() {
	if !w.Export && !w.Checkout {
		return
	}
	switch {
	case w.runner.CheckMode():
	case w.Export:
		w.svn("export", process.Flag("--force", w.Force), "-r", w.Revision, "--", w.Repo, w.Dest)
	default:
		if w.svn("checkout", process.Flag("--force", w.InPlace), "-r", w.Revision, "--", w.Repo, w.Dest); w.InPlace && w.Force {
			w.svn("revert", "-R", "--", w.Dest)
		}
		w.runner.Return("before", nil, "after", w.state())
	}
	if w.err == nil {
		w.runner.Changed(taskresult.Change{What: "created"})
	}
}

func (w *workingCopy) update() {
	if !w.Update {
		return
	}
	before, modified := w.state(), false
	for line := range strings.Lines(w.svn("status", "--quiet", "--ignore-externals", "--", w.Dest)) {
		modified = modified || !strings.ContainsRune("?X", rune(line[0]))
	}
	if modified && !w.Force {
		w.err = fail.Errorf("ERROR: modified files exist in the repository.")
	}
	url, verb := w.Repo, []string{"switch", "-r", w.Revision, "--", w.Repo, w.Dest}
	if !w.Switch {
		url, verb = w.item("url", "--", w.Dest), []string{"update", "-r", w.Revision, "--", w.Dest}
	}
	after := []string{"Revision: " + w.item("revision", "-r", w.Revision, "--", url), "URL: " + w.item("url", "--", url)}
	if !w.runner.CheckMode() {
		if modified {
			w.svn("revert", "-R", "--", w.Dest)
		}
		w.svn(verb)
		after = w.state()
	}
	if w.err != nil {
		return
	}
	w.runner.Return("before", before, "after", after)
	if w.runner.Verified(); modified {
		w.runner.Changed(taskresult.Change{What: "local modifications discarded"})
	}
	for i, what := range []string{"Revision", "URL"} {
		if before[i] != after[i] {
			w.runner.Changed(taskresult.Change{What: strings.ToLower(what), Before: before[i][len(what)+2:], After: after[i][len(what)+2:]})
		}
	}
}
