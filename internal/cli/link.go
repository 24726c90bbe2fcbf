package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/userfile"
)

func linkCommand(a *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "link DIR", Short: "Make links to muster under the names of Ansible's commands", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.link(args[0], force) },
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "replace whatever has one of those names there")
	return cmd
}

func (a *app) link(dir string, force bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var missing []string
	for _, c := range commands() {
		path := filepath.Join(dir, c.ansibleName)
		// A link named ansible-console could only start the command whose place it takes.
		if c.ansibleName == "" || c.name == "console" || userfile.Same(path, self) {
			continue
		}
		if _, err := os.Lstat(path); err == nil && !force {
			return diag.Errorf("", diag.Pos{}, "%s exists and is not muster, so no link was made.", path).
				WithHint("Choose another folder and put it first in PATH, or replace the file with --force.")
		}
		missing = append(missing, path)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, path := range missing {
		_ = os.Remove(path) // if it stays, the link fails and says so
		if err := os.Symlink(self, path); err != nil {
			return err
		}
		a.Display.Print("", fmt.Sprintf("%s -> %s", path, self))
	}
	return nil
}
