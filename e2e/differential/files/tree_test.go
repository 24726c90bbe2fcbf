package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The kinds of node. Those of archives are the endings of their names.
const (
	file   = "file"
	folder = "folder"
	link   = "link"
	hard   = "hard"
	gone   = "gone"
)

// node is what is at one path.
type node struct {
	Kind string
	Mode uint32
	// Data is a file's content, a link's target, or the first name of a file that has several.
	Data string
	// Notes names an owner or a time that is not as in a folder that has just been prepared.
	Notes string
}

func (n node) String() string { return fmt.Sprintf("%s %04o %#q %#q", n.Kind, n.Mode, n.Data, n.Notes) }

// MarshalText keeps bytes that are not UTF-8, which JSON would lose.
func (n node) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

func (n *node) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%s %o %q %q", &n.Kind, &n.Mode, &n.Data, &n.Notes)
	return err
}

// tree is a folder's content, by relative path.
type tree map[string]node

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

// add adds a node, and the folders that lead to it.
func (t tree) add(path string, n node) {
	for dir := filepath.Dir(path); dir != "." && t[dir].Kind == ""; dir = filepath.Dir(dir) {
		t[dir] = node{Kind: folder, Mode: 0o755}
	}
	t[path] = n
}

// resolve returns the path of the node that holds what a path leads to.
func (t tree) resolve(path string) string {
	for range len(t) {
		switch n := t[path]; {
		case n.Kind == hard || n.Kind == link && strings.HasPrefix(n.Data, dirMark):
			path = strings.TrimPrefix(n.Data, dirMark+"/")
		case n.Kind == link:
			path = filepath.Join(filepath.Dir(path), n.Data)
		}
	}
	return path
}

// Every prepared file has the first time, and every member of an archive the second.
var (
	prepared = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	packed   = time.Date(2002, 3, 4, 5, 6, 8, 0, time.UTC)
)

// write makes the tree in a new folder. Each archive in it holds members.
func (t tree) write(dir string, members tree) error {
	errs := []error{os.MkdirAll(dir, 0o755)}
	for _, path := range t.paths() {
		switch n, at := t[path], filepath.Join(dir, path); n.Kind {
		case hard:
		case folder:
			errs = append(errs, os.Mkdir(at, 0o700), unix.Chmod(at, n.Mode))
		case link:
			errs = append(errs, os.Symlink(strings.ReplaceAll(n.Data, dirMark, dir), at))
		case file:
			errs = append(errs, os.WriteFile(at, []byte(n.Data), 0o600), unix.Chmod(at, n.Mode))
		default:
			content, err := members.pack(n.Kind)
			errs = append(errs, err, os.WriteFile(at, content, 0o644))
		}
	}
	for path, n := range t {
		if n.Kind == hard {
			errs = append(errs, os.Link(filepath.Join(dir, n.Data), filepath.Join(dir, path)))
		}
	}
	stamp := unix.NsecToTimespec(prepared.UnixNano())
	for path := range t {
		errs = append(errs, unix.UtimesNanoAt(unix.AT_FDCWD, filepath.Join(dir, path), []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW))
	}
	return errors.Join(errs...)
}

// pack returns the tree as a zip, tar or tgz archive.
func (t tree) pack(format string) ([]byte, error) {
	var out bytes.Buffer
	var errs []error
	zipped, tarred := zip.NewWriter(&out), tar.NewWriter(&out)
	for _, path := range t.paths() {
		n := t[path]
		h := &tar.Header{Name: path, Mode: int64(n.Mode), ModTime: packed, Uid: os.Getuid(), Gid: os.Getgid()}
		switch n.Kind {
		case folder:
			h.Typeflag, h.Name = tar.TypeDir, path+"/"
		case link:
			h.Typeflag, h.Linkname, h.Mode = tar.TypeSymlink, n.Data, 0o777
		case hard:
			h.Typeflag, h.Linkname, h.Mode = tar.TypeLink, n.Data, int64(t[n.Data].Mode)
		default:
			h.Typeflag, h.Size = tar.TypeReg, int64(len(n.Data))
		}
		if format != "zip" {
			errs = append(errs, tarred.WriteHeader(h))
			_, err := io.WriteString(tarred, n.Data[:h.Size])
			errs = append(errs, err)
			continue
		}
		entry := &zip.FileHeader{Name: h.Name, Modified: packed}
		entry.SetMode(h.FileInfo().Mode())
		w, err := zipped.CreateHeader(entry)
		if err == nil {
			_, err = io.WriteString(w, n.Data)
		}
		errs = append(errs, err)
	}
	if format == "zip" {
		errs = append(errs, zipped.Close())
	} else {
		errs = append(errs, tarred.Close())
	}
	if format == "tgz" {
		plain := bytes.Clone(out.Bytes())
		out.Reset()
		w := gzip.NewWriter(&out)
		_, err := w.Write(plain)
		errs = append(errs, err, w.Close())
	}
	return out.Bytes(), errors.Join(errs...)
}

// readTree notes all that is in a folder, and opens to its owner what a call has shut.
func readTree(dir string) (tree, error) {
	t, names := tree{}, map[uint64]string{}
	err := filepath.WalkDir(dir, func(at string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err = errors.Join(err, unix.Lstat(at, &stat)); err != nil {
			return err
		}
		path, _ := filepath.Rel(dir, at)                                                                       // at is inside dir
		n := node{Kind: file, Mode: uint32(stat.Mode) & 0o7777, Notes: notes(&stat, entry.Type().IsRegular())} //nolint:unconvert // 16 bits on macOS
		switch first := names[stat.Ino]; {
		case first != "":
			n = node{Kind: hard, Data: first}
		case entry.Type() == fs.ModeSymlink:
			n.Kind, n.Mode = link, 0
			n.Data, err = os.Readlink(at)
		case entry.IsDir():
			n.Kind, err = folder, grant(at, n.Mode, 0o700)
		default:
			err = grant(at, n.Mode, 0o400)
			content, failure := os.ReadFile(at)
			n.Data, err = string(content), errors.Join(err, failure)
		}
		path, n.Data = portable(path, dir), portable(n.Data, dir)
		if t[path] = n; n.Kind != hard && n.Kind != folder { // an overlay numbers its folders apart
			names[stat.Ino] = path
		}
		return err
	})
	return t, err
}

func grant(path string, mode, needed uint32) error {
	if mode&needed == needed {
		return nil
	}
	return unix.Chmod(path, mode|needed)
}

// notes leaves out that a folder was written, or anything read, since temporary files and checksums do that.
func notes(stat *unix.Stat_t, regular bool) string {
	var notes []string
	if int(stat.Uid) != os.Getuid() {
		notes = append(notes, fmt.Sprint("uid=", stat.Uid))
	}
	if int(stat.Gid) != os.Getgid() {
		notes = append(notes, fmt.Sprint("gid=", stat.Gid))
	}
	for i, stamp := range []unix.Timespec{stat.Mtim, stat.Atim} {
		switch at := time.Unix(stamp.Unix()); {
		case at.Year() < 2020 && !at.Equal(prepared) && (i == 0 || regular && !at.Equal(packed)):
			notes = append(notes, [...]string{"mtime=", "atime="}[i]+at.UTC().Format("2006-01-02T15:04:05"))
		case i == 0 && regular && !at.Equal(prepared):
			notes = append(notes, "written")
		}
	}
	return strings.Join(notes, " ")
}

// since returns the nodes that are not as they were.
func (t tree) since(before tree) tree {
	changes := maps.Clone(t)
	for path, n := range before {
		if now, found := t[path]; !found {
			changes[path] = node{Kind: gone}
		} else if now == n {
			delete(changes, path)
		}
	}
	return changes
}
