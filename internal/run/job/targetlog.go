package job

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/run/targetlog"
	"github.com/muster/muster/internal/wire"
)

// behindActions are the modules that Ansible reaches through an action plugin of the same name.
var behindActions = []string{"assemble", "async_status", "command", "copy", "dnf", "fetch", "service", "unarchive", "uri"}

// addLog gives the call of a native module its line for the host's syslog. A Python module writes its own.
func (to *remote) addLog(call *wire.Call) error {
	a, run := to.attempt, to.attempt.runner
	module := run.Router.Native.Find(call.Module)
	if module == nil || module.Schema == nil {
		return nil
	}
	log, err := targetlog.For(run.Config, a.onMachine.Var, to.noLog)
	// Filters of logs know a module by the name under which Ansible loads it.
	name := a.task.Action
	if name[strings.LastIndexByte(name, '.')+1:] != call.Module && module != to.action || slices.Contains(behindActions, call.Module) || call.Module == "shell" {
		name = collection.Legacy + "." + strings.Replace(call.Module, "shell", "command", 1)
	}
	call.Log = log.Line(name, call.Args, module.Schema(), cmp.Or(run.seen, run).Files.Secrets.Masker(a.templar.HasReadSecret()))
	return err
}
