package files

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/wire/taskresult"
)

type tempFile struct {
	State  string `arg:"state" choices:"file,directory" default:"file" doc:"What to make."`
	Path   string `arg:"path,path" doc:"The folder to make it in. The default is the system's."`
	Prefix string `arg:"prefix" default:"ansible." doc:"The start of its name."`
	Suffix string `arg:"suffix" default:"" doc:"The end of its name."`
}

func (t tempFile) Run(runner *module.Runner) error {
	if strings.Contains(t.Prefix+t.Suffix, "/") {
		return fail.Errorf("The prefix and the suffix cannot hold a slash.")
	}
	env := runner.Host.Env()
	dir := filepath.Clean(env.Abs(cmp.Or(t.Path, env.Get("TMPDIR"), env.Get("TEMP"), env.Get("TMP"), "/tmp")))
	if err := runner.Do(act.MakeTemp{Dir: dir, Prefix: t.Prefix, Suffix: t.Suffix, Folder: t.State == "directory"}); err != nil {
		return err
	}
	path := runner.Done()[0].Made
	runner.Changed(taskresult.Change{What: "created"})
	runner.Return("path", path)
	runner.ReturnFile(path)
	return nil
}
