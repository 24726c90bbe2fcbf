package run

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/exit"
)

// settleAdhoc fills in what an ad-hoc command leaves to the settings.
func (r *Request) settleAdhoc(cfg *config.Config) {
	adhoc := *r.Adhoc
	adhoc.Module, adhoc.Args = cmp.Or(adhoc.Module, config.ModuleName.In(cfg)), cmp.Or(adhoc.Args, config.ModuleArgs.In(cfg))
	// Plugins and collections are loaded from a folder only if the user has named it.
	if r.Adhoc = &adhoc; len(r.Dirs) == 0 && config.PlaybookDir.IsSet(cfg) {
		r.Dirs = []string{config.PlaybookDir.In(cfg)}
	}
}

// Play returns a play that is in no file. It stands in the request's first folder, or else the working one.
func (r *Run) Play(source *value.Dict) (*playbook.Play, error) {
	dir, err := filepath.Abs(cmp.Or(slices.Concat(r.request.Dirs, []string{config.PlaybookDir.In(r.operator.Config), "."})...))
	if err != nil {
		return nil, err
	}
	return r.Engine.Loader().Play(source, dir)
}

// reviewAdhoc makes a playbook of the command.
func (r *Run) reviewAdhoc() error {
	adhoc := r.request.Adhoc
	pattern := adhoc.Pattern
	for _, host := range r.Project.Vars.Inventory.Hosts() {
		if slices.Contains(adhoc.OneOf, host.Name) {
			pattern = host.Name
			break
		}
	}
	source := value.DictOf("name", "Ansible Ad-Hoc", "hosts", value.Trusted(pattern, diag.Pos{}), "gather_facts", false)
	if dirs := r.request.Dirs; len(dirs) > 0 {
		dir, _ := filepath.Abs(dirs[0]) // without a working folder, the play is refused below
		if owner := collection.Of(dir + "/"); owner != "" {
			source.Set("collections", []string{owner})
		}
	}
	if !r.request.List.Hosts {
		task, err := adhoc.task(r.Project.Vars.Files)
		if err != nil {
			return err
		}
		source.Set("tasks", []any{task})
	}
	play, err := r.Play(source)
	if err != nil {
		return err
	}
	r.Playbooks = []*playbook.Playbook{{Path: "__adhoc_playbook__", Plays: []*playbook.Play{play}}}
	outline, err := r.Engine.Outline(play)
	if err != nil {
		return err
	}
	if len(outline.Hosts) == 0 {
		r.operator.Warn(diag.Warning{Msg: "No hosts matched, nothing to do"})
	}
	if r.request.List.Hosts {
		r.operator.Display.Print("", strings.Join(append([]string{fmt.Sprintf("  hosts (%d):", len(outline.Hosts))}, outline.Hosts...), "\n    "))
	}
	return nil
}

// task returns the command as it would be written in a playbook.
func (a *Adhoc) task(files *userfile.Loader) (*value.Dict, error) {
	module, text := a.Module, a.Args
	if text == "" && playbook.TakesCommand(module) {
		return nil, exit.Optionsf("No argument passed to %s module", module)
	}
	var args any
	var err error
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "{{") {
		args, err = files.Parse(text, "<CLI option '-a'>")
	} else {
		args, err = keyValues(text, playbook.TakesCommand(module))
	}
	task := value.DictOf("action", value.DictOf("module", value.Trusted(module, diag.Pos{}), "args", args))
	if a.Background > 0 {
		task.Update(value.DictOf("async", a.Background, "poll", a.Poll))
	}
	return task, err
}
