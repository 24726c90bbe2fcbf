package galaxy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/lang/value"
)

// The files that describe a collection: its source has the first, and what is built from that has the other two.
const (
	sourceFile   = "galaxy.yml"
	manifestFile = "MANIFEST.json"
	filesFile    = "FILES.json"
)

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func fileEntry(name string, content []byte) *value.Dict {
	return value.DictOf("name", name, "ftype", "file", "chksum_type", "sha256", "chksum_sha256", checksum(content), "format", 1)
}

// build stages a copy of a collection's source, without what it says to leave out and with its two manifests.
func (in *Installer) build(source string) (string, error) {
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
		return "", failf(info.Where("manifest").Key, "muster does not read the key 'manifest', only 'build_ignore'.")
	}
	ignored := append(value.Strings(info.At("build_ignore")), sourceFile, manifestFile, filesFile, "*.pyc", "*.retry", "tests/output",
		text(info, "namespace")+"-"+text(info, "name")+"-*.tar.gz")
	files, err := in.copyTree(source, tree, ignored)
	if err != nil {
		return "", err
	}
	style := value.JSONStyle{Multiline: true, Indent: " "}
	listing := []byte(value.JSON(value.DictOf("files", files, "format", 1), style))
	info.Delete("build_ignore")
	if !value.Truth(info.At("dependencies")) {
		info.Set("dependencies", &value.Dict{})
	}
	manifest := value.DictOf("collection_info", info, "file_manifest_file", fileEntry(filesFile, listing), "format", 1)
	return tree, cmp.Or(
		os.WriteFile(filepath.Join(tree, filesFile), listing, 0o666),
		os.WriteFile(filepath.Join(tree, manifestFile), []byte(value.JSON(manifest, style)), 0o666))
}

// copyTree returns the entries of FILES.json for what it copied.
func (in *Installer) copyTree(source, tree string, ignored []string) (files []any, err error) {
	if err := os.Mkdir(tree, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(tree)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(source, name)
		skip := slices.ContainsFunc(ignored, func(pattern string) bool { return glob.Match(pattern, name) }) ||
			slices.Contains([]string{".git", ".hg", ".svn", ".bzr", "CVS", ".tox", "__pycache__"}, entry.Name())
		switch absolute, _ := filepath.Abs(path); {
		case entry.IsDir() && (skip || absolute == in.Dir): // a collection may be installed into its own source
			return fs.SkipDir
		case skip:
			return nil
		case entry.IsDir():
			files = append(files, value.DictOf("name", name, "ftype", "dir", "chksum_type", nil, "chksum_sha256", nil, "format", 1))
			return root.MkdirAll(name, 0o777)
		}
		content, err := os.ReadFile(path)
		if err == nil {
			files = append(files, fileEntry(name, content))
		}
		if target, linkErr := os.Readlink(path); linkErr == nil {
			return root.Symlink(target, name)
		}
		info, statErr := entry.Info()
		if err := cmp.Or(err, statErr); err != nil {
			return err
		}
		return root.WriteFile(name, content, 0o666|info.Mode()&0o111)
	})
	return files, err
}
