package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/secret/vault"
)

// VaultSources say where the passwords of vaults come from, beside the settings.
type VaultSources struct {
	IDs, Files []string
	Ask        bool
	// Optional does without the passwords that only the settings name, where those cannot be had without asking.
	// A file of data that is then left unopened counts as empty.
	Optional bool
}

// Keyring reads the vault passwords. It asks for none twice.
func (o *Operator) Keyring(ctx context.Context, from VaultSources) (ring vault.Keyring, err error) {
	key := fmt.Sprintf("%q %q %t", from.IDs, from.Files, from.Ask)
	ring, known := o.keyrings[key]
	if known {
		return ring, nil
	}
	request := o.VaultRequest(ctx, from)
	optional := from.Optional && !from.Ask && len(from.IDs)+len(from.Files) == 0
	if optional {
		request.Ask, request.Warn = false, nil
		request.IDs = slices.DeleteFunc(request.IDs, func(id string) bool { return strings.HasSuffix("@"+id, "@prompt") })
	}
	if ring, err = request.Gather(ctx); err != nil && !optional {
		return ring, err
	}
	if o.keyrings == nil {
		o.keyrings = map[string]vault.Keyring{}
	}
	o.keyrings[key] = ring
	return ring, nil
}

// VaultRequest returns the way to gather the vault passwords.
func (o *Operator) VaultRequest(ctx context.Context, from VaultSources) vault.Request {
	request := vault.Request{
		IDs: slices.Concat(config.VaultIdentityList.In(o.Config), from.IDs), Files: slices.Clip(from.Files),
		Ask:       from.Ask || config.AskVaultPass.In(o.Config),
		DefaultID: config.VaultIdentity.In(o.Config), MatchID: config.VaultIDMatch.In(o.Config),
		Prompt: func(question string) (string, error) { return o.Ask(ctx, question, false) },
		Expand: func(path string) string { return userfile.Expand(path, o.Config.LookupEnv) },
		Warn:   o.Warn,
	}
	if file := config.VaultPasswordFile.In(o.Config); file != "" {
		request.Files = append(request.Files, file)
	}
	return request
}

// LoginSources say where the passwords to log in and to become another user come from, beside the settings.
type LoginSources struct {
	Ask, AskBecome   bool
	File, BecomeFile string
	// None leaves even the settings out.
	None bool
}

type loginPasswords struct{ login, become string }

// LoginPasswords returns the passwords to log in and to become another user. It asks for none twice.
func (o *Operator) LoginPasswords(ctx context.Context, from LoginSources, becomeMethod string) (login, become string, err error) {
	if from.None {
		return "", "", nil
	} else if o.login != nil {
		return o.login.login, o.login.become, nil
	}
	get := func(ask bool, prompt, file string, setting config.Key[string]) (string, error) {
		if ask {
			return o.Ask(ctx, prompt, false)
		}
		if file == "" {
			file = setting.In(o.Config)
		}
		if file == "" {
			return "", nil
		}
		return o.passwordFrom(ctx, file)
	}
	method := "BECOME"
	if !config.AgnosticBecomePrompt.In(o.Config) {
		method = strings.ToUpper(cmp.Or(becomeMethod, config.BecomeMethod.In(o.Config)))
	}
	ask, prompt := from.Ask || config.AskPass.In(o.Config), method+" password: "
	if login, err = get(ask, "SSH password: ", from.File, config.ConnectionPasswordFile); err != nil {
		return "", "", err
	}
	if ask {
		prompt = method + " password[defaults to SSH password]: "
	}
	askBecome := from.AskBecome || config.BecomeAskPass.In(o.Config)
	if become, err = get(askBecome, prompt, from.BecomeFile, config.BecomePasswordFile); err != nil {
		return "", "", err
	}
	if ask && askBecome && become == "" {
		become = login
	}
	o.login = &loginPasswords{login, become}
	return login, become, nil
}

// passwordFrom reads a password from standard input (-), from a file, or from the output of one that is executable.
func (o *Operator) passwordFrom(ctx context.Context, name string) (string, error) {
	path, err := filepath.Abs(userfile.Expand(name, os.LookupEnv))
	var data []byte
	switch info, statErr := os.Stat(path); {
	case name == "-":
		data, err = io.ReadAll(o.Stdin)
	case err != nil || statErr != nil:
		err = errors.Join(err, statErr)
	case info.Mode().IsRegular() && info.Mode()&0o111 != 0:
		script := exec.CommandContext(ctx, path)
		script.Stdin, script.Stderr = o.Stdin, o.Stderr.File
		data, err = script.Output()
	default:
		data, err = os.ReadFile(path)
	}
	password := strings.Trim(string(data), "\r\n")
	if err == nil && password == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", diag.Errorf(diag.Config, diag.Pos{}, "The password file %s gave no password: %w", name, err)
	}
	return password, nil
}
