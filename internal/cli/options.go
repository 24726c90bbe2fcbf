package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/run/engine"
)

// runOptions gathers what a run of playbooks needs. It asks for passwords only if hosts are to be contacted.
func (a *app) runOptions(ctx context.Context, f *runFlags, playbooks []string, connecting bool) (*engine.Options, error) {
	cfg := a.cfg
	forks := config.Forks.In(cfg)
	if f.forks != nil {
		forks = *f.forks
	} else if !config.Forks.IsSet(cfg) {
		a.pass.defaultForks = forks
	}
	if forks < 1 {
		return nil, usageErrorf("The number of processes (--forks) must be >= 1")
	}
	a.nameConfigFile()
	a.addRunArguments(f, playbooks, forks)
	if connecting {
		if err := a.connectionPasswords(ctx, f); err != nil {
			return nil, err
		}
	}
	dirs := make([]string, len(playbooks))
	for i, path := range playbooks {
		dirs[i] = filepath.Dir(path)
	}
	m, err := a.openProject(ctx, &f.projectFlags, dirs...)
	if err != nil {
		return nil, err
	}
	if err := a.checkHosts(m.Inventory, f.limit); err != nil {
		return nil, err
	}
	if connecting {
		thrift(len(m.Inventory.Hosts()))
	}
	for _, secret := range m.Files.Keyring.Secrets {
		m.Files.Secrets.Add(secret.Password)
	}
	m.Files.Secrets.Add(f.connection.Password)
	m.Files.Secrets.Add(f.connection.BecomePassword)
	options := &engine.Options{
		Config: cfg, Files: m.Files, Vars: m, Actions: a.pass.actions, Foreign: a.pass.bridge, Collections: a.collections(playbooks),
		Check: f.check, Diff: f.diff || config.DiffAlways.In(cfg), ForceHandlers: config.ForceHandlers.In(cfg), Forks: forks,
		Verbosity: a.verbosity, TaskTimeout: config.TaskTimeout.In(cfg), Connection: f.connection,
		Live: f.live, Ask: a.ask, Interactive: a.interactive(),
	}
	m.Run = runVars(options, a.pass.bridge.Interpreter(), f.limit)
	return options, nil
}

// runVars returns the magic variables that hold for the whole run.
func runVars(options *engine.Options, interpreter, limit string) *value.Dict {
	run := value.DictOf(
		"ansible_version", value.DictOf("string", version.Ansible(), "full", version.Ansible(),
			"major", version.AnsibleMajor, "minor", version.AnsibleMinor, "revision", version.AnsibleRevision),
		"muster_version", version.Muster(), "ansible_playbook_python", interpreter, "ansible_config_file", nil,
		"ansible_check_mode", options.Check, "ansible_diff_mode", options.Diff, "ansible_forks", options.Forks,
		"ansible_verbosity", options.Verbosity, "ansible_inventory_sources", options.Vars.Inventory.Sources(),
	)
	if options.Config.File != "" {
		run.Set("ansible_config_file", options.Config.File)
	}
	if limit != "" {
		run.Set("ansible_limit", limit)
	}
	return run
}

// checkHosts warns of an empty inventory, and refuses a limit that leaves nothing of one that is not.
func (a *app) checkHosts(inv *inventory.Inventory, limit string) error {
	if len(inv.Hosts()) == 0 {
		if config.LocalhostWarning.In(a.cfg) && !a.pass.inventoryOptional {
			a.warn(diag.Warning{Msg: "provided hosts list is empty, only localhost is available. Note that the implicit localhost does not match 'all'"})
		}
		return nil
	}
	if limit == "" {
		return nil
	}
	hosts, err := inv.Select([]string{inventory.All})
	if err == nil && len(hosts) == 0 && !slices.ContainsFunc(strings.Split(limit, ","), inventory.IsLocalName) {
		err = diag.Errorf(diag.Selection, diag.Pos{}, "Specified inventory, host pattern and/or --limit leaves us with no hosts to target.")
	}
	return err
}
