// Package async keeps the files in which background jobs report, in Ansible's form, and reads them for async_status.
package async

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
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

// File is the path of one job's record. Its last element is the job's id.
type File string

// Begin records in a folder that this process has started a job.
func Begin(dir string) (File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	id := fmt.Sprintf("j%d.%d", rand.Int64N(1e12), os.Getpid())
	f := File(filepath.Join(dir, id))
	return f, f.Write(value.DictOf("started", true, "finished", false, "ansible_job_id", id))
}

// Write replaces the record in one step. Only its owner can read it.
func (f File) Write(values *value.Dict) error {
	staged := string(f) + ".tmp"
	err := os.WriteFile(staged, []byte(value.JSON(values, value.JSONStyle{})), 0o600)
	if err == nil {
		err = os.Rename(staged, string(f))
	}
	if err != nil {
		os.Remove(staged)
	}
	return err
}

// Started is the result of the task that began the job.
func (f File) Started() *wire.Result {
	return &wire.Result{
		Values: value.DictOf("changed", true, "started", true, "finished", false,
			"ansible_job_id", filepath.Base(string(f)), "results_file", string(f)),
		Changes:  []taskresult.Change{{What: "started"}},
		Evidence: taskresult.Claimed,
	}
}

// TimedOut is the record of a job that was killed at its limit.
func TimedOut() *value.Dict {
	return value.DictOf("msg", "Timeout exceeded", "failed", true, "child_pid", os.Getpid())
}

type status struct {
	JID  string `arg:"jid,required" doc:"The job's id, from the result of the task that started it."`
	Mode string `arg:"mode" choices:"status,cleanup" default:"status" doc:"Whether to report on the job or to remove its record."`
	Dir  string `arg:"_async_dir,path" default:"~/.ansible_async" doc:"The folder of the records. muster sets it from ansible_async_dir."`
}

func (s status) Run(host *module.Host) error {
	if filepath.Base(s.JID) != s.JID {
		return module.Failf("%q is not a job id.", s.JID)
	}
	path := filepath.Join(s.Dir, s.JID)
	host.Return("ansible_job_id", s.JID, "stdout", "", "stderr", "", "started", false, "finished", false)
	text, err := os.ReadFile(host.Abs(path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return module.Failf("could not find job").With("results_file", path, "started", true, "finished", true)
	case err != nil:
		return err
	case s.Mode == "cleanup":
		host.Return("erased", path)
		if host.CheckMode() {
			return nil
		}
		return os.Remove(host.Abs(path))
	}
	parsed, _ := value.ParseJSON(string(text)) // Ansible takes a record that it cannot read for one being written
	record, _ := parsed.(*value.Dict)
	host.Return("results_file", path, "started", true, "finished", record != nil && !record.Has("started"))
	for name, v := range record.All() {
		host.Return(name, v)
	}
	if value.Truth(record.At("changed")) {
		host.Changed(taskresult.Change{What: "reported by the job"})
	}
	if record.Has(module.OutputDropped) {
		return module.TooMuchOutput()
	}
	if value.Truth(record.At("failed")) {
		return module.Failf("%s", value.Str(record.At("msg")))
	}
	return nil
}
