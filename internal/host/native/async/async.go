// Package async holds async_status, which reads the files in which background jobs report.
package async

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// DirArg is the argument through which the controller tells async_status where the files are.
const DirArg = "_async_dir"

// Modules lists this package's modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewProcedure[status]("async_status", "Report on a background job, or remove its record.").WithCheckMode(),
	}
}

type status struct {
	JID  string `arg:"jid,required" doc:"The job's id, from the result of the task that started it."`
	Mode string `arg:"mode" choices:"status,cleanup" default:"status" doc:"Whether to report on the job or to remove its record."`
	Dir  string `arg:"_async_dir,path" default:"~/.ansible_async" doc:"The folder of the records. muster sets it from ansible_async_dir."`
}

func (s status) Run(runner *module.Runner) error {
	if filepath.Base(s.JID) != s.JID {
		return fail.Errorf("%q is not a job id.", s.JID)
	}
	path := filepath.Join(s.Dir, s.JID)
	runner.Return("ansible_job_id", s.JID, "stdout", "", "stderr", "", "started", false, "finished", false)
	text, err := runner.Host.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fail.Errorf("could not find job").With("results_file", path, "started", true, "finished", true)
	case err != nil:
		return err
	case s.Mode == "cleanup":
		runner.Return("erased", path)
		if runner.CheckMode() {
			return nil
		}
		return runner.Do(act.Remove{Found: act.Found{Path: path}})
	}
	parsed, _ := value.ParseJSON(text) // Ansible takes a record that it cannot read for one being written
	record, _ := parsed.(*value.Dict)
	runner.Return("results_file", path, "started", true, "finished", record != nil && !record.Has("started"))
	for name, v := range record.All() {
		runner.Return(name, v)
	}
	if value.Truth(record.At("changed")) {
		runner.Changed(taskresult.Change{What: "reported by the job"})
	}
	if record.Has(process.OutputDropped) {
		return process.TooMuchOutput()
	}
	if value.Truth(record.At("failed")) {
		return fail.Errorf("%s", value.Str(record.At("msg")))
	}
	return nil
}
