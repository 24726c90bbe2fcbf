package userfile

import (
	"cmp"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/pathexpand"
)

// NotFoundError says where a file was looked for. It matches [fs.ErrNotExist].
type NotFoundError struct {
	Name  string
	Tried []string
}

func (e *NotFoundError) Error() string {
	text := "Could not find or access '" + e.Name + "'"
	if len(e.Tried) > 0 {
		text += "\nSearched in:\n\t" + strings.Join(e.Tried, "\n\t")
	}
	return text + " on the Ansible Controller.\n" +
		"If you are using a module and expect the file to exist on the remote, see the remote_src option"
}

func (e *NotFoundError) Unwrap() error { return fs.ErrNotExist }

// Find looks for a file or folder that a task names. In each folder of search, which ends with the playbook's, it
// tries subdir/name and then name. A name that starts with / or ~ is not searched for. The error is a
// *[NotFoundError].
func (l *Loader) Find(search []string, subdir, name string) (string, error) {
	path, err := l.find(search, subdir, name, false)
	l.Used.note(path)
	return path, err
}

// FindInRole is [Loader.Find] for a lookup in a role. Before a folder that lies directly in one called tasks, it tries that.
func (l *Loader) FindInRole(search []string, subdir, name string) (string, error) {
	return l.find(search, subdir, name, true)
}

func (l *Loader) find(search []string, subdir, name string, inRole bool) (string, error) {
	if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") {
		path := Expand(name, os.LookupEnv)
		if err := cmp.Or(l.CheckPath(name), l.CheckPath(path)); err != nil {
			return "", err
		} else if Exists(path) {
			return filepath.Clean(path), nil
		}
		return "", &NotFoundError{Name: name}
	}
	missing := &NotFoundError{Name: name}
	for _, dir := range search {
		// Joining would clean the path, and a/../b is not b where a is a link or is missing.
		candidates := []string{filepath.Join(dir, subdir) + "/" + name, filepath.Clean(dir) + "/" + name}
		if subdir == "" {
			candidates = candidates[1:]
		}
		if above := filepath.Dir(dir); inRole && filepath.Base(above) == "tasks" {
			candidates = append([]string{filepath.Join(above, "..", subdir) + "/" + name, above + "/" + name}, candidates...)
		}
		for _, path := range candidates {
			if err := l.CheckPath(path); err != nil {
				return "", err
			} else if name != "" && Exists(path) {
				return path, nil
			}
			missing.Tried = append(missing.Tried, path)
		}
	}
	return "", missing
}

// Exists reports whether a path leads to something.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Expand replaces $NAME, ${NAME} and a leading ~ or ~user in a path on the controller. What is unknown stays.
func Expand(path string, lookupEnv func(string) (string, bool)) string {
	return pathexpand.All(path, lookupEnv, HomeOf)
}

// Abs returns a path that the user gave, expanded and from the root. No path stays none.
func Abs(path string) string {
	if path != "" {
		path, _ = filepath.Abs(Expand(path, os.LookupEnv)) // without a working folder, not even the settings have been read
	}
	return path
}

// HomeOf returns the home folder of an account on the controller, or for "" that of the current one.
func HomeOf(name string) (string, bool) {
	account, err := user.Current()
	if name != "" {
		account, err = user.Lookup(name)
	}
	if err != nil {
		return "", false
	}
	return account.HomeDir, true
}

// VarsExtensions returns the extensions that mark a file of variables.
func (l *Loader) VarsExtensions() []string {
	if l.Extensions == nil {
		return []string{".yml", ".yaml", ".json"}
	}
	return l.Extensions
}

// VarsFiles returns the files that hold the variables called name in dir, in the order in which they apply. Only the
// first of name, name.yml, name.yaml and name.json that exists counts. If that is a folder, it stands for the
// variable files under it.
func (l *Loader) VarsFiles(dir, name string) ([]string, error) {
	for _, extension := range slices.Concat([]string{""}, l.VarsExtensions()) {
		path := filepath.Join(dir, name+extension)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return l.varsUnder(path, []fs.FileInfo{info})
		} else if err == nil {
			return []string{path}, nil
		}
	}
	return nil, nil
}

func (l *Loader) varsUnder(dir string, ancestors []fs.FileInfo) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		path, extension := filepath.Join(dir, name), filepath.Ext(name)
		switch info, err := os.Stat(path); {
		case err != nil || strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~"):
		case info.Mode().IsRegular() && (extension == "" || slices.Contains(l.VarsExtensions(), extension)):
			files = append(files, path)
		case info.IsDir() && extension == "":
			if slices.ContainsFunc(ancestors, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
				return nil, diag.Errorf(diag.Variables, diag.Pos{File: path}, "This link leads back to a folder that contains it.")
			}
			inner, err := l.varsUnder(path, append(ancestors, info))
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
		}
	}
	return files, nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
