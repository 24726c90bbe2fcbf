package galaxy

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/userfile"
)

// The files that describe a collection: its source has the first, and what is built from that has the other two.
const (
	sourceFile   = "galaxy.yml"
	manifestFile = "MANIFEST.json"
	filesFile    = "FILES.json"
)

// ErrDirectives is the error for a source that chooses its files with the key manifest.
var ErrDirectives = errors.New("the key 'manifest' of galaxy.yml")

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func fileEntry(name string, content []byte) *value.Dict {
	return value.DictOf("name", name, "ftype", "file", "chksum_type", "sha256", "chksum_sha256", checksum(content), "format", 1)
}

// build stages a copy of a collection's source, without what it says to leave out and with its two manifests. For its
// author, it takes in the files outside that are linked to.
func (in *Installer) build(source string, forAuthor bool) (string, error) {
	tree, err := in.newTree()
	if err != nil {
		return "", err
	}
	info, err := readMapping(filepath.Join(source, sourceFile))
	if err != nil {
		return "", err
	}
	if info == nil { // it is built already
		return tree, os.CopyFS(tree, os.DirFS(source))
	}
	if value.Truth(info.At("manifest")) {
		return "", ErrDirectives
	}
	ignored := append(value.Strings(info.At("build_ignore")), sourceFile, manifestFile, filesFile, "*.pyc", "*.retry", "tests/output",
		text(info, "namespace")+"-"+text(info, "name")+"-*.tar.gz")
	files, err := in.copyTree(source, tree, ignored, forAuthor)
	if err != nil {
		return "", err
	}
	style := value.JSONStyle{Multiline: true, Indent: " "}
	listing := []byte(value.JSON(value.DictOf("files", files, "format", 1), style))
	manifest := value.DictOf("collection_info", collectionInfo(info), "file_manifest_file", fileEntry(filesFile, listing), "format", 1)
	return tree, cmp.Or(
		os.WriteFile(filepath.Join(tree, filesFile), listing, 0o666),
		os.WriteFile(filepath.Join(tree, manifestFile), []byte(value.JSON(manifest, style)), 0o666))
}

// HasDirectives reports whether the source of a collection chooses its files with the key manifest, which muster does not read.
func HasDirectives(source string) bool {
	info, _ := readMapping(filepath.Join(source, sourceFile)) // building says what is wrong with it
	return info.Has("manifest")                               // an empty one stands for Ansible's default directives
}

// collectionInfo returns what a manifest has of a galaxy.yml: each key that a server knows, with the type that it expects.
func collectionInfo(source *value.Dict) *value.Dict {
	info := &value.Dict{}
	for key := range strings.FieldsSeq("namespace name version authors readme tags description license license_file dependencies " +
		"repository documentation homepage issues") {
		switch v := source.At(key); {
		case key == "authors" || key == "tags" || key == "license":
			info.Set(key, value.Of(value.Items(v)))
		case key == "dependencies":
			info.Set(key, source.Dict(key).Clone())
		case value.Truth(v):
			info.Set(key, text(source, key))
		default:
			info.Set(key, nil)
		}
	}
	return info
}

// copyTree returns the entries of FILES.json for what it copied.
func (in *Installer) copyTree(source, tree string, ignored []string, forAuthor bool) (files []any, err error) {
	if source, err = realPath(source); err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		from, to := filepath.Join(source, name), filepath.Join(tree, name)
		skip := name != "." && (slices.ContainsFunc(ignored, func(pattern string) bool { return glob.Match(pattern, name) }) ||
			slices.Contains([]string{".git", ".hg", ".svn", ".bzr", "CVS", ".tox", "__pycache__"}, entry.Name()))
		switch {
		// A collection may be built, or installed, inside its own source.
		case entry.IsDir() && (skip || userfile.Same(from, in.staging) || !forAuthor && name != "." && userfile.Same(from, in.Dir)):
			return fs.SkipDir
		case skip:
			return nil
		case entry.IsDir():
			err = os.Mkdir(to, 0o777)
		case entry.Type() == fs.ModeSymlink:
			err = in.copyLink(source, from, to, forAuthor)
		default:
			err = copyFile(from, to)
		}
		if _, gone := os.Lstat(to); err != nil || gone != nil {
			return err
		}
		if content, err := os.ReadFile(from); err == nil {
			files = append(files, fileEntry(name, content))
		} else { // a folder, or a link to no file
			files = append(files, value.DictOf("name", name, "ftype", "dir", "chksum_type", nil, "chksum_sha256", nil, "format", 1))
		}
		return nil
	})
	return files, err
}

// copyLink keeps a link that stays inside the source. One that leaves it is kept only for [checkLinks] to refuse.
func (in *Installer) copyLink(source, from, to string, forAuthor bool) error {
	target, err := os.Readlink(from)
	if err != nil || !forAuthor {
		return cmp.Or(err, os.Symlink(target, to))
	}
	end, err := realPath(from)
	if err != nil {
		return fmt.Errorf("the link %s leads nowhere: %w", from, err)
	}
	if inside, _ := filepath.Rel(source, end); filepath.IsLocal(inside) {
		target, _ = filepath.Rel(filepath.Dir(from), end) // both are absolute
		return os.Symlink(target, to)
	}
	if info, err := os.Stat(end); err == nil && info.IsDir() {
		in.Warn.Warnf(diag.Pos{}, "Skipping '%s' as it is a symbolic link to a directory outside the collection", from)
		return nil
	}
	return copyFile(end, to)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// copyFile keeps of a file's mode only whether it may be run.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file, a folder or a link", from)
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o666|info.Mode()&0o111)
}
