package action

import "github.com/muster/muster/internal/host/module/param"

// withControllerHalf lists the actions that do more than send their arguments to the module of the same name.
func withControllerHalf() []*Action {
	sources := &sources{}
	return []*Action{
		{Name: "copy", Run: sources.copy, OneCall: true},
		{Name: "template", Summary: "Render a Jinja template to a file on the host.", Run: renderTemplate, Schema: param.Of[templateArgs], OneCall: true},
		{Name: "fetch", Run: fetch, SkipsUnjudged: true},
		{Name: "assemble", Run: assemble, OneCall: true},
		{Name: "uri", Run: sources.uri, MayOnlyRead: true, OneCall: true, Async: true, SkipsUnjudged: true},
		{Name: "unarchive", Run: sources.unarchive, OneCall: true},
		{Name: "synchronize", Run: synchronize},
		{
			Name: "raw", Summary: "Run a command line in the login's shell, without the helper.", Run: raw, Schema: param.Of[rawArgs],
			FreeForm: true, RunsCommand: true,
		},
		{
			Name: "script", Summary: "Run a script from the controller, without the helper.", Run: script, Schema: param.Of[scriptArgs],
			FreeForm: true, RunsCommand: true, SkipsUnjudged: true,
		},
		{Name: "package", Summary: "Manage packages with the module of the host's own manager, or the one that use names.", Run: anyPackage, Async: true},
		{Name: "service", Run: anyService, OneCall: true, Async: true},
		{Name: "setup", Run: withInterpreter("setup"), OneCall: true, Async: true, GathersFacts: true},
		{Name: "ping", Run: ping, OneCall: true, Async: true},
		{Name: "pip", Run: withInterpreter("pip"), OneCall: true, Async: true},
		deprecated("apt_key", "2.25", "deb822_repository"),
		deprecated("apt_repository", "2.25", "deb822_repository"),
		onHost("reboot", "Reboot the host, and wait until it is back.", reboot),
		onHost("wait_for_connection", "Wait until modules can run on the host.", waitForConnection),
	}
}
