package galaxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/userfile"
)

// installInfo records, inside a role, the version that was installed.
const installInfo = "meta/.galaxy_install_info"

// Installed is a role or a collection on the disk.
type Installed struct {
	Name, Version, Dir string
	// Declared is the name in a collection's metadata, if it has any.
	Declared string
}

func isRole(dir string) bool {
	return userfile.Exists(filepath.Join(dir, "meta/main.yml")) || userfile.Exists(filepath.Join(dir, "meta/main.yaml"))
}

// FindRole returns the role of that name in a folder. Its version is empty where it is not known.
func FindRole(dir, name string) (Installed, bool) {
	role := Installed{Name: name, Dir: filepath.Join(dir, name)}
	info, _ := readMapping(filepath.Join(role.Dir, installInfo)) // a damaged record is an unknown version
	role.Version = text(info, "version")
	return role, filepath.IsLocal(name) && filepath.Clean(name) != "." && isRole(role.Dir)
}

// ListRoles returns the roles in a folder.
func ListRoles(dir string) (roles []Installed, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if role, ok := FindRole(dir, entry.Name()); ok {
			roles = append(roles, role)
		}
	}
	return roles, err
}

// InstallRoles installs roles, and then the roles that they need.
func (in *Installer) InstallRoles(ctx context.Context, roles []Role) error {
	return in.staged(func() error {
		queue := slices.Clone(roles)
		for i := 0; i < len(queue); i++ {
			role := queue[i]
			needs, err := in.installRole(ctx, role, in.ForceDependencies || in.Force && i < len(roles))
			if err != nil {
				err = fmt.Errorf("- %s was NOT installed successfully: %w", role.Name, err)
				if !in.IgnoreErrors || ctx.Err() != nil {
					return diag.Locate(err, diag.Config, diag.Pos{}).
						WithHint("You can use --ignore-errors to skip failed roles and finish processing the list.")
				}
				in.Warn.Warnf(diag.Pos{}, "%v", err)
			}
			for _, need := range needs {
				if !slices.ContainsFunc(queue, func(r Role) bool { return r.Name == need.Name }) {
					in.sayf("- adding dependency: %s", titled(need.Name, need.Version))
					queue = append(queue, need)
				}
			}
		}
		return nil
	})
}

func titled(name, version string) string {
	if version == "" {
		return name
	}
	return name + " (" + version + ")"
}

// installRole returns the roles that the role needs.
func (in *Installer) installRole(ctx context.Context, role Role, force bool) ([]Role, error) {
	if !filepath.IsLocal(role.Name) || filepath.Clean(role.Name) == "." {
		return nil, errors.New("its name is not that of a folder inside the roles path")
	}
	have, present := FindRole(in.Dir, role.Name)
	switch recorded := userfile.Exists(filepath.Join(have.Dir, installInfo)); {
	case recorded && !force && role.Version != "" && role.Version != have.Version:
		in.Warn.Warnf(diag.Pos{}, "- %s is already installed - use --force to change version to %s",
			titled(role.Name, have.Version), role.Version)
		return nil, nil
	case recorded && !force:
		in.sayf("- %s is already installed, skipping.", titled(role.Name, role.Version))
		return nil, nil
	case userfile.Exists(have.Dir) && !force:
		return nil, fmt.Errorf("the specified role %s appears to already exist. Use --force to replace it", role.Name)
	case userfile.Exists(have.Dir) && !present:
		return nil, fmt.Errorf("%s doesn't appear to contain a role. Remove it by hand if the role is to go there", have.Dir)
	}
	tree, err := in.fetchRole(ctx, &role)
	if err != nil {
		return nil, err
	}
	in.sayf("- extracting %s to %s", role.Name, have.Dir)
	needs, err := in.roleNeeds(tree)
	if err == nil {
		err = cmp.Or(checkLinks(tree), record(tree, role.Version))
	}
	if err == nil {
		err = in.place(tree, role.Name)
	}
	if err != nil {
		return nil, err
	}
	in.sayf("- %s was installed successfully", titled(role.Name, role.Version))
	return needs, nil
}

func record(tree, version string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	info, _ := yaml.Dump(value.DictOf("install_date", time.Now().UTC().Format(time.ANSIC), "version", version), yaml.Style{})
	return root.WriteFile(installInfo, []byte(info), 0o666)
}

// fetchRole stages a role, and fills in its version where a server chooses that.
func (in *Installer) fetchRole(ctx context.Context, role *Role) (tree string, err error) {
	switch info, statErr := os.Stat(role.Source); {
	case role.SCM == "git":
		if tree, err = in.clone(ctx, role.Source, role.Version); err == nil && !in.KeepSCM {
			tree, err = in.export(ctx, tree)
		}
	case role.SCM != "":
		err = fmt.Errorf("the scm '%s' is not supported by muster, only git is", role.SCM)
	case strings.Contains(role.Source, "://") || statErr == nil && !info.IsDir():
		tree, err = in.fetchArchive(ctx, in.Servers[0], role.Source, "")
	default:
		tree, err = in.downloadRole(ctx, role)
	}
	if err != nil {
		return "", err
	}
	// An archive usually has the role in a folder or two of its own.
	for dirs := []string{tree}; len(dirs) > 0; dirs = dirs[1:] {
		if isRole(dirs[0]) {
			return dirs[0], nil
		}
		dirs = append(dirs, subfolders(dirs[0])...)
	}
	return "", errors.New("this role does not appear to have a meta/main.yml file")
}

// subfolders returns the folders in dir, without following links.
func subfolders(dir string) (folders []string) {
	entries, _ := os.ReadDir(dir) // what cannot be read has none
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	return folders
}

func (in *Installer) roleNeeds(tree string) (needs []Role, err error) {
	if in.NoDependencies {
		return nil, nil
	}
	meta, metaErr := readMapping(filepath.Join(tree, "meta/main.yml"), filepath.Join(tree, "meta/main.yaml"))
	extra, err := readYAML(filepath.Join(tree, "meta/requirements.yml"), filepath.Join(tree, "meta/requirements.yaml"))
	if err := cmp.Or(metaErr, err); err != nil {
		return nil, err
	}
	if meta.Dict("dependencies").Len() > 0 {
		return nil, errors.New("Expected role dependencies to be a list. Its meta/main.yml has a mapping there")
	}
	if sections, ok := extra.(*value.Dict); ok {
		extra = sections.At("roles")
	}
	for _, spec := range slices.Concat(value.Items(meta.At("dependencies")), value.Items(extra)) {
		need, err := ParseRole(spec)
		if err != nil {
			return nil, err
		}
		// A name without an owner is a local role, and one with three parts is in a collection.
		if need.SCM != "" || strings.Contains(need.Source, "://") || strings.Count(need.Source, ".") == 1 {
			needs = append(needs, need)
		}
	}
	return needs, nil
}

type listedRole struct {
	ID     int
	User   string `json:"github_user"`
	Repo   string `json:"github_repo"`
	Branch string `json:"github_branch"`
}

type roleVersion struct {
	Name string
	URL  string `json:"download_url"`
}

func (in *Installer) downloadRole(ctx context.Context, role *Role) (string, error) {
	dot := strings.LastIndexByte(role.Source, '.')
	if dot < 0 {
		return "", failf(diag.Pos{}, "Invalid role name (%s). Specify role as format: username.rolename", role.Source)
	}
	owner, name := role.Source[:dot], role.Source[dot+1:]
	in.sayf("- downloading role '%s', owned by %s", name, owner)
	for _, server := range in.Servers {
		var found []listedRole
		api, err := server.api(ctx, "v1")
		if err == nil {
			found, err = listAll[listedRole](ctx, server, api+"roles/?"+url.Values{"owner__username": {owner}, "name": {name}}.Encode())
		}
		if errors.Is(err, errNotFound) || err == nil && len(found) == 0 {
			continue
		} else if err != nil {
			return "", err
		}
		versions, err := listAll[roleVersion](ctx, server, fmt.Sprintf("%sroles/%d/versions/?page_size=50", api, found[0].ID))
		if err != nil {
			return "", err
		}
		address, err := found[0].archive(role, versions)
		if err != nil {
			return "", err
		}
		in.sayf("- downloading role from %s", urlcreds.Redact(address))
		return in.fetchArchive(ctx, server, httpclient.Resolve(api, address), "")
	}
	return "", fmt.Errorf("sorry, %s was not found on %s", role.Source, urlcreds.Redact(in.Servers[0].URL))
}

// archive picks the role's version if it has none, and returns the URL of that version.
func (l listedRole) archive(role *Role, versions []roleVersion) (string, error) {
	branch := cmp.Or(l.Branch, "master")
	slices.SortStableFunc(versions, func(a, b roleVersion) int { return compareVersions(b.Name, a.Name) })
	var names []string
	for _, version := range versions {
		names = append(names, version.Name)
	}
	role.Version = cmp.Or(role.Version, append(names, branch)[0])
	switch at := slices.Index(names, role.Version); {
	case at >= 0 && isURL(versions[at].URL):
		return versions[at].URL, nil
	case at < 0 && len(names) > 0 && role.Version != branch && role.Version != "master":
		return "", fmt.Errorf("the specified version (%s) of %s was not found in the list of available versions (%s)",
			role.Version, role.Source, strings.Join(names, ", "))
	}
	return url.JoinPath("https://github.com", l.User, l.Repo, "archive", role.Version+".tar.gz")
}
