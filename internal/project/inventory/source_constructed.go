package inventory

import (
	"path/filepath"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
)

// pluginSettings reads a YAML file that configures the named plugin.
func (b *Builder) pluginSettings(s source, plugin string) (*value.Dict, error) {
	if !s.hasExtension("", ".config") && !s.hasExtension(b.inv.opts.Files.VarsExtensions()...) {
		return nil, errNotMine
	}
	data, err := b.inv.opts.Files.Data(s.name)
	if err != nil {
		return nil, err
	}
	settings, _ := data.(*value.Dict)
	if named := value.Str(settings.At("plugin")); collection.Short(named) != plugin {
		return nil, failf(diag.Pos{}, "Incorrect plugin name in file: %s", named)
	}
	return settings, nil
}

func (b *Builder) templates() *template.Engine {
	opts := b.inv.opts
	if opts.Templates != nil {
		return opts.Templates
	}
	return template.New(template.Options{Project: opts.Files, Config: opts.Config, Warn: opts.Warn})
}

func isOn(settings *value.Dict, name string, usual bool) bool {
	if truth, ok := value.Bool(settings.At(name)); ok {
		return truth
	}
	return usual
}

// constructor makes variables and groups from what earlier sources say of each host.
type constructor struct {
	*Builder
	settings *value.Dict
	engine   *template.Engine
}

func (b *Builder) readConstructed(s source) error {
	settings, err := b.pluginSettings(s, "constructed")
	if err != nil {
		return err
	}
	c := constructor{b, settings, b.templates()}
	for _, host := range b.hosts {
		for _, step := range []func(*Host, *value.Dict) error{c.compose, c.groupByCondition, c.groupByKey} {
			vars, err := c.variables(host)
			if err == nil {
				err = step(host, vars)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// variables returns what an expression sees. No lock is needed, and none may be taken: the graph is not shared yet.
func (c constructor) variables(host *Host) (*value.Dict, error) {
	var dirs []string
	if isOn(c.settings, "use_vars_plugins", false) {
		for _, name := range c.parsed {
			dirs = append(dirs, filepath.Dir(name))
		}
	}
	vars, err := c.inv.flatten(host, slices.Compact(dirs), nil)
	if err != nil {
		return nil, err
	}
	vars.Set("inventory_hostname", host.Name)
	vars.Set("inventory_hostname_short", ShortName(host.Name))
	vars.Set("group_names", sortedNames(host.groups()[1:]))
	opts := c.inv.opts
	if opts.Facts != nil {
		vars.Update(opts.Facts(host.Name))
	}
	if isOn(c.settings, "use_extra_vars", config.ConstructedUseExtraVars.In(opts.Config)) {
		vars.Update(opts.ExtraVars)
	}
	return vars, nil
}

// tolerate drops an error unless the file asks to be strict.
func (c constructor) tolerate(err error) error {
	if isOn(c.settings, "strict", false) {
		return err
	}
	return nil
}

func (c constructor) evaluate(expression any, pos diag.Pos, vars *value.Dict) (any, *value.Origin, error) {
	if text, ok := value.Text(expression); ok {
		return c.engine.With(vars).Expr(text, pos)
	}
	return expression, nil, nil
}

func (c constructor) compose(host *Host, vars *value.Dict) error {
	compose, composed := c.settings.Dict("compose"), &value.Dict{}
	for name, expression := range compose.All() {
		where := compose.Where(name)
		v, origin, err := c.evaluate(expression, where.Value, vars)
		if err == nil {
			composed.Put(value.Entry{Key: name, Value: v, Where: &where, Origin: origin})
		} else if err := c.tolerate(failf(where.Value, "Could not set %s for host %s: %w", name, host.Name, err)); err != nil {
			return err
		}
	}
	c.SetHostVars(host, composed)
	return nil
}

func (c constructor) groupByCondition(host *Host, vars *value.Dict) error {
	groups := c.settings.Dict("groups")
	for name, condition := range groups.All() {
		pos := groups.Where(name).Value
		holds, err := c.engine.With(vars).Cond(condition, groups.Origin(name), pos)
		if err != nil {
			err = c.tolerate(failf(pos, "Could not add host %s to group %s: %w", host.Name, name, err))
		} else if holds {
			err = c.place(host, name, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c constructor) place(host *Host, name, parentName string) error {
	group, err := c.AddGroup(safeName(name))
	if err != nil {
		return err
	}
	if c.Join(group, host); parentName == "" {
		return nil
	}
	parent, err := c.AddGroup(safeName(parentName))
	if err != nil {
		return err
	}
	return c.Nest(parent, group)
}

func (c constructor) groupByKey(host *Host, vars *value.Dict) error {
	for _, item := range value.Items(c.settings.At("keyed_groups")) {
		rule, ok := item.(*value.Dict)
		if !ok || rule.Len() == 0 {
			return failf(c.settings.Where("keyed_groups").Value, "Invalid keyed group entry, it must be a dictionary: %s", value.Str(item))
		}
		if err := c.applyRule(rule, host, vars); err != nil {
			return diag.Locate(err, diag.Inventory, rule.Pos)
		}
	}
	return nil
}

func (c constructor) applyRule(rule *value.Dict, host *Host, vars *value.Dict) error {
	key, _, err := c.evaluate(rule.At("key"), rule.Where("key").Value, vars)
	if err != nil {
		return c.tolerate(failf(diag.Pos{}, "Could not generate group for host %s from %s entry: %w",
			host.Name, value.Str(rule.At("key")), err))
	}
	if rule.At("default_value") != nil && rule.At("trailing_separator") != nil {
		return failf(diag.Pos{}, "parameters are mutually exclusive for keyed groups: default_value|trailing_separator")
	}
	if !value.Truth(key) && (!isBlank(key) || rule.At("default_value") == nil) {
		if _, isText := key.(string); isText || key == nil {
			return c.tolerate(failf(diag.Pos{}, "No key or key resulted empty for %s in host %s, invalid entry",
				value.Str(rule.At("key")), host.Name))
		}
		return nil
	}
	parent, err := c.engine.With(vars).Value(rule.At("parent_group"))
	if err != nil {
		return c.tolerate(failf(diag.Pos{}, "Could not generate parent group for host %s: %w", host.Name, err))
	}
	if !value.Truth(parent) || parent == value.Omit {
		parent = ""
	}
	prefix, separator := textOr(rule, "prefix", ""), textOr(rule, "separator", "_")
	names, err := keyedNames(key, rule, separator)
	if prefix != "" || isOn(c.settings, "leading_separator", true) {
		prefix += separator
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = c.place(host, prefix+names[i], value.Str(parent))
	}
	return err
}

func isBlank(v any) bool { return v == nil || value.Str(v) == "" }

func textOr(d *value.Dict, name, usual string) string {
	if v := d.At(name); v != nil {
		return value.Str(v)
	}
	return usual
}

// keyedNames returns the groups that a key's value stands for, without their prefix.
func keyedNames(key any, rule *value.Dict, separator string) (names []string, err error) {
	filled := func(v any) string {
		if isBlank(v) {
			return textOr(rule, "default_value", value.Str(v))
		}
		return value.Str(v)
	}
	switch key := key.(type) {
	case nil, string:
		return []string{filled(key)}, nil
	case *value.List, value.Tuple:
		for _, item := range value.Items(key) {
			names = append(names, filled(item))
		}
	case *value.Dict:
		for name, v := range key.All() {
			if !isBlank(v) || isOn(rule, "trailing_separator", true) {
				name += separator + filled(v)
			}
			names = append(names, name)
		}
	default:
		return nil, failf(diag.Pos{}, "Invalid group name format, expected a string or a list of them or dictionary, got: %s",
			value.TypeName(key))
	}
	return names, nil
}
