package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run"
)

// galaxyTool is one run of an action of the galaxy command.
type galaxyTool struct {
	*app
	installer            galaxy.Installer
	server, token        string
	ignoreCerts          bool
	timeout              int
	paths                []string
	requirements, format string
	signatures           signatureFlags
}

func galaxyCommand(a *app) *cobra.Command {
	t := &galaxyTool{app: a}
	cmd := &cobra.Command{Use: "galaxy", Short: "Install, list and make roles and collections"}
	flags := cmd.PersistentFlags()
	flags.StringVarP(&t.server, "server", "s", "", "the `URL` or name of the only Galaxy server to ask")
	flags.StringVar(&t.token, "token", "", "the `token` for that server")
	flags.BoolVarP(&t.ignoreCerts, "ignore-certs", "c", false, "do not check TLS certificates")
	flags.IntVar(&t.timeout, "timeout", 0, "how many `seconds` to wait for a server (default 60)")
	alias(flags, "token", "api-key")
	role := &cobra.Command{Use: "role", Short: "Install, list, remove and make roles"}
	collection := &cobra.Command{Use: "collection", Short: "Install, list, verify, download, make and build collections"}
	cmd.AddCommand(role, collection)
	t.addRoleActions(cmd, true)
	t.addRoleActions(role, false)
	t.addCollectionActions(collection)
	return cmd
}

func (t *galaxyTool) action(parent *cobra.Command, use, short, pathFlag string, run func(context.Context, []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) }}
	cmd.Flags().StringArrayVarP(&t.paths, pathFlag, "p", nil, "the `folder` to use, in place of the first that the settings name")
	parent.AddCommand(cmd)
	return cmd
}

func cacheFlags(flags *pflag.FlagSet) {
	flags.Bool("no-cache", false, "accepted, and not needed: muster keeps no cache")
	flags.Bool("clear-response-cache", false, "the same")
}

func (t *galaxyTool) installFlags(cmd *cobra.Command, requirementsFlag string) {
	flags, in := cmd.Flags(), &t.installer
	flags.StringVarP(&t.requirements, requirementsFlag, "r", "", "a `file` that lists what to install")
	flags.BoolVarP(&in.Force, "force", "f", false, "replace what is installed")
	flags.BoolVar(&in.ForceDependencies, "force-with-deps", false, "replace its dependencies too")
	flags.BoolVarP(&in.NoDependencies, "no-deps", "n", false, "leave dependencies out")
	flags.BoolVarP(&in.IgnoreErrors, "ignore-errors", "i", false, "go on after a failure")
	cmd.MarkFlagsMutuallyExclusive("no-deps", "force-with-deps")
}

// addRoleActions adds the actions on roles. Directly under galaxy, install also takes a file's collections.
func (t *galaxyTool) addRoleActions(parent *cobra.Command, implicit bool) {
	install := t.action(parent, "install [ROLE...]", "Install roles", "roles-path", func(ctx context.Context, args []string) error {
		return t.install(ctx, args, true, implicit && len(t.paths) == 0)
	})
	t.installFlags(install, "role-file")
	install.Flags().BoolVarP(&t.installer.KeepSCM, "keep-scm-meta", "g", false, "leave a role from git as a repository")
	t.action(parent, "list [ROLE]", "List the installed roles", "roles-path", t.listRoles).Args = cobra.MaximumNArgs(1)
	t.action(parent, "remove ROLE...", "Remove installed roles", "roles-path", t.removeRoles).Args = cobra.MinimumNArgs(1)
	if implicit {
		t.signatures.add(install.Flags())
	}
	t.addInit(parent, "role")
	t.leaveToAnsible(parent, "delete", "search", "import", "setup", "info")
}

func (t *galaxyTool) addCollectionActions(parent *cobra.Command) {
	install := t.action(parent, "install [COLLECTION...]", "Install collections", "collections-path",
		func(ctx context.Context, args []string) error { return t.install(ctx, args, false, true) })
	t.installFlags(install, "requirements-file")
	flags, in := install.Flags(), &t.installer
	flags.BoolVarP(&in.Upgrade, "upgrade", "U", false, "take newer versions of what is installed")
	flags.BoolVar(&in.Prereleases, "pre", false, "take pre-releases too")
	flags.BoolVar(&in.Offline, "offline", false, "ask no server")
	cacheFlags(flags)
	t.signatures.add(flags)
	list := t.action(parent, "list [COLLECTION]", "List the installed collections", "collections-path", t.listCollections)
	list.Flags().StringVar(&t.format, "format", "human", "the `format`: human, yaml or json")
	list.Args = cobra.MaximumNArgs(1)
	t.addVerify(parent)
	t.addDownload(parent)
	t.addInit(parent, "collection")
	t.addBuild(parent)
	t.leaveToAnsible(parent, "publish")
}

// searchPath returns the folders given with -p, and then those of a setting.
func (t *galaxyTool) searchPath(setting config.Key[[]string]) (dirs []string) {
	for _, dir := range filepath.SplitList(strings.Join(t.paths, ":")) {
		dirs = append(dirs, userfile.Abs(cmp.Or(dir, ".")))
	}
	for _, dir := range setting.In(t.Config) {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (t *galaxyTool) collectionFolders() []string {
	dirs := slices.Concat(t.searchPath(config.CollectionsPaths), run.PythonPathCollections(t.Config), run.BundledCollections(t.Config))
	for i, dir := range dirs {
		dirs[i] = galaxy.CollectionsFolder(dir)
	}
	return dirs
}

// warnOfPaths names each folder given with -p that is not there, and says so if none of those to be listed is.
func (t *galaxyTool) warnOfPaths(dirs []string, flag string) {
	for _, dir := range filepath.SplitList(strings.Join(t.paths, ":")) {
		if dir = userfile.Abs(cmp.Or(dir, ".")); !userfile.Exists(dir) {
			t.Warn(diag.Warning{Msg: "- the configured path " + dir + " does not exist."})
		}
	}
	if !slices.ContainsFunc(dirs, userfile.Exists) {
		t.Warn(diag.Warning{Msg: "None of the provided paths were usable. Please specify a valid path with " + flag + "."})
	}
}

func (t *galaxyTool) listRoles(_ context.Context, args []string) error {
	t.warnOfPaths(t.searchPath(config.RolesPath), "--roles-path")
	found := false
	for _, dir := range t.searchPath(config.RolesPath) {
		roles, err := galaxy.ListRoles(dir)
		roles = slices.DeleteFunc(roles, func(r galaxy.Installed) bool { return len(args) > 0 && r.Name != args[0] })
		if err != nil || len(args) > 0 && (found || len(roles) == 0) {
			continue
		}
		found = true
		t.Display.Print("", "# "+dir)
		for _, role := range roles {
			t.Display.Print("", fmt.Sprintf("- %s, %s", role.Name, cmp.Or(role.Version, "(unknown version)")))
		}
	}
	if !found && len(args) > 0 {
		t.Warn(diag.Warning{Msg: "- the role " + args[0] + " was not found"})
	}
	return nil
}

func (t *galaxyTool) removeRoles(_ context.Context, names []string) error {
	for _, name := range names {
		outcome := "- " + name + " is not installed, skipping."
		for _, dir := range t.searchPath(config.RolesPath) {
			if role, found := galaxy.FindRole(dir, name); found {
				if err := os.RemoveAll(role.Dir); err != nil {
					return err
				}
				outcome = "- successfully removed " + name
				break
			}
		}
		t.Display.Print("", outcome)
	}
	return nil
}

func (t *galaxyTool) listCollections(_ context.Context, args []string) error {
	if err := checkChoice("--format", t.format, []string{"human", "yaml", "json"}); err != nil {
		return err
	}
	if len(args) > 0 {
		if err := galaxy.CheckCollectionName(args[0]); err != nil {
			return err
		}
	}
	t.warnOfPaths(append(t.searchPath(config.CollectionsPaths), t.collectionFolders()...), "--collections-path")
	listing := &value.Dict{}
	for _, dir := range t.collectionFolders() {
		for _, c := range galaxy.ListCollections(dir) {
			if len(args) == 0 || c.Name == args[0] {
				under(listing, dir).Set(c.Name, value.DictOf("version", c.Version))
				if c.Declared != "" && c.Declared != c.Name {
					t.Warn(diag.Warning{Msg: fmt.Sprintf("The collection in %s calls itself %s, but its folder makes it %s.", c.Dir, c.Declared, c.Name)})
				}
			}
		}
	}
	if t.format != "human" {
		text, err := encode(listing, t.format == "json")
		t.Display.Print("", text)
		return err
	}
	for _, dir := range listing.Names() {
		collections, width := listing.Dict(dir), len("Collection")
		for _, name := range collections.Names() {
			width = max(width, len(name))
		}
		t.Display.Print("", fmt.Sprintf("\n# %s\n%-*s Version\n%s -------", dir, width, "Collection", strings.Repeat("-", width)))
		for _, name := range collections.Names() {
			t.Display.Print("", fmt.Sprintf("%-*s %-7s", width, name, collections.Dict(name).At("version")))
		}
	}
	return nil
}
