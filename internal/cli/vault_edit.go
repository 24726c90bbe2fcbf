package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/secret/vault"
)

func (t *vaultTool) create(ctx context.Context, files []string) error {
	file := files[0]
	if !t.skipTTYCheck && !t.Watched() {
		return exit.Optionsf("not a tty, editor cannot be opened")
	}
	if _, err := os.Stat(file); err == nil {
		return fmt.Errorf("%s exists, please use 'edit' instead", file)
	}
	secret, err := t.newSecret(ctx)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err != nil {
		return err
	}
	return t.inEditor(ctx, file, nil, func(edited []byte) ([]byte, error) { return t.seal(edited, secret) })
}

func (t *vaultTool) edit(ctx context.Context, files []string) error {
	ring, err := t.passwords(ctx, false)
	if err != nil {
		return err
	}
	var chosen *vault.Secret
	if t.encryptID != "" {
		secret, err := t.choose(ring)
		if chosen = &secret; err != nil {
			return err
		}
	}
	for _, file := range files {
		if err := t.editFile(ctx, file, ring, chosen); err != nil {
			return fmt.Errorf("%w for %s", err, file)
		}
	}
	return nil
}

func (t *vaultTool) editFile(ctx context.Context, file string, ring vault.Keyring, chosen *vault.Secret) error {
	data, err := t.read(file)
	if err != nil {
		return err
	}
	if !vault.IsEncrypted(data) {
		draft, err := ring.OpenInline(data, file)
		if err != nil {
			return err
		}
		return t.inEditor(ctx, file, draft.Text, func(edited []byte) ([]byte, error) { return draft.Seal(edited, chosen) })
	}
	plaintext, secret, err := ring.Decrypt(data)
	if err != nil {
		return err
	}
	return t.inEditor(ctx, file, plaintext, func(edited []byte) ([]byte, error) {
		if chosen == nil && bytes.Equal(edited, plaintext) {
			return data, nil
		}
		return t.seal(edited, *cmp.Or(chosen, &secret))
	})
}

// inEditor lets the user edit plaintext, and saves what seal makes of it. The editor works in a private folder, which
// also takes its swap and backup files away with it.
func (t *vaultTool) inEditor(ctx context.Context, file string, plaintext []byte, seal func([]byte) ([]byte, error)) error {
	dir, err := os.MkdirTemp("", "muster-vault-")
	if err != nil {
		return err
	}
	defer shred(dir)
	scratch := filepath.Join(dir, filepath.Base(file))
	if err := os.WriteFile(scratch, plaintext, 0o600); err != nil {
		return err
	}
	for {
		if err := t.RunProgram(ctx, config.Editor.In(t.Config), nil, scratch); err != nil {
			return fmt.Errorf("the editor failed, so nothing was saved: %w", err)
		}
		edited, err := os.ReadFile(scratch)
		if err == nil {
			edited, err = seal(edited)
		}
		if old, _ := os.ReadFile(file); err == nil && !bytes.Equal(old, edited) {
			err = t.write(file, edited)
		}
		if err == nil || !t.Interactive() {
			return err
		}
		t.Display.Error(errors.New(err.Error())) // without its place, which is in the copy
		if answer, _ := t.Ask(ctx, "Edit it again, or lose the changes? [E/l] ", true); ctx.Err() != nil || strings.EqualFold(answer, "l") {
			return exit.Failure
		}
	}
}

// shred overwrites the files in a folder, as far as the file system allows, and removes it.
func shred(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			if f, err := os.OpenFile(filepath.Join(dir, entry.Name()), os.O_WRONLY, 0); err == nil {
				_, _ = f.Write(make([]byte, info.Size()))
				_ = cmp.Or(f.Sync(), f.Close())
			}
		}
	}
	_ = os.RemoveAll(dir)
}
