package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func (t *galaxyTool) addVerify(parent *cobra.Command) {
	flags := t.action(parent, "verify [COLLECTION...]", "Check that installed collections are as they were published", "collections-path", t.verify).Flags()
	flags.StringVarP(&t.requirements, "requirements-file", "r", "", "a `file` that lists what to verify")
	flags.BoolVarP(&t.installer.IgnoreErrors, "ignore-errors", "i", false, "go on after a collection that cannot be checked")
	flags.BoolVar(&t.installer.Offline, "offline", false, "compare each only with its own manifest")
	t.signatures.add(flags)
}

func (t *galaxyTool) verify(ctx context.Context, args []string) error {
	wanted, err := t.wanted(args, false)
	if err := cmp.Or(err, t.trust(wanted)); err != nil {
		return err
	}
	intact, err := t.connectInstaller().VerifyCollections(ctx, t.collectionFolders(), wanted.Collections)
	if err == nil && !intact {
		return errors.New("Not every collection is as it was published.")
	}
	return err
}
