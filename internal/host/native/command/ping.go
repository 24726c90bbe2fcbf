package command

import (
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
)

type ping struct {
	Data string `arg:"data" default:"pong" doc:"What to answer. The word crash makes the task fail."`
}

func (p ping) Query(task *module.Task) error {
	if p.Data == "crash" {
		return fail.Errorf("Task failed: Module failed: boom")
	}
	task.Return("ping", p.Data)
	return nil
}
