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
	"os"
	"time"

	"github.com/muster/muster/internal/host/module"
)

// source is an archive on the host. Whatever its format, its members are described as tar's are.
type source struct {
	path    string
	handler string // Ansible's name for the format
	unpack  func(io.Reader) (io.Reader, error)
	zone    *time.Location // of a zip's times
}

func (s source) zipped() bool { return s.handler == "ZipArchive" }

// visitor takes each member in turn, with its content.
type visitor func(header *tar.Header, content io.Reader) error

// identify tells the format from the first bytes. What Go cannot unpack is unpacked by the host's own program.
func identify(host *module.Reader, path string) (source, error) {
	f, err := os.Open(path)
	if err != nil {
		return source{}, err
	}
	defer f.Close()
	magic := make([]byte, 6)
	_, _ = io.ReadFull(f, magic) // a shorter file is refused as a tar
	switch starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }; {
	case starts("PK\x03\x04"), starts("PK\x05\x06"):
		return source{path: path, handler: "ZipArchive", zone: host.Zone()}, nil
	case starts("\x1f\x8b"):
		return source{path: path, handler: "TgzArchive", unpack: func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }}, nil
	case starts("BZh"):
		return source{path: path, handler: "TarArchive", unpack: func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }}, nil
	case starts("\xfd7zXZ"):
		return unpackWith(host, "xz", f)
	case starts("\x28\xb5\x2f\xfd"):
		return unpackWith(host, "zstd", f)
	}
	return source{path: path, handler: "TarArchive"}, nil
}

func unpackWith(host *module.Reader, program string, packed *os.File) (source, error) {
	plain, err := scratchFile(host)
	if err != nil {
		return source{}, err
	}
	if _, err = packed.Seek(0, io.SeekStart); err == nil {
		_, err = module.Succeeded(host.Query(module.Cmd{Argv: []string{program, "-dc"}, Stdin: packed, Stdout: plain}))
	}
	return source{path: plain.Name(), handler: "TarArchive"}, cmp.Or(err, plain.Close())
}

func scratchFile(host *module.Reader) (*os.File, error) {
	dir, err := host.TempDir()
	if err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "archive")
}

// each reads the archive from start to end.
func (s source) each(visit visitor) error {
	if s.zipped() {
		return eachZipped(s.path, s.zone, visit)
	}
	f, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer f.Close()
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

func eachZipped(path string, zone *time.Location, visit visitor) error {
	zipped, err := zip.OpenReader(path)
	if err != nil {
		return damaged{err}
	}
	defer zipped.Close()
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
