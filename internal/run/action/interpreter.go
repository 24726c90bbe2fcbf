package action

import (
	"context"
	"strings"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/wire"
)

// withInterpreter runs a module that is about the host's Python, and so must know which one is meant.
func withInterpreter(name string) Func {
	return func(ctx context.Context, t *Task) (*wire.Result, error) {
		named, err := config.InterpreterPython.For(t.Config, t.Remote.Vars().Var)
		if err != nil {
			return nil, err
		}
		if named != "" && !strings.HasPrefix(named, "auto") {
			t.Args.Set("_python", named)
		} else if candidates, err := config.InterpreterPythonFallback.For(t.Config, t.Remote.Vars().Var); err == nil {
			t.Args.Set("_pythons", candidates)
		} else {
			return nil, err
		}
		return t.Remote.Call(ctx, &wire.Call{Module: name, Args: t.Args})
	}
}

// ping asks for the Python that a host names. The implicit localhost names the controller's, which need not have one.
func ping(ctx context.Context, t *Task) (*wire.Result, error) {
	settings, err := t.Remote.Settings()
	if err != nil {
		return nil, err
	}
	named, _ := config.InterpreterPython.For(t.Config, t.Remote.Vars().Var) // it is read again
	if own, _ := t.Vars.Get("ansible_playbook_python"); own == named && settings.Connection == connection.Local {
		t.Args.Set("_pythons", []string{})
		return t.Remote.Call(ctx, &wire.Call{Module: "ping", Args: t.Args})
	}
	return withInterpreter("ping")(ctx, t)
}
