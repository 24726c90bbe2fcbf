// Package tokenfile keeps a server's tokens and keys, each in a private file of its own.
package tokenfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/bom"
)

const minLength = 20

// Load reads the one word in a private file. If there is no such file, it makes one that holds fresh.
func Load(path, fresh string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(f, fresh)
		err = errors.Join(err, f.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("The token file %s is open to other accounts. Give it the mode 0600.", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	words := strings.Fields(bom.Trim(string(content)))
	if len(words) != 1 || len(words[0]) < minLength {
		return "", fmt.Errorf("The token file %s must hold one word of at least %d characters. Remove it to have one made.", path, minLength)
	}
	return words[0], nil
}
