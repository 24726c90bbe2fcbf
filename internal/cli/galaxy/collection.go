package galaxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/userfile"
)

// CollectionsFolder returns the ansible_collections folder that an entry of the collections path is, or holds.
func CollectionsFolder(dir string) string {
	const name = "ansible_collections"
	if filepath.Base(dir) == name {
		return dir
	}
	return filepath.Join(dir, name)
}

// ListCollections returns the collections in an ansible_collections folder.
func ListCollections(dir string) (found []Installed) {
	namespaces, _ := os.ReadDir(dir) // what cannot be read has none
	for _, namespace := range namespaces {
		names, _ := os.ReadDir(filepath.Join(dir, namespace.Name()))
		for _, name := range names {
			if c := findCollection(dir, namespace.Name()+"."+name.Name()); c != nil {
				found = append(found, Installed{Name: c.name, Version: c.version, Dir: c.tree, Declared: c.declared})
			}
		}
	}
	return found
}

func relativeDir(name string) string { return strings.Replace(name, ".", "/", 1) }

func findCollection(dir, name string) *candidate {
	tree := filepath.Join(dir, relativeDir(name))
	if info, err := os.Stat(tree); err != nil || !info.IsDir() || !isCollectionName(name) || strings.HasSuffix(name, "__pycache__") {
		return nil
	}
	c, err := describe(tree)
	if err != nil {
		c = &candidate{version: anyVersion, tree: tree}
	}
	c.declared, c.name, c.installed = c.name, name, true
	return c
}

// describe reads the metadata of a built collection, or of the source of one.
func describe(tree string) (*candidate, error) {
	manifest, err := readMapping(filepath.Join(tree, manifestFile))
	info := manifest.Dict("collection_info")
	if manifest == nil && err == nil {
		info, err = readMapping(filepath.Join(tree, sourceFile))
	}
	if err != nil {
		return nil, err
	}
	c := &candidate{name: text(info, "namespace") + "." + text(info, "name"), version: cmp.Or(text(info, "version"), anyVersion), tree: tree}
	if !isCollectionName(c.name) {
		return nil, errors.New("it has no MANIFEST.json or galaxy.yml that gives a namespace and a name")
	}
	c.dependencies = info.Dict("dependencies")
	return c, nil
}

// InstallCollections installs collections and those that they need, in versions that suit them all.
func (in *Installer) InstallCollections(ctx context.Context, wanted []Collection) error {
	return in.staged(func() error {
		in.sayf("Process install dependency map")
		chosen, err := newResolver(ctx, in).resolve(wanted)
		if err != nil {
			return err
		}
		in.sayf("Starting collection install process")
		installed := 0
		for _, c := range chosen {
			if c.installed {
				in.sayf("'%s' is already installed, skipping.", c)
				continue
			}
			installed++
			if err := in.installCollection(ctx, c); err != nil {
				if err = failf(diag.Pos{}, "Failed to install collection %s: %w", c, err); !in.IgnoreErrors || ctx.Err() != nil {
					return err
				}
				in.Warn.Warnf(diag.Pos{}, "%v", err)
			}
		}
		if installed == 0 {
			in.sayf("Nothing to do. All requested collections are already installed. " +
				"If you want to reinstall them, consider using `--force`.")
		}
		return nil
	})
}

func (in *Installer) installCollection(ctx context.Context, c *candidate) error {
	if err := in.stage(ctx, c); err != nil {
		return err
	}
	in.sayf("Installing '%s' to '%s'", c, filepath.Join(in.Dir, relativeDir(c.name)))
	if err := in.place(c.tree, relativeDir(c.name)); err != nil {
		return err
	}
	if err := in.keepSignatures(c); err != nil {
		return err
	}
	if c.built {
		in.sayf("Created collection for %s at %s", c, filepath.Join(in.Dir, relativeDir(c.name)))
	}
	in.sayf("%s was installed successfully", c)
	return nil
}

// stage fetches a collection that is still on its server, and checks that it is whole and may be trusted.
func (in *Installer) stage(ctx context.Context, c *candidate) (err error) {
	if c.tree == "" {
		in.sayf("Downloading %s", urlcreds.Redact(c.url))
		if c.tree, err = in.fetchArchive(ctx, c.server, c.url, c.checksum); err != nil {
			return err
		}
	}
	if err := checkLinks(c.tree); err != nil {
		return err
	}
	if mismatched, _, err := compareWithListing(c.tree); err != nil {
		return err
	} else if len(mismatched) > 0 {
		return fmt.Errorf("checksum mismatch for '%s' inside the collection", mismatched[0])
	}
	return in.checkSigned(ctx, c)
}

// fetchCollections stages the collections at a path or URL. A repository or a folder may hold several.
func (in *Installer) fetchCollections(ctx context.Context, want Collection) (found []*candidate, err error) {
	var trees []string
	if want.Type == "url" || want.Type == "file" {
		trees = make([]string, 1)
		trees[0], err = in.fetchArchive(ctx, in.Servers[0], want.Name, "")
	} else {
		trees, err = in.buildAll(ctx, want)
	}
	for i := 0; i < len(trees) && err == nil; i++ {
		var c *candidate
		if c, err = describe(trees[i]); err == nil && c.version != anyVersion && !isSemantic(c.version) {
			err = fmt.Errorf("Invalid version found for the collection '%s': it must be a semantic one, such as 1.0.0, or none", c)
		} else if err == nil {
			c.built = want.Type != "url" && want.Type != "file"
		}
		found = append(found, c)
	}
	if err != nil {
		return nil, failf(diag.Pos{}, "Failed to get a collection from %s: %w", urlcreds.Redact(want.Name), err)
	}
	return found, nil
}

func (in *Installer) buildAll(ctx context.Context, want Collection) (trees []string, err error) {
	dir := want.Name
	if want.Type == "git" {
		source, inside, _ := strings.Cut(want.Name, "#")
		if dir, err = in.clone(ctx, source, want.Version); err != nil {
			return nil, err
		}
		if err := checkLinks(dir); err != nil {
			return nil, err
		}
		dir = filepath.Join(dir, filepath.Clean("/"+inside))
	}
	sources := []string{dir}
	if !isCollection(dir) {
		sources = subfolders(dir)
	}
	for _, source := range sources {
		if isCollection(source) {
			tree, err := in.build(source, false)
			if err != nil {
				return nil, err
			}
			trees = append(trees, tree)
		}
	}
	if trees == nil {
		return nil, errors.New("neither it nor a folder directly inside it has a galaxy.yml or a MANIFEST.json")
	}
	return trees, nil
}

func isCollection(dir string) bool {
	return userfile.Exists(filepath.Join(dir, sourceFile)) || userfile.Exists(filepath.Join(dir, manifestFile))
}

// versionsOn lists the versions of a collection that a server has.
func versionsOn(ctx context.Context, server *Server, name string) (found []*candidate, err error) {
	api, err := server.api(ctx, "v3", "v2")
	if err != nil {
		return nil, err
	}
	list := api + "collections/" + relativeDir(name) + "/versions/"
	versions, err := listAll[struct{ Version string }](ctx, server, list+"?limit=100")
	for _, v := range versions {
		found = append(found, &candidate{name: name, version: v.Version, server: server, details: list + v.Version + "/"})
	}
	return found, err
}

// complete asks the server for what its list of versions leaves out.
func (c *candidate) complete(ctx context.Context) error {
	if c.details == "" {
		return nil
	}
	var reply struct {
		URL             string `json:"download_url"`
		RequiresAnsible string `json:"requires_ansible"`
		Signatures      []signature
		Artifact        struct{ SHA256 string }
		Metadata        struct{ Dependencies map[string]string }
	}
	if err := c.server.get(ctx, c.details, &reply); err != nil {
		return err
	}
	c.url, c.checksum, c.requiresAnsible = httpclient.Resolve(c.details, reply.URL), reply.Artifact.SHA256, reply.RequiresAnsible
	c.signatures, c.versionURL = reply.Signatures, c.details
	c.dependencies, c.details = value.Of(reply.Metadata.Dependencies).(*value.Dict), ""
	if !isURL(c.url) {
		return fmt.Errorf("the server offers %s at %s, which is not an HTTP URL", c, c.url)
	}
	for name := range reply.Metadata.Dependencies {
		if !isCollectionName(name) {
			return fmt.Errorf("the server says that %s needs '%s', which is not the name of a collection", c, name)
		}
	}
	return nil
}
