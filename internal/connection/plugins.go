package connection

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/muster/muster/internal/project/config"
)

// Plugins finds the connection, become and shell plugins that are written in Python. Each kind is one of those three words.
type Plugins interface {
	// ReplacesPlugin reports whether the user has a plugin of their own under a short name.
	ReplacesPlugin(kind, name string) bool
	// FindPlugin returns nil, [ErrNoPlugin], or why the plugin cannot be loaded.
	FindPlugin(kind, name string) error
	// MayCarry reports whether a plugin is one that the helper is meant to ride.
	MayCarry(kind, name string) bool
	// Carrier asks a connection plugin for a command that ends in a shell on the host. It is zero if there is none.
	Carrier(host string, s Settings, vars config.Vars) (Carrier, error)
	// Escalation completes s.Become from its plugin. It has no Line where no stream can pass that.
	Escalation(s Settings, vars config.Vars) (Become, error)
}

// ErrNoPlugin says that a name stands for no plugin.
var ErrNoPlugin = errors.New("there is no such plugin")

// Carrier is a command of a connection plugin's, whose input and output reach a shell on the host. Argv, and the
// NAME=value pairs that Env adds to the environment, are quoted as by a shell. Either may hold a secret.
type Carrier struct{ Argv, Env string }

// usesPlugin reports whether a Python plugin has made one of the commands, which can start nothing but a helper.
func (s Settings) usesPlugin() bool { return s.Carrier != Carrier{} || s.Become.Line != "" }

// plugin returns what a name stands for: the short name of something native, or else the name of a Python plugin.
func (r *Resolver) plugin(kind, name string, native func(string) (string, error)) (_ string, isNative bool, _ error) {
	short, unknown := native(name)
	if r.Plugins == nil {
		return short, true, unknown
	}
	if unknown == nil {
		if own := strings.TrimPrefix(name, "ansible.legacy."); !strings.Contains(own, ".") && r.Plugins.ReplacesPlugin(kind, own) {
			return "ansible.legacy." + own, false, nil
		}
		return short, true, nil
	}
	err := r.Plugins.FindPlugin(kind, name)
	if errors.Is(err, ErrNoPlugin) {
		err = unknown
	}
	return name, false, err
}

// Check refuses the name of a connection, become or shell plugin that cannot be had, and else says whether it is native.
func (r *Resolver) Check(kind, name string) (isNative bool, err error) {
	native := map[string]func(string) (string, error){"connection": nativeConnection, "become": nativeBecomeMethod, "shell": nativeShell}[kind]
	_, isNative, err = r.plugin(kind, name, native)
	return isNative, err
}

// nativeShell knows the login shells that only have to start another.
func nativeShell(name string) (string, error) {
	switch short := strings.TrimPrefix(withoutBuiltin(name), "ansible.posix."); short {
	case "sh", "csh", "fish":
		return short, nil
	}
	return "", unsupported("shell", name, "sh", "csh", "fish", "powershell", "cmd")
}

// The plugin's own settings and defaults stand below these.
var (
	anyHost           = option{vars: []string{"ansible_ssh_host", "ansible_host"}}
	anyPort           = option{vars: []string{"ansible_ssh_port", "ansible_port"}}
	anyUser           = option{vars: []string{"ansible_ssh_user", "ansible_user"}}
	anyPassword       = option{vars: []string{"ansible_ssh_pass", "ansible_password"}}
	anyBecomeUser     = option{vars: []string{"ansible_become_user"}}
	anyBecomePassword = option{vars: []string{"ansible_become_password", "ansible_become_pass"}}
)

// pluginEndpoint returns what muster itself needs to know of a host that a Python plugin reaches.
func (r *Resolver) pluginEndpoint(in *optionReader, name, host string, keywords Keywords) Endpoint {
	return Endpoint{
		Connection: name, Host: cmp.Or(in.text(anyHost), host), Port: in.number(anyPort, keywords.Port),
		User: in.text(anyUser, keywords.RemoteUser, r.flags.User), Password: in.text(anyPassword, r.flags.Password),
		Timeout: time.Duration(cmp.Or(in.number(r.connections[SSH].timeout, r.flags.Timeout), 10)) * time.Second,
		Shell:   cmp.Or(in.text(r.general.shell), "/bin/sh"), TempDir: in.text(r.general.tempDir), CacheDir: in.text(r.general.cacheDir),
	}
}

func (r *Resolver) pluginBecome(in *optionReader, method string, keywords Keywords) Become {
	return Become{
		Method: method, User: in.text(anyBecomeUser, keywords.BecomeUser, r.flags.BecomeUser),
		Password: in.text(anyBecomePassword, r.flags.BecomePassword), Program: keywords.BecomeExe, Flags: keywords.BecomeFlags,
	}
}

// chooseWay has the helper ride the Python plugins among the settings where it can, and else sends the host the slow way.
func (r *Resolver) chooseWay(in *optionReader, host string, s *Settings) {
	byPlugin := func(why string) { s.Slow = Slow{Why: cmp.Or(s.Slow.Why, why), ByPlugin: true} }
	shellType, native, err := r.plugin("shell", in.text(r.general.shellType), nativeShell)
	if in.fail(err); !native {
		byPlugin("the shell " + shellType)
	}
	switch wish := in.text(r.general.slowWay); wish {
	case "always":
		*s = s.Slowly("slow_way is always")
	case "never":
		s.NeverSlow = true
	case "auto":
	default:
		in.failf("%s must be auto, always or never, not %q", r.general.slowWay.name(), wish)
	}
	if in.err != nil {
		return
	}
	if !isNativeKind(s.Connection) {
		if s.Carrier, err = r.Plugins.Carrier(host, *s, in.vars); s.Carrier == (Carrier{}) {
			byPlugin("the connection " + s.Connection)
		}
		in.fail(err)
	}
	if method := s.Become.Method; method != "" && !isNativeMethod(method) {
		if s.Become, err = r.Plugins.Escalation(*s, in.vars); s.Become.Line == "" {
			byPlugin("the become method " + method)
		} else if s.Slow.Why == "" && r.staysSameUser(in, s.Endpoint, s.Become.User) {
			s.Become = Become{}
		}
		in.fail(err)
	}
}

func isNativeKind(name string) bool {
	kind, _ := nativeConnection(name)
	return kind == name
}

func isNativeMethod(name string) bool {
	method, _ := nativeBecomeMethod(name)
	return method == name
}

// WithoutPlugins returns a resolver that runs no Python. Settings that need some are an error.
func (r *Resolver) WithoutPlugins() *Resolver {
	other := *r
	if r.Plugins != nil {
		other.Plugins = unloaded{r.Plugins}
	}
	return &other
}

type unloaded struct{ Plugins }

func (unloaded) FindPlugin(string, string) error { return ErrNoPlugin }

func (unloaded) Carrier(string, Settings, config.Vars) (Carrier, error) {
	return Carrier{}, ErrNoPlugin
}

func (unloaded) Escalation(Settings, config.Vars) (Become, error) { return Become{}, ErrNoPlugin }
