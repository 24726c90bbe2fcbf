package python

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Callbacks returns a sink that drives callback plugins: the one for standard output unless that is "", those that are
// enabled, and those in the plugin folders that need no enabling. Lost hears of output that one could not write.
func (b *Bridge) Callbacks(stdout string, enabled []string, lost func(error)) (event.Sink, error) {
	c := &callbacks{request: b.runRequest(), stdout: stdout, enabled: enabled, lost: lost, loaded: -1}
	return c, c.load()
}

// callbacks keep state from one event to the next, so they have a worker to themselves, and one request that goes on.
type callbacks struct {
	*request
	stdout  string
	enabled []string
	lost    func(error)
	worker  *worker
	// loaded is the version of the folders that they were looked for in, and active whether there are any.
	loaded int
	active atomic.Bool
}

func (c *callbacks) load() (err error) {
	own := c.holdPlugins(c.pluginFolders(callbackPlugins, config.CallbackPluginPath))
	if c.loaded == c.version() || c.stdout == "" && len(c.enabled) == 0 && !own {
		return nil
	}
	var count any
	if c.loaded = c.version(); c.worker == nil {
		c.worker, err = c.workers.forkForRun()
	}
	if err == nil {
		count, _, err = c.on(c.worker, "callbacks", "stdout", c.stdout, "enabled", c.enabled)
	}
	switch {
	case err == nil:
		c.active.Store(count != int64(0))
	case c.Err() != nil:
		return c.Err()
	case c.stdout != "":
		return diag.Errorf(diag.Config, config.StdoutCallback.Of(c.opts.Config).Pos, "Could not load '%s' callback plugin: %w", c.stdout, err)
	case errors.Is(err, errNoAnsible) && !own && !slices.ContainsFunc(c.enabled, maySteer):
		c.opts.Warn.Warnf(diag.Pos{}, "Skipping the callback plugins that are not native: %v", err)
		c.enabled = nil
	default:
		return diag.Errorf(diag.Config, diag.Pos{}, "The callback plugins, which may change what the run does, cannot be loaded: %w", err)
	}
	return nil
}

// maySteer reports whether a callback is from elsewhere than Ansible's own collections, whose callbacks only report.
func maySteer(name string) bool {
	owner, _, qualified := collection.Split(name)
	return qualified && !strings.HasPrefix(owner, "ansible.") && owner != "community.general"
}

func (c *callbacks) Emit(e event.Event) {
	if _, starts := e.(*event.PlaybookStart); starts { // its roles and imports may have brought more
		if err := c.load(); err != nil {
			_ = c.stop(err)
		}
	}
	if !c.active.Load() {
		return
	}
	if kind, fields := describe(e); kind != "" {
		ctx, cancel := interrupt.Lingering(c.opts.Context) // the end of an interrupted run is news too
		defer cancel()
		c.ctx = ctx
		defer func() { c.ctx = c.opts.Context }()
		answer, _, err := c.on(c.worker, "event", append(fields, "kind", kind)...)
		if why, ok := answer.(string); ok {
			c.lost(errors.New(why))
		}
		if err != nil {
			if c.active.Store(false); c.opts.Context.Err() == nil {
				_ = c.stop(diag.Errorf(diag.Config, diag.Pos{}, "A callback plugin has ended the run: %w", err))
			}
		}
	}
}

// ReadsValues implements [event.ValueReader].
func (c *callbacks) ReadsValues() bool { return c.active.Load() }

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
			counts[host] = value.DictOf("ok", n.OK, "changed", n.Changed, "dark", n.Unreachable, "failures", n.Failures,
				"skipped", n.Skipped, "rescued", n.Rescued, "ignored", n.Ignored)
		}
		return "stats", []any{"counts", counts, "custom", e.Custom.Clone()}
	}
	return "", nil
}

func taskFields(t *event.TaskStart) *value.Dict {
	return value.DictOf("id", t.ID, "title", t.Title, "name", t.Name, "action", t.Action, "builtin", t.Builtin, "role", t.Role, "path", t.Pos.Short(),
		"args", t.Args.Clone(), "check_mode", t.Check, "no_log", t.NoLog)
}

func resultMethods(r *event.Result) []string {
	state := string(r.State)
	if r.State == taskresult.Changed {
		state = string(taskresult.OK)
	}
	method := "v2_runner_on_" + state
	if r.Item != nil {
		if r.State == taskresult.Unreachable {
			state = string(taskresult.Failed)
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
	cause := ""
	if r.Failure != nil && !r.Looped && !r.NoLog {
		cause = r.Failure.Error()
	}
	return []any{
		"methods", methods, "connection", r.Connection, "task", task, "host", r.Host, "state", string(r.State), "values", values, "error", cause,
	}
}
