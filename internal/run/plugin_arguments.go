package run

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

// Python plugins read the command line as Ansible parses it, under Ansible's names.

func (in *Inputs) pluginArguments(cfg *config.Config, verbosity int) *value.Dict {
	sources := jinja.Map(in.sources(cfg), func(source string) string {
		if strings.Contains(source, ",") {
			return source
		}
		return userfile.Abs(source)
	})
	return value.DictOf("inventory", sources, "subset", orNone(in.Limit), "extra_vars", in.ExtraVars, "flush_cache", in.FlushCache,
		"verbosity", verbosity, "vault_ids", in.Vault.IDs, "vault_password_files", jinja.Map(in.Vault.Files, userfile.Abs), "ask_vault_pass", in.Vault.Ask)
}

func (r *Request) pluginArguments(cfg *config.Config, forks int) *value.Dict {
	c := r.Connection
	arguments := value.DictOf("args", r.Playbooks, "check", r.Check, "diff", r.Diff, "forks", forks,
		"listhosts", r.List.Hosts, "module_path", orNone(value.ListOf(r.moduleFolders())),
		"connection", cmp.Or(c.Connection, config.Transport.In(cfg)), "timeout", orNone(int64(c.Timeout)),
		"remote_user", orNone(cmp.Or(c.User, config.RemoteUser.In(cfg))), "private_key_file", orNone(userfile.Abs(c.PrivateKeyFile)),
		"ssh_common_args", orNone(c.SSHCommonArgs), "ssh_extra_args", orNone(c.SSHExtraArgs), "scp_extra_args", nil, "sftp_extra_args", nil,
		"ask_pass", r.Login.Ask, "connection_password_file", orNone(userfile.Abs(r.Login.File)),
		"become", c.Become, "become_method", cmp.Or(c.BecomeMethod, "sudo"), "become_user", orNone(c.BecomeUser),
		"become_ask_pass", r.Login.AskBecome, "become_password_file", orNone(userfile.Abs(r.Login.BecomeFile)))
	if len(r.Playbooks) == 0 {
		return arguments
	}
	tags := r.Tags
	if len(tags) == 0 {
		tags = []string{"all"}
	}
	arguments.Update(value.DictOf("tags", tags, "skip_tags", r.SkipTags, "start_at_task", orNone(r.StartAt), "step", r.Step,
		"force_handlers", r.ForceHandlers, "syntax", r.List.Syntax, "listtasks", r.List.Tasks, "listtags", r.List.Tags))
	return arguments
}

func orNone(v any) any {
	if !value.Truth(v) {
		return nil
	}
	return v
}

// moduleFolders returns those of -M, of which a later one comes first.
func (r *Request) moduleFolders() (folders []string) {
	for _, list := range slices.Backward(r.ModulePaths) {
		folders = append(folders, jinja.Map(filepath.SplitList(list), userfile.Abs)...)
	}
	return folders
}
