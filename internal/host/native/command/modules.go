// Package command holds the modules that come down to running one program, and ping, which runs none.
package command

import "github.com/muster/muster/internal/host/module"

// Modules lists the package's modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewQuery[ping]("ping", "Check that a host can be reached and can run modules.").WithReadAhead(),
		module.NewProcedure[command]("command", "Run a program, without a shell.").WithReadAhead().WithCommand().WithCheckMode(),
		module.NewProcedure[shellCommand]("shell", "Run a command line through a shell.").WithReadAhead().WithCommand().WithCheckMode(),
		module.NewQuery[getent]("getent", "Return the entries of a name-service database as facts.").WithReadAhead().WithFacts(),
	}
}
