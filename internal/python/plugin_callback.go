package python

import (
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/event"
	"github.com/muster/muster/internal/interrupt"
	"github.com/muster/muster/internal/outcome"
	"github.com/muster/muster/internal/value"
)

// Callbacks returns a sink that drives callback plugins: the one for standard output unless that is "", those that are
// enabled, and those in the plugin folders that need no enabling. It returns nil if there are none.
func (b *Bridge) Callbacks(stdout string, enabled []string, check, diff bool) (event.Sink, error) {
	if stdout == "" && len(enabled) == 0 && !b.holdPlugins(b.pluginFolders(callbackPlugins, config.CallbackPluginPath)) {
		return nil, nil
	}
	// They keep state from one event to the next, so they have a worker to themselves.
	w, err := b.workers.fork()
	var count any
	if err == nil {
		options := value.DictOf("check", check, "diff", diff, "verbosity", b.opts.Verbosity)
		count, _, err = b.request().on(w, "callbacks", "stdout", stdout, "enabled", enabled, "options", options)
	}
	switch {
	case err != nil && stdout != "":
		return nil, diag.Errorf(diag.Config, config.StdoutCallback.Of(b.opts.Config).Pos, "Could not load '%s' callback plugin: %w", stdout, err)
	case err != nil:
		b.opts.Warn.Warnf(diag.Pos{}, "Skipping the callback plugins that are not native: %v", err)
		return nil, nil
	case count == int64(0):
		return nil, nil
	}
	return &callbacks{b, w}, nil
}

type callbacks struct {
	*Bridge
	worker *worker // nil once it has died
}

func (c *callbacks) Emit(e event.Event) {
	kind, fields := describe(e)
	if kind == "" || c.worker == nil {
		return
	}
	r := c.request()
	ctx, cancel := interrupt.Lingering(r.ctx) // the end of an interrupted run is news too
	defer cancel()
	r.ctx = ctx
	_, usable, err := r.on(c.worker, "event", append(fields, "kind", kind)...)
	if err != nil {
		c.opts.Warn.Warnf(diag.Pos{}, "The callback plugins missed an event: %v", err)
	}
	if !usable {
		c.worker = nil
	}
}

// ReadsValues implements [event.ValueReader].
func (*callbacks) ReadsValues() bool { return true }

// describe returns the name and the arguments of a method on_NAME in callbacks.py, or "" for an event that has none.
func describe(e event.Event) (string, []any) {
	switch e := e.(type) {
	case *event.PlaybookStart:
		return "playbook", []any{"path", e.Path}
	case *event.PlayStart:
		return "play", []any{"name", e.Name, "hosts", e.Patterns, "check", e.Check, "lockstep", e.Lockstep, "path", e.Pos.Short()}
	case *event.NoHostsMatched:
		return "plain", []any{"method", "v2_playbook_on_no_hosts_matched"}
	case *event.NoHostsLeft:
		return "plain", []any{"method", "v2_playbook_on_no_hosts_remaining"}
	case *event.TaskStart:
		return "task", []any{"task", taskFields(e), "handler", e.Handler}
	case *event.HostStart:
		return "host", []any{"task", taskFields(e.Task), "host", e.Host}
	case *event.Notified:
		return "notify", []any{"handler", e.Handler, "host", e.Host}
	case *event.Included:
		item := &value.Dict{}
		if e.Item != nil {
			item.Set("_ansible_item_label", e.Item.Label)
		}
		return "include", []any{"task", taskFields(e.Task), "target", e.Target, "hosts", e.Hosts, "item", item}
	case *event.Prompt:
		return "prompt", []any{"name", e.Name, "private", e.Private, "text", e.Text}
	case *event.Async:
		values := value.DictOf("ansible_job_id", e.Job, "started", true, "finished", e.Finished)
		method := "v2_runner_on_async_poll"
		if e.Failed {
			method = "v2_runner_on_async_failed"
		} else if e.Finished {
			method = "v2_runner_on_async_ok"
		}
		return "result", resultFields(&event.Result{Task: e.Task, Host: e.Host, Values: values}, method)
	case *event.Retry:
		return "result", resultFields(e.Result, "v2_runner_retry")
	case *event.Result:
		return "result", resultFields(e, resultMethods(e)...)
	case *event.Stats:
		counts := map[string]any{}
		for host, n := range e.Hosts {
			counts[host] = value.DictOf("ok", n.OK, "changed", n.Changed, "dark", n.Unreachable, "failures", n.Failed,
				"skipped", n.Skipped, "rescued", n.Rescued, "ignored", n.Ignored)
		}
		return "stats", []any{"counts", counts, "custom", e.Custom.Clone()}
	}
	return "", nil
}

func taskFields(t *event.TaskStart) *value.Dict {
	return value.DictOf("id", t.ID, "title", t.Title, "name", t.RawName, "action", t.Action, "builtin", t.Builtin, "role", t.Role, "path", t.Pos.Short(),
		"args", t.Args.Clone(), "check_mode", t.Check, "no_log", t.NoLog, "implicit", t.Implicit)
}

func resultMethods(r *event.Result) []string {
	state := string(r.State)
	if r.State == outcome.Changed {
		state = string(outcome.OK)
	}
	method := "v2_runner_on_" + state
	if r.Item != nil {
		if r.State == outcome.Unreachable {
			state = string(outcome.Failed)
		}
		method = "v2_runner_item_on_" + state
	}
	if r.ShowDiff && r.Values.Has("diff") {
		return []string{"v2_on_file_diff", method}
	}
	return []string{method}
}

func resultFields(r *event.Result, methods ...string) []any {
	values := r.Values.Clone()
	values.Delete("failed") // the method's name says that
	values.Delete("skipped")
	values.Set("_ansible_no_log", r.NoLog)
	if r.Expand {
		values.Set("_ansible_verbose_always", true)
	}
	if r.Task.Builtin == "gather_facts" || r.Task.Builtin == "setup" {
		values.Set("_ansible_verbose_override", true)
	}
	if r.Item != nil {
		values.Set("_ansible_item_label", r.Item.Label)
	}
	task := taskFields(r.Task)
	task.Update(value.DictOf("ignore_errors", r.Ignored, "looped", r.Looped || r.Item != nil, "delegate_to", nil))
	if r.Delegate != "" {
		task.Set("delegate_to", r.Delegate)
		values.Set("_ansible_delegated_vars", value.DictOf("ansible_host", r.Delegate))
	}
	return []any{"methods", methods, "connection", r.Connection, "task", task, "host", r.Host, "values", values}
}
