package python

import (
	"cmp"
	"errors"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
)

// askRun answers a plugin that Ansible would run in its main process, with the inventory and the variables at hand.
func (r *request) askRun(question string, details *value.Dict) (any, error) {
	m := r.opts.Vars
	if m.Inventory == nil && details.At("of") != "extra" {
		return nil, r.refuse(value.Str(details.At("plugin")), "asked for the inventory while that was being read")
	}
	switch question {
	case "read":
		vars := r.readVariables(details.At("of"), value.Str(details.At("name")))
		r.readSecret = r.readSecret || vars.Whole().IsSecret()
		return vars.Clone(), nil
	case "write":
		if err := r.writeVariables(details); err != nil {
			return nil, r.refuse(value.Str(details.At("plugin")), "set variables ("+err.Error()+")")
		}
		return nil, nil
	case "variables":
		return r.allVariables(details)
	case "play":
		frame, _ := m.Position.Play()
		return frame.Source().Written(), nil
	case "task":
		return r.writtenTask(details), nil
	}
	return r.askInventory(question, details)
}

func (r *request) readVariables(of any, name string) *value.Dict {
	m := r.opts.Vars
	switch of {
	case "extra":
		return m.Extra()
	case "play":
		frame, _ := m.Position.Play()
		return frame.Vars()
	case "host":
		if host := m.Inventory.Host(name); host != nil {
			return host.Vars()
		}
	case "group":
		if group := m.Inventory.Group(name); group != nil {
			return group.Vars()
		}
	}
	return nil
}

func (r *request) writeVariables(details *value.Dict) error {
	m, of, name := r.opts.Vars, details.At("of"), value.Str(details.At("name"))
	set, removed := details.Dict("variables"), value.Strings(details.At("removed"))
	if r.hasReadSecret() { // what the plugin made of it cannot be told
		set = set.From(value.SecretOrigin)
	}
	switch of {
	case "extra":
		m.ReplaceExtra(m.Extra().Amended(set, removed))
	case "play":
		frame, _ := m.Position.Play()
		frame.ReplaceVars(frame.Vars().Amended(set, removed))
	case "included":
		m.Host(name).Include(set)
	case "set":
		m.Host(name).Set(set)
	case "facts":
		m.AddFacts(m.Host(name), set)
	default:
		return m.Inventory.Amend(name, of == "group", set, removed)
	}
	r.amended.Add(1)
	return nil
}

func (r *request) hasReadSecret() bool {
	return r.readSecret || r.templar != nil && r.templar.HasReadSecret()
}

// allVariables lends what a task, a play or a host sees.
func (r *request) allVariables(details *value.Dict) (any, error) {
	m := r.opts.Vars
	play, _ := m.Position.Play()
	if play == nil {
		return nil, errors.New("there is no play yet")
	}
	id, _ := details.At("task").(int64)
	_, frame := m.Position.Task(int(id))
	if frame == nil && details.At("play") != true {
		frame = play.Outside()
	}
	stack, err := cmp.Or(frame, play).ForName(value.Str(details.At("host")))
	if err != nil {
		return nil, err
	}
	if r.templar == nil {
		r.templar = m.Templates.With(stack)
	}
	return variables(r.templar.With(stack)), nil
}

// writtenTask returns the keywords of a task. Those that hold data are left out under no_log, like its arguments.
func (r *request) writtenTask(details *value.Dict) *value.Dict {
	id, _ := details.At("id").(int64)
	task, _ := r.opts.Vars.Position.Task(int(id))
	keywords := task.Written()
	if details.At("hidden") == true {
		for _, name := range []string{"vars", playbook.Loop.String(), playbook.Environment.String(), playbook.ModuleDefaults.String()} {
			keywords.Delete(name)
		}
	}
	return value.DictOf("keywords", keywords, "search_path", task.SearchPath())
}
