package command

import (
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
)

type ping struct {
	Data string `arg:"data" default:"pong" doc:"What to answer. The word crash makes the task fail."`
	module.Python
}

func (p ping) Query(task *module.Task) error {
	// Plays use ping to learn whether the Python that they name is there yet. Without a name, they ask only for the host.
	python := p.Find(task)
	if words, _ := shell.Split(python); len(words) > 0 && inspect.Which(task.Host, words[0]) == "" && inspect.Which(task.Host, python) == "" {
		return fail.Errorf("The module interpreter '%s' was not found.", words[0])
	}
	if p.Data == "crash" {
		return fail.Errorf("Task failed: Module failed: boom")
	}
	task.Return("ping", p.Data)
	return nil
}
