package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/python"
)

func consoleCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "console", Short: "Start Ansible's own ansible-console", DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error { return a.handOver("console", "a console") },
	}
}

// handedOver names the variable that holds the command line which was given to Ansible.
const handedOver = "MUSTER_HANDED_OVER"

// handOver has the user's own Ansible take this process's place, with the same arguments. It returns only if that cannot be.
func (a *app) handOver(command, lacking string) error {
	return cmp.Or(a.tryHandOver(command), exit.Optionsf(
		"muster does not have %s, and found no ansible-%s of Ansible's to pass the command to. Install ansible-core, or set MUSTER_PYTHON to its Python.",
		lacking, command))
}

// tryHandOver is [app.handOver] that returns nil where Ansible's command is not to be found.
func (a *app) tryHandOver(command string) error {
	name, args := "ansible-"+command, os.Args[1:]
	if at := slices.Index(args, command); a.linked == nil && at >= 0 {
		args = slices.Delete(slices.Clone(args), at, at+1)
	}
	// A script of that name may do no more than start muster.
	line := strings.Join(append([]string{name}, args...), " ")
	tried := strings.Split(os.Getenv(handedOver), "\n")
	if tried[0] != strings.ReplaceAll(line, "\n", " ") {
		tried = []string{strings.ReplaceAll(line, "\n", " ")}
	}
	for _, path := range python.Commands(a.Config, name) {
		if !slices.Contains(tried, path) {
			env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, handedOver+"=") })
			err := syscall.Exec(path, append([]string{path}, args...), append(env, handedOver+"="+strings.Join(append(tried, path), "\n")))
			return diag.Errorf(diag.Config, diag.Pos{}, "%s cannot be started: %w", filepath.Clean(path), err)
		}
	}
	return nil
}
