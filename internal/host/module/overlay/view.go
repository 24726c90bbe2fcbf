package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// View is one call's sight of a host through its overlay.
type View struct {
	real   inspect.Reader
	tree   *tree
	module string

	mu sync.Mutex
	// doubt is why something that has been read is not certain.
	doubt      string
	sawPending bool
	// added are this call's own pending changes, and kept how much content they hold.
	added []wire.Pending
	kept  int64
}

// Open returns the view of a call to a module, or nil if the helper must be sent all pending changes again.
func Open(host inspect.Reader, plan *wire.Plan, module string) *View {
	t := treeFor(plan)
	if t == nil {
		return nil
	}
	return &View{real: host, tree: t, module: module}
}

// Doubt returns why something that has been read so far is not certain, or "".
func (v *View) Doubt() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.doubt
}

// Finish returns the call's own pending changes, and whether it has read any.
func (v *View) Finish() (added []wire.Pending, sawPending bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.added, v.sawPending
}

func (v *View) note(doubt string, pending bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.doubt, v.sawPending = cmp.Or(v.doubt, doubt), v.sawPending || pending
}

// place is a path with its links resolved, and what will be there.
type place struct {
	path  string
	node  *node
	inode *inspect.Inode
}

// find walks a path as the kernel will. Only its last element may be missing.
func (v *View) find(path string, follow bool) (at place, err error) {
	abs := v.Env().Abs(path)
	if v.tree.count == 0 || path == "" || strings.HasPrefix(abs, "/proc/") || strings.HasPrefix(abs, "/sys/") {
		return v.findReal(abs, follow) // the links in /proc lead where no path does
	}
	return v.walk(abs, follow)
}

func (v *View) findReal(abs string, follow bool) (at place, err error) {
	_, doubt := v.tree.under(abs)
	v.note(doubt, false)
	if at.path = abs; follow {
		at.inode, err = v.real.Stat(abs)
	} else {
		at.inode, err = v.real.Lstat(abs)
	}
	if at.inode == nil && err == nil && errors.Is(v.real.Access(abs, unix.F_OK), unix.ENOTDIR) {
		err = unix.ENOTDIR
	}
	return at, err
}

func (v *View) walk(abs string, follow bool) (place, error) {
	root, err := v.describe("/", &v.tree.root, false)
	way := []place{root}
	for links, rest, more := 0, abs, true; more && err == nil; {
		var name string
		name, rest, more = strings.Cut(rest, "/")
		here := way[len(way)-1]
		switch {
		case here.inode == nil && strings.Trim(name+rest, "/") == "":
			return here, nil
		case here.inode == nil:
			return place{}, unix.ENOENT
		case !here.inode.IsDir():
			return place{}, unix.ENOTDIR
		case name == "" || name == ".":
			continue
		case here.node != nil && here.node.change != nil && !v.may(here.inode, unix.X_OK):
			return place{}, unix.EACCES
		case name == "..":
			way = way[:max(len(way)-1, 1)]
			continue
		}
		var next place
		if next, err = v.describe(strings.TrimSuffix(here.path, "/")+"/"+name, here.node.child(name), here.node.isNew()); !next.inode.IsLink() || !more && !follow {
			way = append(way, next)
			continue
		}
		var target string
		if target, err = v.target(next); strings.HasPrefix(target, "/") {
			way = way[:1]
		}
		if links++; links > pathexpand.MaxLinks {
			return place{}, unix.ELOOP
		}
		if more {
			target += "/" + rest
		}
		rest, more = target, true
	}
	if errors.Is(err, fs.ErrPermission) && slices.ContainsFunc(way, func(p place) bool { return p.node.is(wire.Altered) }) {
		v.note("a folder on the way to "+abs+" has yet to be opened", false)
	}
	return way[len(way)-1], err
}

// describe returns what will be at a path whose folder has been found.
func (v *View) describe(path string, n *node, inNewFolder bool) (at place, err error) {
	at = place{path: path, node: n}
	if n != nil {
		v.note(n.doubt, false)
	}
	switch {
	case n.is(wire.Gone), inNewFolder && !n.isNew():
		return at, nil
	case n.isNew():
		sum := fnv.New64()
		sum.Write([]byte(path))
		at.inode = &inspect.Inode{}
		at.inode.Ino, at.inode.Nlink = sum.Sum64()>>1, 1
	default:
		if at.inode, err = v.real.Lstat(path); at.inode != nil && at.inode.Nlink > 1 && !at.inode.IsDir() {
			_, doubt := v.tree.under(linksOf(at.inode))
			v.note(doubt, false)
		}
		if at.inode == nil || !n.is(wire.Altered) {
			return at, err
		}
	}
	p, st := n.change, &at.inode.Stat_t
	assign(&st.Mode, p.Mode)
	st.Uid, st.Gid, st.Size = uint32(p.UID), uint32(p.GID), p.Size
	st.Atim, st.Mtim = unix.NsecToTimespec(p.Accessed), unix.NsecToTimespec(p.Modified)
	return at, nil
}

// assign sets a field whose size depends on the platform.
func assign[T uint16 | uint32](field *T, n uint32) { *field = T(n) }

// linksOf returns the name under which all the hard links to one file are doubted. No file can have it.
func linksOf(inode *inspect.Inode) string {
	return fmt.Sprintf("/\x00links/%d.%d", inode.Dev, inode.Ino)
}

// may reports whether the task's account has a right to a file, by its permissions alone.
func (v *View) may(inode *inspect.Inode, how uint32) bool {
	perm := inode.Perm()
	groups, _ := unix.Getgroups()
	switch env := v.Env(); {
	case env.UID() == 0:
		return how&unix.X_OK == 0 || inode.IsDir() || perm&0o111 != 0
	case env.UID() == int64(inode.Uid):
		perm >>= 6
	case env.GID() == int64(inode.Gid) || slices.Contains(groups, int(inode.Gid)):
		perm >>= 3
	}
	return perm&how == how
}

func (v *View) target(link place) (string, error) {
	if link.node.isNew() {
		return link.node.change.Text, nil
	}
	return v.real.Readlink(link.path)
}

// existing is [View.find] for a path that must lead to something.
func (v *View) existing(op, path string, follow bool) (place, error) {
	at, err := v.find(path, follow)
	if err == nil && at.inode == nil {
		err = unix.ENOENT
	}
	if err != nil {
		return at, &fs.PathError{Op: op, Path: v.Env().Abs(path), Err: fail.Cause(err)}
	}
	return at, nil
}
