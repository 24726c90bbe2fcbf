package doc

import "github.com/muster/muster/internal/host/module/param"

type (
	tasksArgs struct {
		File string `arg:"file" doc:"A file that holds a list of tasks. It may also be given as the task's text."`
	}
	roleArgs struct {
		Name       string `arg:"name,required" aliases:"role" doc:"The role."`
		Tasks      string `arg:"tasks_from" default:"main" doc:"The file in its tasks folder."`
		Vars       string `arg:"vars_from" default:"main" doc:"The file in its vars folder."`
		Defaults   string `arg:"defaults_from" default:"main" doc:"The file in its defaults folder."`
		Handlers   string `arg:"handlers_from" default:"main" doc:"The file in its handlers folder."`
		Public     *bool  `arg:"public" doc:"Let the rest of the play see its variables. By default an import does, and an include does not."`
		Duplicates bool   `arg:"allow_duplicates" default:"true" doc:"Run it even if it has run with the same parameters."`
		Validate   bool   `arg:"rolespec_validate" default:"true" doc:"Check its variables against its argument_specs."`
	}
	applied struct {
		Apply any `arg:"apply" type:"dict" doc:"Keywords for the tasks that are brought in."`
	}
	includeTasksArgs struct {
		tasksArgs
		applied
	}
	includeRoleArgs struct {
		roleArgs
		applied
	}
	addHostArgs struct {
		Name   string   `arg:"name,required" aliases:"host,hostname" doc:"The host, with :port if wanted."`
		Groups []string `arg:"groups" aliases:"group,groupname" doc:"The groups to put it in."`
	}
	setFactArgs struct {
		Cacheable bool `arg:"cacheable" default:"false" doc:"Also store the variables as facts, and so in the fact cache."`
	}
	packageArgs struct {
		Name  []string `arg:"name" doc:"The packages. This and any other argument go to the manager's module."`
		State string   `arg:"state" doc:"present, absent, or another state that the manager's module knows."`
		Use   string   `arg:"use" default:"auto" doc:"The module to use, if not that of the host's own manager."`
	}
)

// statements returns the summaries of what is written like a module and carried out by the engine.
func statements() map[string]string {
	return map[string]string{
		"import_playbook": "Put the plays of another playbook here, before the run. Its path is the statement's text.",
		"import_role":     "Put a role's tasks here, before the run.",
		"import_tasks":    "Put the tasks of a file here, before the run.",
		"include_role":    "Run a role, which is read when the task is reached.",
		"include_tasks":   "Run the tasks of a file, which is read when the task is reached.",
		"meta": "Steer the run with one of clear_facts, clear_host_errors, end_batch, end_host, end_play, end_role, " +
			"flush_handlers, noop, refresh_inventory and reset_connection.",
	}
}

// undeclared returns the parameters of what runs on no schema, being a statement or open to any argument, or nil.
func undeclared(name string) func() *param.Schema {
	return map[string]func() *param.Schema{
		"import_role": param.Of[roleArgs], "include_role": param.Of[includeRoleArgs],
		"import_tasks": param.Of[tasksArgs], "include_tasks": param.Of[includeTasksArgs],
		"add_host": param.Of[addHostArgs], "set_fact": param.Of[setFactArgs], "package": param.Of[packageArgs],
	}[name]
}
