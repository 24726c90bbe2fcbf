// Package bundle takes files to a worker, and brings back what a run has changed in them.
//
// A worker has them under a root of its own, each at its whole path, so that every relative path leads where it did.
package bundle

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/run/digest"
)

// The most that a bundle holds.
const (
	maxFiles = 200_000
	maxBytes = 8 << 30
)

// Set is some files, by their absolute paths.
type Set struct {
	// Skip, if set, names what is to stay behind.
	Skip func(path string, info fs.FileInfo) bool
	// Visit, if set, is told of each plain file that is added. It may add more.
	Visit func(path string, info fs.FileInfo)
	// Roots are the places, with no link in them, that have been added with all that is under them.
	Roots []string
	// Left are the files that stay behind, and the links that lead to one. In a copy, each of the former is there and cannot be read.
	Left []string

	// files has nil for one that stays behind.
	files   map[string]fs.FileInfo
	entered map[string]bool
	bytes   int64
	err     error
}

// Add takes in a path, the way to it, all under it, and wherever its links lead. What is not there is left out.
func (s *Set) Add(path string) {
	path, err := filepath.Abs(path)
	if s.files == nil {
		s.files, s.entered = map[string]fs.FileInfo{}, map[string]bool{}
	}
	if resolved := s.way(path, 0); err == nil && resolved != "" && !s.Has(resolved) {
		s.Roots = append(s.Roots, resolved)
		s.walk(resolved)
	}
}

// Has reports whether a path with no link in it lies in one of the roots.
func (s *Set) Has(path string) bool { return within(s.Roots, path) }

func within(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return digest.Within(root, path) })
}

// way takes in the folders and links that lead to a path, and returns where that is; nothing, if nowhere.
func (s *Set) way(path string, links int) string {
	const maxLinks = 40
	at := "/"
	for name := range strings.SplitSeq(path, "/") {
		at = filepath.Join(at, name)
		info, err := os.Lstat(at)
		if err != nil || links > maxLinks || s.leaves(at, info) {
			return ""
		}
		if info.IsDir() || info.Mode()&fs.ModeSymlink != 0 {
			s.note(at, info)
		}
		if target, err := os.Readlink(at); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Dir(at) + "/" + target
			}
			if at = s.way(target, links+1); at == "" {
				return ""
			}
		}
	}
	return at
}

// leaves reports whether a file stays behind, and notes that.
func (s *Set) leaves(path string, info fs.FileInfo) bool {
	special := info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	if !special && (s.Skip == nil || !s.Skip(path, info)) {
		return false
	}
	if _, known := s.files[path]; !known {
		s.files[path], s.Left = nil, append(s.Left, path)
	}
	return true
}

// AbsoluteLinks returns the links that a copy has with another text.
func (s *Set) AbsoluteLinks() (links []string) {
	for _, path := range sorted(s.files) {
		if info := s.files[path]; info == nil || info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		if target, _ := os.Readlink(path); filepath.IsAbs(target) && !dangles(path) {
			links = append(links, path)
		}
	}
	return links
}

func (s *Set) walk(path string) {
	info, err := os.Lstat(path)
	if err != nil || s.err != nil || s.entered[path] || s.leaves(path, info) {
		return
	}
	switch s.entered[path] = true; {
	case info.Mode()&fs.ModeSymlink != 0:
		if s.Add(path); s.way(path, 0) == "" && !dangles(path) {
			s.Left = append(s.Left, path)
		}
	case info.IsDir():
		s.note(path, info)
		entries, err := os.ReadDir(path)
		s.err = cmp.Or(s.err, unreadable(err))
		for _, entry := range entries {
			s.walk(filepath.Join(path, entry.Name()))
		}
	case info.Mode().IsRegular():
		if s.bytes += info.Size(); s.note(path, info) && s.Visit != nil {
			s.Visit(path, info)
		}
	}
}

// unreadable refuses what is there and cannot be read. Without it, a run would not fail as it does here, but go on without
// a file of variables, or copy a part of a folder.
func unreadable(err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return diag.Errorf(diag.Config, diag.Pos{}, "A file of the project cannot be sent: %w", err).WithHint("Make it readable, or keep it outside the project.")
}

func (s *Set) note(path string, info fs.FileInfo) bool {
	if s.files[path] = info; s.err == nil && (len(s.files) > maxFiles || s.bytes > maxBytes) {
		s.err = diag.Errorf(diag.Config, diag.Pos{}, "A cluster takes at most %d files and %d GiB for a run, and this one passed that at %s.", maxFiles, maxBytes>>30, path).
			WithHint("Give the project a folder of its own.")
	}
	return s.err == nil
}

// Pack writes the files, and returns their digest.
func (s *Set) Pack(ctx context.Context, w io.Writer) (digest string, err error) {
	if s.err != nil {
		return "", s.err
	}
	return write(w, func(archive *tar.Writer) error {
		for _, path := range sorted(s.files) {
			if s.files[path] == nil {
				header := &tar.Header{Typeflag: tar.TypeReg, Name: path[1:], PAXRecords: map[string]string{recordLeft: "true"}}
				if err := archive.WriteHeader(header); err != nil {
					return err
				}
				continue
			}
			var records map[string]string
			if s.files[path].Mode()&fs.ModeSymlink != 0 && dangles(path) {
				records = map[string]string{recordDangling: "true"}
			}
			if err := errors.Join(ctx.Err(), pack(archive, "", path, s.files[path], records)); err != nil {
				return err
			}
		}
		return nil
	})
}

// recordDangling marks a link that leads nowhere for its sender. Such a link is meant for the hosts, so its text must stay.
const recordDangling = "MUSTER.dangling"

// recordLeft marks what stands in for a file that has stayed behind, so that a program which reads it fails.
const recordLeft = "MUSTER.left"

func dangles(link string) bool {
	_, err := os.Stat(link)
	return errors.Is(err, fs.ErrNotExist)
}

// sorted puts each folder before what it holds.
func sorted[V any](files map[string]V) (paths []string) {
	for path := range files {
		if path != "/" {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func write(w io.Writer, fill func(*tar.Writer) error) (digest string, err error) {
	sum := sha256.New()
	packer, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return "", err
	}
	archive := tar.NewWriter(io.MultiWriter(packer, sum))
	if err := fill(archive); err != nil {
		return "", err
	}
	err = errors.Join(archive.Close(), packer.Close())
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), err
}

// pack writes one file, which lies under a root here.
func pack(archive *tar.Writer, root, path string, info fs.FileInfo, records map[string]string) error {
	header := &tar.Header{
		Typeflag: tar.TypeDir, Name: path[1:], Mode: int64(info.Mode() & modeBits), ModTime: info.ModTime(), Format: tar.FormatPAX, PAXRecords: records,
	}
	if target, err := os.Readlink(root + path); err == nil {
		header.Typeflag, header.Linkname = tar.TypeSymlink, target
	}
	if !info.Mode().IsRegular() {
		return archive.WriteHeader(header)
	}
	file, err := os.Open(root + path)
	if err != nil {
		return unreadable(err)
	}
	defer file.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err = io.CopyN(archive, file, info.Size()); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s changed while it was being sent", path)
	}
	return err
}

// modeBits travel as Go has them, since only this package reads them.
const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// read calls visit for each file, and returns the digest of all.
func read(r io.Reader, visit func(*tar.Header, io.Reader) error) (digest string, err error) {
	unpacker, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return "", err
	}
	defer unpacker.Close()
	sum := sha256.New()
	for archive := tar.NewReader(io.TeeReader(unpacker, sum)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
		}
		if err == nil && !filepath.IsLocal(header.Name) {
			err = fmt.Errorf("%q is no path of a bundle", header.Name)
		}
		if err == nil {
			err = visit(header, archive)
		}
		if err != nil {
			return "", err
		}
	}
}

// Copy is a bundle as a worker has it.
type Copy struct {
	Root string
	// sent has the stamp of each file as its sender has it, and unpacked as it was here before the run.
	sent, unpacked map[string]string
}

// Unpack puts a bundle into an empty folder, and refuses one that does not have a digest.
func Unpack(r io.Reader, dir, digest string) (*Copy, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	c := &Copy{Root: dir, sent: map[string]string{}, unpacked: map[string]string{}}
	var folders []*tar.Header
	found, err := read(r, func(header *tar.Header, content io.Reader) error {
		path := "/" + header.Name
		switch c.sent[path] = headerStamp(header); {
		case header.Typeflag == tar.TypeDir:
			folders = append(folders, header)
		case header.PAXRecords[recordLeft] != "" && os.Geteuid() == 0: // whom no mode stops
			header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.Base(path)
		case filepath.IsAbs(header.Linkname) && header.PAXRecords[recordDangling] == "": // it must stay under the root, and be the same under any
			header.Linkname, _ = filepath.Rel(filepath.Dir(path), header.Linkname)
		}
		return create(root, header.Name, header, content)
	})
	if err != nil {
		return nil, err
	} else if found != digest {
		return nil, fmt.Errorf("the files have the digest %s, and not %s", found, digest)
	}
	for _, folder := range folders {
		if err := root.Chmod(folder.Name, fs.FileMode(folder.Mode)&modeBits|0o700); err != nil {
			return nil, err
		}
	}
	for path := range c.sent {
		c.unpacked[path] = stamp(dir + path)
	}
	return c, nil
}

// create makes a file, a link or a folder that does not exist. A folder is left closed to others.
func create(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(fs.FileMode(header.Mode)&modeBits), file.Close(), root.Chtimes(name, header.ModTime, header.ModTime))
}

// stamp returns text that changes with a file. It is empty for one that is not there.
func stamp(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	header := &tar.Header{Size: info.Size(), ModTime: info.ModTime(), Mode: int64(info.Mode() & modeBits)}
	if header.Linkname, _ = os.Readlink(path); info.IsDir() {
		header.Typeflag = tar.TypeDir
	}
	return headerStamp(header)
}

func headerStamp(header *tar.Header) string {
	switch {
	case header.Typeflag == tar.TypeDir:
		return "folder"
	case header.Linkname != "":
		return fmt.Sprintf("link %q", header.Linkname)
	}
	return fmt.Sprint("file ", header.Size, " ", header.ModTime.UnixNano(), " ", header.Mode)
}
