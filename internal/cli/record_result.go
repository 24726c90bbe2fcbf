package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/output/runresult"
)

// clearResult makes sure, before a run, that its result can be written, and that an older one cannot pass for it.
// It removes none of the run's inputs.
func clearResult(path string, inputs []string) error {
	if path == "" {
		return nil
	}
	if old, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(old, info) {
				return optionsErrorf("--result would replace %s, which this run reads. Give it a file of its own.", input)
			}
		}
	}
	err := writeWhole(path, nil)
	if err == nil {
		err = os.Remove(path)
	}
	if err != nil {
		return codedError{err, exitOptions}
	}
	return nil
}

// discardResult removes an older run's result, and no other file. It needs no settings, so it can come before all that
// may refuse the run.
func discardResult(path string) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	var old runresult.RunResult
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &old) == nil && old.TargetSummary.Schema == runresult.SummarySchema {
		_ = os.Remove(path) // if it stays, clearResult says why
	}
}

func writeResult(path string, res runresult.RunResult) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(res, "", "  ")
	if err != nil {
		return err
	}
	return writeWhole(path, append(text, '\n'))
}

// writeWhole writes a private file, which a reader finds either whole or as it was. It refuses what must not be
// replaced, such as /dev/null.
func writeWhole(path string, data []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s cannot be written: it is a folder, a link or a device, and must be a plain file", path)
	}
	err := atomicfile.Replace(path, data)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path is the staged file's
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, err)
	}
	return nil
}
