package galaxy

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/userfile"
)

// archiveOf returns the place of the archive that a staged tree came from, or is packed into.
func archiveOf(tree string) string { return tree + ".tar.gz" }

func (c *candidate) archiveName() string {
	return strings.Replace(c.name, ".", "-", 1) + "-" + strings.ReplaceAll(c.version, "/", "_") + ".tar.gz"
}

// BuildCollection packs the source of a collection into an archive in Dir.
func (in *Installer) BuildCollection(source string) error {
	if err := in.checkSource(source); err != nil {
		return err
	}
	return in.staged(func() error {
		tree, err := in.build(source, true)
		if err != nil {
			return err
		}
		c, err := describe(tree)
		if err != nil {
			return err
		}
		path := filepath.Join(in.Dir, c.archiveName())
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			return failf(diag.Pos{}, "The output collection artifact '%s' already exists, but is a directory - aborting", path)
		} else if err == nil && !in.Force {
			return failf(diag.Pos{}, "The file '%s' already exists. You can use --force to re-create the collection artifact.", path)
		}
		if err := pack(tree); err != nil {
			return err
		}
		if err := os.Rename(archiveOf(tree), path); err != nil {
			return err
		}
		in.sayf("Created collection for %s at %s", c.name, path)
		return nil
	})
}

// checkSource holds a galaxy.yml to what a server asks of a collection.
func (in *Installer) checkSource(source string) error {
	path := filepath.Join(source, sourceFile)
	if !userfile.Exists(path) {
		return failf(diag.Pos{}, "The collection galaxy.yml path '%s' does not exist.", path)
	}
	info, err := readMapping(path)
	if err != nil {
		return err
	}
	var missing []string
	for _, key := range []string{"namespace", "name", "version", "readme", "authors"} {
		if !info.Has(key) {
			missing = append(missing, key)
		}
	}
	if missing != nil {
		return failf(diag.Pos{File: path}, "The collection galaxy.yml at '%s' is missing the following mandatory keys: %s", path, strings.Join(missing, ", "))
	}
	if name := text(info, "namespace") + "." + text(info, "name"); !isCollectionName(name) {
		return failf(info.Where("name").Value, "%w", CheckCollectionName(name))
	}
	if version := text(info, "version"); !isSemantic(version) {
		in.Warn.Warnf(info.Where("version").Value, "The version '%s' is not a semantic one, such as 1.0.0, so no server will take the collection.", version)
	}
	known := collectionInfo(info)
	for _, key := range info.Names() {
		if !known.Has(key) && key != "build_ignore" && key != "manifest" {
			in.Warn.Warnf(info.Where(key).Key, "Found unknown keys in collection galaxy.yml at '%s': %s", path, key)
		}
	}
	return nil
}

// pack archives a staged collection, with its manifests first.
func pack(tree string) error {
	file, err := os.Create(archiveOf(tree))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	compressed := gzip.NewWriter(buffered)
	w := tar.NewWriter(compressed)
	err = cmp.Or(packEntry(w, tree, manifestFile), packEntry(w, tree, filesFile),
		fs.WalkDir(os.DirFS(tree), ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil || name == "." || name == manifestFile || name == filesFile {
				return err
			}
			return packEntry(w, tree, name)
		}))
	return cmp.Or(err, w.Close(), compressed.Close(), buffered.Flush(), file.Close())
}

// packEntry leaves out the owner and the umask of whoever builds.
func packEntry(w *tar.Writer, tree, name string) error {
	path := filepath.Join(tree, name)
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: 0o644, ModTime: info.ModTime().Truncate(time.Second)}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if info.IsDir() {
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return w.WriteHeader(header)
	} else if header.Linkname, err = os.Readlink(path); err == nil {
		header.Typeflag = tar.TypeSymlink
		return w.WriteHeader(header)
	}
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer content.Close()
	header.Size = info.Size()
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return err
}

// DownloadCollections puts in Dir the archives of collections and of those that they need, and a requirements.yml that
// installs them from there.
func (in *Installer) DownloadCollections(ctx context.Context, wanted []Collection) error {
	in.ForceDependencies, in.keepArchives = true, true // what is installed here is of no use elsewhere
	return in.staged(func() error {
		in.sayf("Process download dependency map")
		chosen, err := newResolver(ctx, in).resolve(wanted)
		if err != nil {
			return err
		}
		in.sayf("Starting collection download process to '%s'", in.Dir)
		var listed []any
		for _, c := range chosen {
			in.sayf("Downloading collection '%s' to '%s'", c, in.Dir)
			if err := in.downloadCollection(ctx, c); err != nil {
				return failf(diag.Pos{}, "Failed to download collection %s: %w", c, err)
			}
			in.sayf("Collection '%s' was downloaded successfully", c)
			listed = append(listed, value.DictOf("name", c.archiveName(), "version", c.version))
		}
		path := filepath.Join(in.Dir, "requirements.yml")
		in.sayf("Writing requirements.yml file of downloaded collections to '%s'", path)
		text, err := yaml.Dump(value.DictOf("collections", listed), yaml.Style{})
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(text), 0o666)
	})
}

func (in *Installer) downloadCollection(ctx context.Context, c *candidate) error {
	if err := in.stage(ctx, c); err != nil {
		return err
	}
	if !userfile.Exists(archiveOf(c.tree)) {
		if err := pack(c.tree); err != nil {
			return err
		}
	}
	return os.Rename(archiveOf(c.tree), filepath.Join(in.Dir, c.archiveName()))
}
