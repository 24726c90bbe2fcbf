package python

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/targetlog"
	"github.com/muster/muster/internal/wire"
)

// hangUpLimit is how long a plugin may take to close a connection.
const hangUpLimit = 10 * time.Second

// slowState is what the tasks of the slow way leave for later ones.
type slowState struct {
	tried   sync.Once
	missing error
	// interpreters has the Python that was found on each machine. The fact of that name is not used, since a host can set it.
	interpreters sync.Map
	// sockets lead to the processes in which persistent connections live.
	sockets sync.Map
}

// Ready is part of [action.Ansible].
func (b *Bridge) Ready() error {
	b.slow.tried.Do(func() {
		var w *worker
		if w, b.slow.missing = b.workers.take(); w != nil {
			b.workers.give(w)
		}
	})
	return b.slow.missing
}

// Original is part of [action.Ansible].
func (b *Bridge) Original(t *playbook.Task, name string) (*action.Action, error) {
	r, err := b.resolve(name, t.Collections())
	if err != nil {
		return nil, err
	} else if r == nil {
		return nil, fmt.Errorf("no collection that is installed has %s", name)
	}
	r.original = true
	return b.actionOf(r), nil
}

// A visit that uses a connection plugin has a new worker, which ends with it. A device's modules run in that process,
// and keep what they have read, such as its configuration, where the next host's task would find it.
type visit struct {
	bridge   *Bridge
	worker   *worker
	byPlugin bool
}

// NewVisit is part of [action.Ansible].
func (b *Bridge) NewVisit() action.Visit { return &visit{bridge: b} }

func (v *visit) Run(ctx context.Context, t *action.Task, how action.Slow) (*wire.Result, error) {
	e, answer, err := v.do(ctx, "slow", t, how)
	values, ok := answer.(*value.Dict)
	if !ok {
		return nil, err
	}
	if inject, _ := config.InjectInvocation.For(t.Config, t.Remote.Vars().Var); !inject {
		values.Delete("invocation")
	}
	return e.conclude(values), nil
}

func (v *visit) Reset(ctx context.Context, t *action.Task, how action.Slow) error {
	_, _, err := v.do(ctx, "reset", t, how)
	return err
}

func (v *visit) do(ctx context.Context, what string, t *action.Task, how action.Slow) (e *actionRun, answer any, err error) {
	b := v.bridge
	settings, err := t.Remote.Settings()
	if err != nil {
		return nil, nil, err
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	e = b.newActionRun(ctx, t, nil)
	e.reached = settings.Slow.ByPlugin
	var refusal error
	e.more = func(question string, details *value.Dict) (any, error) {
		switch question {
		case "interpreter":
			b.slow.interpreters.Store(how.Machine, details.At("path"))
			return nil, nil
		case "socket":
			b.slow.sockets.Store(value.Str(details.At("path")), nil)
			return nil, nil
		case "log":
			return b.logInstead(t, value.Str(details.At("name")), details.Dict("args"))
		}
		answer, err := e.serve(question, details)
		if err != nil && diag.Locate(err, "", diag.Pos{}).Stage == diag.Become {
			refusal = err
		}
		if connection.PasswordRefused(err) || connection.NeedsTerminal(err) { // a plugin that waits would try again and again
			refusal = err
			giveUp(err)
		}
		return answer, err
	}
	own := t.Templar
	if !how.ReadsVariables {
		own = own.Apart()
	}
	keywords := taskKeywords(t, how.Name)
	keywords.Update(value.DictOf("collections", how.Collections, "async_val", how.Async, "delegate_to", nil))
	interpreter, _ := b.slow.interpreters.Load(how.Machine)
	host := value.DictOf("name", how.Machine, "implied", how.Implied, "interpreter", interpreter, "login", login(settings),
		"by_plugin", settings.Slow.ByPlugin, "shell", settings.Shell, "hide_environment", t.NoLog || t.Templar.HasReadSecret())
	if how.Delegated {
		keywords.Set("delegate_to", how.Machine)
		host.Set("view", variables(t.Remote.Vars().Apart()))
	}
	if v.worker == nil {
		take := b.workers.take
		if settings.Slow.ByPlugin {
			take = b.workers.fork
		}
		if v.worker, err = take(); err != nil {
			return nil, nil, diag.Locate(fmt.Errorf("%s goes the slow way (%s): %w", how.Machine, settings.Slow.Why, err), diag.Payload, t.Pos)
		}
	}
	exports := e.taskExports
	if agent := settings.Agent; agent != nil { // Ansible's ssh plugin takes the setting for the socket, even where it says auto
		exports = exports.Clone()
		exports.Update(value.DictOf("ANSIBLE_SSH_AGENT", agent.Socket, "SSH_AUTH_SOCK", agent.Socket))
	}
	answer, usable, err := e.on(v.worker, what, "keywords", keywords, "view", variables(own), "host", host, "exports", exports)
	if !usable {
		b.workers.drop(v.worker)
		v.worker = nil
	} else if v.byPlugin = v.byPlugin || settings.Slow.ByPlugin; !v.byPlugin {
		b.workers.give(v.worker)
		v.worker = nil
	}
	if err != nil && refusal != nil && (usable || errors.Is(context.Cause(ctx), refusal)) {
		err = refusal
	}
	return e, answer, err
}

// logInstead returns nil where a module may log its own arguments, and else the command, if any, that writes its line.
func (b *Bridge) logInstead(t *action.Task, module string, args *value.Dict) (any, error) {
	masker := t.Files.Secrets.Masker(t.Templar.HasReadSecret())
	if !t.Templar.HasReadSecret() && value.Equal(masker.Value(args), args) {
		return nil, nil
	}
	log, err := targetlog.For(b.opts.Config, t.Remote.Vars().Var, t.NoLog)
	return log.Command(module, args, masker), err
}

func (v *visit) Close() {
	if v.worker == nil {
		return
	}
	r, cancel := v.bridge.lastRequest()
	defer cancel()
	_, _, _ = r.on(v.worker, "hang_up") // the task has its result
	v.bridge.workers.drop(v.worker)
}

// lastRequest is for tidying up, which a run that has been cancelled needs too.
func (b *Bridge) lastRequest() (*request, context.CancelFunc) {
	r := b.request()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), hangUpLimit)
	r.ctx = ctx
	return r, cancel
}

// closeSockets ends the persistent connections.
func (b *Bridge) closeSockets() {
	var paths []string
	for path := range b.slow.sockets.Range {
		paths = append(paths, path.(string))
	}
	if len(paths) > 0 {
		r, cancel := b.lastRequest()
		defer cancel()
		_, _ = r.do("close_sockets", "paths", paths) // each also ends by itself once it has been idle
	}
}
