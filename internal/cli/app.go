package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/project/config"
)

// app is what every command has: the operator's terminal and, once it runs, the settings.
type app struct {
	terminal
	// linked is nil but under one of Ansible's command names.
	linked       *command
	verbosity    int
	wantsVersion bool
	configFile   string // empty for the first that is found
	// started is true once the command line has been accepted.
	started bool

	cfg *config.Config
	// alsoWarn, if set, hears each warning that is shown.
	alsoWarn diag.Warner
	pass     pass
}

func (a *app) configure() error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if a.configFile != "" {
		a.cfg, err = config.LoadFile(os.Environ(), dir, a.configFile)
	} else {
		a.cfg, err = config.Load(os.Environ(), dir)
	}
	if err != nil {
		return codedError{err, exitOptions}
	}
	cfg, d := a.cfg, a.display
	a.verbosity = cmp.Or(a.verbosity, config.Verbosity.In(cfg))
	d.Verbosity, d.HideDeprecations = a.verbosity, !config.DeprecationWarnings.In(cfg)
	d.VerboseToErr = config.VerboseToStderr.In(cfg)
	d.Terminal = a.watched() || term.IsTerminal(int(a.stderr.file.Fd()))
	if columns, _, err := term.GetSize(int(a.stdout.file.Fd())); err == nil {
		d.Columns = columns - 1
	}
	if config.ForceColor.In(cfg) || !config.NoColor.In(cfg) && os.Getenv("NO_COLOR") == "" && a.watched() {
		d.Palette = palette(cfg)
	}
	if path := config.LogPath.In(cfg); path != "" {
		log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err == nil {
			d.Log, d.LogUser, d.LogVerbosity = newOutput(a.stdout.ctx, log, d.Lose), os.Getenv("USER"), config.LogVerbosity.In(cfg)
		} else {
			a.warn(diag.Warning{Msg: "Nothing is logged, since the log file cannot be written: " + err.Error()})
		}
	}
	for _, w := range cfg.Warnings {
		a.warn(w)
	}
	return nil
}

// exact reports whether the console is to show Ansible's text and nothing more.
func (a *app) exact() bool {
	if config.ExactOutput.IsSet(a.cfg) {
		return config.ExactOutput.In(a.cfg)
	}
	return a.linked != nil
}

func (a *app) warn(w diag.Warning) {
	if a.display.Warn(w); a.alsoWarn != nil {
		a.alsoWarn(w)
	}
}

func palette(cfg *config.Config) console.Palette {
	color := func(key config.Key[string]) string { return console.Color(key.In(cfg)) }
	return console.Palette{
		OK: color(config.ColorOK), Changed: color(config.ColorChanged), Skip: color(config.ColorSkip), Error: color(config.ColorError),
		Unreachable: color(config.ColorUnreachable), Warn: color(config.ColorWarn), Deprecate: color(config.ColorDeprecate),
		Verbose: color(config.ColorVerbose), Debug: console.Color("dark gray"), Included: color(config.ColorIncluded),
		DiffAdd: color(config.ColorDiffAdd), DiffRemove: color(config.ColorDiffRemove), DiffLines: color(config.ColorDiffLines),
	}
}

// showVersion starts as Ansible's does, since programs read the release from that line.
func (a *app) showVersion() error {
	if err := a.configure(); err != nil {
		return err
	}
	self, _ := os.Executable()
	a.display.Print("", strings.Join([]string{
		fmt.Sprintf("%s [core %s]", a.name(), version.Ansible()),
		"  config file = " + cmp.Or(a.cfg.File, "None"),
		"  configured module search path = " + value.Repr(value.Of(config.ModulePath.In(a.cfg))),
		"  ansible collection location = " + strings.Join(config.CollectionsPaths.In(a.cfg), ":"),
		"  executable location = " + self,
		fmt.Sprintf("  muster version = %s (%s %s/%s)", version.Muster(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
	}, "\n"))
	return nil
}

// page shows text through the pager on a terminal, and otherwise writes it as it is, with a final line break.
func (a *app) page(ctx context.Context, text string) error {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if a.watched() && a.runInTerminal(ctx, config.Pager.In(a.cfg), []byte(text)) == nil {
		return nil
	}
	_, err := io.WriteString(a.stdout, text)
	return err
}

// nameConfigFile says, under -v, which file is in force.
func (a *app) nameConfigFile() {
	if a.cfg.File != "" {
		a.display.Verbose(1, "Using "+a.cfg.File+" as config file")
	} else {
		a.display.Verbose(1, "No config file found; using defaults")
	}
}
