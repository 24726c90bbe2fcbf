package python

import (
	"fmt"
	"slices"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/inventory"
)

// askInventory answers what the hosts and groups of run.py ask, and makes their changes.
func (r *request) askInventory(question string, details *value.Dict) (any, error) {
	inv, name := r.opts.Vars.Inventory, value.Str(details.At("name"))
	switch question {
	case "inventory":
		return map[any]func() []string{
			"hosts":   inv.HostNames,
			"groups":  inv.GroupNames,
			"sources": inv.Sources,
		}[details.At("field")](), nil
	case "host":
		if host := inv.Host(name); host != nil {
			return value.DictOf("name", host.Name, "implicit", host.Implicit, "groups", inventory.GroupNames(host.Groups())), nil
		}
		return value.DictOf("name", "", "implicit", false, "groups", []string{}), nil
	case "select":
		return r.selectHosts(details)
	case "add host":
		return nil, inv.AddHost(name, value.Strings(details.At("groups")), details.Dict("variables"))
	case "add group":
		return inv.AddGroup(name)
	}
	group := inv.Group(name)
	if group == nil {
		return nil, fmt.Errorf("%s is not a known group", name)
	}
	switch child := value.Str(details.At("child")); {
	case question == "group":
		return groupField(group, details.At("field")), nil
	case question == "priority":
		return nil, inv.Amend(name, true, value.DictOf(inventory.PriorityVar, details.At("priority")), nil)
	case inv.Group(child) != nil:
		return nil, inv.GroupBy("", child, []string{name})
	case inv.Host(child) != nil:
		return nil, inv.GroupBy(child, name, nil)
	default:
		return nil, fmt.Errorf("%s is not a known host nor group", child)
	}
}

func groupField(group *inventory.Group, field any) any {
	switch field {
	case "hosts":
		return inventory.Names(group.Hosts())
	case "own":
		return inventory.Names(group.OwnHosts())
	case "children":
		return inventory.GroupNames(group.Children())
	case "parents":
		return inventory.GroupNames(group.Parents())
	case "depth":
		return group.Depth()
	}
	return group.Priority()
}

func (r *request) selectHosts(details *value.Dict) ([]string, error) {
	choose := r.opts.Vars.Inventory.Match
	if details.At("limited") == true {
		choose = r.opts.Vars.Inventory.Select
	}
	hosts, err := choose(value.Strings(details.At("patterns")))
	if err != nil {
		return nil, err
	}
	if _, batch := r.opts.Vars.Position.Play(); batch != nil && details.At("batch") == true {
		inBatch := make(map[string]bool, len(batch))
		for _, name := range batch {
			inBatch[name] = true
		}
		hosts = slices.DeleteFunc(hosts, func(h *inventory.Host) bool { return !inBatch[h.Name] })
	}
	err = inventory.Order(hosts, value.Str(details.At("order")))
	return inventory.Names(hosts), err
}
