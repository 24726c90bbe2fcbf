package python

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/wire"
)

type routeKey struct {
	name, collections string
	version           int
}

// A route is what a name stands for: a module, an action plugin, or both.
type route struct {
	name     string // qualified
	module   string // a file
	plugin   string
	freeForm bool
	// defaultsOf is as in [action.Action].
	defaultsOf string
	// once is true of an action plugin that runs for only the first of the hosts.
	once bool
	// original is true where it stands in for a native action, so that no native module may stand in for its own.
	original bool
}

// Action returns what a name routes to at a task's place, or nil where that is native or nothing. It starts Python
// only for a name that muster lacks, or that a collection or an action plugin of the user's redefines.
func (b *Bridge) Action(t *playbook.Task, name string, native *action.Action) (*action.Action, error) {
	collections := t.Collections()
	if t.Role != nil && t.Role.Collection != "" {
		collections = append([]string{t.Role.Collection}, collections...)
	}
	return b.routes.get(routeKey{name, strings.Join(collections, " "), b.version()}, func() (*action.Action, error) {
		if err := b.checkAllowed(name); err != nil {
			return nil, err
		}
		r, err := b.route(name, collections, native)
		if errors.Is(err, errNoAnsible) && !strings.Contains(name, ".") && len(collections) == 0 && b.legacyAction(name) == "" {
			return nil, nil // more likely a slip of the pen than something to install
		}
		if r == nil {
			return nil, err
		}
		// Ansible's routing may lead, by an old name, to something that muster has.
		if known := b.opts.Actions.Find(r.name); known != nil && !strings.HasPrefix(r.name, collection.Legacy+".") {
			return known, nil
		}
		return b.actionOf(r), nil
	})
}

func (b *Bridge) route(name string, collections []string, native *action.Action) (*route, error) {
	short, explicit := strings.CutPrefix(name, collection.Legacy+".")
	if _, _, qualified := collection.Split(short); qualified {
		if native != nil {
			return nil, nil
		}
		return b.resolve(name, nil)
	}
	if explicit {
		collections = nil
	}
	file := b.legacyModule(short)
	redefines := func(c string) bool { return b.provides(c, short) }
	first := slices.IndexFunc(collections, func(c string) bool { return c == collection.Builtin || c == collection.Legacy || redefines(c) })
	switch redefined := slices.ContainsFunc(collections, redefines); {
	case native != nil && first >= 0 && collections[first] == collection.Builtin:
	case redefined || b.legacyAction(short) != "" || native == nil && (file == "" || len(collections) > 0):
		return b.resolve(name, collections)
	case file != "" && (native == nil || !native.Local):
		return &route{name: collection.Legacy + "." + short, module: file}, nil
	}
	return nil, nil
}

// resolve asks Ansible's own loader, which knows each collection's redirects and removals.
func (b *Bridge) resolve(name string, collections []string) (*route, error) {
	answer, err := b.request().do("resolve", "name", name, "collections", collections)
	found, ok := answer.(*value.Dict)
	if !ok {
		return nil, err
	}
	r := &route{name: value.Str(found.At("name")), freeForm: found.At("free_form") == true, once: found.At("once") == true}
	r.module, _ = found.At("module").(string)
	r.defaultsOf, _ = found.At("defaults_of").(string)
	r.plugin, _ = found.At("action").(string)
	// An action plugin of the user's takes over its name, although the module of that name is still Ansible's own.
	short := collection.Short(r.name)
	if !strings.Contains(short, ".") && (r.name == short || r.plugin == short || r.plugin == collection.Legacy+"."+short) {
		r.name = collection.Legacy + "." + short
	}
	return r, nil
}

func (b *Bridge) actionOf(r *route) *action.Action {
	act := &action.Action{Name: r.name, DefaultsOf: r.defaultsOf, FreeForm: r.freeForm, Once: r.once, OneCall: r.plugin == "", Async: r.plugin == ""}
	act.Run = func(ctx context.Context, t *action.Task) (*wire.Result, error) {
		if r.plugin != "" {
			return b.runPlugin(ctx, t, r)
		}
		return b.runModule(ctx, t, r, t.Args)
	}
	return act
}

// provides reports whether a collection has or routes a module or an action of a name, which muster does not have for it.
func (b *Bridge) provides(name, short string) bool {
	var path collection.Path
	b.mu.Lock()
	for _, dir := range b.playbookDirs {
		path = append(path, filepath.Join(dir, "collections"))
	}
	b.mu.Unlock()
	dir, found := append(path, b.opts.Collections...).Dir(name)
	return found && b.opts.Actions.Find(name+"."+short) == nil &&
		(b.find([]string{dir + "/plugins/modules", dir + "/plugins/action"}, short) != "" || slices.Contains(b.routedBy(dir), short))
}

// routedBy returns the modules and actions that a collection redirects, deprecates or has removed.
func (b *Bridge) routedBy(dir string) []string {
	names, _ := b.routed.get(dir, func() ([]string, error) {
		text, _ := os.ReadFile(dir + "/meta/runtime.yml") // Ansible's loader reports one that is broken
		data, _ := yaml.Parse(text, yaml.Options{Duplicates: yaml.IgnoreDuplicates})
		runtime, _ := data.(*value.Dict)
		routing := runtime.Dict("plugin_routing")
		return slices.Concat(routing.Dict("modules").Names(), routing.Dict("action").Names()), nil
	})
	return names
}

func (b *Bridge) legacyModule(name string) string {
	folders := b.pluginFolders(library, config.ModulePath)
	beforeSetting := len(folders) - len(config.ModulePath.In(b.opts.Config))
	return b.find(slices.Insert(folders, beforeSetting, value.Strings(b.opts.Arguments.At("module_path"))...), name)
}

func (b *Bridge) legacyAction(name string) string {
	return b.find(b.pluginFolders(actionPlugins, config.ActionPluginPath), name)
}

// find returns the first file of a name, whatever its extension, in some folders.
func (b *Bridge) find(folders []string, name string) string {
	for _, folder := range folders {
		if path := b.list(folder)[name]; path != "" {
			return path
		}
	}
	return ""
}

// holdPlugins reports whether one of the folders holds a plugin.
func (b *Bridge) holdPlugins(folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return len(b.list(folder)) > 0 })
}

// list returns the plugins in a folder and in those inside it, by name.
func (b *Bridge) list(folder string) map[string]string {
	files, _ := b.listings.get(folder, func() (map[string]string, error) {
		const maxDepth = 2
		files, ignored := map[string]string{}, append(slices.Clone(config.ModuleIgnoreExts.In(b.opts.Config)), ".ps1")
		return files, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || entry.IsDir() && strings.Count(path, "/") >= maxDepth:
				return fs.SkipDir
			case entry.IsDir() || slices.ContainsFunc(ignored, func(ext string) bool { return strings.HasSuffix(path, ext) }):
				return nil
			}
			if name := strings.TrimSuffix(entry.Name(), filepath.Ext(path)); files[name] == "" && name != "" && name != "__init__" {
				files[name] = filepath.Join(folder, path)
			}
			return nil
		})
	})
	return files
}

// InGroup reports whether an action, by its qualified name, is in a group of module_defaults.
func (b *Bridge) InGroup(t *playbook.Task, group, name string) bool {
	members, _ := b.groups.get(group, func() ([]string, error) {
		members, err := b.request().do("group", "name", group)
		if err != nil {
			b.opts.Warn.Warnf(t.Pos, "The module_defaults of group/%s are not applied: %v", group, err)
		}
		return value.Strings(members), nil
	})
	return slices.Contains(members, name)
}
