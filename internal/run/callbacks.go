package run

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/jsonreport"
	"github.com/muster/muster/internal/output/junit"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/engine"
)

// callbacks returns the sinks that the request and the settings ask for.
func (r *Run) callbacks(options *engine.Options) (event.Sink, error) {
	cfg, adhoc := r.operator.Config, r.request.Adhoc
	r.Tally = &console.Tally{}
	switch {
	case r.request.Purpose != ToExecute:
		return event.Sinks{r.Tally, notices{r.operator.Display}}, nil
	case r.request.Reviewed != nil:
		return r.sinks("default", true, options) // nobody sees the console, but log_path keeps it
	case adhoc == nil:
		return r.sinks(config.StdoutCallback.In(cfg), true, options)
	}
	name, plugins := "minimal", config.LoadCallbackPlugins.In(cfg)
	if adhoc.OneLine {
		name = "oneline"
	} else if plugins && config.StdoutCallback.In(cfg) != "default" {
		name = config.StdoutCallback.In(cfg)
	}
	sink, err := r.sinks(name, plugins, options)
	if adhoc.Tree != "" {
		sink = event.Sinks{sink, &jsonreport.Tree{Display: r.operator.Display, Dir: adhoc.Tree}}
	}
	return sink, err
}

// sinks returns the callback that has standard output and, withEnabled, those that callbacks_enabled adds.
func (r *Run) sinks(stdout string, withEnabled bool, run *engine.Options) (event.Sink, error) {
	o := r.operator
	options, err := o.consoleOptions(run)
	if err != nil {
		return nil, err
	}
	sinks := event.Sinks{r.Tally}
	var foreignStdout string
	switch name := shortName(stdout); {
	case r.Stdout != nil:
		sinks = append(sinks, r.Stdout(options))
	case name == "yaml":
		options.Format.YAML = true
		fallthrough
	case name == "default":
		sinks = append(sinks, r.console(options)...)
	case name == "minimal" || name == "oneline":
		sinks = append(sinks, &console.Minimal{Display: o.Display, Options: options, OneLine: name == "oneline"})
	case name == "json":
		sinks = append(sinks, &jsonreport.Document{Display: o.Display, Indent: config.JSONIndent.In(o.Config), CustomStats: options.CustomStats})
	default:
		foreignStdout = stdout
	}
	if !o.exactOutput() && r.request.Forks == nil && !config.Forks.IsSet(o.Config) {
		sinks = append(sinks, &console.ForksHint{Display: o.Display, Forks: run.Forks})
	}
	if !withEnabled && foreignStdout == "" {
		return sinks, nil
	}
	var foreign []string
	for _, name := range config.CallbacksEnabled.In(o.Config) {
		switch sink := o.enabledCallback(shortName(name)); {
		case !withEnabled || slices.Contains([]string{"default", "minimal", "oneline", "json"}, shortName(name)):
		case sink != nil:
			sinks = append(sinks, sink)
		default:
			foreign = append(foreign, name)
		}
	}
	bridged, err := r.Project.Bridge.Callbacks(foreignStdout, foreign, o.Display.Lose)
	sinks = append(sinks, bridged)
	if foreignStdout != "" {
		sinks = append(sinks, notices{o.Display})
	}
	return sinks, err
}

// console returns the default callback, with what muster adds to it.
func (r *Run) console(options console.Options) event.Sinks {
	o := r.operator
	if o.exactOutput() {
		return event.Sinks{&console.Console{Display: o.Display, Options: options}}
	}
	r.soFar = &console.SoFar{}
	sinks := event.Sinks{&console.Console{Display: o.Display, Options: options, Tally: r.Tally}, r.soFar}
	if o.HasStatusLine() {
		r.progress = console.NewProgress(o.Display)
		sinks = append(sinks, r.progress)
	}
	return sinks
}

// notices shows what is for the operator and is no callback's business, where no console of muster's has standard output.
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

func (o *Operator) enabledCallback(name string) event.Sink {
	cfg := o.Config
	switch name {
	case "timer":
		return &console.Timer{Display: o.Display}
	case "profile_tasks":
		limit, _ := strconv.Atoi(config.ProfileTasksOutputLimit.In(cfg)) // "all" is no limit
		return &console.Profile{
			Display: o.Display, Limit: limit, Order: config.ProfileTasksSortOrder.In(cfg), SummaryOnly: config.ProfileTasksSummaryOnly.In(cfg),
		}
	case "junit":
		return &junit.Report{
			Display: o.Display, Dir: config.JUnitOutputDir.In(cfg), Prefix: config.JUnitTestCasePrefix.In(cfg),
			FailOnChange: config.JUnitFailOnChange.In(cfg), FailOnIgnore: config.JUnitFailOnIgnore.In(cfg),
			HideArguments: config.JUnitHideTaskArguments.In(cfg), WithSetup: config.JUnitIncludeSetupTasksInReport.In(cfg),
			ClassByFile: strings.EqualFold(config.JUnitTaskClass.In(cfg), "true"),
			RelativeTo:  config.JUnitTaskRelativePath.In(cfg), OutOfTree: config.JUnitReplaceOutOfTreePath.In(cfg),
		}
	}
	return nil
}

// consoleOptions reads the default callback's settings, which extra variables may give too.
func (o *Operator) consoleOptions(run *engine.Options) (console.Options, error) {
	cfg, templar := o.Config, run.Vars.Templates.With(run.Vars.Extra())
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
		width = max(o.Display.Columns, 79)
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
