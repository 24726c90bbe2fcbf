package bundle

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The records of a changed file: the stamp with which it was sent, and whether it is gone.
const (
	recordWas     = "MUSTER.was"
	recordRemoved = "MUSTER.removed"
)

// Changes are the files of a [Copy] that are not as they came.
type Changes struct {
	copy *Copy
	// files has nil for what has been removed.
	files map[string]fs.FileInfo
}

// Changes looks at each file, but for the caches that skip names. A file among those counts in a folder that is new.
func (c *Copy) Changes(skip func(path string) bool) (*Changes, error) {
	changes := &Changes{c, map[string]fs.FileInfo{}}
	for path := range c.unpacked {
		if !skip(path) {
			changes.files[path] = nil
		}
	}
	err := filepath.Walk(c.Root, func(here string, info fs.FileInfo, err error) error {
		path := strings.TrimPrefix(here, c.Root)
		delete(changes.files, path)
		switch {
		case err != nil || path == "":
			return err
		case skip(path) && info.IsDir():
			return filepath.SkipDir
		case skip(path) && c.sent[filepath.Dir(path)] != "":
		case info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 && stamp(here) != c.unpacked[path]:
			changes.files[path] = info
		}
		return nil
	})
	return changes, err
}

// Empty reports whether nothing has changed.
func (c *Changes) Empty() bool { return len(c.files) == 0 }

// Pack writes the changes for [Apply]: first the removals, with each folder after what it held.
func (c *Changes) Pack(w io.Writer) error {
	_, err := write(w, func(archive *tar.Writer) (err error) {
		paths := sorted(c.files)
		for _, path := range slices.Backward(paths) {
			if c.files[path] == nil && err == nil {
				records := map[string]string{recordWas: c.copy.sent[path], recordRemoved: "true"}
				err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: path[1:], PAXRecords: records})
			}
		}
		for _, path := range paths {
			if c.files[path] != nil && err == nil {
				err = pack(archive, c.copy.Root, path, c.files[path], map[string]string{recordWas: c.copy.sent[path]})
			}
		}
		return err
	})
	return err
}

// Apply makes a run's changes to the files that it was sent, within some roots. It replaces and removes only what is still
// as it was sent. Any other file goes into the folder aside, under its whole path, and is returned.
func Apply(r io.Reader, roots []string, skip func(path string, info fs.FileInfo) bool, aside string) (putAside []string, err error) {
	_, err = read(r, func(header *tar.Header, content io.Reader) error {
		path := filepath.Join("/", header.Name)
		header.Mode &= int64(fs.ModePerm)
		now, removed := stamp(path), header.PAXRecords[recordRemoved] != ""
		free := now == header.PAXRecords[recordWas] && mayWrite(roots, skip, path)
		switch {
		case removed && free:
			_ = os.Remove(path) // a folder that holds more by now stays
		case removed || now == headerStamp(header): // an earlier client has brought it
		case free:
			return replace(filepath.Dir(path), filepath.Base(path), header, content)
		case header.Typeflag != tar.TypeDir:
			content, here, err := isHere(path, header, content)
			if here || err != nil {
				return err
			}
			putAside = append(putAside, path)
			if err := os.MkdirAll(aside, 0o700); err != nil {
				return err
			}
			return replace(aside, header.Name, header, content)
		}
		return nil
	})
	return putAside, err
}

// isHere reports whether a small file is at its path already, as a password is that two runs have agreed on. It returns
// the content unread.
func isHere(path string, header *tar.Header, content io.Reader) (io.Reader, bool, error) {
	const small = 1 << 16
	if info, err := os.Lstat(path); err != nil || header.Size > small || header.Size != info.Size() || info.Mode() != header.FileInfo().Mode() || !info.Mode().IsRegular() {
		return content, false, nil
	}
	theirs, err := io.ReadAll(content)
	ours, _ := os.ReadFile(path) // or it counts as another
	return bytes.NewReader(theirs), bytes.Equal(theirs, ours), err
}

// mayWrite reports whether a path lies in the roots, with no link and nothing that was left behind on the way to it.
func mayWrite(roots []string, skip func(string, fs.FileInfo) bool, path string) bool {
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil || dir != filepath.Dir(path) || !within(roots, path) {
		return false
	}
	for ; path != "/"; path = filepath.Dir(path) {
		if info, _ := os.Lstat(path); skip(path, info) {
			return false
		}
	}
	return true
}

// replace puts a file under a folder, whole or not at all.
func replace(dir, name string, header *tar.Header, content io.Reader) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(name), ".muster-"+rand.Text())
	defer root.Remove(draft) //nolint:errcheck // it is gone, unless something has failed
	if err = create(root, draft, header, content); header.Typeflag == tar.TypeDir {
		err = errors.Join(err, root.Chmod(draft, fs.FileMode(header.Mode)|0o700))
	}
	if err != nil {
		return err
	}
	if old, err := root.Lstat(name); err == nil && old.IsDir() != (header.Typeflag == tar.TypeDir) {
		_ = root.Remove(name) // if it stays, the renaming says why
	}
	return root.Rename(draft, name)
}
