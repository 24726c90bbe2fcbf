package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

// connectionPasswords fills in the passwords to log in and to become another user. It asks for none twice.
func (a *app) connectionPasswords(ctx context.Context, f *runFlags) (err error) {
	if f.hasPasswords {
		return nil
	}
	get := func(ask bool, prompt, file string, setting config.Key[string]) (string, error) {
		if ask {
			return a.ask(ctx, prompt, false)
		}
		if file == "" {
			file = setting.In(a.cfg)
		}
		if file == "" {
			return "", nil
		}
		return a.passwordFrom(ctx, file)
	}
	c, prompt := &f.connection, "BECOME password: "
	ask := f.askPass || config.AskPass.In(a.cfg)
	if c.Password, err = get(ask, "SSH password: ", f.passwordFile, config.ConnectionPasswordFile); err != nil {
		return err
	}
	if ask {
		prompt = "BECOME password[defaults to SSH password]: "
	}
	askBecome := f.askBecomePass || config.BecomeAskPass.In(a.cfg)
	c.BecomePassword, err = get(askBecome, prompt, f.becomePasswordFile, config.BecomePasswordFile)
	if ask && askBecome && c.BecomePassword == "" {
		c.BecomePassword = c.Password
	}
	f.hasPasswords = err == nil
	return err
}

// passwordFrom reads a password from standard input (-), from a file, or from the output of one that is executable.
func (a *app) passwordFrom(ctx context.Context, name string) (string, error) {
	path, err := filepath.Abs(userfile.Expand(name, os.LookupEnv))
	var data []byte
	switch info, statErr := os.Stat(path); {
	case name == "-":
		data, err = io.ReadAll(a.stdin)
	case err != nil || statErr != nil:
		err = errors.Join(err, statErr)
	case info.Mode().IsRegular() && info.Mode()&0o111 != 0:
		script := exec.CommandContext(ctx, path)
		script.Stdin, script.Stderr = a.stdin, a.stderr.file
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
