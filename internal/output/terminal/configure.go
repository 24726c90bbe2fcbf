package terminal

import (
	"cmp"
	"os"

	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/project/config"
)

// Configure sets the display up as the settings say. An error means only that nothing will be logged.
func (t *Terminal) Configure(cfg *config.Config) error {
	d := t.Display
	d.Verbosity, d.HideDeprecations = cmp.Or(d.Verbosity, config.Verbosity.In(cfg)), !config.DeprecationWarnings.In(cfg)
	d.VerboseToErr, d.Debug = config.VerboseToStderr.In(cfg), config.Debug.In(cfg)
	looks := t.Looks()
	if d.Terminal = looks.Stdout || looks.Stderr; looks.Columns > 0 {
		d.Columns = looks.Columns - 1
	}
	if config.ForceColor.In(cfg) || !config.NoColor.In(cfg) && os.Getenv("NO_COLOR") == "" && t.Watched() {
		d.Palette = palette(cfg)
	}
	path := config.LogPath.In(cfg)
	if path == "" {
		return nil
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err == nil {
		d.Log, d.LogUser, d.LogVerbosity = newStream(t.Stdout.ctx, log, d.Lose), os.Getenv("USER"), config.LogVerbosity.In(cfg)
	}
	return err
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
