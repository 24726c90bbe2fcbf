package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/wire"
)

// The actions here change the state of the run: its variables, its inventory and its stats.

func setFact(_ context.Context, t *Task) (*wire.Result, error) {
	if cacheable, given := t.Args.Delete("cacheable"); given {
		var ok bool
		if t.Effects.CacheVars, ok = value.Bool(cacheable); !ok {
			return nil, fmt.Errorf("The value %s is not a valid boolean.", value.Repr(cacheable))
		}
	}
	if t.Args.Len() == 0 {
		return nil, errors.New("No key/value pairs provided, at least one is required for this action to succeed")
	}
	vars, err := t.namedValues(t.Args)
	if err != nil {
		return nil, err
	}
	for _, name := range vars.Names() {
		if strings.HasPrefix(name, "_ansible_") {
			t.Warn.Warnf(vars.Where(name).Key, "The variable '%s' is not set: its prefix is reserved for internal use only.", name)
			vars.Delete(name)
		}
	}
	playbook.WarnReserved(vars, t.Warn)
	t.Effects.SetVars = vars
	return answer("ansible_facts", vars, "failed", false, "changed", false), nil
}

// namedValues evaluates the keys that the user wrote as templates, and checks that each names a variable.
func (t *Task) namedValues(d *value.Dict) (*value.Dict, error) {
	named := &value.Dict{}
	for _, e := range d.Entries() {
		pos := d.Where(value.Str(e.Key)).Key.Or(t.Pos)
		if key, ok := e.Key.(string); ok && value.HasMarkup(key) && e.Origin.Wrote(key) {
			var err error
			if e.Key, err = t.Templar.Value(value.Trusted(key, pos)); err != nil {
				return nil, err
			}
		}
		if err := playbook.CheckVariableName(e.Key, pos); err != nil {
			return nil, err
		}
		named.Put(e)
	}
	return named, nil
}

type setStatsArgs struct {
	Data      any `arg:"data" doc:"The figures, by name."`
	PerHost   any `arg:"per_host" doc:"Keep them for this host, not for the whole run."`
	Aggregate any `arg:"aggregate" doc:"Add to earlier figures of the same names (the default), and do not replace them."`
}

func setStats(_ context.Context, t *Task, args setStatsArgs) (*wire.Result, error) {
	given, isDict := args.Data.(*value.Dict)
	if !isDict && args.Data != nil {
		return nil, errors.New("The 'data' option needs to be a dictionary/hash")
	}
	data, err := t.namedValues(given)
	if err != nil {
		return nil, err
	}
	perHost, _ := value.Bool(args.PerHost)
	aggregate, _ := value.Bool(cmp.Or(args.Aggregate, any(true)))
	t.Effects.Stats = &Stats{Data: data, PerHost: perHost, Aggregate: aggregate}
	return answer("changed", false, "ansible_stats", value.DictOf("data", data, "per_host", perHost, "aggregate", aggregate)), nil
}

func addHost(_ context.Context, t *Task) (*wire.Result, error) {
	take := func(names ...string) (v any) {
		for _, name := range slices.Backward(names) {
			if found, ok := t.Args.Delete(name); ok {
				v = found
			}
		}
		return v
	}
	name, groups := take("name", "hostname", "host"), take("groupname", "groups", "group")
	if name == nil {
		return nil, errors.New("name, host or hostname needs to be provided")
	}
	if text, ok := groups.(string); ok {
		groups = value.Of(strings.Split(text, ","))
	} else if groups != nil && value.TypeName(groups) != "list" {
		return nil, diag.Errorf(diag.Inventory, t.Pos, "Groups must be specified as a list.")
	}
	var joined []string
	for _, group := range value.Strings(groups) {
		if group = strings.TrimSpace(group); group != "" && !slices.Contains(joined, group) {
			joined = append(joined, group)
		}
	}
	host := value.Str(name)
	if bare, port, ok := inventory.ParseAddress(host); ok && port != 0 {
		host = bare
		t.Args.Set("ansible_ssh_port", port)
	}
	if host == "" {
		return nil, diag.Errorf(diag.Inventory, t.Pos, "Invalid empty host name provided.")
	}
	changed := t.Inventory.AddHost(host, joined, t.Args)
	return answer("changed", changed, "add_host", value.DictOf("host_name", host, "groups", joined, "host_vars", t.Args)), nil
}

type groupByArgs struct {
	Key     string   `arg:"key,required" doc:"The group to put the host in."`
	Parents []string `arg:"parents" default:"all" doc:"The groups that it is a child of."`
}

func groupBy(_ context.Context, t *Task, args groupByArgs) (*wire.Result, error) {
	dashed := strings.NewReplacer(" ", "-").Replace
	group, parents := dashed(args.Key), make([]string, len(args.Parents))
	for i, parent := range args.Parents {
		parents[i] = dashed(parent)
	}
	if group == "" {
		return nil, diag.Errorf(diag.Inventory, t.Pos, "Invalid empty/false group name provided.")
	}
	changed, err := t.Inventory.GroupBy(t.Host, group, parents)
	if err != nil {
		return nil, err
	}
	return answer("changed", changed, "add_group", group, "parent_groups", parents), nil
}
