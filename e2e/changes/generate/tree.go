package generate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// entry is a folder, a file, or with a target a link. A link that is not symbolic is hard.
type entry struct {
	path, text, target, xattr string
	mode                      fs.FileMode
}

func (d *dice) tree() (tree []entry) {
	made := map[string]bool{".": true}
	var last string
	for _, folder := range folders {
		if !made[filepath.Dir(folder)] || d.oneIn(6) {
			continue
		}
		made[folder] = true
		tree = append(tree, entry{path: folder, mode: fs.ModeDir | pick[fs.FileMode](d, 0o755, 0o750)})
		for _, name := range names {
			e := entry{path: folder + "/" + name}
			switch {
			case d.oneIn(3):
				continue
			case name == "link":
				e.mode, e.target = fs.ModeSymlink, pick(d, names[:3]...)
			case last != "" && d.oneIn(8):
				e.target = last
			default:
				e.mode, e.text, e.xattr = pick[fs.FileMode](d, 0o644, 0o600, 0o755), d.text(), pick(d, "", "", "note")
				last = e.path
			}
			tree = append(tree, e)
		}
	}
	return tree
}

// WriteTree makes the starting tree in a folder.
func (c *Case) WriteTree(root string) error {
	err := os.MkdirAll(root, 0o755)
	for _, e := range c.tree {
		err = errors.Join(err, e.make(root))
	}
	return err
}

func (e entry) make(root string) error {
	path := filepath.Join(root, e.path)
	switch {
	case e.mode.IsDir():
		return os.Mkdir(path, e.mode.Perm())
	case e.mode == fs.ModeSymlink:
		return os.Symlink(e.target, path)
	case e.target != "":
		return os.Link(filepath.Join(root, e.target), path)
	}
	if err := os.WriteFile(path, []byte(e.text), e.mode); err != nil {
		return err
	}
	if e.xattr != "" {
		_ = unix.Setxattr(path, "user."+e.xattr, []byte(e.path), 0) // not every file system has them
	}
	return os.Chtimes(path, time.Time{}, time.Unix(15e8, 0))
}

// State describes each path of a tree.
type State map[string]string

// Snapshot reads a tree: types, modes, owners, content, link targets, extended attributes, which names are one file,
// and with times when each regular file was modified.
func Snapshot(root string, times bool) (State, error) {
	state, first := State{}, map[uint64]string{}
	return state, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name, st := strings.TrimPrefix(path, root), info.Sys().(*syscall.Stat_t)
		text := fmt.Sprintf("%v %d:%d%s", info.Mode(), st.Uid, st.Gid, xattrs(path))
		switch info.Mode().Type() {
		case fs.ModeSymlink:
			var target string
			target, err = os.Readlink(path)
			text += " -> " + strings.ReplaceAll(target, root, "ROOT")
		case 0:
			var content []byte
			content, err = os.ReadFile(path)
			if text += fmt.Sprintf(" %q", content); times {
				text += fmt.Sprint(" at ", info.ModTime().UnixNano())
			}
			if other, seen := first[st.Ino]; seen {
				text += " is " + other
			} else {
				first[st.Ino] = name
			}
		}
		state[name] = text
		return err
	})
}

func xattrs(path string) (text string) {
	buffer := make([]byte, 4096)
	n, _ := unix.Llistxattr(path, buffer)
	for _, name := range slices.Sorted(strings.SplitSeq(string(buffer[:max(n, 0)]), "\x00")) {
		if n, err := unix.Lgetxattr(path, name, buffer); err == nil {
			text += fmt.Sprintf(" %s=%q", name, buffer[:n])
		}
	}
	return text
}

// Diff describes how another state differs, and is empty if it does not.
func (s State) Diff(other State) string {
	both := maps.Clone(s)
	maps.Copy(both, other)
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(both)) {
		if s[path] != other[path] {
			fmt.Fprintf(&out, "%s\n  - %s\n  + %s\n", path, s[path], other[path])
		}
	}
	return out.String()
}
