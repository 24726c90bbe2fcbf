package files

import (
	"cmp"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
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

// Walk lists what is under a folder, each folder before its content. Where links are followed, one that leads nowhere
// or to a folder above it stays a link.
func Walk(host inspect.Reader, root string, followLinks bool) ([]Entry, error) {
	top, err := host.Stat(root)
	if err != nil {
		return nil, err
	}
	w := walker{host: host, root: root, followLinks: followLinks}
	err = w.folder("", []*inspect.Inode{top})
	return w.entries, err
}

type walker struct {
	host        inspect.Reader
	root        string
	followLinks bool
	entries     []Entry
}

func (w *walker) folder(dir string, above []*inspect.Inode) error {
	names, err := inspect.List(w.host, join(w.root, dir))
	// Files come before folders, as Ansible copies them.
	slices.SortStableFunc(names, func(a, b fs.DirEntry) int { return cmp.Compare(a.Type()&fs.ModeDir, b.Type()&fs.ModeDir) })
	for i := 0; err == nil && i < len(names); i++ {
		err = w.visit(join(dir, names[i].Name()), above)
	}
	return err
}

func (w *walker) visit(name string, above []*inspect.Inode) error {
	path := join(w.root, name)
	inode, err := w.host.Lstat(path)
	if inode == nil {
		return cmp.Or[error](err, &fs.PathError{Op: "lstat", Path: path, Err: unix.ENOENT})
	}
	if w.followLinks && inode.IsLink() {
		if target, _ := w.host.Stat(path); target != nil && !slices.ContainsFunc(above, target.Same) {
			inode = target
		}
	}
	entry := Entry{Path: name, Perm: int64(inode.Perm())}
	switch {
	case inode.IsDir():
		entry.Kind = "directory"
		w.entries = append(w.entries, entry)
		return w.folder(name, append(above, inode))
	case inode.IsLink():
		entry.Kind = "link"
		entry.Target, err = w.host.Readlink(path)
	case inode.IsRegular():
		entry.Kind, entry.Content, entry.Modified = "file", inspect.Payload(w.host, path, inode.Size), inode.Modified()
	default:
		return fail.Errorf("%s is not a file, a folder or a link, so it cannot be copied.", path)
	}
	w.entries = append(w.entries, entry)
	return err
}
