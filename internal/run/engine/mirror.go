package engine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/vars"
)

// mirroredNames are the variables through which a task can read how it connects, even where it was told in another way.
var mirroredNames = []string{
	"ansible_host", "ansible_ssh_host", "ansible_connection", "ansible_user", "ansible_ssh_user", "ansible_port", "ansible_ssh_port",
	"ansible_password", "ansible_private_key_file", "ansible_ssh_private_key_file", "ansible_timeout", "ansible_ssh_timeout",
	"ansible_shell_executable", "ansible_pipelining", "ansible_ssh_pipelining", "ansible_module_compression",
}

// These settings mean nothing to muster, but a task may read them.
const (
	pipelining        config.Key[bool]   = "ANSIBLE_PIPELINING"
	moduleCompression config.Key[string] = "DEFAULT_MODULE_COMPRESSION"
)

// mirror is the weakest layer of a task's variables. It gives the mirroredNames, and the keyword environment.
type mirror struct{ *job }

func (j *job) withConnectionVars(own *vars.Stack) *vars.Stack {
	j.own = own
	return own.Over(mirror{j})
}

func (m mirror) Get(name string) (any, bool) {
	if name == plugin.ExportsVar {
		return &m.exports, true
	}
	if name == "environment" {
		levels := &value.List{}
		for _, level := range m.task.Keywords[playbook.Environment].All() {
			levels.Items = append(levels.Items, level.Value)
		}
		return levels, true
	}
	if !slices.Contains(mirroredNames, name) {
		return nil, false
	}
	on := cmp.Or(m.machine, &machine{m.host, m.own})
	what := strings.TrimPrefix(strings.TrimPrefix(name, "ansible_"), "ssh_")
	for _, alias := range []string{"ansible_" + what, "ansible_ssh_" + what} {
		if v, ok := on.vars.Get(alias); ok {
			return v, true
		}
	}
	var keyword *playbook.Setting
	var given any
	switch what {
	case "host":
		if given = on.name; on.name == m.host && inventory.IsLocalName(on.name) && m.vars.Inventory.Host(on.name).Implicit {
			given = "127.0.0.1"
		}
	case "connection":
		keyword, given = m.task.Keywords[playbook.Connection], cmp.Or(m.Connection.Connection, config.Transport.In(m.Config))
	case "user":
		keyword, given = m.task.Keywords[playbook.RemoteUser], cmp.Or(m.Connection.User, config.RemoteUser.In(m.Config))
	case "private_key_file":
		if given = config.SSHPrivateKeyFile.In(m.Config); m.Connection.PrivateKeyFile != "" {
			given, _ = filepath.Abs(userfile.Expand(m.Connection.PrivateKeyFile, m.Config.LookupEnv))
		}
	case "timeout":
		given = int64(cmp.Or(m.Connection.Timeout, config.Timeout.In(m.Config)))
	case "shell_executable":
		given = config.Executable.In(m.Config)
	case "pipelining":
		return pipelining.In(m.Config), true
	case "module_compression":
		given = moduleCompression.In(m.Config)
	case "password":
		given = m.Connection.Password
	case "port":
		keyword, given = m.task.Keywords[playbook.Port], int64(config.RemotePort.In(m.Config))
	}
	if keyword != nil {
		return keyword.Value, true
	}
	return given, value.Truth(given)
}

func (m mirror) Find(name string) (any, *value.Origin, bool) {
	v, ok := m.Get(name)
	if name == "ansible_password" && ok {
		return v, value.SecretOrigin, true
	}
	return v, nil, ok
}

func (m mirror) Names() []string {
	return slices.DeleteFunc(slices.Clone(mirroredNames), func(name string) bool {
		_, ok := m.Get(name)
		return !ok
	})
}
