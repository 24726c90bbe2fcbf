package module

import "github.com/muster/muster/internal/host/module/fail"

// TryUnproved is the variable of a task's environment that has the native module go where it has not met the real thing.
// The controller sets it where Ansible's own cannot stand in.
const TryUnproved = "MUSTER_TRY_UNPROVED"

// Unproved returns the error that leaves a task to Ansible's own module, unless [TryUnproved] is set. It must come before any action.
func (t *Task) Unproved(what string) error {
	if t.Host.Env().Get(TryUnproved) != "" {
		return nil
	}
	return fail.NotNative("muster's own module has never met %s.", what).With(TryUnproved, true)
}
