package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/muster/muster/internal/result"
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
	trial, err := stage(path)
	if err == nil {
		err = cmp.Or(trial.Close(), os.Remove(trial.Name()), os.RemoveAll(path))
	}
	if err != nil {
		return codedError{cannotWrite(path, err), exitOptions}
	}
	return nil
}

func writeResult(path string, res result.RunResult) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(res, "", "  ")
	if err != nil {
		return err
	}
	return writeWhole(path, append(text, '\n'))
}

// writeWhole writes a private file, which a reader finds either whole or as it was.
func writeWhole(path string, data []byte) error {
	staged, err := stage(path)
	if err != nil {
		return cannotWrite(path, err)
	}
	defer os.Remove(staged.Name())
	_, err = staged.Write(data)
	if err = cmp.Or(err, staged.Close()); err == nil {
		err = os.Rename(staged.Name(), path)
	}
	return cannotWrite(path, err)
}

// stage creates the file that is to take the place of path. It refuses what must not be replaced, such as /dev/null.
func stage(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is a folder, a link or a device, and must be a plain file")
	}
	return os.CreateTemp(filepath.Dir(path), ".muster-*")
}

func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path is the staged file's
	}
	return fmt.Errorf("%s cannot be written: %w", path, err)
}
