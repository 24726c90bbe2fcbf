package command

import "github.com/muster/muster/internal/host/module"

type ping struct {
	Data string `arg:"data" default:"pong" doc:"What to answer. The word crash makes the task fail."`
}

func (p ping) Query(host *module.Reader) error {
	if p.Data == "crash" {
		return module.Failf("Task failed: Module failed: boom")
	}
	host.Return("ping", p.Data)
	return nil
}
