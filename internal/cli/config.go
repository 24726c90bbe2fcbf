package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
)

// configTool is one run of an action of the config command.
type configTool struct {
	*app
	kind, format          string
	onlyChanged, disabled bool
	plugins               []string
}

func configCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Show the settings and where they come from"}
	t := &configTool{app: a}
	cmd.PersistentFlags().StringVarP(&a.configFile, "config", "c", "", "read this `file`, not the first that is found")
	cmd.PersistentFlags().StringVarP(&t.kind, "type", "t", "base", "the settings of a `kind` of plugin, or base, or all")
	action := func(name, short string, run func() (string, error), formats ...string) *cobra.Command {
		sub := &cobra.Command{Use: name + " [PLUGIN...]", Short: short, RunE: func(cmd *cobra.Command, plugins []string) error {
			t.plugins = plugins
			return t.run(cmd.Context(), run, formats)
		}}
		if formats != nil {
			sub.Flags().StringVarP(&t.format, "format", "f", "", "the `format`: "+strings.Join(formats, ", "))
		}
		cmd.AddCommand(sub)
		return sub
	}
	action("list", "List the settings, with their names and defaults", t.list, "yaml", "json")
	action("view", "Show the configuration file in force", t.view)
	action("validate", "Report the keys that no setting reads", t.validate, "ini", "env")
	dump := action("dump", "Show each setting's value and origin", t.dump, "display", "json", "yaml")
	dump.Flags().BoolVar(&t.onlyChanged, "only-changed", false, "leave out the settings that have their defaults")
	alias(dump.Flags(), "only-changed", "changed-only")
	action("init", "Write a configuration with every default", t.sample, "ini", "env", "vars").
		Flags().BoolVar(&t.disabled, "disabled", false, "comment every setting out")
	return cmd
}

func (t *configTool) run(ctx context.Context, action func() (string, error), formats []string) error {
	kinds := strings.Fields("all base become cache callback cliconf connection httpapi inventory lookup netconf shell vars muster")
	if err := cmp.Or(checkChoice("--type", t.kind, kinds), checkChoice("--format", t.format, formats)); err != nil {
		return err
	}
	for _, kind := range kinds {
		if t.kind == "all" || t.kind == kind {
			t.addPythonPlugins(kind)
		}
	}
	t.NameConfigFile()
	for _, lost := range t.Config.Lost {
		t.Warn(diag.Warning{Msg: lost + " is not read: " + t.Config.File + " was found first, and files are never merged."})
	}
	text, err := action()
	if err != nil {
		return err
	}
	return t.page(ctx, text)
}

// addPythonPlugins adds the settings of the plugins that are installed. One that cannot be read has none to show.
func (t *configTool) addPythonPlugins(kind string) {
	for _, page := range t.library(kind, nil, nil).All(kind, "", func(error) {}) {
		if page.File == "" {
			continue
		}
		if err := t.Config.AddPlugin(kind+"/"+page.Name, page.Doc.Dict("options")); err != nil {
			t.Display.Verbose(1, page.Name+": "+err.Error())
		}
	}
}

// selected returns the settings that --type and the operands ask for.
func (t *configTool) selected() (values []*config.Value) {
	for v := range t.Config.All() {
		kind, plugin, _ := strings.Cut(v.Plugin, "/")
		if kind == "" || strings.HasPrefix(v.Plugin, config.GalaxyServerPlugin) {
			kind = "base"
		}
		named := len(t.plugins) == 0 || kind == "base" || slices.ContainsFunc(t.plugins, func(name string) bool {
			_, short, _ := collection.Split(name)
			return short == plugin || name == plugin
		})
		if (t.kind == "all" || t.kind == kind) && named && (!t.onlyChanged || v.Origin != config.FromDefault) {
			values = append(values, v)
		}
	}
	slices.SortStableFunc(values, func(a, b *config.Value) int { return cmp.Compare(sortKey(a), sortKey(b)) })
	return values
}

// sortKey keeps the plugins of a kind together, after the base settings and the Galaxy servers.
func sortKey(v *config.Value) string {
	if strings.HasPrefix(v.Plugin, config.GalaxyServerPlugin) {
		return " "
	}
	return v.Plugin
}

func (t *configTool) list() (string, error) {
	top := &value.Dict{}
	for _, v := range t.selected() {
		parent := top
		switch kind, plugin, _ := strings.Cut(v.Plugin, "/"); {
		case strings.HasPrefix(v.Plugin, config.GalaxyServerPlugin):
			parent = under(under(top, "GALAXY_SERVERS"), plugin)
		case plugin != "" && t.kind != "all":
			parent = under(top, plugin)
		case kind != "":
			parent = under(under(under(top, "PLUGINS"), strings.ToUpper(kind)), cmp.Or(plugin, kind))
		}
		parent.Set(v.Name, t.Config.Describe(v.Setting))
	}
	return encode(top, t.format == "json")
}

func (t *configTool) view() (string, error) {
	if t.Config.File == "" {
		return "", diag.Errorf(diag.Config, diag.Pos{}, "Invalid or no config file was supplied")
	}
	text, err := os.ReadFile(t.Config.File)
	return string(text), err
}

func (t *configTool) validate() (string, error) {
	problems := t.Config.UnknownKeys()
	if t.format == "env" {
		problems = t.Config.UnknownEnv()
	}
	return "All configurations seem valid!", errors.Join(problems...)
}

func (t *configTool) dump() (string, error) {
	if t.format == "json" || t.format == "yaml" {
		return encode(t.dumpData(), t.format == "json")
	}
	var lines []string
	heading := func(text, rule string) { lines = append(lines, "", text, strings.Repeat(rule, len(text)-1)) }
	lastKind, lastPlugin := "", ""
	for _, v := range t.selected() {
		kind, plugin, _ := strings.Cut(v.Plugin, "/")
		if kind != lastKind && kind != t.kind {
			heading(strings.Replace(strings.ToUpper(kind), "SERVER", "SERVERS", 1)+":", "=")
		}
		if v.Plugin != lastPlugin && plugin != "" {
			heading(plugin+":", "_")
		}
		lastKind, lastPlugin = kind, v.Plugin
		lines = append(lines, fmt.Sprintf("%s(%s) = %s", v.Name, v.Origin, value.Str(v.Shown())))
	}
	return strings.Join(lines, "\n"), nil
}

// dumpData has the shape of Ansible's: one list of the base settings, the servers, and each kind's list of plugins.
func (t *configTool) dumpData() *value.List {
	top, servers := &value.List{}, &value.Dict{}
	lists := map[string]*value.List{"": top}
	listIn := func(parent *value.List, id, title string) *value.List {
		if lists[id] == nil {
			lists[id] = &value.List{}
			parent.Items = append(parent.Items, value.DictOf(title, lists[id]))
		}
		return lists[id]
	}
	for _, v := range t.selected() {
		list := top
		switch kind, plugin, _ := strings.Cut(v.Plugin, "/"); {
		case strings.HasPrefix(v.Plugin, config.GalaxyServerPlugin):
			list = listIn(&value.List{}, v.Plugin, plugin)
			servers.Set(plugin, list)
		case kind == t.kind:
			list = listIn(top, v.Plugin, cmp.Or(plugin, kind))
		case kind != "":
			list = listIn(listIn(top, kind+"/", strings.ToUpper(kind)+"_PLUGINS"), v.Plugin, cmp.Or(plugin, kind))
		}
		list.Items = append(list.Items, value.DictOf("name", v.Name, "origin", v.Origin, "value", v.Shown()))
	}
	if t.kind == "base" || t.kind == "all" {
		top.Items = append(top.Items, value.DictOf("GALAXY_SERVERS", servers))
	}
	return top
}
