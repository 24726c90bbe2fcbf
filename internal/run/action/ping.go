package action

import (
	"context"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/wire"
)

// ping asks for the Python that a host names. The implicit localhost names the controller's, which need not have one.
func ping(ctx context.Context, t *Task) (*wire.Result, error) {
	settings, err := t.Remote.Settings()
	if err != nil {
		return nil, err
	}
	python, err := config.InterpreterPython.For(t.Config, t.Remote.Vars().Var)
	if err != nil {
		return nil, err
	}
	if own, _ := t.Vars.Get("ansible_playbook_python"); own == python && settings.Connection == connection.Local {
		python = ""
	}
	t.Args.Set("_python", python)
	return t.Remote.Call(ctx, &wire.Call{Module: "ping", Args: t.Args})
}
