package command

import (
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
)

type ping struct {
	Data   string `arg:"data" default:"pong" doc:"What to answer. The word crash makes the task fail."`
	Python string `arg:"_python" doc:"The interpreter that ansible_python_interpreter names."`
}

func (p ping) Query(task *module.Task) error {
	// Plays use ping to learn whether the Python that they name is there yet. Without a name, they ask only for the host.
	if words, _ := shell.Split(p.Python); len(words) > 0 && p.Python != "auto" && p.Python != "auto_silent" && inspect.Which(task.Host, words[0]) == "" {
		return fail.Errorf("The module interpreter '%s' was not found.", words[0])
	}
	if p.Data == "crash" {
		return fail.Errorf("Task failed: Module failed: boom")
	}
	task.Return("ping", p.Data)
	return nil
}
