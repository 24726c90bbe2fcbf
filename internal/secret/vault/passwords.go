package vault

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/diag"
)

// Request says where the passwords of a run come from.
type Request struct {
	// IDs are each label@source or only a source: a file, a program, or the word prompt.
	IDs []string
	// Files are files or programs, without labels.
	Files []string
	// Ask adds a prompt, and AskIfNone does so only where there is no other source.
	Ask, AskIfNone bool
	// New asks for each typed password twice.
	New bool
	// DefaultID labels the sources that have no label. Empty stands for [DefaultID].
	DefaultID string
	MatchID   bool

	// Prompt reads a line without showing it.
	Prompt func(question string) (string, error)
	// Expand, if set, turns a path as it was written into one that can be opened.
	Expand func(path string) string
	Warn   diag.Warner
}

// Gather reads the passwords. A file that fails is only a warning where another source gives a password.
func (r Request) Gather(ctx context.Context) (Keyring, error) {
	ring := Keyring{MatchID: r.MatchID}
	sources := r.sources()
	type failure struct {
		id  string
		err error
	}
	var failures []failure
	for _, s := range sources {
		if s.from == "prompt" || s.from == plainPrompt {
			password, err := r.ask(s)
			if err != nil {
				return ring, err
			}
			ring.Secrets = append(ring.Secrets, Secret{s.id, password})
		} else if password, err := r.read(ctx, s, ring); err == nil {
			ring.Secrets = append(ring.Secrets, Secret{s.id, password})
		} else {
			failures = append(failures, failure{s.id, err})
		}
	}
	var fatal error
	if last := len(failures) - 1; len(ring.Secrets) == 0 && last >= 0 {
		failures, fatal = failures[:last], failures[last].err
	}
	for _, f := range failures {
		what := "Error in vault password file loading"
		if errors.Is(f.err, errNoFile) {
			what = "Error getting vault password file"
		}
		r.Warn.Warnf(diag.Pos{}, "%s (%s): %v", what, f.id, f.err)
	}
	return ring, fatal
}

var errNoFile = errors.New("was not found")

// plainPrompt is the source that asks without naming a label.
const plainPrompt = "prompt_ask_vault_pass"

type source struct{ id, from string }

func (r Request) sources() []source {
	unlabelled := cmp.Or(r.DefaultID, DefaultID)
	var sources []source
	for _, text := range r.IDs {
		id, from, labelled := strings.Cut(text, "@")
		if !labelled {
			id, from = "", text
		}
		sources = append(sources, source{cmp.Or(id, unlabelled), from})
	}
	for _, file := range r.Files {
		sources = append(sources, source{unlabelled, file})
	}
	if r.Ask || r.AskIfNone && len(sources) == 0 {
		sources = append(sources, source{unlabelled, plainPrompt})
	}
	return sources
}

func failf(format string, args ...any) error {
	return diag.Errorf(diag.Config, diag.Pos{}, format, args...)
}

func (r Request) ask(s source) (string, error) {
	questions := []string{"Vault password (" + s.id + "): "}
	switch {
	case r.Prompt == nil:
		return "", failf("There is no terminal on which to ask for the vault password.")
	case r.New && s.from == plainPrompt:
		questions = []string{"New Vault password: ", "Confirm New Vault password: "}
	case r.New:
		questions = []string{"New vault password (" + s.id + "): ", "Confirm new vault password (" + s.id + "): "}
	case s.from == plainPrompt:
		questions = []string{"Vault password: "}
	}
	password := ""
	for _, question := range questions {
		answer, err := r.Prompt(question)
		switch answer = strings.TrimSpace(answer); {
		case err != nil:
			return "", failf("Could not read the vault password for '%s': %w", s.id, err)
		case answer == "":
			return "", failf("Invalid vault password was provided")
		case password != "" && answer != password:
			return "", failf("Passwords do not match")
		}
		password = answer
	}
	return password, nil
}

// read gets a password from a file or a program. The file may itself be a vault that an earlier password opens.
func (r Request) read(ctx context.Context, s source, earlier Keyring) (string, error) {
	path := s.from
	if r.Expand != nil {
		path = r.Expand(path)
	}
	path, _ = filepath.Abs(path)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", failf("The vault password file %s %w", path, errNoFile)
	case err == nil && info.IsDir():
		return "", failf("The vault password file provided '%s' can not be a directory", path)
	case err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0:
		return runScript(ctx, path, s.id)
	}
	content, err := os.ReadFile(path)
	if err == nil && IsEncrypted(content) {
		content, _, err = earlier.Decrypt(content)
	}
	if err != nil {
		return "", failf("Could not read vault password file %s: %w", path, err)
	}
	if content = bytes.Trim(content, " \t\r\n\v\f"); len(content) == 0 {
		return "", failf("Invalid vault password was provided from file (%s)", path)
	}
	return string(content), nil
}

// unknownID is the exit code with which a client script says that it has no password for a label.
const unknownID = 2

// runScript runs a program that prints a password. One whose name ends in -client is told the label.
func runScript(ctx context.Context, path, id string) (string, error) {
	cmd := exec.CommandContext(ctx, path)
	isClient := strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "-client")
	if isClient {
		cmd.Args = append(cmd.Args, "--vault-id", id)
	}
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr // it may have to ask the user to unlock a key
	out, err := cmd.Output()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case exited && isClient && exit.ExitCode() == unknownID:
		return "", failf("Vault password client script %s did not find a secret for vault-id=%s", path, id)
	case exited:
		return "", failf("Vault password script %s returned non-zero (%d)", path, exit.ExitCode())
	case err != nil:
		return "", failf("Problem running vault password script %s (%w). "+
			"If this is not a script, remove the executable bit from the file.", path, err)
	}
	if out = bytes.Trim(out, "\r\n"); len(out) == 0 {
		return "", failf("Invalid vault password was provided from script (%s)", path)
	}
	return string(out), nil
}
