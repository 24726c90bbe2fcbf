package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/action"
	"github.com/muster/muster/internal/collection"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/engine"
	"github.com/muster/muster/internal/inventory"
	"github.com/muster/muster/internal/module/catalog/full"
	"github.com/muster/muster/internal/playbook"
	"github.com/muster/muster/internal/project"
	"github.com/muster/muster/internal/python"
	"github.com/muster/muster/internal/template"
	"github.com/muster/muster/internal/value"
	"github.com/muster/muster/internal/vars"
	"github.com/muster/muster/internal/version"
	"github.com/muster/muster/internal/yaml"
)

// headroom is memory that is never touched, and so costs nothing. The collector counts it as live, which keeps it from
// running again and again while the heap is small. GOGC would do that too, but also multiply a large heap.
const headroom = 16 << 20

// openProject takes the first three stages of a run: vault passwords, extra variables and the inventory. The
// plugins in the playbooks' folders count from the start.
func (a *app) openProject(ctx context.Context, f *projectFlags, playbookDirs ...string) (*vars.Manager, error) {
	a.headroom = make([]byte, headroom)
	cfg := a.cfg
	cfg.PluginOptions = a.pluginOptions(playbookDirs)
	files := &project.Loader{
		Duplicates: yaml.Duplicates(config.DuplicateYAMLDictKey.In(cfg)), Extensions: config.YAMLFilenameExtensions.In(cfg), Warn: a.warn,
	}
	a.actions = action.NewCatalog(full.Catalog())
	a.bridge = python.New(python.Options{
		Context: ctx, Config: cfg, Files: files, Warn: a.warn, Actions: a.actions, Collections: a.collections(nil), Verbosity: a.verbosity,
	})
	for _, dir := range playbookDirs {
		a.bridge.AddPlaybookDir(dir)
	}
	m := &vars.Manager{Config: cfg, Files: files, Warn: a.warn, Merge: config.HashBehaviour.In(cfg) == "merge"}
	m.Templates = template.New(template.Options{
		Context: ctx, Project: files, Config: cfg, Warn: a.warn, Plugins: a.bridge,
		Hosts: func(pattern string) ([]string, error) {
			hosts, err := m.Inventory.Match([]string{pattern})
			return inventory.Names(hosts), err
		},
	})
	var err error
	if !a.again {
		if a.vaults, err = a.keyring(ctx, &f.vaultFlags); err != nil {
			return nil, err
		}
	}
	files.Keyring = a.vaults
	extra, err := extraVars(files, f.extraVars)
	if err != nil {
		return nil, err
	}
	m.SetExtra(append(extra, f.given...))
	if m.Cache, err = vars.NewCache(cfg); err != nil {
		return nil, err
	}
	sources := f.inventories
	if len(sources) == 0 {
		sources = config.Inventory.In(cfg)
	}
	m.Inventory, err = inventory.Load(sources, inventory.Options{
		Config: cfg, Files: files, Warn: a.warn, Context: ctx, Templates: m.Templates, ExtraVars: m.Extra,
		Python: a.bridge.Interpreter(), Plugins: a.bridge,
		Facts: func(host string) *value.Dict { return m.Host(host).Facts() },
	})
	if err != nil {
		return nil, err
	}
	if f.flushCache && !a.again {
		for _, name := range append(inventory.Names(m.Inventory.Hosts()), "localhost") {
			m.ClearFacts(m.Host(name))
		}
	}
	if f.limit != "" {
		err = m.Inventory.Limit(f.limit)
	}
	return m, err
}

// extraVars reads the values of -e.
func extraVars(files *project.Loader, given []string) ([]*value.Dict, error) {
	var extra []*value.Dict
	for _, text := range given {
		var data any
		var err error
		switch {
		case text == "":
			continue
		case text[0] == '@':
			data, err = files.Data(project.Expand(text[1:], os.LookupEnv))
		case text[0] == '/' || text[0] == '.':
			err = optionsErrorf("Please prepend extra_vars filename '%s' with '@'", text)
		case text[0] == '[' || text[0] == '{':
			data, err = files.Parse(text, "<CLI option '-e'>")
		default:
			data, err = keyValues(files, text, false)
		}
		if err != nil {
			return nil, err
		}
		d, isDict := data.(*value.Dict)
		if !isDict {
			return nil, optionsErrorf("Invalid extra vars data supplied: a %s cannot be made into a dictionary.", value.TypeName(data))
		}
		extra = append(extra, d)
	}
	return extra, nil
}

// keyValues reads key=value text that the user typed.
func keyValues(files *project.Loader, text string, isCommand bool) (*value.Dict, error) {
	d, err := playbook.KeyValues(value.Trusted(text, diag.Pos{}), isCommand, diag.Pos{})
	for name, v := range d.All() {
		files.Trust(name)
		files.Trust(value.Str(v))
	}
	return d, err
}

// runOptions gathers what a run of playbooks needs. It asks for passwords only if hosts are to be contacted.
func (a *app) runOptions(ctx context.Context, f *runFlags, playbooks []string, connecting bool) (*engine.Options, error) {
	cfg := a.cfg
	if !f.flags.Changed("forks") {
		if f.forks = config.Forks.In(cfg); !config.Forks.IsSet(cfg) {
			a.defaultForks = f.forks
		}
	}
	if f.forks < 1 {
		return nil, codedError{optionsErrorf("The number of processes (--forks) must be >= 1"), exitUsage}
	}
	a.nameConfigFile()
	if connecting && !a.again {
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
	for _, secret := range m.Files.Keyring.Secrets {
		m.Files.AddSecret(secret.Password)
	}
	m.Files.AddSecret(f.connection.Password)
	m.Files.AddSecret(f.connection.BecomePassword)
	options := &engine.Options{
		Config: cfg, Files: m.Files, Vars: m, Actions: a.actions, Foreign: a.bridge, Collections: a.collections(playbooks),
		Check: f.check, Diff: f.diff || config.DiffAlways.In(cfg), ForceHandlers: config.ForceHandlers.In(cfg), Forks: f.forks,
		Verbosity: a.verbosity, TaskTimeout: config.TaskTimeout.In(cfg), Connection: f.connection,
		Live: f.live, Ask: a.ask, Interactive: a.interactive(),
	}
	m.Run = value.DictOf(
		"ansible_version", value.DictOf("string", version.Ansible(), "full", version.Ansible(),
			"major", version.AnsibleMajor, "minor", version.AnsibleMinor, "revision", version.AnsibleRevision),
		"muster_version", version.Muster(), "ansible_playbook_python", a.bridge.Interpreter(), "ansible_config_file", nil,
		"ansible_check_mode", options.Check, "ansible_diff_mode", options.Diff, "ansible_forks", options.Forks,
		"ansible_verbosity", a.verbosity, "ansible_inventory_sources", m.Inventory.Sources(),
	)
	if cfg.File != "" {
		m.Run.Set("ansible_config_file", cfg.File)
	}
	if f.limit != "" {
		m.Run.Set("ansible_limit", f.limit)
	}
	return options, nil
}

// checkHosts warns of an empty inventory, and refuses a limit that leaves nothing of one that is not.
func (a *app) checkHosts(inv *inventory.Inventory, limit string) error {
	if len(inv.Hosts()) == 0 {
		if config.LocalhostWarning.In(a.cfg) {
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

// collections lists where collections are looked for: beside the playbooks first.
func (a *app) collections(playbooks []string) collection.Path {
	var path collection.Path
	for _, name := range playbooks {
		if dir, err := filepath.Abs(filepath.Dir(name)); err == nil {
			path = append(path, filepath.Join(dir, "collections"))
		}
	}
	return slices.Concat(path, config.CollectionsPaths.In(a.cfg), a.bundledCollections())
}

// nameConfigFile says, under -v, which file is in force.
func (a *app) nameConfigFile() {
	if a.cfg.File != "" {
		a.display.Verbose(1, "Using "+a.cfg.File+" as config file")
	} else {
		a.display.Verbose(1, "No config file found; using defaults")
	}
}
