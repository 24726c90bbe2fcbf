package galaxy

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/urlcreds"
)

// Limits on one archive. The largest public collections have some ten thousand files and a few hundred MiB.
const (
	maxUnpacked = 4 << 30
	maxEntries  = 500_000
)

// Installer installs into one folder.
type Installer struct {
	// Dir gets the roles, or is the ansible_collections folder that gets the collections.
	Dir string
	// Servers are asked in order. The first also lends its TLS settings to plain downloads.
	Servers []*Server
	// Force replaces what was asked for and is already there, and ForceDependencies what that needs too.
	Force, ForceDependencies bool
	NoDependencies           bool
	IgnoreErrors             bool
	// KeepSCM leaves a role from git as a repository.
	KeepSCM bool

	// The rest is for collections.

	// Elsewhere lists the other folders whose collections count as installed.
	Elsewhere                     []string
	Upgrade, Prereleases, Offline bool
	// AnsibleVersion, if set, rules out the versions that need another release of ansible-core.
	AnsibleVersion string
	Trust          Trust

	Say  func(line string)
	Warn diag.Warner

	staging string
	// keepArchives has each archive that is unpacked saved beside its tree.
	keepArchives bool
}

func (in *Installer) sayf(format string, args ...any) {
	if in.Say != nil {
		in.Say(fmt.Sprintf(format, args...))
	}
}

// staged runs work with a staging folder on the file system of Dir, so that installing is a rename.
func (in *Installer) staged(work func() error) (err error) {
	if err := os.MkdirAll(in.Dir, 0o777); err != nil {
		return err
	}
	if in.staging, err = os.MkdirTemp(in.Dir, ".staging-"); err != nil {
		return err
	}
	defer os.RemoveAll(in.staging)
	return work()
}

// newTree returns a path in the staging folder at which nothing exists.
func (in *Installer) newTree() (string, error) {
	parent, err := os.MkdirTemp(in.staging, "")
	return filepath.Join(parent, "tree"), err
}

// place moves a staged tree to a name inside Dir. What was there comes back if that fails.
func (in *Installer) place(tree, name string) error {
	root, err := os.OpenRoot(in.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	aside, err := in.newTree()
	if err != nil {
		return err
	}
	tree, _ = filepath.Rel(in.Dir, tree)
	aside, _ = filepath.Rel(in.Dir, aside)
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if err := root.Rename(name, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err = root.Rename(tree, name); err != nil {
		_ = root.Rename(aside, name) // it fails where there was nothing
	}
	return err
}

// fetchArchive unpacks a file or a URL into a new tree. An empty checksum is not checked.
func (in *Installer) fetchArchive(ctx context.Context, server *Server, source, checksum string) (tree string, err error) {
	if !isURL(source) {
		return in.fetchOnce(ctx, server, source, checksum)
	}
	err = server.persist(ctx, func() (err error) {
		tree, err = in.fetchOnce(ctx, server, source, checksum)
		return err
	})
	return tree, err
}

func (in *Installer) fetchOnce(ctx context.Context, server *Server, source, checksum string) (string, error) {
	tree, err := in.newTree()
	if err != nil {
		return "", err
	}
	archive, err := openSource(ctx, server, source)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	sum := sha256.New()
	stream := io.TeeReader(archive, sum)
	if in.keepArchives {
		kept, err := os.Create(archiveOf(tree))
		if err != nil {
			return "", err
		}
		defer kept.Close()
		stream = io.TeeReader(stream, kept)
	}
	if err := unpack(stream, tree); err != nil {
		return "", fmt.Errorf("%s cannot be unpacked: %w", urlcreds.Redact(source), err)
	}
	if _, err := io.Copy(io.Discard, io.LimitReader(stream, maxUnpacked)); err != nil {
		return "", err
	}
	if checksum != "" && checksum != hex.EncodeToString(sum.Sum(nil)) {
		return "", fmt.Errorf("%s does not have the checksum that the server gave", urlcreds.Redact(source))
	}
	return tree, nil
}

// openSource opens a file or a URL.
func openSource(ctx context.Context, server *Server, source string) (io.ReadCloser, error) {
	if isURL(source) {
		return server.open(ctx, source)
	}
	return os.Open(strings.TrimPrefix(source, "file://"))
}

func decompress(stream io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(stream)
	switch magic, _ := buffered.Peek(3); {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		return gzip.NewReader(buffered)
	case string(magic) == "BZh":
		return bzip2.NewReader(buffered), nil
	}
	return buffered, nil
}

func unpack(stream io.Reader, dir string) error {
	stream, err := decompress(stream)
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive, room := tar.NewReader(stream), int64(maxUnpacked)
	for range maxEntries {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if room -= header.Size; room < 0 {
			break
		}
		if err := unpackEntry(root, header, archive); err != nil {
			return err
		}
	}
	return fmt.Errorf("it has more than %d files or %d GiB", maxEntries, maxUnpacked>>30)
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := filepath.Clean(header.Name)
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the entry '%s' is not a subpath of the role or collection", header.Name)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o777)
	case tar.TypeSymlink:
		if filepath.IsAbs(header.Linkname) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), header.Linkname)) {
			return errOutside(name, header.Linkname)
		}
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666|fs.FileMode(header.Mode)&0o111)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return cmp.Or(err, file.Close())
	}
	return fmt.Errorf("the entry '%s' is not a file, a folder or a link", header.Name)
}

func errOutside(link, target string) error {
	return fmt.Errorf("the link '%s' leads to '%s', which is not a subpath of the role or collection", link, target)
}

// checkLinks refuses a tree with a link that leads out of it, through which a role could hand a host any file of the
// controller. A link that merely dangles inside the tree is harmless.
func checkLinks(tree string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, _ := root.Readlink(name)
		_, err = root.Stat(name)
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), target))) {
			return errOutside(name, target)
		}
		return nil
	})
}
