package python

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/vars"
)

// A description is what muster must know of a connection, become, shell or cache plugin.
type description struct {
	// carries is true where the helper is meant to ride it.
	carries bool
	// variables set its options, or say how any host is reached.
	variables []string
}

// ReplacesPlugin is part of [connection.Plugins]. It starts no Python.
func (b *Bridge) ReplacesPlugin(kind, name string) bool {
	found, _ := b.plugins.get(pluginKey{template.Kind(kind), name, b.version()}, func() (bool, error) {
		setting, hasOne := map[string]config.Key[[]string]{
			"connection": config.ConnectionPluginPath, "become": config.BecomePluginPath, "cache": config.CachePluginPath,
		}[kind]
		return hasOne && b.find(b.pluginFolders(kind+"_plugins", setting), name) != "", nil
	})
	return found
}

// FindPlugin is part of [connection.Plugins].
func (b *Bridge) FindPlugin(kind, name string) error {
	_, err := b.describe(kind, name)
	return err
}

// MayCarry is part of [connection.Plugins].
func (b *Bridge) MayCarry(kind, name string) bool {
	d, err := b.describe(kind, name)
	return err == nil && d.carries
}

func (b *Bridge) describe(kind, name string) (*description, error) {
	return b.descriptions.get(pluginKey{template.Kind(kind), name, b.version()}, func() (*description, error) {
		answer, err := b.request().do("describe", "kind", kind, "name", name)
		found, ok := answer.(*value.Dict)
		if err != nil {
			return nil, diag.Locate(fmt.Errorf("the %s plugin '%s' cannot be loaded: %w", kind, name, err), diag.Variables, diag.Pos{})
		} else if !ok {
			return nil, connection.ErrNoPlugin
		}
		d := &description{kind == "become" && found.At("passes_input") == true, value.Strings(found.At("variables"))}
		// What else a connection plugin does for each command or file would be lost, so it must be known to do nothing.
		if listed := config.StreamConnections.In(b.opts.Config); kind == "connection" {
			d.carries = slices.Contains(listed, name) || slices.Contains(listed, value.Str(found.At("name")))
		}
		vars.Restrict(d.variables, value.Strings(found.At("prefixes")))
		return d, nil
	})
}

var namesSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`_pass$|password$|passphrase|secret|token$|api_key$|session_key$`)
})

// settingsOf evaluates the variables that a plugin reads, and has the secrets among them masked.
func (b *Bridge) settingsOf(d *description, variable config.Vars) (*value.Dict, error) {
	settings := &value.Dict{}
	for _, name := range d.variables {
		v, found, err := variable(name)
		if err != nil {
			return nil, err
		} else if found {
			settings.Set(name, v)
		}
		if text, isText := v.(string); isText && namesSecret().MatchString(name) {
			b.opts.Files.Secrets.Add(text)
		}
	}
	return settings, nil
}

// login returns the keywords and passwords from which Ansible's plugins take what no variable says.
func login(s connection.Settings) *value.Dict {
	keywords := value.DictOf("connection", s.Connection, "become", s.Become.Method != "")
	for name, v := range value.DictOf("remote_user", s.User, "port", int64(s.Port), "become_method", s.Become.Method, "become_user", s.Become.User,
		"become_exe", s.Become.Program, "become_flags", s.Become.Flags).All() {
		if value.Truth(v) {
			keywords.Set(name, v)
		}
	}
	return value.DictOf("keywords", keywords, "passwords", value.DictOf("conn_pass", s.Password, "become_pass", s.Become.Password))
}

// Carrier is part of [connection.Plugins].
func (b *Bridge) Carrier(host string, s connection.Settings, variable config.Vars) (connection.Carrier, error) {
	d, err := b.describe("connection", s.Connection)
	if err != nil {
		return connection.Carrier{}, err
	}
	settings, err := b.settingsOf(d, variable)
	if err != nil || !d.carries || s.Slow.Why != "" {
		return connection.Carrier{}, err
	}
	if !settings.Has("ansible_host") { // inventory_hostname is another's where the task is delegated
		settings.Set("ansible_host", host)
	}
	s.Become = connection.Become{}
	settings.DeleteFunc(func(e value.Entry) bool { return strings.HasPrefix(value.Str(e.Key), "ansible_become") })
	given := login(s)
	return b.carriers.get(value.Repr(given)+value.Repr(settings), func() (connection.Carrier, error) {
		w, err := b.workers.take()
		if err != nil {
			return connection.Carrier{}, err
		}
		answer, usable, err := b.request().on(w, "carrier", "login", given, "variables", settings, "shell", s.Shell)
		found, _ := answer.(*value.Dict)
		if !usable {
			b.workers.drop(w)
		} else if found.At("relays") != true { // one that does is the host's until the run ends
			b.workers.give(w)
		}
		if found == nil && usable { // if the plugin has failed, it will say why when it is given a task
			return connection.Carrier{}, b.Err()
		} else if found == nil {
			return connection.Carrier{}, err
		}
		return connection.Carrier{Argv: shell.Join(value.Strings(found.At("argv"))), Env: shell.Join(value.Strings(found.At("env")))}, nil
	})
}

// Escalation is part of [connection.Plugins].
func (b *Bridge) Escalation(s connection.Settings, variable config.Vars) (connection.Become, error) {
	d, err := b.describe("become", s.Become.Method)
	if err != nil {
		return s.Become, err
	}
	settings, err := b.settingsOf(d, variable)
	if err != nil || !d.carries || s.Slow.Why != "" {
		return s.Become, err
	}
	given := login(connection.Settings{Endpoint: connection.Endpoint{Connection: connection.Local}, Become: s.Become})
	settings.DeleteFunc(func(e value.Entry) bool { return e.Key == "ansible_connection" })
	return b.escalations.get(value.Repr(given)+value.Repr(settings)+s.Shell, func() (connection.Become, error) {
		answer, err := b.request().do("escalation", "login", given, "variables", settings, "shell", s.Shell)
		become := s.Become
		if err != nil {
			return become, diag.Locate(fmt.Errorf("the become plugin '%s' failed: %w", become.Method, err), diag.Become, diag.Pos{})
		}
		if found, ok := answer.(*value.Dict); ok {
			text := func(name string) string { return value.Str(found.At(name)) }
			become.Line, become.Success, become.Prompt, become.User, become.Password = text("line"), text("success"), text("prompt"), text("user"), text("password")
		}
		return become, nil
	})
}
