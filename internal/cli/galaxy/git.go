package galaxy

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
)

func (in *Installer) git(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	if in.Servers[0].Insecure {
		cmd.Env = append(os.Environ(), "GIT_SSL_NO_VERIFY=1")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, urlcreds.RedactText(strings.TrimSpace(string(out))))
	}
	return nil
}

// clone checks a reference of a git repository out into a new tree.
func (in *Installer) clone(ctx context.Context, source, reference string) (string, error) {
	tree, err := in.newTree()
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(reference, "-") {
		return "", fmt.Errorf("'%s' is not a git reference", reference)
	}
	login, err := urlcreds.ForGit(source, os.Getenv, func() (string, error) { return filepath.Abs(filepath.Dir(tree)) })
	if err != nil {
		return "", err
	}
	git := func(args ...string) error { return in.git(ctx, slices.Concat(login.Options, args)...) }
	if reference == "" || reference == anyVersion {
		err = git("clone", "--quiet", "--", login.URL, tree)
	} else if err = git("clone", "--quiet", "--no-checkout", "--", login.URL, tree); err == nil {
		err = git("-C", tree, "checkout", "--quiet", reference, "--")
	}
	if err != nil {
		return "", fmt.Errorf("git could not get %s: %w", urlcreds.Redact(source), err)
	}
	return tree, login.Restore(filepath.Join(tree, ".git/config"))
}

// export returns a new tree with what git would put in an archive, which heeds export-ignore and export-subst.
func (in *Installer) export(ctx context.Context, repository string) (string, error) {
	archive, err := filepath.Abs(repository + ".tar")
	if err == nil {
		err = in.git(ctx, "-C", repository, "archive", "--output", archive, "HEAD")
	}
	if err != nil {
		return "", fmt.Errorf("git could not make an archive: %w", err)
	}
	return in.fetchArchive(ctx, nil, archive, "")
}
