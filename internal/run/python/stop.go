package python

import (
	"context"
	"errors"

	"github.com/muster/muster/internal/base/diag"
)

// Err returns why the run must not go on, or nil: a plugin has done something that would count in Ansible and cannot
// here. Nothing that handles the failure of one call, in a plugin or in a playbook, can take that back.
func (b *Bridge) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failure
}

// Guard returns a context that ends as soon as [Bridge.Err] has an error.
func (b *Bridge) Guard(ctx context.Context) (context.Context, context.CancelFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	ctx, b.cancel = context.WithCancel(ctx)
	if b.failure != nil {
		b.cancel()
	}
	return ctx, b.cancel
}

// stop ends the run, and returns the first reason that was given for it.
func (b *Bridge) stop(reason error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure == nil {
		b.failure = reason
	}
	if b.cancel != nil {
		b.cancel()
	}
	return b.failure
}

// refuse stops the run for what a plugin did. The plugin is named with its kind, or by its kind alone.
func (b *Bridge) refuse(plugin, deed string) error {
	return b.stop((&diag.Error{Stage: diag.Config, Err: errors.New(
		"A Python plugin (" + plugin + ") " + deed + ", which muster's bridge cannot honour. The run stops, since it could end otherwise than in Ansible.",
	)}).WithHint("Change or disable the plugin, or run this playbook with Ansible."))
}
