package cli

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/engine"
)

// sinks returns the callback that has standard output and, withEnabled, those that callbacks_enabled adds.
func (a *app) sinks(stdout string, withEnabled bool, run *engine.Options) (event.Sink, error) {
	options, err := a.consoleOptions(run)
	if err != nil {
		return nil, err
	}
	a.pass.tally = &console.Tally{}
	sinks := event.Sinks{a.pass.tally}
	var foreignStdout string
	switch shortName(stdout) {
	case "yaml":
		options.Format.YAML = true
		fallthrough
	case "default":
		sinks = append(sinks, a.console(options)...)
	case "minimal", "oneline":
		sinks = append(sinks, &console.Minimal{Display: a.display, Options: options, OneLine: shortName(stdout) == "oneline"})
	case "json":
		sinks = append(sinks, &console.JSON{Display: a.display, Indent: config.JSONIndent.In(a.cfg), CustomStats: options.CustomStats})
	default:
		foreignStdout = stdout
	}
	if !a.exact() {
		sinks = append(sinks, &console.ForksHint{Display: a.display, Forks: a.pass.defaultForks})
	}
	if !withEnabled && foreignStdout == "" {
		return sinks, nil
	}
	var foreign []string
	for _, name := range config.CallbacksEnabled.In(a.cfg) {
		switch sink := a.enabledCallback(shortName(name)); {
		case !withEnabled || slices.Contains([]string{"default", "minimal", "oneline", "json"}, shortName(name)):
		case sink != nil:
			sinks = append(sinks, sink)
		default:
			foreign = append(foreign, name)
		}
	}
	bridged, err := a.pass.bridge.Callbacks(foreignStdout, foreign, a.display.Lose)
	sinks = append(sinks, bridged)
	if foreignStdout != "" {
		sinks = append(sinks, notices{a.display})
	}
	return sinks, err
}

// console returns the default callback, with what muster adds to it.
func (a *app) console(options console.Options) event.Sinks {
	if a.exact() {
		return event.Sinks{&console.Console{Display: a.display, Options: options}}
	}
	sinks := event.Sinks{&console.Console{Display: a.display, Options: options, Tally: a.pass.tally}}
	if a.watched() && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb" {
		a.pass.progress = console.NewProgress(a.display)
		sinks = append(sinks, a.pass.progress)
	}
	return sinks
}

// notices shows what is for the operator and is no callback's business, where a Python one has standard output.
type notices struct{ display *console.Display }

func (n notices) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.Warning:
		n.display.Warn(e.Warning)
	case *event.Notice:
		n.display.Print("", e.Msg)
	}
}

// shortName drops the collection from the name of a callback that muster may have natively.
func shortName(name string) string {
	for _, prefix := range []string{"ansible.builtin.", "ansible.legacy.", "ansible.posix.", "community.general."} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

func (a *app) enabledCallback(name string) event.Sink {
	cfg := a.cfg
	switch name {
	case "timer":
		return &console.Timer{Display: a.display}
	case "profile_tasks":
		limit, _ := strconv.Atoi(config.ProfileTasksOutputLimit.In(cfg)) // "all" is no limit
		return &console.Profile{
			Display: a.display, Limit: limit, Order: config.ProfileTasksSortOrder.In(cfg), SummaryOnly: config.ProfileTasksSummaryOnly.In(cfg),
		}
	case "junit":
		return &console.JUnit{
			Display: a.display, Dir: config.JUnitOutputDir.In(cfg), Prefix: config.JUnitTestCasePrefix.In(cfg),
			FailOnChange: config.JUnitFailOnChange.In(cfg), FailOnIgnore: config.JUnitFailOnIgnore.In(cfg),
			HideArguments: config.JUnitHideTaskArguments.In(cfg), WithSetup: config.JUnitIncludeSetupTasksInReport.In(cfg),
			ClassByFile: strings.EqualFold(config.JUnitTaskClass.In(cfg), "true"),
			RelativeTo:  config.JUnitTaskRelativePath.In(cfg), OutOfTree: config.JUnitReplaceOutOfTreePath.In(cfg),
		}
	}
	return nil
}

// consoleOptions reads the default callback's settings, which extra variables may give too.
func (a *app) consoleOptions(run *engine.Options) (console.Options, error) {
	cfg, templar := a.cfg, run.Vars.Templates.With(run.Vars.Extra())
	extra := func(name string) (any, bool, error) {
		v, found, err := templar.Var(name)
		return v, found && v != value.Omit, err
	}
	var firstErr error
	flag := func(key config.Key[bool]) bool {
		truth, err := key.For(cfg, extra)
		if firstErr == nil {
			firstErr = err
		}
		return truth
	}
	width, _ := strconv.Atoi(config.CallbackResultYAMLLineWidth.In(cfg))
	switch config.CallbackResultYAMLLineWidth.In(cfg) {
	case "no-break":
		width = -1
	case "terminal-width":
		width = max(a.display.Columns, 79)
	}
	internals, _ := value.Bool(os.Getenv("ANSIBLE_DEBUG"))
	options := console.Options{
		Format: console.Format{
			YAML: config.CallbackResultFormat.In(cfg) == "yaml", Indent: config.CallbackResultIndentation.In(cfg), Width: width,
		},
		HideOK: !flag(config.CallbackDisplayOKHosts), HideSkipped: !flag(config.CallbackDisplaySkippedHosts),
		HideIncluded:     !flag(config.CallbackDisplayIncludedHosts),
		FailuresToStderr: flag(config.CallbackDisplayFailedStderr), PathOnFailure: flag(config.CallbackShowTaskPathOnFailure),
		CheckMarkers: flag(config.CallbackCheckModeMarkers), HostStarts: flag(config.CallbackShowPerHostStart),
		CustomStats: flag(config.ShowCustomStats), ShowArgs: flag(config.DisplayArgsToStdout),
		Check: run.Check, Internals: internals, DiffContext: config.DiffContext.In(cfg),
	}
	if config.CallbackPrettyResults.IsSet(cfg) {
		options.Format.Pretty = new(config.CallbackPrettyResults.In(cfg))
	}
	return options, firstErr
}
