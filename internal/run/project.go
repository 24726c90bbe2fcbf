package run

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
	"github.com/muster/muster/internal/project/pydoc"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/python"
	"github.com/muster/muster/internal/run/vars"
)

// Project is the user's files, variables and inventory, once they are open. It must be closed, even if opening failed.
type Project struct {
	Vars   *vars.Manager
	Bridge *python.Bridge

	actions   *action.Catalog
	collector collector
	// arguments are the command line as Python plugins see it.
	arguments *value.Dict
	// inventoryOptional spares the warnings about an inventory that nobody named.
	inventoryOptional bool
	// variables, if set, follows the extra variables for the record.
	variables *givenVariables
	// keepCache leaves the files of the cache of facts as they are.
	keepCache bool
	// planning is as in [template.Options].
	planning bool
}

// Open reads the vault passwords, the extra variables and the inventory. The plugins in the playbooks' folders count
// from the start.
func (p *Project) Open(ctx context.Context, o *Operator, in Inputs, playbookDirs []string) (err error) {
	cfg, installed := o.Config, Collections(o.Config)
	cfg.PluginOptions = func(kind, name string) *value.Dict {
		return pydoc.NewPath(cfg, kind, nil, playbookDirs, installed).Options(kind, name)
	}
	files := &userfile.Loader{
		Context: ctx, SkipSealed: in.Vault.Optional,
		Duplicates: yaml.Duplicates(config.DuplicateYAMLDictKey.In(cfg)), Extensions: config.YAMLFilenameExtensions.In(cfg), Warn: o.Warn,
	}
	m := &vars.Manager{Config: cfg, Files: files, Warn: o.Warn, Merge: config.HashBehaviour.In(cfg) == "merge"}
	p.collector.relax()
	p.Vars, p.actions, m.ManyFacts = m, action.NewCatalog(full.Catalog()), p.collector.tighten
	p.arguments = p.arguments.Clone()
	p.arguments.Update(in.pluginArguments(cfg, o.Display.Verbosity))
	p.Bridge = python.New(python.Options{
		Context: ctx, Config: cfg, Files: files, Warn: o.Warn, Actions: p.actions, Collections: installed, Verbosity: o.Display.Verbosity,
		Vars: m, Arguments: p.arguments,
	})
	for _, dir := range playbookDirs {
		p.Bridge.AddPlaybookDir(dir)
	}
	var onRead func(*value.Origin)
	if p.variables != nil && (len(in.ExtraVars) > 0 || in.Variables.Len() > 0) {
		onRead = p.variables.read
	}
	m.Templates = template.New(template.Options{
		Context: ctx, Project: files, Config: cfg, Warn: o.Warn, Plugins: p.Bridge, Planning: p.planning, OnRead: onRead,
		Hosts: func(pattern string) ([]string, error) {
			hosts, err := m.Inventory.Match([]string{pattern})
			return inventory.Names(hosts), err
		},
	})
	if files.Keyring, err = o.Keyring(ctx, in.Vault); err != nil {
		return err
	}
	extra, err := ExtraVars(files, in.ExtraVars)
	if err != nil {
		return err
	}
	if in.Variables != nil {
		extra = append(extra, in.Variables)
	}
	if p.planning {
		markSecrets(extra, &files.Secrets)
	}
	if p.variables != nil {
		p.variables.follow(in, extra)
	}
	m.SetExtra(extra)
	return p.openInventory(ctx, in)
}

func (p *Project) openInventory(ctx context.Context, in Inputs) (err error) {
	m := p.Vars
	if m.Cache, err = vars.NewCache(m.Config, p.Bridge, m.Warn); err != nil {
		return err
	}
	m.Inventory, err = inventory.Load(in.sources(m.Config), inventory.Options{
		Config: m.Config, Files: m.Files, Warn: m.Warn, Context: ctx, Templates: m.Templates, ExtraVars: m.Extra(),
		Python: p.Bridge.Interpreter(), Plugins: p.Bridge, Optional: p.inventoryOptional,
		Facts: func(host string) *value.Dict { return m.Host(host).Facts() },
	})
	if err := cmp.Or(p.Bridge.Err(), err); err != nil {
		return err
	}
	if p.keepCache {
		m.Cache.Freeze()
	}
	if in.FlushCache {
		for _, name := range append(inventory.Names(m.Inventory.Hosts()), "localhost") {
			m.ClearFacts(m.Host(name))
		}
	}
	if in.Limit != "" {
		return m.Inventory.Limit(in.Limit)
	}
	return nil
}

// Close ends the Python processes that the project has started.
func (p *Project) Close() {
	if p.Bridge != nil {
		p.Bridge.Close()
	}
}

// ExtraVars reads the values of -e, each into a dict.
func ExtraVars(files *userfile.Loader, given []string) ([]*value.Dict, error) {
	var extra []*value.Dict
	for _, text := range given {
		var data any
		var err error
		switch {
		case text == "":
			data = &value.Dict{}
		case text[0] == '@':
			data, err = files.Data(userfile.Expand(text[1:], os.LookupEnv))
		case text[0] == '/' || text[0] == '.':
			err = exit.Optionsf("Please prepend extra_vars filename '%s' with '@'", text)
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
			return nil, exit.Optionsf("Invalid extra vars data supplied: a %s cannot be made into a dictionary.", value.TypeName(data))
		}
		extra = append(extra, d)
	}
	return extra, nil
}

// keyValues reads key=value text that the user typed.
func keyValues(text string, isCommand bool) (*value.Dict, error) {
	return playbook.KeyValues(value.Trusted(text, diag.Pos{}), value.Written(text), isCommand, diag.Pos{})
}
