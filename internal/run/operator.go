package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/secret/vault"
)

// Operator is whoever asks for runs: their terminal, their settings, and the passwords that they have given. A process
// has one, however many runs it makes.
type Operator struct {
	*terminal.Terminal
	// Config is nil until [Operator.Configure] has succeeded.
	Config *config.Config
	// AsAnsible is true under one of Ansible's command names.
	AsAnsible bool
	// OnWarning, if set, hears each warning that is shown.
	OnWarning diag.Warner
	// HideWarnings leaves the showing of warnings to OnWarning.
	HideWarnings bool
	// Cluster is nil but on a worker.
	Cluster Cluster

	// stop is set by [Operator.StopAfterBatch].
	stop     atomic.Bool
	keyrings map[string]vault.Keyring
	// login is nil until those passwords have been fetched.
	login *loginPasswords
}

// Configure reads the settings: from a file or, if that is empty, from the first that is found.
func (o *Operator) Configure(file string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if o.Cluster != nil {
		o.Config, err = config.LoadFile(os.Environ(), dir, o.Cluster.ConfigFile())
	} else if file != "" {
		o.Config, err = config.LoadFile(os.Environ(), dir, file)
	} else {
		o.Config, err = config.Load(os.Environ(), dir)
	}
	if err != nil {
		return exit.With(exit.Options, err)
	}
	if o.Cluster != nil {
		o.Cluster.Configured(o)
	}
	if err := o.Terminal.Configure(o.Config); err != nil {
		o.Warn(diag.Warning{Msg: "Nothing is logged, since the log file cannot be written: " + err.Error()})
	}
	for _, w := range o.Config.Warnings {
		o.Warn(w)
	}
	return nil
}

// StopAfterBatch has the run that is under way end before its next batch. It may be called from any goroutine.
func (o *Operator) StopAfterBatch() { o.stop.Store(true) }

// NameConfigFile says, under -v, which file is in force.
func (o *Operator) NameConfigFile() {
	if o.Config.File != "" {
		o.Display.Verbose(1, "Using "+o.Config.File+" as config file")
	} else {
		o.Display.Verbose(1, "No config file found; using defaults")
	}
}

// exactOutput reports whether the console is to show Ansible's text and nothing more.
func (o *Operator) exactOutput() bool {
	if config.ExactOutput.IsSet(o.Config) {
		return config.ExactOutput.In(o.Config)
	}
	return o.AsAnsible
}

// Warn shows a warning.
func (o *Operator) Warn(w diag.Warning) {
	if !o.HideWarnings {
		o.Display.Warn(w)
	}
	if o.OnWarning != nil {
		o.OnWarning(w)
	}
}

// Ask shows a prompt and reads a line. At the end of the input it returns [action.ErrNoTerminal].
func (o *Operator) Ask(ctx context.Context, prompt string, echo bool) (string, error) {
	line, err := o.Terminal.Ask(ctx, prompt, echo)
	if errors.Is(err, io.EOF) {
		err = action.ErrNoTerminal
	}
	return line, err
}

// Report shows an error, if that is still to do, and returns its exit code.
func (o *Operator) Report(err error) exit.Code { return exit.Report(err, o.Display.Error) }

// Finish is [Operator.Report] for the end of a command, which has failed if some of its output was lost. A failure of
// its own keeps its code.
func (o *Operator) Finish(err error) exit.Code {
	lost := o.Display.Lost()
	if lost == nil {
		return o.Report(err)
	}
	if errors.Is(err, lost) {
		err = nil
	}
	if errors.Is(lost, syscall.EPIPE) { // the reader, such as head, wanted no more
		return cmp.Or(o.Report(err), exit.BrokenPipe)
	}
	return cmp.Or(o.Report(err), o.Report(fmt.Errorf("Some of the output could not be written: %w", lost)))
}
