package python

import (
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// Exported counts the changes that plugins have made to the environment of the run.
func (b *Bridge) Exported() int64 { return b.exported.Load() }

// export takes over what a plugin has done to its environment: a text for each variable that it set, and nil for each
// that it removed. As in Ansible, that lasts for the task if the plugin works for one, and else for the run.
func (r *request) export(plugin string, changes *value.Dict) error {
	for setting := range r.opts.Config.All() {
		// The base settings are read once, in Ansible too. Those of a plugin, such as ssh, it reads when it needs them.
		if i := slices.IndexFunc(strings.Fields(setting.Env), changes.Has); i >= 0 && setting.Plugin != "" && !strings.HasPrefix(setting.Plugin, "callback/") {
			return r.refuse(plugin, "changed the setting "+strings.Fields(setting.Env)[i])
		}
	}
	if r.taskExports != nil {
		r.taskExports.Update(changes)
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exports = r.exports.Clone()
	r.exports.Update(changes)
	defer r.exported.Add(1)
	for name, v := range changes.All() {
		text, set := v.(string)
		r.opts.Config.SetEnv(name, text, set)
		if err := setenv(name, text, set); err != nil {
			return err
		}
	}
	return nil
}

//nolint:forbidigo // this process is the controller of one run, and all that it starts from now on is to inherit the change
func setenv(name, text string, set bool) error {
	if !set {
		return os.Unsetenv(name)
	}
	return os.Setenv(name, text)
}
