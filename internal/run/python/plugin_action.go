package python

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/external"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// An actionRun is one run of an action plugin.
type actionRun struct {
	*request
	task  *action.Task
	route *route
	// reached says that the plugin has asked something of the host.
	reached bool
}

func (b *Bridge) newActionRun(ctx context.Context, t *action.Task, r *route) *actionRun {
	e := &actionRun{request: b.request(), task: t, route: r}
	e.ctx, e.warn, e.more, e.taskExports = ctx, t.Warn, e.serve, plugin.Exports(t.Vars)
	return e
}

// taskKeywords describes a task to an action plugin.
func taskKeywords(t *action.Task, name string) *value.Dict {
	environment := &value.Dict{}
	for _, pair := range t.Remote.Environment() {
		name, text, _ := strings.Cut(pair, "=")
		environment.Set(name, text)
	}
	return value.DictOf("action", name, "name", t.Title, "args", trustArgs(t.Args),
		"check_mode", t.Check, "diff", t.Diff, "no_log", t.NoLog, "environment", []any{environment},
		"search_path", t.Search, "path", t.Pos.Short(), "others", t.Engine.Keywords())
}

func (b *Bridge) runPlugin(ctx context.Context, t *action.Task, r *route) (*wire.Result, error) {
	e, keywords := b.newActionRun(ctx, t, r), taskKeywords(t, strings.TrimPrefix(r.name, collection.Legacy+"."))
	connection := &value.Dict{}
	for _, option := range []string{"connection", "host", "port", "user"} {
		v, _, _ := t.Remote.Vars().Var("ansible_" + option) // one that is broken fails the connection, if there is to be one
		connection.Set(option, v)
	}
	settings, _ := t.Remote.Settings() // likewise
	connection.Set("become", []any{settings.Become.Method != "", settings.Become.User, settings.Become.Method})
	answer, err := e.do("action", "plugin", r.plugin, "keywords", keywords, "view", variables(t.Templar), "connection", connection,
		"exports", e.taskExports)
	values, ok := answer.(*value.Dict)
	if !ok {
		return nil, err
	}
	return e.conclude(values), nil
}

// conclude makes a result of what the plugin has returned.
func (e *actionRun) conclude(values *value.Dict) *wire.Result {
	t := e.task
	t.Effects.Expand, t.Effects.Hide = value.Truth(values.At("_ansible_verbose_always")), value.Truth(values.At("_ansible_no_log"))
	if t.Templar.HasReadSecret() {
		for _, vars := range []**value.Dict{&t.Effects.SetVars, &t.Effects.IncludeVars, &t.Effects.OwnVars} {
			if *vars != nil {
				*vars = (*vars).From(value.SecretOrigin)
			}
		}
	}
	result := external.Claimed(values)
	if !e.reached {
		result.Evidence = taskresult.None
	}
	return result
}

// trustArgs marks as templates the texts that the user wrote in each argument.
func trustArgs(args *value.Dict) *value.Dict {
	all := &value.Dict{}
	for _, e := range args.Entries() {
		all.Put(value.Entry{Key: e.Key, Value: e.Origin.MarkTrusted(e.Value)})
	}
	return all
}

func (e *actionRun) serve(question string, details *value.Dict) (any, error) {
	switch question {
	case "register":
		return nil, e.register(value.Str(details.At("layer")), details.Dict("variables").Clone())
	case "add_host":
		return e.task.Inventory.AddHost(value.Str(details.At("name")), value.Strings(details.At("groups")), details.Dict("variables").Clone()), nil
	case "add_group":
		return e.task.Inventory.GroupBy(e.task.Host, value.Str(details.At("name")), value.Strings(details.At("groups")))
	case "say":
		e.task.Console.Say(value.Str(details.At("text")))
		return nil, nil
	case "defaults":
		defaults, err := e.task.Engine.Defaults(value.Str(details.At("name")))
		return defaults.Clone(), err
	case "module":
		e.reached = true
		result, err := e.module(value.Str(details.At("name")), details.Dict("args").Clone(), details.At("check") == true, details.At("lenient") == true)
		if err != nil {
			return nil, err
		}
		return result.Values, nil
	case "raw":
		e.reached = true
		stdin, _ := details.At("stdin").(value.Bytes)
		out, err := e.task.Remote.Raw(e.ctx, value.Str(details.At("command")), bytes.NewReader([]byte(stdin)))
		if err != nil {
			return nil, err
		}
		return []any{out.Code, value.Bytes(out.Stdout), value.Bytes(out.Stderr)}, nil
	case "reset":
		e.task.Remote.Reset(e.ctx)
		return nil, nil
	}
	return nil, fmt.Errorf("muster's bridge does not offer %q", question)
}

// register sets variables in one of the layers that ansible-core 2.21 offers to action plugins.
func (e *actionRun) register(layer string, vars *value.Dict) error {
	for _, entry := range vars.Entries() {
		if err := playbook.CheckVariableName(entry.Key, e.task.Pos); err != nil {
			return err
		}
	}
	effects := &e.task.Effects
	target := map[string]**value.Dict{
		"CACHEABLE_FACT": &effects.Facts, "INCLUDE_VARS": &effects.IncludeVars, "EPHEMERAL_FACT": &effects.SetVars, "REGISTER_VARS": &effects.OwnVars,
	}[layer]
	if target == nil {
		return fmt.Errorf("muster has no layer of variables named %s", layer)
	}
	*target = vars
	return nil
}

// module runs a module, and never its action. A lenient call may have arguments that the module does not know.
func (e *actionRun) module(name string, args *value.Dict, check, lenient bool) (*wire.Result, error) {
	t := *e.task
	t.Check = check
	// A native module cannot be taken out of its task's check mode.
	if native := e.opts.Actions.Find(name); native != nil && !e.route.original && (check || !e.task.Check) && e.legacyModule(collection.Short(name)) == "" && speaksFor(native, args) {
		return t.Remote.Call(e.ctx, &wire.Call{Module: native.Name, Args: args, Check: check})
	}
	if lenient {
		args.Set("_ansible_ignore_unknown_opts", true)
	}
	var collections []string
	if own, _, qualified := collection.Split(e.route.name); qualified && own != collection.Legacy {
		collections = []string{own}
	}
	r, err := e.resolve(name, collections)
	if err != nil {
		return nil, err
	} else if r == nil {
		r = &route{name: name}
	}
	return e.runModule(e.ctx, &t, r, args)
}

// speaksFor reports whether a native module can stand in for Ansible's. It cannot where the plugin counts on what
// passes privately between Ansible's own action and its module, such as a file that is on the host already.
func speaksFor(native *action.Action, args *value.Dict) bool {
	if native.Local || native.Schema == nil || slices.Contains([]string{"copy", "unarchive", "assemble", "uri"}, native.Name) {
		return false
	}
	schema := native.Schema()
	return !slices.ContainsFunc(args.Names(), func(name string) bool { return schema.Find(name) == nil })
}
