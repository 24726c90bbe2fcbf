package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/shell"
	"github.com/muster/muster/internal/vault"
)

func (t *vaultTool) create(ctx context.Context, files []string) error {
	file := files[0]
	if !t.skipTTYCheck && !term.IsTerminal(int(t.stdout.Fd())) {
		return optionsErrorf("not a tty, editor cannot be opened")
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
	defer os.RemoveAll(dir)
	scratch := filepath.Join(dir, filepath.Base(file))
	if err := os.WriteFile(scratch, plaintext, 0o600); err != nil {
		return err
	}
	for {
		if err := t.runInTerminal(ctx, config.Editor.In(t.cfg), nil, scratch); err != nil {
			return fmt.Errorf("the editor failed, so nothing was saved: %w", err)
		}
		edited, err := os.ReadFile(scratch)
		if err == nil {
			edited, err = seal(edited)
		}
		if old, _ := os.ReadFile(file); err == nil && !bytes.Equal(old, edited) {
			err = t.write(file, edited)
		}
		if err == nil || !t.interactive() {
			return err
		}
		t.display.Error(errors.New(err.Error())) // without its place, which is in the copy
		if answer, _ := t.app.ask(ctx, "Edit it again, or lose the changes? [E/l] ", true); ctx.Err() != nil || strings.EqualFold(answer, "l") {
			return exitError
		}
	}
}

// runInTerminal runs a program that a setting names, such as an editor or a pager. Without input it reads the terminal.
// The program gets Ctrl-C from the terminal itself, and decides what that means.
func (a *app) runInTerminal(ctx context.Context, command string, input []byte, args ...string) error {
	words, err := shell.Split(command)
	if err != nil || len(words) == 0 {
		return fmt.Errorf("%q is not a command", command)
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), words[0], append(words[1:], args...)...)
	if cmd.Stdin, cmd.Stdout, cmd.Stderr = a.stdin, a.stdout, a.stderr; input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	if _, set := os.LookupEnv("LESS"); !set {
		cmd.Env = append(os.Environ(), "LESS=FRSX") // leave at once if it all fits
	}
	return cmd.Run()
}

// page shows text through the pager on a terminal, and otherwise writes it as it is, with a final line break.
func (a *app) page(ctx context.Context, text string) error {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if term.IsTerminal(int(a.stdout.Fd())) && a.runInTerminal(ctx, config.Pager.In(a.cfg), []byte(text)) == nil {
		return nil
	}
	_, err := a.stdout.WriteString(text)
	return err
}
