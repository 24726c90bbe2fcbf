package helper

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// A jobFile is the path of one job's record. Its last element is the job's id.
type jobFile string

// beginJob records in a folder that this process has started a job.
func beginJob(dir string) (jobFile, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	id := fmt.Sprintf("j%d.%d", rand.Int64N(1e12), os.Getpid())
	f := jobFile(filepath.Join(dir, id))
	return f, f.write(value.DictOf("started", true, "finished", false, "ansible_job_id", id))
}

// write replaces the record in one step. Only its owner can read it.
func (f jobFile) write(values *value.Dict) error {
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

// started is the result of the task that began the job.
func (f jobFile) started() *wire.Result {
	return &wire.Result{
		Values: value.DictOf("changed", true, "started", true, "finished", false,
			"ansible_job_id", filepath.Base(string(f)), "results_file", string(f)),
		Changes:  []taskresult.Change{{What: "started"}},
		Acted:    true,
		Evidence: taskresult.Claimed,
	}
}

// timedOut is the record of a job that was killed at its limit.
func timedOut() *value.Dict {
	return value.DictOf("msg", "Timeout exceeded", "failed", true, "child_pid", os.Getpid())
}
