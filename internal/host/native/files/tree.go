package files

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Entry is one thing in a tree that is being copied.
type Entry struct {
	Path   string `arg:"path"` // from the top of the tree
	Kind   string `arg:"kind" choices:"directory,file,link"`
	Perm   int64  `arg:"perm"`
	Target string `arg:"target"` // of a link
	// Content is a file's. On the wire, the files have the call's payloads, in order.
	Content wire.Payload
	// Modified is a file's time. It does not go on the wire.
	Modified time.Time
}

// Data returns the entry as an argument.
func (e Entry) Data() *value.Dict {
	return value.DictOf("path", e.Path, "kind", e.Kind, "perm", e.Perm, "target", e.Target)
}

// Perm returns a file's permissions, with the setuid, setgid and sticky bits.
func Perm(info fs.FileInfo) int64 { return int64(info.Sys().(*syscall.Stat_t).Mode & 0o7777) }

// Walk lists what is under a folder, each folder before its content. Where links are followed, one that leads nowhere
// or to a folder above it stays a link.
func Walk(root string, followLinks bool) ([]Entry, error) {
	top, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	w := walker{root: root, followLinks: followLinks}
	err = w.folder("", []fs.FileInfo{top})
	return w.entries, err
}

type walker struct {
	root        string
	followLinks bool
	entries     []Entry
}

func (w *walker) folder(dir string, above []fs.FileInfo) error {
	names, err := os.ReadDir(join(w.root, dir))
	// Files come before folders, as Ansible copies them.
	slices.SortStableFunc(names, func(a, b fs.DirEntry) int { return cmp.Compare(a.Type()&fs.ModeDir, b.Type()&fs.ModeDir) })
	for i := 0; err == nil && i < len(names); i++ {
		err = w.visit(join(dir, names[i].Name()), above)
	}
	return err
}

func (w *walker) visit(name string, above []fs.FileInfo) error {
	path := join(w.root, name)
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if w.followLinks && info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Stat(path)
		if err == nil && !slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, target) }) {
			info = target
		}
	}
	entry := Entry{Path: name, Perm: Perm(info)}
	switch info.Mode().Type() {
	case fs.ModeDir:
		entry.Kind = "directory"
		w.entries = append(w.entries, entry)
		return w.folder(name, append(above, info))
	case fs.ModeSymlink:
		entry.Kind = "link"
		entry.Target, err = os.Readlink(path)
	case 0:
		entry.Kind, entry.Content, entry.Modified = "file", module.FilePayload(path, info.Size()), info.ModTime()
	default:
		return module.Failf("%s is not a file, a folder or a link, so it cannot be copied.", path)
	}
	w.entries = append(w.entries, entry)
	return err
}
