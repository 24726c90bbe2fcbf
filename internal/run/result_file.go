package run

import (
	"encoding/json"
	"os"
	"slices"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/exit"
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
				return exit.Optionsf("--result would replace %s, which this run reads. Give it a file of its own.", input)
			}
		}
	}
	err := atomicfile.ReplacePlain(path, nil)
	if err == nil {
		err = os.Remove(path)
	}
	if err != nil {
		return exit.With(exit.Options, err)
	}
	return nil
}

// DiscardResult removes an older run's result, and no other file. It needs no settings, so it can come before all that
// may refuse the run.
func DiscardResult(path string) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	var old runresult.RunResult
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &old) == nil && old.TargetSummary.Schema == runresult.SummarySchema {
		_ = os.Remove(path) // if it stays, clearResult says why
	}
}

// WriteResult writes the file that --result names, if it names one.
func WriteResult(path string, res runresult.RunResult) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(res, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.ReplacePlain(path, append(text, '\n'))
}

// ClearResult is [clearResult] for a request, and refuses one that will have no result.
func (r *Request) ClearResult(cfg *config.Config) error {
	if r.List.Wanted() && r.ResultPath != "" {
		return exit.Optionsf("--result needs a run, and this command only lists or checks.")
	}
	return clearResult(r.ResultPath, slices.Concat(r.Playbooks, r.sources(cfg)))
}
