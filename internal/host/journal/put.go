package journal

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
)

// An action declares some of a file's state and leaves the rest to the host. What is here gives a path all of one.

// conflict is the failure of a step whose subject has changed since.
type conflict string

func (c conflict) Error() string { return string(c) }

const (
	errHolds   = conflict("it holds files that the run did not make")
	errSwapped = conflict("it was changed while the undo ran")
)

// pinByName is [pin] for a host that has no names for descriptors. It can only look.
func pinByName(path string, how int) (name string, release func(), err error) {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().Type() == fs.ModeSymlink {
		err = unix.ELOOP
	} else if err == nil && how == unix.O_DIRECTORY {
		if actual, _ := filepath.EvalSymlinks(path); actual != path || !info.IsDir() {
			err = fs.ErrNotExist
		}
	}
	return path, func() {}, err
}

// source is where the content of a regular file comes from.
type source struct {
	// inode, if set, is a name of the very file, which other paths share.
	inode string
	write func(*os.File) error
}

// put replaces what is at the place in one step. The new thing is made under the name staged.
func (p place) put(want, now file, staged string, from source) error {
	switch {
	case want.isDir() && now.isDir():
		return p.dress(want, now)
	case now.flags != 0:
		if err := p.setFlags(0); err != nil {
			return err
		}
	}
	if !want.exists() {
		return p.remove(now)
	}
	next := place{dir: p.dir, name: staged}
	defer os.Remove(next.path())
	var incomplete error
	if from.inode == "" || unix.Link(from.inode, next.path()) != nil {
		made, err := next.create(want, from)
		if err != nil {
			return p.overwrite(want, now, from, err)
		}
		bare := want
		bare.flags = 0 // or it could not be renamed
		incomplete = cmp.Or(next.dress(bare, made), next.setModified(want))
	}
	if now.exists() && (now.isDir() || want.isDir()) {
		if err := p.remove(now); err != nil {
			return err
		}
	}
	if err := unix.Rename(next.path(), p.path()); err != nil {
		return p.overwrite(want, now, from, err)
	}
	if want.flags != 0 {
		return cmp.Or(incomplete, p.setFlags(want.flags))
	}
	return incomplete
}

func (p place) remove(now file) error {
	if !now.isDir() {
		return unix.Unlink(p.path())
	}
	err := unix.Rmdir(p.path())
	if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		return errHolds
	}
	return err
}

// create makes a thing that only this account can use, and returns its state. Whoever owns the folder may put another
// under its name, which must not be given its owner and mode.
func (p place) create(want file, from source) (made file, err error) {
	var inode string
	switch device, _ := strconv.Atoi(want.content); want.kind { // only a device has a number
	case unix.S_IFDIR:
		err = unix.Mkdir(p.path(), 0o700)
	case unix.S_IFLNK:
		err = unix.Symlink(want.content, p.path())
	case unix.S_IFREG:
		inode, err = p.fill(os.O_CREATE|os.O_EXCL, "", from)
	default:
		err = unix.Mknod(p.path(), uint32(want.kind)|0o600, device)
	}
	if err != nil {
		return made, err
	}
	if made, err = p.read(nil); err != nil {
		return made, err
	}
	var inside []os.DirEntry
	if made.isDir() {
		inside, err = os.ReadDir(p.path())
	}
	if made.kind != want.kind || made.isRegular() && made.inode != inode || len(inside) > 0 {
		err = errSwapped
	}
	return made, err
}

// fill gives content to a new file, or to the one that is expected, and returns its inode.
func (p place) fill(how int, expected string, from source) (inode string, err error) {
	f, err := os.OpenFile(p.path(), os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|how, 0o600)
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, f.Close()) }()
	st, err := inspect.Fstat(f)
	switch {
	case err != nil:
		return "", err
	case expected != "" && inodeName(st) != expected:
		return "", errSwapped
	case expected != "":
		_ = f.Truncate(0) // the kernel's own files cannot be, and need not
	}
	return inodeName(st), from.write(f)
}

// overwrite writes in place a file that cannot be replaced, as one that is mounted, and as unsafe_writes did.
func (p place) overwrite(want, now file, from source, cause error) error {
	refusals := []error{unix.EBUSY, unix.EACCES, unix.EPERM, unix.EROFS, unix.ENOENT}
	if !want.isRegular() || !now.isRegular() || want.inode != now.inode || !slices.ContainsFunc(refusals, func(e error) bool { return errors.Is(cause, e) }) {
		return cause
	}
	if _, err := p.fill(0, now.inode, from); err != nil {
		return err
	}
	_ = p.setModified(want) // only the owner may
	return p.dress(want, now)
}

// dress gives what is at the place attributes. It does all that it may, and returns the first refusal.
func (p place) dress(want, now file) (err error) {
	if want.attributes == now.attributes {
		return nil
	}
	if want.kind == unix.S_IFLNK {
		return cmp.Or(unix.Lchown(p.path(), int(want.uid), int(want.gid)), setXattrs(p.path(), want.xattrs, true))
	}
	path, release, err := pin(p.path(), unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	defer release()
	if st := new(inspect.Inode); unix.Stat(path, &st.Stat_t) != nil || inodeName(st) != now.inode {
		return errSwapped
	}
	if now.flags != 0 {
		err = p.setFlags(0)
	}
	perm := uint32(want.perm)
	if want.uid != now.uid || want.gid != now.gid {
		if refused := unix.Chown(path, int(want.uid), int(want.gid)); refused != nil {
			// What was allowed to its owner's group, or as its owner, is not for this account's.
			err, perm = errors.New("its owner cannot be given back: "+refused.Error()), perm&^0o6070
		}
	}
	// A change of owner takes capabilities and the setuid bit away, and an ACL changes the mode.
	err = cmp.Or(err, setXattrs(path, want.xattrs, false), unix.Chmod(path, perm))
	if want.flags != 0 {
		err = cmp.Or(err, p.setFlags(want.flags))
	}
	return err
}

func setXattrs(path, packed string, ofLink bool) (err error) {
	list, get, set, remove := unix.Listxattr, unix.Getxattr, unix.Setxattr, unix.Removexattr
	if ofLink {
		list, get, set, remove = unix.Llistxattr, unix.Lgetxattr, unix.Lsetxattr, unix.Lremovexattr
	}
	want, have := unpackRows(packed), xattrNames(list, path)
	for _, name := range have {
		if _, wanted := want[name]; !wanted && name != fileattr.SELinuxAttr {
			err = cmp.Or(err, remove(path, name))
		}
	}
	for name, text := range want {
		if !slices.Contains(have, name) || sized(func(b []byte) (int, error) { return get(path, name, b) }) != text {
			err = cmp.Or(err, set(path, name, []byte(text), 0))
		}
	}
	return err
}

func (p place) setFlags(flags int64) error {
	f, err := os.OpenFile(p.path(), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return writeFlags(f, readFlags(f)&^userFlags|flags)
}

func (p place) setModified(want file) error {
	var st unix.Stat_t
	if err := unix.Lstat(p.path(), &st); err != nil {
		return err
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, p.path(), []unix.Timespec{st.Atim, unix.NsecToTimespec(want.modified)}, unix.AT_SYMLINK_NOFOLLOW)
}

// writable calls change with the place's folder open to writing, if it is this account's own and was made read-only.
func (p place) writable(change func() error) error {
	var st inspect.Inode
	if os.Geteuid() == 0 || unix.Stat(p.dir, &st.Stat_t) != nil || st.Perm()&0o200 != 0 || unix.Chmod(p.dir, st.Perm()|0o200) != nil {
		return change()
	}
	return cmp.Or(change(), unix.Chmod(p.dir, st.Perm()))
}

// kept returns content that a log holds. It is checked on its way, and so before it takes a file's place.
func kept(log io.ReaderAt, at int64, want file) func(*os.File) error {
	return func(to *os.File) error {
		digest, err := copyAndDigest(to, io.NewSectionReader(log, at, want.size), want.size)
		if err == nil && digest != want.content {
			err = errors.New("the copy that was kept of it is damaged")
		}
		return err
	}
}
