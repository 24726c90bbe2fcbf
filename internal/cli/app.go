package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/muster/muster/internal/action"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/python"
	"github.com/muster/muster/internal/report"
	"github.com/muster/muster/internal/value"
	"github.com/muster/muster/internal/vault"
	"github.com/muster/muster/internal/version"
)

// app is what every command has: the process's streams and, once it runs, the settings and a display that obeys them.
type app struct {
	program               string
	stdin, stdout, stderr *os.File
	// linked is true under one of Ansible's command names.
	linked       bool
	verbosity    int
	wantsVersion bool
	configFile   string // empty for the first that is found
	// started is true once the command line has been accepted.
	started bool

	cfg     *config.Config
	display *report.Display
	lines   *bufio.Reader
	// alsoWarn, if set, hears each warning that is shown.
	alsoWarn diag.Warner
	// actions, bridge and vaults are set once a project is open.
	actions  *action.Catalog
	bridge   *python.Bridge
	vaults   vault.Keyring
	headroom []byte
	// defaultForks is zero where the user has chosen the number.
	defaultForks int
	// again is true in a run's second pass, which has the passwords of the first.
	again bool
	// tally and progress belong to the sinks of the current run. The second is nil off a terminal.
	tally    *report.Tally
	progress *report.Progress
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
	d.Terminal = term.IsTerminal(int(a.stdout.Fd())) || term.IsTerminal(int(a.stderr.Fd()))
	if columns, _, err := term.GetSize(int(a.stdout.Fd())); err == nil {
		d.Columns = columns - 1
	}
	if config.ForceColor.In(cfg) || !config.NoColor.In(cfg) && os.Getenv("NO_COLOR") == "" && term.IsTerminal(int(a.stdout.Fd())) {
		d.Palette = palette(cfg)
	}
	if path := config.LogPath.In(cfg); path != "" {
		log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err == nil {
			d.Log, d.LogUser, d.LogVerbosity = log, os.Getenv("USER"), config.LogVerbosity.In(cfg)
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
	return a.linked
}

// release ends what a command, or one pass of a run, has started.
func (a *app) release() {
	if a.progress != nil {
		a.progress.Close()
	}
	if a.bridge != nil {
		a.bridge.Close()
	}
}

func (a *app) warn(w diag.Warning) {
	if a.display.Warn(w); a.alsoWarn != nil {
		a.alsoWarn(w)
	}
}

func palette(cfg *config.Config) report.Palette {
	color := func(key config.Key[string]) string { return report.Color(key.In(cfg)) }
	return report.Palette{
		OK: color(config.ColorOK), Changed: color(config.ColorChanged), Skip: color(config.ColorSkip), Error: color(config.ColorError),
		Unreachable: color(config.ColorUnreachable), Warn: color(config.ColorWarn), Deprecate: color(config.ColorDeprecate),
		Verbose: color(config.ColorVerbose), Debug: report.Color("dark gray"), Included: color(config.ColorIncluded),
		DiffAdd: color(config.ColorDiffAdd), DiffRemove: color(config.ColorDiffRemove), DiffLines: color(config.ColorDiffLines),
	}
}

// showVersion starts as Ansible's does, since programs read the release from that line.
func (a *app) showVersion(name string) {
	self, _ := os.Executable()
	a.display.Print("", strings.Join([]string{
		fmt.Sprintf("%s [core %s]", name, version.Ansible()),
		"  config file = " + cmp.Or(a.cfg.File, "None"),
		"  configured module search path = " + value.Repr(value.Of(config.ModulePath.In(a.cfg))),
		"  ansible collection location = " + strings.Join(config.CollectionsPaths.In(a.cfg), ":"),
		"  executable location = " + self,
		fmt.Sprintf("  muster version = %s (%s %s/%s)", version.Muster(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
	}, "\n"))
}

// interactive reports whether standard input is a terminal.
func (a *app) interactive() bool { return term.IsTerminal(int(a.stdin.Fd())) }

// ask shows a prompt and reads a line of standard input. At the end of the input it returns [action.ErrNoTerminal].
func (a *app) ask(ctx context.Context, prompt string, echo bool) (string, error) {
	defer a.display.Asking()()
	if a.lines == nil {
		a.lines = bufio.NewReader(a.stdin)
	}
	if !echo && a.interactive() {
		// The echo goes off before the prompt appears, so that nothing typed in answer to it can be shown.
		restore, err := hideTyping(int(a.stdin.Fd()))
		if err != nil {
			return "", err
		}
		defer restore()
		defer fmt.Fprintln(a.stderr)
	}
	fmt.Fprint(a.stderr, prompt)
	type reply struct {
		line string
		err  error
	}
	replies := make(chan reply, 1)
	go func() {
		line, err := a.lines.ReadString('\n')
		replies <- reply{line, err}
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case r := <-replies:
		if errors.Is(r.err, io.EOF) {
			if r.err = nil; r.line == "" {
				r.err = action.ErrNoTerminal
			}
		}
		return strings.TrimRight(r.line, "\r\n"), r.err
	}
}
