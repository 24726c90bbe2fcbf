package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/secret/vault"
)

// standardStream is the file name that stands for standard input or output.
const standardStream = "-"

// vaultTool is one run of an action of the vault command.
type vaultTool struct {
	*app
	sources                run.VaultSources
	output, encryptID      string
	newID, newPasswordFile string
	skipTTYCheck           bool
	names                  []string
	stdinName              string
	prompt, showInput      bool
}

func vaultCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "vault", Short: "Encrypt, decrypt and edit secrets"}
	t := &vaultTool{app: a}
	vaultFlags(cmd.PersistentFlags(), &t.sources)
	action := func(use, short string, args cobra.PositionalArgs, run func(context.Context, []string) error) *cobra.Command {
		sub := &cobra.Command{
			Use: use, Short: short, Args: args,
			RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
		}
		cmd.AddCommand(sub)
		return sub
	}
	create := action("create FILE", "Write a new encrypted file in an editor", cobra.ExactArgs(1), t.create)
	edit := action("edit FILE...", "Edit an encrypted file, or the inline values of a plain one", cobra.MinimumNArgs(1), t.edit)
	action("view FILE...", "Show encrypted files", cobra.MinimumNArgs(1), t.view)
	encrypt := action("encrypt [FILE...]", "Encrypt files", nil, t.encrypt)
	decrypt := action("decrypt [FILE...]", "Decrypt files", nil, t.decrypt)
	encryptString := action("encrypt_string [TEXT...]", "Encrypt text as an inline YAML value", nil, t.encryptStrings)
	rekey := action("rekey FILE...", "Change the password of encrypted files", cobra.MinimumNArgs(1), t.rekey)

	for _, sub := range []*cobra.Command{create, edit, encrypt, encryptString, rekey} {
		sub.Flags().StringVar(&t.encryptID, "encrypt-vault-id", "", "the `label` of the password to encrypt with")
	}
	for _, sub := range []*cobra.Command{encrypt, decrypt, encryptString} {
		sub.Flags().StringVar(&t.output, "output", "", "write to this `file`, or with - to standard output")
	}
	create.Flags().BoolVar(&t.skipTTYCheck, "skip-tty-check", false, "start the editor even without a terminal")
	rekey.Flags().StringVar(&t.newID, "new-vault-id", "", "the new password, as `LABEL@SOURCE`")
	rekey.Flags().StringVar(&t.newPasswordFile, "new-vault-password-file", "", "a `file` or script that gives the new password")
	flags := encryptString.Flags()
	flags.StringArrayVarP(&t.names, "name", "n", nil, "the variable's `name`, once for each text")
	flags.StringVar(&t.stdinName, "stdin-name", "", "the `name` of the variable that comes from standard input")
	flags.BoolVarP(&t.prompt, "prompt", "p", false, "ask for the text")
	flags.BoolVar(&t.showInput, "show-input", false, "show the text while it is typed")
	return cmd
}

// passwords gathers the passwords, asking for one where none is named. A new one is asked for twice.
func (t *vaultTool) passwords(ctx context.Context, isNew bool) (vault.Keyring, error) {
	if t.sources.Ask && len(t.sources.Files) > 0 {
		return vault.Keyring{}, exit.Usagef("--ask-vault-password is not allowed with --vault-password-file")
	}
	request := t.VaultRequest(ctx, t.sources)
	request.AskIfNone, request.New = true, isNew
	return request.Gather(ctx)
}

// choose picks the password to encrypt with.
func (t *vaultTool) choose(ring vault.Keyring) (vault.Secret, error) {
	var ids []string
	for _, secret := range ring.Secrets {
		ids = append(ids, secret.ID)
	}
	wanted := t.encryptID
	if wanted == "" {
		wanted = config.VaultEncryptIdentity.In(t.Config)
	}
	switch at := slices.Index(ids, wanted); {
	case at >= 0:
		return ring.Secrets[at], nil
	case wanted != "":
		return vault.Secret{}, diag.Errorf(diag.Config, diag.Pos{}, "Did not find a match for --encrypt-vault-id=%s in the known vault-ids %s",
			wanted, value.Repr(value.Of(ids)))
	case len(ids) > 1:
		return vault.Secret{}, exit.Optionsf(
			"The vault-ids %s are available to encrypt. Specify the vault-id to encrypt with --encrypt-vault-id", strings.Join(ids, ","))
	}
	return ring.Secrets[0], nil
}

func (t *vaultTool) newSecret(ctx context.Context) (vault.Secret, error) {
	ring, err := t.passwords(ctx, true)
	if err != nil {
		return vault.Secret{}, err
	}
	return t.choose(ring)
}

func (t *vaultTool) seal(plaintext []byte, secret vault.Secret) ([]byte, error) {
	if vault.IsEncrypted(plaintext) {
		return nil, errors.New("input is already encrypted")
	}
	return vault.Encrypt(plaintext, secret, []byte(config.VaultEncryptSalt.In(t.Config)))
}

func (t *vaultTool) encrypt(ctx context.Context, files []string) error {
	secret, err := t.newSecret(ctx)
	if err != nil {
		return err
	}
	return t.convert(files, "Encryption successful", func(data []byte) ([]byte, error) { return t.seal(data, secret) })
}

func (t *vaultTool) decrypt(ctx context.Context, files []string) error {
	ring, err := t.passwords(ctx, false)
	if err != nil {
		return err
	}
	return t.convert(files, "Decryption successful", func(data []byte) ([]byte, error) {
		plaintext, _, err := ring.Decrypt(data)
		return plaintext, err
	})
}

func (t *vaultTool) view(ctx context.Context, files []string) error {
	ring, err := t.passwords(ctx, false)
	for i := 0; i < len(files) && err == nil; i++ {
		var data []byte
		if data, err = t.read(files[i]); err != nil {
			break
		}
		if data, _, err = ring.Decrypt(data); err != nil {
			return fmt.Errorf("%w for %s", err, files[i])
		}
		err = t.page(ctx, string(data))
	}
	return err
}

func (t *vaultTool) rekey(ctx context.Context, files []string) error {
	if t.newID != "" && t.newPasswordFile != "" {
		return exit.Usagef("--new-vault-id is not allowed with --new-vault-password-file")
	}
	old, err := t.passwords(ctx, false)
	if err != nil {
		return err
	}
	request := t.VaultRequest(ctx, run.VaultSources{})
	if t.encryptID == "" && config.VaultEncryptIdentity.In(t.Config) == "" {
		request.IDs = nil
	}
	request.Files, request.Ask, request.AskIfNone, request.New = nil, false, true, true
	if t.newID != "" {
		request.IDs = append([]string{t.newID}, request.IDs...)
	} else if t.newPasswordFile != "" {
		request.Files = []string{t.newPasswordFile}
	}
	ring, err := request.Gather(ctx)
	if err != nil {
		return err
	}
	secret, err := t.choose(ring)
	if err == nil {
		err = t.convert(files, "", func(data []byte) ([]byte, error) {
			plaintext, _, err := old.Decrypt(data)
			if err != nil {
				return nil, err
			}
			return t.seal(plaintext, secret)
		})
	}
	if err == nil {
		fmt.Fprintln(t.Stderr, "Rekey successful")
	}
	return err
}

// convert rewrites files, or standard input. It converts all before it writes any, so that one wrong password does not
// leave a set of files half done.
func (t *vaultTool) convert(files []string, success string, f func([]byte) ([]byte, error)) error {
	if t.output != "" && len(files) > 1 {
		return exit.Optionsf("At most one input file may be used with the --output option")
	}
	if len(files) == 0 {
		files = []string{standardStream}
	}
	results := make([][]byte, len(files))
	for i, file := range files {
		data, err := t.read(file)
		if err != nil {
			return err
		}
		if results[i], err = f(data); err != nil {
			return fmt.Errorf("%w for %s", err, file)
		}
	}
	for i, file := range files {
		if t.output != "" {
			file = t.output
		}
		if err := t.write(file, results[i]); err != nil {
			return err
		}
	}
	t.tellTerminal(success)
	return nil
}

func (t *vaultTool) tellTerminal(text string) {
	if text != "" && t.Watched() {
		fmt.Fprintln(t.Stderr, text)
	}
}

func (t *vaultTool) read(file string) ([]byte, error) {
	if file != standardStream {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("unable to read source file (%s): %w", file, err)
		}
		return data, nil
	}
	if t.Interactive() {
		fmt.Fprintln(t.Stderr, "Reading from standard input. End it with Ctrl-D, twice if the last line is not complete.")
	}
	return t.ReadAll()
}

func (t *vaultTool) write(file string, data []byte) (err error) {
	if file == standardStream {
		_, err = t.Stdout.Write(data)
	} else if err = atomicfile.Write(file, data); err != nil {
		err = fmt.Errorf("the file %s is not writable: %w", file, err)
	}
	return err
}
