package journal

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/inspect"
)

// file is the state of a path. The zero value is that of one with nothing at it.
type file struct {
	// kind is the type's bits of the mode.
	kind int64
	// content is a digest, a link's target or a device's number. It is empty where only attributes were read.
	content string
	attributes
	// modified is in nanoseconds. Neither it nor the rest makes a state another.
	modified, size, links int64
	inode                 string
}

type attributes struct {
	perm, uid, gid, flags int64
	// xattrs are names and values, packed in the order of the names.
	xattrs string
}

// userFlags are those of chattr that mean the same on every file system: s, u, S, i, a, d, A and D.
const userFlags = 0x1 | 0x2 | 0x8 | 0x10 | 0x20 | 0x40 | 0x80 | 0x10000

func (f file) exists() bool    { return f.kind != 0 }
func (f file) isDir() bool     { return f.kind == unix.S_IFDIR }
func (f file) isRegular() bool { return f.kind == unix.S_IFREG }

// lendsPrivileges reports whether it is a program that runs with more than its caller has. One that is setgid and that
// its group may write has only been caught by a recursive mode.
func (f file) lendsPrivileges() bool {
	_, capable := unpackRows(f.xattrs)["security.capability"]
	return f.isRegular() && (f.perm&unix.S_ISUID != 0 || f.perm&0o2030 == 0o2010 || capable)
}

func (f file) substance() string { return decimal(f.kind) + " " + f.content }

func (f file) same(other file) bool {
	return f.substance() == other.substance() && f.attributes == other.attributes
}

// untouched reports whether the two are also one file, which has not been written.
func (f file) untouched(other file) bool {
	return f.same(other) && f.inode == other.inode && (f.modified == other.modified || f.isDir())
}

func (f file) pack() string {
	if !f.exists() {
		return ""
	}
	return pack(decimal(f.kind), f.content, decimal(f.perm), decimal(f.uid), decimal(f.gid), decimal(f.flags), f.xattrs,
		decimal(f.modified), decimal(f.size), decimal(f.links), f.inode)
}

func unpackFile(text string) file {
	f := unpack(text)
	return file{
		kind: f.number(0), content: f.at(1), attributes: attributes{f.number(2), f.number(3), f.number(4), f.number(5), f.at(6)},
		modified: f.number(7), size: f.number(8), links: f.number(9), inode: f.at(10),
	}
}

// locate returns the one name of what a path means: absolute, and with no link on the way but perhaps the last.
func locate(host inspect.Reader, path string) string {
	dir, name := filepath.Split(host.Env().Abs(path))
	if name == "" || name == "." || name == ".." {
		return inspect.RealPath(host, path)
	}
	return filepath.Join(inspect.RealPath(host, dir), name)
}

// A place is a located path whose folder is held open, so that whoever owns a folder above cannot lead a step elsewhere.
type place struct {
	// dir is a name for that folder, with a final slash.
	dir, name string
	release   func()
}

func (p place) path() string { return p.dir + p.name }

// enter returns [fs.ErrNotExist] where the path's folder is gone, or a link is now on the way to it.
func enter(path string) (place, error) {
	dir, release, err := pin(filepath.Dir(path), unix.O_DIRECTORY)
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		err = fs.ErrNotExist
	}
	return place{dir + "/", filepath.Base(path), release}, err
}

// look reads the state of a located path.
func look(path string, content bool) (file, error) {
	p, err := enter(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file{}, nil
	} else if err != nil {
		return file{}, err
	}
	defer p.release()
	if content {
		return p.read(digestOf)
	}
	return p.read(nil)
}

// read reads the state. The content of a regular file is for digest to read, and with none there is no content.
func (p place) read(digest func(*os.File, *file) error) (f file, err error) {
	var st inspect.Inode
	if err := unix.Lstat(p.path(), &st.Stat_t); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENAMETOOLONG) {
		return f, nil
	} else if err != nil {
		return f, err
	}
	f = file{
		kind: int64(st.Mode & unix.S_IFMT), modified: st.Mtim.Nano(), size: st.Size, links: int64(st.Nlink), inode: inodeName(&st),
		attributes: attributes{perm: int64(st.Perm()), uid: int64(st.Uid), gid: int64(st.Gid), xattrs: readXattrs(p.path())},
	}
	var opened *os.File
	if st.IsRegular() || st.IsDir() {
		if opened, _ = inspect.OpenInode(p.path()); opened != nil {
			defer opened.Close()
			if now, _ := inspect.Fstat(opened); !now.Same(&st) {
				return f, errors.New("it was replaced while it was read")
			}
			f.flags = readFlags(opened) & userFlags
		}
	}
	switch {
	case digest == nil || st.IsDir():
	case st.IsRegular():
		err = digest(opened, &f)
	case st.IsLink():
		f.content, err = os.Readlink(p.path())
	default:
		f.content = fmt.Sprint(st.Rdev)
	}
	return f, err
}

func inodeName(st *inspect.Inode) string { return fmt.Sprint(st.Dev, "-", st.Ino) }

// digestOf knows a file that cannot be read, which is nil, by its size and time.
func digestOf(content *os.File, f *file) (err error) {
	if content == nil {
		f.content = fmt.Sprint(f.size, " bytes at ", f.modified)
		return nil
	}
	f.content, err = copyAndDigest(io.Discard, content, f.size)
	return err
}

// copyAndDigest copies all of some content, of about a size.
func copyAndDigest(to io.Writer, from io.Reader, size int64) (string, error) {
	digest := sha256.New()
	_, err := io.CopyBuffer(io.MultiWriter(to, digest), struct{ io.Reader }{from}, make([]byte, min(max(size, 512), 64<<10)))
	return hex.EncodeToString(digest.Sum(nil)), err
}

// xattrNames leaves out the signatures, which the kernel keeps.
func xattrNames(list func(string, []byte) (int, error), path string) []string {
	names := strings.Split(sized(func(b []byte) (int, error) { return list(path, b) }), "\x00")
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "security.ima" || name == "security.evm" })
	slices.Sort(names)
	return names
}

func readXattrs(path string) string {
	var pairs []string
	for _, name := range xattrNames(unix.Llistxattr, path) {
		pairs = append(pairs, name, sized(func(b []byte) (int, error) { return unix.Lgetxattr(path, name, b) }))
	}
	return pack(pairs...)
}

// sized makes a call that says how large its answer is. What fails has none.
func sized(call func([]byte) (int, error)) string {
	size, _ := call(nil)
	if size <= 0 {
		return ""
	}
	buffer := make([]byte, size)
	size, _ = call(buffer)
	return string(buffer[:max(size, 0)])
}

// moved words how a state differs from the one that a run left, in its substance and in its attributes.
func moved(left, now file) (substance, attributes string) {
	switch {
	case !now.exists() && left.exists():
		return "it has been removed since", ""
	case now.exists() && !left.exists():
		return "it has been made again since", ""
	case now.kind != left.kind:
		return "it has been replaced since", ""
	case now.content != left.content:
		substance = "its content has changed since"
	}
	if now.attributes != left.attributes {
		attributes = cmp.Or(when(now.perm != left.perm, "its mode has"), when(now.uid != left.uid, "its owner has"),
			when(now.gid != left.gid, "its group has"), "its attributes have") + " changed since"
	}
	return substance, attributes
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}
