package inventory

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
)

// readGenerator makes one host for each combination of the layers' values.
func (b *Builder) readGenerator(s source) error {
	settings, err := b.pluginSettings(s, "generator")
	if err != nil {
		return err
	}
	hosts, layers := settings.Dict("hosts"), settings.Dict("layers").Entries()
	if !hosts.Has("name") || len(layers) == 0 {
		return failf(settings.Pos, "The generator plugin needs 'layers', and 'hosts' with a 'name'.")
	}
	total := 1
	for _, layer := range layers {
		if total *= len(value.Items(layer.Value)); total > maxExpansion {
			return failf(settings.Where("layers").Key, "The layers stand for more than %d hosts.", maxExpansion)
		}
	}
	engine, opts := b.templates(), b.inv.opts
	for n := range total {
		vars := &value.Dict{}
		if isOn(settings, "use_extra_vars", config.ConstructedUseExtraVars.In(opts.Config)) {
			vars.Update(opts.ExtraVars)
		}
		period := total // the last layer changes fastest
		for _, layer := range layers {
			items := value.Items(layer.Value)
			period /= len(items)
			vars.Put(value.Entry{Key: layer.Key, Value: items[n/period%len(items)], Origin: layer.Origin})
		}
		if err := b.generateHost(hosts, engine.With(vars)); err != nil {
			return diag.Locate(err, diag.Inventory, hosts.Pos)
		}
	}
	return nil
}

func (b *Builder) generateHost(spec *value.Dict, t *template.Templar) error {
	name, err := t.Value(spec.At("name"))
	if err != nil {
		return err
	}
	host, err := b.AddHost(value.Str(name), 0)
	if err != nil {
		return err
	}
	return b.generateParents(spec, t, func(parent *Group) error {
		b.Join(parent, host)
		return nil
	})
}

func (b *Builder) generateParents(child *value.Dict, t *template.Templar, adopt func(*Group) error) error {
	for _, item := range value.Items(child.At("parents")) {
		spec, _ := item.(*value.Dict)
		if !spec.Has("name") {
			return failf(child.Where("parents").Key, "Element %s has a parent with no name.", value.Str(child.At("name")))
		}
		parent, err := b.generateGroup(spec, t)
		if err == nil {
			err = adopt(parent)
		}
		if err == nil {
			err = b.generateParents(spec, t, func(above *Group) error { return b.Nest(above, parent) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) generateGroup(spec *value.Dict, t *template.Templar) (*Group, error) {
	name, err := t.Value(spec.At("name"))
	if err != nil {
		return nil, err
	}
	group, err := b.AddGroup(value.Str(name))
	if err != nil {
		return nil, err
	}
	// Only a variable that is itself a template sees the layers. Those inside a list or a dict wait for a task.
	vars := &value.Dict{}
	for _, e := range spec.Dict("vars").Entries() {
		if _, isTemplate := e.Value.(*value.Template); isTemplate {
			if e.Value, e.Origin, err = t.Evaluate(e.Value, e.Origin); err != nil {
				return nil, err
			}
		}
		vars.Put(e)
	}
	b.SetGroupVars(group, vars)
	return group, nil
}
