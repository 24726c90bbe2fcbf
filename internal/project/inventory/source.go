package inventory

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

// defaultSource may be missing without a word.
const defaultSource = "/etc/ansible/hosts"

// errNotMine is how a plugin passes a source on to the next.
var errNotMine = errors.New("the plugin does not take this kind of source")

// source is a path, or a list of hosts, which has no info.
type source struct {
	name string
	info fs.FileInfo
}

func (s source) isList() bool { return s.info == nil && strings.Contains(s.name, ",") }

func (s source) hasExtension(extensions ...string) bool {
	return s.info != nil && slices.Contains(extensions, filepath.Ext(s.name))
}

// PluginNames lists the native inventory plugins.
func PluginNames() []string {
	return []string{"advanced_host_list", "auto", "constructed", "generator", "host_list", "ini", "script", "toml", "yaml"}
}

func (b *Builder) runPlugin(name string, s source) error {
	switch collection.Short(name) {
	case "advanced_host_list":
		return b.readRangedList(s)
	case "auto":
		return b.readAuto(s)
	case "constructed":
		return b.readConstructed(s)
	case "generator":
		return b.readGenerator(s)
	case "host_list":
		return b.readList(s)
	case "ini":
		return b.readINI(s)
	case "script":
		return b.readScript(s)
	case "toml":
		return b.readTOML(s)
	case "yaml":
		return b.readYAML(s)
	}
	if b.inv.opts.Plugins == nil {
		return failf(diag.Pos{}, "unknown inventory plugin '%s'", name).WithHint(diag.DidYouMean(name, PluginNames()))
	}
	accepted, err := b.inv.opts.Plugins.Parse(name, s.name, b)
	if err == nil && !accepted {
		return errNotMine
	}
	return err
}

// locate makes paths absolute, and finds the folders of the sources that have one.
func locate(given []string) (sources, dirs []string) {
	for _, name := range given {
		if name == "" {
			continue
		}
		path, _ := filepath.Abs(userfile.Expand(name, os.LookupEnv))
		switch info, err := os.Stat(path); {
		case err != nil && strings.Contains(name, ","):
			path = name
		case err == nil && info.IsDir():
			dirs = append(dirs, path)
		case err == nil:
			dirs = append(dirs, filepath.Dir(path))
		}
		sources = append(sources, path)
	}
	return sources, dirs
}

func (b *Builder) readSources() error {
	for _, name := range b.inv.sources {
		if _, err := b.readSource(name, nil); err != nil {
			return err
		}
	}
	b.file, b.dir = nil, nil
	switch cfg := b.inv.opts.Config; {
	case len(b.parsed) > 0:
		b.settle()
	case config.InventoryUnparsedIsFailed.In(cfg):
		return failf(diag.Pos{}, "No inventory was parsed, please check your configuration and options.")
	case config.InventoryUnparsedWarning.In(cfg) && !b.inv.opts.Optional:
		b.warnf(diag.Pos{}, "No inventory was parsed, only implicit localhost is available")
	}
	return nil
}

// readSource reports whether the source was parsed. Above lists the folders that are being read.
func (b *Builder) readSource(name string, above []fs.FileInfo) (parsed bool, err error) {
	s := source{name: name}
	s.info, _ = os.Stat(name)
	switch {
	case s.info == nil || !s.info.IsDir():
		parsed = b.offer(s)
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, s.info) }):
		b.warnf(diag.Pos{}, "The link %s leads back to a folder that contains it.", name)
	default:
		parsed, err = b.readFolder(name, append(above, s.info))
	}
	switch {
	case err != nil:
		return false, err
	case b.inv.opts.Context.Err() != nil:
		return false, b.inv.opts.Context.Err()
	case parsed || name == defaultSource && s.info == nil:
	case config.InventoryAnyUnparsedIsFailed.In(b.inv.opts.Config):
		return false, failf(diag.Pos{}, "Completely failed to parse inventory source %s", name)
	default:
		b.warnf(diag.Pos{}, "Unable to parse %s as an inventory source", name)
	}
	return parsed, nil
}

func (b *Builder) readFolder(dir string, above []fs.FileInfo) (bool, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, diag.Locate(err, diag.Inventory, diag.Pos{})
	}
	anyParsed := false
	for _, entry := range entries {
		skip, err := b.ignores(entry.Name())
		parsed := false
		if err == nil && !skip {
			parsed, err = b.readSource(filepath.Join(dir, entry.Name()), above)
		}
		if err != nil {
			return false, err
		}
		anyParsed = anyParsed || parsed
	}
	return anyParsed, nil
}

func (b *Builder) ignores(name string) (bool, error) {
	cfg := b.inv.opts.Config
	for _, pattern := range config.InventoryIgnorePatterns.In(cfg) {
		re, err := pyregex.Compile(pattern, 0)
		if err != nil {
			return false, diag.Errorf(diag.Config, config.InventoryIgnorePatterns.Of(cfg).Pos,
				"The inventory ignore pattern %s is invalid: %w", value.Repr(pattern), err)
		}
		if m, err := re.Search(name); m != nil || err != nil {
			return true, err
		}
	}
	return name[0] == '.' || name == "group_vars" || name == "host_vars" || name == "vars_plugins" ||
		slices.ContainsFunc(config.InventoryIgnoreExts.In(cfg), func(end string) bool { return strings.HasSuffix(name, end) }), nil
}

// offer gives a source to each enabled plugin until one parses it. Their failures matter only if none does.
func (b *Builder) offer(s source) bool {
	if b.file, b.dir = s.name, nil; s.info != nil {
		b.dir = filepath.Dir(s.name)
	}
	var failures []diag.Warning
	for _, plugin := range config.InventoryEnabled.In(b.inv.opts.Config) {
		err := b.runPlugin(plugin, s)
		if err == nil {
			b.parsed = append(b.parsed, s.name)
			return true
		}
		if !errors.Is(err, errNotMine) {
			located := diag.Locate(err, diag.Inventory, diag.Pos{File: s.name})
			failures = append(failures, diag.Warning{
				Msg: "Failed to parse inventory with '" + plugin + "' plugin: " + err.Error(), Pos: located.Pos, Hint: located.Hint,
			})
		}
	}
	for _, failure := range failures {
		if warn := b.inv.opts.Warn; warn != nil {
			warn(failure)
		}
	}
	return false
}

// readAuto hands a YAML file to the plugin that the file names.
func (b *Builder) readAuto(s source) error {
	if !s.hasExtension(".yml", ".yaml") {
		return errNotMine
	}
	data, _ := b.inv.opts.Files.Data(s.name) // the yaml plugin reports what cannot be read
	settings, _ := data.(*value.Dict)
	plugin, _ := settings.At("plugin").(string)
	if plugin == "" || collection.Short(plugin) == "auto" {
		return errNotMine
	}
	err := b.runPlugin(plugin, s)
	if errors.Is(err, errNotMine) {
		err = failf(diag.Pos{}, "inventory source '%s' could not be verified by inventory plugin '%s'", s.name, plugin)
	}
	if err != nil {
		return diag.Locate(err, diag.Inventory, settings.Where("plugin").Value)
	}
	return nil
}

func (b *Builder) readList(s source) error {
	if !s.isList() {
		return errNotMine
	}
	for _, text := range trimAll(strings.Split(s.name, ",")) {
		name, port, ok := ParseAddress(text)
		if !ok {
			name, port = text, 0
		}
		if err := b.addListed([]string{name}, port); err != nil {
			return err
		}
	}
	return nil
}

// addListed adds the hosts of a list with commas, which says nothing of one that is known already.
func (b *Builder) addListed(names []string, port int) error {
	return b.addHosts(slices.DeleteFunc(names, func(name string) bool { return b.hostNamed[name] != nil }), port, b.ungrouped(), nil)
}

func (b *Builder) readRangedList(s source) error {
	if !s.isList() {
		return errNotMine
	}
	for _, text := range trimAll(strings.Split(s.name, ",")) {
		names, port, err := expand(text)
		if _, _, isAddress := parseRanged(text); err != nil && !isAddress {
			b.warnf(diag.Pos{}, "Unable to parse address from hostname, leaving unchanged: %v", err)
			names, err = []string{text}, nil
		}
		if err == nil {
			err = b.addListed(names, port)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addPattern adds the hosts that text such as web[1:3]:2222 stands for.
func (b *Builder) addPattern(text string, group *Group, vars *value.Dict) error {
	names, port, err := expand(text)
	if err != nil {
		return err
	}
	return b.addHosts(names, port, group, vars)
}

func (b *Builder) addHosts(names []string, port int, group *Group, vars *value.Dict) error {
	for _, name := range names {
		known := len(b.hosts)
		host, err := b.AddHost(name, port)
		if err != nil {
			return err
		}
		if b.Join(group, host); len(b.hosts) > known {
			host.vars.Update(vars) // nobody has seen a new host's variables, so they need no copy
		} else {
			b.SetHostVars(host, vars)
		}
	}
	return nil
}
