// Package collection finds installed collections and the names inside them.
package collection

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// The two collections that are part of Ansible itself. Legacy is builtin with the user's own plugin folders in front.
const (
	Builtin = "ansible.builtin"
	Legacy  = "ansible.legacy"
)

// Split divides a qualified name such as community.general.ini_file into its collection and the rest.
func Split(name string) (collection, rest string, qualified bool) {
	parts := strings.SplitN(name, ".", 3)
	if len(parts) < 3 || !isWord(parts[0]) || !isWord(parts[1]) || strings.ContainsRune(parts[2], filepath.Separator) {
		return "", name, false
	}
	return parts[0] + "." + parts[1], parts[2], true
}

// Short drops the prefix from the name of something that is part of Ansible itself.
func Short(name string) string {
	if collection, rest, _ := Split(name); collection == Builtin || collection == Legacy {
		return rest
	}
	return name
}

func isWord(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// Path lists the folders that hold an ansible_collections folder, or are one. The first to have a collection wins.
type Path []string

const root = "ansible_collections"

// Dir returns the folder of a collection, given as namespace.name.
func (p Path) Dir(collection string) (string, bool) {
	namespace, name, _ := strings.Cut(collection, ".")
	if !isWord(namespace) || !isWord(name) {
		return "", false
	}
	for _, base := range p {
		if filepath.Base(base) != root {
			base = filepath.Join(base, root)
		}
		dir := filepath.Join(base, namespace, name)
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return dir, true
		}
	}
	return "", false
}

// Of returns the collection that a file lies in, or "".
func Of(path string) string {
	const marker = "/" + root + "/"
	at := strings.LastIndex(path, marker)
	if at < 0 {
		return ""
	}
	if parts := strings.SplitN(path[at+len(marker):], "/", 3); len(parts) == 3 {
		return parts[0] + "." + parts[1]
	}
	return ""
}
