package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/muster/muster/internal/host/module/inspect"
)

// source is an archive on the host. Whatever its format, its members are described as tar's are.
type source struct {
	host    inspect.Reader
	path    string
	handler string // Ansible's name for the format
	unpack  func(io.Reader) (io.Reader, error)
}

func (s source) zipped() bool { return s.handler == "ZipArchive" }

// visitor takes each member in turn, with its content.
type visitor func(header *tar.Header, content io.Reader) error

// identify tells the format from the first bytes.
func identify(host inspect.Reader, path string) (source, error) {
	f, err := host.Open(path)
	if err != nil {
		return source{}, err
	}
	defer f.Close()
	magic := make([]byte, 6)
	_, _ = f.ReadAt(magic, 0) // a shorter file is refused as a tar
	s := source{host: host, path: path, handler: "TarArchive"}
	switch starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }; {
	case starts("PK\x03\x04"), starts("PK\x05\x06"):
		s.handler = "ZipArchive"
	case starts("\x1f\x8b"):
		s.handler, s.unpack = "TgzArchive", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case starts("BZh"):
		s.unpack = func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }
	case starts("\xfd7zXZ"):
		s.unpack = func(r io.Reader) (io.Reader, error) { return xz.NewReader(r, maxWindow) }
	case starts("\x28\xb5\x2f\xfd"):
		s.unpack = func(r io.Reader) (io.Reader, error) {
			return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		}
	}
	return s, nil
}

// maxWindow bounds the memory that an archive can ask for. xz -9 needs 64 MiB, and zstd --long 128.
const maxWindow = 1 << 30

// each reads the archive from start to end.
func (s source) each(visit visitor) error {
	f, err := s.host.Open(s.path)
	if err != nil {
		return err
	}
	defer f.Close()
	if s.zipped() {
		return s.eachZipped(f, visit)
	}
	var stream io.Reader = f
	if s.unpack != nil {
		if stream, err = s.unpack(f); err != nil {
			return damaged{err}
		}
	}
	for members := tar.NewReader(stream); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			// A compressed stream's checksum comes after the last member. Padding may follow that.
			if _, err := io.Copy(io.Discard, stream); err != nil && !errors.Is(err, gzip.ErrHeader) {
				return damaged{err}
			}
			return nil
		} else if err != nil {
			return damaged{err}
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := visit(header, members); err != nil {
			return err
		}
	}
}

// damaged says that a file is not an archive, or not a whole one.
type damaged struct{ error }

func (s source) eachZipped(f io.ReaderAt, visit visitor) error {
	inode, err := s.host.Stat(s.path)
	if inode == nil {
		return cmp.Or(err, fs.ErrNotExist)
	}
	zipped, err := zip.NewReader(f, inode.Size)
	if err != nil {
		return damaged{err}
	}
	zone := inspect.Zone(s.host)
	for _, member := range zipped.File {
		content, err := member.Open()
		if err != nil {
			return damaged{err}
		}
		header := zipHeader(member, zone)
		if header.Typeflag == tar.TypeSymlink {
			target, _ := io.ReadAll(io.LimitReader(content, 4096)) // the kernel allows no more
			header.Linkname = string(target)
		}
		if err := cmp.Or(visit(header, content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// noMode marks a member that was zipped on a system without Unix permissions.
const noMode = -1

// deflated is the record that marks a zip's member as compressed.
const deflated = "MUSTER.deflated"

func zipHeader(member *zip.File, zone *time.Location) *tar.Header {
	const madeOnUnix = 3
	header := &tar.Header{Name: member.Name, Typeflag: tar.TypeReg, Size: int64(member.UncompressedSize64), ModTime: member.Modified, Mode: noMode}
	if member.CreatorVersion>>8 == madeOnUnix && member.ExternalAttrs>>16 != 0 {
		header.Mode = int64(member.Mode().Perm())
	}
	if member.Method != zip.Store {
		header.PAXRecords = map[string]string{deflated: "yes"}
	}
	if t := member.Modified; t.Location() == time.UTC { // a time without a zone, which unzip takes as local
		header.ModTime = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
	}
	switch member.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
	}
	return header
}
