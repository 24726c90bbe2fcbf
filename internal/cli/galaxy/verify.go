package galaxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/value"
)

// VerifyCollections compares the collections that are installed in some folders with their own checksums and, unless
// the installer is offline, with the manifests on the servers. It reports whether all are as they were published.
func (in *Installer) VerifyCollections(ctx context.Context, folders []string, wanted []Collection) (intact bool, err error) {
	if in.staging, err = os.MkdirTemp("", "muster-verify-"); err != nil {
		return false, err
	}
	defer os.RemoveAll(in.staging)
	intact = true
	for _, want := range wanted {
		switch same, err := in.verifyCollection(ctx, folders, want); {
		case err == nil:
			intact = intact && same
		case in.IgnoreErrors && ctx.Err() == nil:
			in.Warn.Warnf(diag.Pos{}, "Failed to verify collection '%s', which is skipped: %v", urlcreds.Redact(want.Name), err)
		default:
			return false, failf(diag.Pos{}, "%w", err)
		}
	}
	return intact, nil
}

func (in *Installer) verifyCollection(ctx context.Context, folders []string, want Collection) (intact bool, err error) {
	if want.Type != "galaxy" {
		return false, errors.New("Only a collection that is named as namespace.name can be verified.")
	}
	var c *candidate
	for i := 0; c == nil && i < len(folders); i++ {
		c = findCollection(folders[i], want.Name)
	}
	if c == nil {
		return false, fmt.Errorf("Collection %s is not installed in any of the collection paths.", want.Name)
	}
	manifest, err := os.ReadFile(filepath.Join(c.tree, manifestFile))
	if err != nil {
		return false, fmt.Errorf("Collection %s does not have a %s, which it gets when it is built: %w", c.name, manifestFile, err)
	}
	in.sayf("Verifying '%s'.", c)
	in.sayf("Installed collection found at '%s'", c.tree)
	if c.declared != c.name {
		in.sayf("Collection %s has a manifest that does not give that name.", c.name)
		return false, nil
	} else if !satisfies(c.version, cmp.Or(want.Version, anyVersion)) {
		in.sayf("Collection %s has the version '%s', and not '%s'.", c.name, c.version, want.Version)
		return false, nil
	}
	in.sayf("%s hash: %s", manifestFile, checksum(manifest))
	modified, err := modifiedFiles(c.tree, isCompiled)
	if err != nil {
		return false, err
	}
	agreement := "are internally consistent with its manifest"
	if in.Offline {
		if c.signatures, err = keptSignatures(c); err != nil {
			return false, err
		}
	} else {
		published, err := in.publishedManifest(ctx, c, want.Server)
		if err != nil {
			return false, err
		}
		if agreement = "match the remote collection"; !bytes.Equal(published, manifest) {
			modified = slices.Insert(modified, 0, manifestFile)
		}
	}
	if acceptable, err := in.judgeSignatures(ctx, c); !acceptable {
		return false, err
	}
	if len(modified) > 0 {
		in.sayf("Collection %s contains modified content in the following files:\n    %s", c.name, strings.Join(modified, "\n    "))
		return false, nil
	}
	in.sayf("Successfully verified that checksums for '%s' %s.", c, agreement)
	return true, nil
}

// publishedManifest downloads the version that is installed, and gives that its signatures.
func (in *Installer) publishedManifest(ctx context.Context, installed *candidate, server string) ([]byte, error) {
	offered, err := newResolver(ctx, in).offered(need{name: installed.name, server: server})
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(offered, func(c *candidate) bool { return c.version == installed.version })
	if at < 0 {
		return nil, fmt.Errorf("No server has the collection '%s'. With --offline it is compared with its own manifest only.", installed)
	}
	c := offered[at]
	if err := c.complete(ctx); err != nil {
		return nil, err
	}
	installed.signatures, installed.server = c.signatures, c.server
	tree, err := in.fetchArchive(ctx, c.server, c.url, c.checksum)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tree)
	return os.ReadFile(filepath.Join(tree, manifestFile))
}

// isCompiled is true of what Python leaves behind whenever it loads a plugin.
func isCompiled(name string) bool {
	return path.Base(name) == "__pycache__" || path.Base(path.Dir(name)) == "__pycache__" && path.Ext(name) == ".pyc"
}

// modifiedFiles returns what has been changed in, removed from or added to a collection, but for harmless additions.
func modifiedFiles(tree string, harmless func(name string) bool) ([]string, error) {
	manifest, err := readMapping(filepath.Join(tree, manifestFile))
	if err != nil {
		return nil, err
	}
	listing, _ := os.ReadFile(filepath.Join(tree, filesFile)) // a missing one has the wrong checksum
	if checksum(listing) != text(manifest.Dict("file_manifest_file"), "chksum_sha256") {
		return []string{filesFile}, nil // and so nothing that it says counts
	}
	modified, listed, err := compareWithListing(tree)
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(tree), ".", func(name string, _ fs.DirEntry, err error) error {
		if !listed[name] && !harmless(name) && !slices.Contains([]string{".", manifestFile, filesFile}, name) {
			modified = append(modified, name)
		}
		return err
	})
	return modified, err
}

// compareWithListing returns the files that do not have the checksum in FILES.json, and all the names that it lists.
func compareWithListing(tree string) (mismatched []string, listed map[string]bool, err error) {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	listing, err := readMapping(filepath.Join(tree, filesFile))
	listed = map[string]bool{}
	for _, item := range value.Items(listing.At("files")) {
		entry, _ := item.(*value.Dict)
		name, want := text(entry, "name"), text(entry, "chksum_sha256")
		if listed[path.Clean(name)] = true; want == "" {
			info, err := root.Stat(name) // which refuses a link that leads outside
			if err != nil && !errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() && text(entry, "ftype") == "dir" {
				mismatched = append(mismatched, name)
			}
			continue
		}
		if content, err := root.ReadFile(name); err != nil || checksum(content) != want {
			mismatched = append(mismatched, name)
		}
	}
	return mismatched, listed, err
}
