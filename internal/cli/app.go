package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
)

// app is what every command has: the operator, whose settings are read once the command line has been accepted.
type app struct {
	*run.Operator
	// linked is nil but under one of Ansible's command names.
	linked       *command
	wantsVersion bool
	configFile   string // empty for the first that is found
	// started is true once the command line has been accepted.
	started bool
}

// showVersion starts as Ansible's does, since programs read the release from that line.
func (a *app) showVersion() error {
	if err := a.Configure(a.configFile); err != nil {
		return err
	}
	self, _ := os.Executable()
	a.Display.Print("", strings.Join([]string{
		fmt.Sprintf("%s [core %s]", a.name(), version.Ansible()),
		"  config file = " + cmp.Or(a.Config.File, "None"),
		"  configured module search path = " + value.Repr(value.Of(config.ModulePath.In(a.Config))),
		"  ansible collection location = " + strings.Join(config.CollectionsPaths.In(a.Config), ":"),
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
	if a.Watched() && a.RunProgram(ctx, config.Pager.In(a.Config), []byte(text)) == nil {
		return nil
	}
	_, err := io.WriteString(a.Stdout, text)
	return err
}
