package run

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/native/catalog/full"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/run/ahead"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/slowway"
)

// engineOptions opens the project, and gathers all that the engine needs but its sink.
func (r *Run) engineOptions(ctx context.Context) (_ *engine.Options, err error) {
	o, cfg, request := r.operator, r.operator.Config, &r.request
	forks := *cmp.Or(request.Forks, new(config.Forks.In(cfg)))
	if forks < 1 {
		return nil, exit.Usagef("The number of processes (--forks) must be >= 1")
	}
	o.NameConfigFile()
	flags := request.Connection
	if request.contactsHosts() {
		if flags.Password, flags.BecomePassword, err = o.LoginPasswords(ctx, request.Login, flags.BecomeMethod); err != nil {
			return nil, err
		}
		if flags.Agent, err = r.openAgent(ctx); err != nil {
			return nil, err
		}
	}
	r.Project = &Project{
		arguments: request.pluginArguments(cfg, forks), inventoryOptional: r.inventoryOptional(),
		keepCache: request.Purpose == ToRehearse || request.Purpose == ToPlan, planning: request.Purpose == ToPlan,
	}
	if r.recording != nil {
		r.Project.variables = &r.recording.variables
	}
	if err := r.Project.Open(ctx, o, request.Inputs, request.dirs()); err != nil {
		return nil, err
	}
	m := r.Project.Vars
	if err := r.checkHosts(m.Inventory); err != nil {
		return nil, err
	}
	for _, secret := range m.Files.Keyring.Secrets {
		m.Files.Secrets.Add(secret.Password)
	}
	m.Files.Secrets.Add(flags.Password)
	m.Files.Secrets.Add(flags.BecomePassword)
	options := &engine.Options{
		Config: cfg, Files: m.Files, Vars: m, Actions: r.Project.actions, Foreign: r.Project.Bridge, Collections: Collections(cfg, request.dirs()...),
		Tags: request.Tags, SkipTags: request.SkipTags, StartAt: request.StartAt, Step: request.Step,
		Check: request.Check, Diff: request.Diff, ForceHandlers: request.ForceHandlers, Live: request.Live, Forks: forks,
		Verbosity: o.Display.Verbosity, TaskTimeout: config.TaskTimeout.In(cfg), Connection: flags, Interactive: o.Interactive(),
	}
	if options.Slow = (&slowway.Hosts{Ansible: r.Project.Bridge}); request.Lock.Wanted && !request.Lock.Implied {
		options.Slow.Gates = append(options.Slow.Gates, slowway.RefuseLock)
	}
	options.StopWanted = func() bool { return o.stop.Load() || r.recording != nil && r.recording.stopWanted() }
	presence := r.presence()
	warm, err := request.warm(cfg)
	if err != nil {
		return nil, err
	}
	if config.ReadAhead.In(cfg) && !request.Step {
		options.Ahead = &ahead.Reads{Modules: full.Catalog(), Effects: m.Templates.Effects}
		options.Wide = request.Forks == nil && !config.Forks.IsSet(cfg)
	}
	options.OpenFleet = func(with connection.Options) fleet.Fleet {
		with.Presence, with.Wide, with.Warm, with.Warn = presence, options.Wide, warm, o.Warn
		return options.Ahead.Over(o.openFleet(with))
	}
	if request.Reviewed == nil {
		options.Ask, options.Keyboard = o.Ask, o.Terminal
	}
	if request.Adhoc != nil {
		options.TaskTimeout = cmp.Or(request.Adhoc.Timeout, options.TaskTimeout)
	}
	if request.List.Tags && len(options.Tags) == 0 {
		options.Tags = []string{"all", "never"}
	}
	m.Run = runVars(options, r.Project.Bridge.Interpreter(), request.Limit)
	if o.Cluster != nil {
		o.Cluster.Prepare(options)
	}
	return options, nil
}

// maxWarm keeps a slip from leaving root's way to a fleet open for days.
const maxWarm = 12 * time.Hour

// warm returns how long the run's logins stay open.
func (r *Request) warm(cfg *config.Config) (time.Duration, error) {
	limit, err := time.ParseDuration(cmp.Or(r.Warm, config.Warm.In(cfg)))
	if err != nil || limit < 0 || limit > maxWarm {
		return 0, exit.Optionsf("--warm and the setting warm take a time from 0 to 12h, such as 10m.")
	}
	return limit, nil
}

// presence returns how the run makes itself known on its hosts, or nil.
func (r *Run) presence() *connection.Presence {
	o, lock := r.operator, r.request.Lock
	if r.recording == nil || !lock.Wanted && !config.HostNotice.In(o.Config) {
		return nil
	}
	start := r.recording.start
	what := cmp.Or(start.Request.Module, strings.Join(jinja.Map(start.Request.Playbooks, filepath.Base), " "))
	return &connection.Presence{
		Run: start.ID, Owner: fmt.Sprintf("%s by %s on %s", what, start.Request.User, start.Request.Machine), Lock: lock.Wanted, Wait: lock.Wait,
		Tell: func(message string) {
			if lock.Wanted || !o.exactOutput() {
				o.Warn(diag.Warning{Msg: message})
			}
		},
	}
}

// runVars returns the magic variables that hold for the whole run.
func runVars(options *engine.Options, interpreter, limit string) *value.Dict {
	run := value.DictOf(
		"ansible_version", value.DictOf("string", version.Ansible(), "full", version.Ansible(),
			"major", version.AnsibleMajor, "minor", version.AnsibleMinor, "revision", version.AnsibleRevision),
		"muster_version", version.Muster(), "ansible_playbook_python", interpreter, "ansible_config_file", nil,
		"ansible_check_mode", options.Check, "ansible_diff_mode", options.Diff, "ansible_forks", options.Forks,
		"ansible_verbosity", options.Verbosity, "ansible_inventory_sources", options.Vars.Inventory.Sources(),
	)
	if options.Config.File != "" {
		run.Set("ansible_config_file", options.Config.File)
	}
	if limit != "" {
		run.Set("ansible_limit", limit)
	}
	return run
}

// checkHosts warns of an empty inventory, and refuses a limit that leaves nothing of one that is not.
func (r *Run) checkHosts(inv *inventory.Inventory) error {
	limit := r.request.Limit
	if len(inv.Hosts()) == 0 {
		if config.LocalhostWarning.In(r.operator.Config) && !r.inventoryOptional() {
			r.operator.Warn(diag.Warning{Msg: "provided hosts list is empty, only localhost is available. Note that the implicit localhost does not match 'all'"})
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
