// Package userfile reads the user's own files: the only ones whose text is trusted as templates.
package userfile

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/secret/vault"
)

// Loader reads, decrypts and parses files, and remembers what it read. It is safe for concurrent use. The zero Loader
// is ready; set its fields before the first call.
type Loader struct {
	// Context, if set, ends the wait for a pipe.
	Context    context.Context
	Keyring    vault.Keyring
	Duplicates yaml.Duplicates
	// Extensions are those of variable files. Nil stands for .yml, .yaml and .json.
	Extensions []string
	Warn       diag.Warner
	// Used notes each file that is read or found.
	Used Stamps
	// Guards are asked before a path is looked at.
	Guards []Guard
	// SkipSealed has a file of data that no password opens count as empty.
	SkipSealed bool
	// Secrets gathers what must not be shown: the plaintext of each vault that is opened, and all that the run adds.
	Secrets mask.Secrets

	sealed     sync.Map // path → nil
	documents  sync.Map // path → *document
	streams    sync.Map // path → *stream
	plaintexts sync.Map // ciphertext → func() (string, error)
}

// document is a file's content, with its meaning worked out at most once.
type document struct {
	content []byte
	parse   func() (any, error)
}

// Data returns the content of a trusted YAML or JSON file, decrypted if need be. The result is shared: do not change
// it. A missing file is an error that matches [os.ErrNotExist].
//
// Every call reads the file, and only the parsing is saved, because a task can rewrite a file twice within one tick of
// the file system's clock.
func (l *Loader) Data(path string) (any, error) {
	data, _, err := l.DataOrVault(path)
	return data, err
}

// DataOrVault is [Loader.Data], and also tells whether the file is encrypted.
func (l *Loader) DataOrVault(path string) (data any, encrypted bool, err error) {
	content, err := l.read(path)
	if err != nil {
		return nil, false, err
	}
	data, err = l.document(content, path).parse()
	return data, vault.IsEncrypted(content), err
}

// document returns the one that was made of this content before, or else a new one.
func (l *Loader) document(content []byte, path string) *document {
	fresh := &document{content, sync.OnceValues(func() (any, error) { return l.parseFile(content, path) })}
	if known, loaded := l.documents.LoadOrStore(path, fresh); loaded {
		if known := known.(*document); bytes.Equal(known.content, content) {
			return known
		}
		l.documents.Store(path, fresh)
	}
	return fresh
}

func (l *Loader) parseFile(content []byte, path string) (any, error) {
	plaintext, err := l.open(content, path)
	if err != nil && l.SkipSealed {
		l.sealed.Store(path, nil)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	options := l.Options(path)
	options.Encrypted = vault.IsEncrypted(content)
	data, err := yaml.Parse(plaintext, options)
	if options.Encrypted {
		l.Secrets.AddValue(data)
		l.Secrets.AddQuoted(err, string(plaintext))
	}
	return data, err
}

// Sealed lists the files that [Loader.SkipSealed] has passed over.
func (l *Loader) Sealed() (paths []string) {
	for path := range l.sealed.Range {
		paths = append(paths, path.(string))
	}
	slices.Sort(paths)
	return paths
}

// Parse reads trusted YAML or JSON that is not in a file, such as the argument of -e. The name stands in positions.
func (l *Loader) Parse(text, name string) (any, error) {
	return l.parseFile([]byte(text), name)
}

// Options returns the options with which the loader parses a trusted source.
func (l *Loader) Options(name string) yaml.Options {
	return yaml.Options{File: name, Trusted: true, Vault: l.Decrypt, Duplicates: l.Duplicates, Warn: l.Warn}
}

// Bytes returns the content of a file, decrypted if it is a vault.
func (l *Loader) Bytes(path string) ([]byte, error) {
	content, _, err := l.Read(path)
	return content, err
}

// Read is [Loader.Bytes], and also tells whether the file is a vault.
func (l *Loader) Read(path string) (content []byte, encrypted bool, err error) {
	if content, err = l.read(path); err != nil {
		return nil, false, err
	}
	encrypted = vault.IsEncrypted(content)
	content, err = l.open(content, path)
	return content, encrypted, err
}

// Encrypted reports whether a file is a vault, from its first bytes. What cannot be read is not one, nor is a pipe,
// whose bytes would then be gone.
func Encrypted(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 32)
	n, _ := file.Read(head)
	return vault.IsEncrypted(head[:n])
}

func (l *Loader) open(content []byte, path string) ([]byte, error) {
	if !vault.IsEncrypted(content) {
		return content, nil
	}
	plaintext, err := l.Decrypt(string(content))
	if err != nil {
		return nil, diag.Locate(err, diag.Config, diag.Pos{File: path}) // the fault is in the passwords, not in the file
	}
	return []byte(plaintext), nil
}

// Decrypt opens a vault with the run's passwords, once however often it is asked, and notes the result as a secret.
func (l *Loader) Decrypt(ciphertext string) (string, error) {
	once, _ := l.plaintexts.LoadOrStore(ciphertext, sync.OnceValues(func() (string, error) {
		plaintext, _, err := l.Keyring.Decrypt([]byte(ciphertext))
		if errors.Is(err, vault.ErrNoSecrets) {
			return "", &diag.Error{Err: err, Hint: "Give the password with --vault-password-file, --vault-id or -J."}
		}
		l.Secrets.Add(string(plaintext))
		return string(plaintext), err
	}))
	return once.(func() (string, error))()
}
