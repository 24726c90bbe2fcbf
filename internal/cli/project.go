package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/native/catalog/full"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/python"
	"github.com/muster/muster/internal/run/vars"
)

// openProject takes the first three stages of a run: vault passwords, extra variables and the inventory. The
// plugins in the playbooks' folders count from the start.
func (a *app) openProject(ctx context.Context, f *projectFlags, playbookDirs ...string) (*vars.Manager, error) {
	a.pass.headroom = make([]byte, headroom)
	cfg := a.cfg
	cfg.PluginOptions = a.pluginOptions(playbookDirs)
	files := &userfile.Loader{
		Context:    ctx,
		Duplicates: yaml.Duplicates(config.DuplicateYAMLDictKey.In(cfg)), Extensions: config.YAMLFilenameExtensions.In(cfg), Warn: a.warn,
	}
	a.pass.actions = action.NewCatalog(full.Catalog())
	m := &vars.Manager{Config: cfg, Files: files, Warn: a.warn, Merge: config.HashBehaviour.In(cfg) == "merge"}
	a.addProjectArguments(f)
	a.pass.bridge = python.New(python.Options{
		Context: ctx, Config: cfg, Files: files, Warn: a.warn, Actions: a.pass.actions, Collections: a.collections(nil), Verbosity: a.verbosity,
		Vars: m, Arguments: &a.pass.arguments,
	})
	for _, dir := range playbookDirs {
		a.pass.bridge.AddPlaybookDir(dir)
	}
	m.Templates = template.New(template.Options{
		Context: ctx, Project: files, Config: cfg, Warn: a.warn, Plugins: a.pass.bridge,
		Hosts: func(pattern string) ([]string, error) {
			hosts, err := m.Inventory.Match([]string{pattern})
			return inventory.Names(hosts), err
		},
	})
	var err error
	if files.Keyring, err = a.keyring(ctx, &f.vaultFlags); err != nil {
		return nil, err
	}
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
		Config: cfg, Files: files, Warn: a.warn, Context: ctx, Templates: m.Templates, ExtraVars: m.Extra(),
		Python: a.pass.bridge.Interpreter(), Plugins: a.pass.bridge, Optional: a.pass.inventoryOptional,
		Facts: func(host string) *value.Dict { return m.Host(host).Facts() },
	})
	if err := cmp.Or(a.pass.bridge.Err(), err); err != nil {
		return nil, err
	}
	if f.flushCache {
		f.flushCache = false // a second pass keeps the facts of the first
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
func extraVars(files *userfile.Loader, given []string) ([]*value.Dict, error) {
	var extra []*value.Dict
	for _, text := range given {
		var data any
		var err error
		switch {
		case text == "":
			continue
		case text[0] == '@':
			data, err = files.Data(userfile.Expand(text[1:], os.LookupEnv))
		case text[0] == '/' || text[0] == '.':
			err = optionsErrorf("Please prepend extra_vars filename '%s' with '@'", text)
		case text[0] == '[' || text[0] == '{':
			data, err = files.Parse(text, "<CLI option '-e'>")
		default:
			data, err = keyValues(text, false)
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
func keyValues(text string, isCommand bool) (*value.Dict, error) {
	return playbook.KeyValues(value.Trusted(text, diag.Pos{}), value.Written(text), isCommand, diag.Pos{})
}
