package job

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
)

// connectionVarNames are the variables through which a task can read how it connects, even where it was told in another way.
var connectionVarNames = []string{
	"ansible_host", "ansible_ssh_host", "ansible_connection", "ansible_user", "ansible_ssh_user", "ansible_port", "ansible_ssh_port",
	"ansible_password", "ansible_private_key_file", "ansible_ssh_private_key_file", "ansible_timeout", "ansible_ssh_timeout",
	"ansible_shell_executable", "ansible_pipelining", "ansible_ssh_pipelining", "ansible_module_compression",
}

// These settings mean nothing to muster, but a task may read them.
const (
	pipelining        config.Key[bool]   = "ANSIBLE_PIPELINING"
	moduleCompression config.Key[string] = "DEFAULT_MODULE_COMPRESSION"
)

// connectionVars is the weakest layer of a task's variables. It gives the connectionVarNames, and the keyword environment.
type connectionVars struct{ job *Job }

func (c connectionVars) Get(name string) (any, bool) {
	j, run := c.job, c.job.runner
	written := &j.assigned.Task.Keywords
	if name == plugin.ExportsVar {
		return &j.exports, true
	}
	if name == "environment" {
		levels := &value.List{}
		for _, level := range written[playbook.Environment].All() {
			levels.Items = append(levels.Items, level.Value)
		}
		return levels, true
	}
	if !slices.Contains(connectionVarNames, name) {
		return nil, false
	}
	on := cmp.Or(j.machine, &machine{j.Host, j.taskVars})
	delegated := on.vars != j.taskVars
	what := strings.TrimPrefix(strings.TrimPrefix(name, "ansible_"), "ssh_")
	for _, alias := range []string{"ansible_" + what, "ansible_ssh_" + what} {
		if v, ok := on.vars.Get(alias); ok {
			return v, true
		}
	}
	var setting *playbook.Setting
	var given any
	switch what {
	case "host":
		if given = on.name; !delegated && inventory.IsLocalName(on.name) && run.Vars.Inventory.Host(on.name).Implicit {
			given = "127.0.0.1"
		}
	case "connection":
		setting, given = written[playbook.Connection], cmp.Or(run.Connection.Connection, config.Transport.In(run.Config))
	case "user":
		setting, given = written[playbook.RemoteUser], cmp.Or(run.Connection.User, config.RemoteUser.In(run.Config))
	case "private_key_file":
		if given = config.SSHPrivateKeyFile.In(run.Config); run.Connection.PrivateKeyFile != "" {
			given, _ = filepath.Abs(userfile.Expand(run.Connection.PrivateKeyFile, run.Config.LookupEnv))
		}
	case "timeout":
		given = int64(cmp.Or(run.Connection.Timeout, config.Timeout.In(run.Config)))
	case "shell_executable":
		given = config.Executable.In(run.Config)
	case "pipelining":
		return pipelining.In(run.Config), true
	case "module_compression":
		given = moduleCompression.In(run.Config)
	case "password":
		given = run.Connection.Password
	case "port":
		setting, given = written[playbook.Port], int64(config.RemotePort.In(run.Config))
	}
	if setting != nil {
		return setting.Value, true
	}
	return given, value.Truth(given)
}

func (c connectionVars) Find(name string) (any, *value.Origin, bool) {
	v, ok := c.Get(name)
	if name == "ansible_password" && ok {
		return v, value.SecretOrigin, true
	}
	return v, nil, ok
}

func (c connectionVars) Names() []string {
	return slices.DeleteFunc(slices.Clone(connectionVarNames), func(name string) bool {
		_, ok := c.Get(name)
		return !ok
	})
}
