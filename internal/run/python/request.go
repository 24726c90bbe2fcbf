package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
)

// A request is one exchange with a worker, in the course of which the worker may ask things in turn.
type request struct {
	*Bridge
	codec
	ctx  context.Context
	warn diag.Warner
	// more, if set, answers the questions that only this kind of request can.
	more func(question string, details *value.Dict) (any, error)
	// lost is the connection's error, if the worker was told of one.
	lost error
	// taskExports takes the changes to the environment, if the request is for one task.
	taskExports *value.Dict
	// readSecret is true, or templar knows, once a plugin has been given a secret from the run's variables.
	readSecret bool
	templar    *template.Templar
}

func (b *Bridge) request() *request {
	return &request{Bridge: b, ctx: b.opts.Context, warn: b.opts.Warn}
}

// runRequest is for the plugins that Ansible runs in its main process, which are sources of variables.
func (b *Bridge) runRequest() *request {
	r := b.request()
	r.keepTrust, r.decrypt, r.more = true, b.opts.Files.Decrypt, r.askRun
	return r
}

// do has any worker carry out a request. Its fields are alternating names and values.
func (r *request) do(what string, fields ...any) (any, error) {
	w, err := r.workers.take()
	if err != nil {
		return nil, err
	}
	answer, usable, err := r.on(w, what, fields...)
	if usable {
		r.workers.give(w)
	} else {
		r.workers.drop(w)
	}
	return answer, err
}

// on is do with a given worker. It also says whether that can take another request.
func (r *request) on(w *worker, what string, fields ...any) (answer any, usable bool, err error) {
	if err := r.Err(); err != nil {
		return nil, true, err
	}
	message, version := value.DictOf(fields...), r.amended.Load()
	if inv := r.opts.Vars.Inventory; inv != nil {
		version += int64(inv.Version())
	}
	r.mu.Lock()
	dirs := r.dirs
	if w.ofRun {
		dirs = r.entered
	}
	message.Set("context", value.DictOf("dirs", dirs, "playbook_dirs", r.playbookDirs, "verbosity", r.opts.Verbosity,
		"exports", r.exports.Clone(), "version", version))
	r.mu.Unlock()
	message.Set("do", what)
	stop := context.AfterFunc(r.ctx, w.kill)
	reply, err := r.exchange(w, message)
	switch {
	case !stop():
		return nil, false, cmp.Or(r.Err(), r.ctx.Err())
	case r.Err() != nil:
		return nil, false, r.Err()
	case err != nil:
		return nil, false, err
	case reply.At("unreachable") == true && r.lost != nil:
		return nil, true, r.lost
	case reply.At("unreachable") == true:
		return nil, true, diag.Errorf(diag.Connection, diag.Pos{}, "%s", value.Str(reply.At("error")))
	case reply.Has("error"):
		return nil, true, errors.New(value.Str(r.decode(reply.At("error"))))
	}
	return r.decode(reply.At("value")), true, nil
}

func (r *request) exchange(w *worker, message *value.Dict) (*value.Dict, error) {
	encoded, err := r.encode(message, nil)
	for err == nil {
		if err := w.send(encoded); err != nil {
			return nil, errWorkerDied
		}
		var reply *value.Dict
		if reply, err = w.receive(); err != nil || !reply.Has("ask") {
			return reply, err
		}
		details, _ := r.decode(reply).(*value.Dict)
		answer, failure := r.answer(value.Str(details.At("ask")), details)
		if failure == nil {
			encoded, failure = r.encode(value.DictOf("value", answer), nil)
		}
		if failure != nil {
			encoded = value.DictOf("error", failure.Error(), "unreachable", connection.Unreachable(failure))
		}
		if connection.Unreachable(failure) {
			r.lost = failure
		}
	}
	return nil, err
}

func (r *request) answer(question string, details *value.Dict) (any, error) {
	switch question {
	case "warn":
		if r.warn != nil {
			r.warn(diag.Warning{Msg: value.Str(details.At("msg")), Hint: value.Str(details.At("hint")), Deprecated: details.At("deprecated") == true})
		}
		return nil, nil
	case "refuse":
		return nil, r.refuse(value.Str(details.At("plugin")), value.Str(details.At("deed")))
	case "export":
		return nil, r.export(value.Str(details.At("plugin")), details.Dict("changes"))
	case "arguments":
		return value.DictOf("options", r.opts.Arguments.Clone(), "argv", ansibleArgv(os.Args)), nil
	case "decrypt":
		ciphertext, _ := details.At("data").(value.Bytes)
		plaintext, err := r.opts.Files.Decrypt(string(ciphertext))
		return value.Bytes(plaintext), err
	case "variable", "names", "all":
		handle, _ := details.At("view").(int64)
		if _, ok := r.views[handle]; !ok {
			return nil, r.refuse(value.Str(details.At("plugin")), "kept variables from an earlier call")
		}
		return r.readView(handle, question, value.Str(details.At("name")))
	}
	if r.more == nil {
		return nil, fmt.Errorf("only an action plugin can reach a host (it asked for %q)", question)
	}
	return r.more(question, details)
}

// ansibleArgv returns a command line without the word that chooses muster's command.
func ansibleArgv(args []string) []string {
	if len(args) > 1 && args[1] == "playbook" {
		return append([]string{"ansible-playbook"}, args[2:]...)
	}
	return args
}
