package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

// Python plugins read the command line as Ansible parses it. Each level of flags adds its own, under Ansible's names.

func (a *app) addArguments(pairs ...any) {
	a.pass.arguments.Update(value.DictOf(pairs...))
}

func (a *app) addProjectArguments(f *projectFlags) {
	sources := f.inventories
	if len(sources) == 0 {
		sources = config.Inventory.In(a.cfg)
	}
	a.addArguments("inventory", jinja.Map(sources, func(source string) string {
		if strings.Contains(source, ",") {
			return source
		}
		return fullPath(source)
	}), "subset", orNone(f.limit), "extra_vars", f.extraVars, "flush_cache", f.flushCache, "verbosity", a.verbosity,
		"vault_ids", f.ids, "vault_password_files", jinja.Map(f.passwordFiles, fullPath), "ask_vault_pass", f.ask)
}

func (a *app) addRunArguments(f *runFlags, playbooks []string, forks int) {
	cfg, c := a.cfg, f.connection
	a.addArguments("args", playbooks, "check", f.check, "diff", f.diff || config.DiffAlways.In(cfg), "forks", forks,
		"listhosts", f.listHosts, "module_path", orNone(value.ListOf(jinja.Map(f.modulePaths, fullPath))),
		"connection", cmp.Or(c.Connection, config.Transport.In(cfg)), "timeout", orNone(int64(c.Timeout)),
		"remote_user", orNone(cmp.Or(c.User, config.RemoteUser.In(cfg))), "private_key_file", orNone(fullPath(c.PrivateKeyFile)),
		"ssh_common_args", orNone(c.SSHCommonArgs), "ssh_extra_args", orNone(c.SSHExtraArgs), "scp_extra_args", nil, "sftp_extra_args", nil,
		"ask_pass", f.askPass, "connection_password_file", orNone(fullPath(f.passwordFile)),
		"become", c.Become, "become_method", cmp.Or(c.BecomeMethod, "sudo"), "become_user", orNone(c.BecomeUser),
		"become_ask_pass", f.askBecomePass, "become_password_file", orNone(fullPath(f.becomePasswordFile)))
}

func (a *app) addPlaybookArguments(f *playbookFlags, tags, skipTags []string) {
	if len(tags) == 0 {
		tags = []string{"all"}
	}
	a.addArguments("tags", tags, "skip_tags", skipTags,
		"start_at_task", orNone(f.startAt), "step", f.step, "force_handlers", f.forceHandlers || config.ForceHandlers.In(a.cfg),
		"syntax", f.syntaxCheck, "listtasks", f.listTasks, "listtags", f.listTags)
}

func orNone(v any) any {
	if !value.Truth(v) {
		return nil
	}
	return v
}

func fullPath(path string) string {
	if path != "" {
		path, _ = filepath.Abs(userfile.Expand(path, os.LookupEnv)) // without a working folder nothing has been read
	}
	return path
}
