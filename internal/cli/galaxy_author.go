package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run"
)

// leaveToAnsible adds the actions that muster does not have.
func (t *galaxyTool) leaveToAnsible(parent *cobra.Command, names ...string) {
	for _, name := range names {
		parent.AddCommand(&cobra.Command{
			Use: name, Short: "Passed on to Ansible's own ansible-galaxy", DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error { return t.handOver("galaxy", "the galaxy action '"+name+"'") },
		})
	}
}

// orAnsible passes the command on where it has met a source that only Ansible can build. No collection is in place by then.
func (t *galaxyTool) orAnsible(err error) error {
	if errors.Is(err, galaxy.ErrDirectives) {
		return t.handOver("galaxy", galaxy.ErrDirectives.Error())
	}
	return err
}

// addInit adds the action that makes a new role or a new collection.
func (t *galaxyTool) addInit(parent *cobra.Command, kind string) {
	var dir, skeleton, roleType string
	var extraVars []string
	create, setting, ignore := t.installer.InitRole, config.GalaxyRoleSkeleton, config.GalaxyRoleSkeletonIgnore
	if kind == "collection" {
		create, setting, ignore = t.installer.InitCollection, config.GalaxyCollectionSkeleton, config.GalaxyCollectionSkeletonIgnore
	}
	cmd := &cobra.Command{Use: "init NAME", Short: "Make a new " + kind, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		if roleType != "" && roleType != "default" {
			return t.handOver("galaxy", "a skeleton for roles of the type '"+roleType+"'")
		}
		files := &userfile.Loader{Context: cmd.Context(), Warn: t.Warn}
		extra, err := run.ExtraVars(files, extraVars)
		if err != nil {
			return err
		}
		from := galaxy.Skeleton{
			Dir: setting.In(t.Config), Ignore: ignore.In(t.Config), Vars: &value.Dict{},
			Templates: template.New(template.Options{Context: cmd.Context(), Project: files, Config: t.Config, Warn: t.Warn}),
		}
		if skeleton != "" {
			from.Dir = userfile.Abs(skeleton)
		}
		for _, vars := range extra {
			from.Vars.Update(vars)
		}
		t.connectInstaller().Dir = userfile.Abs(cmp.Or(dir, "."))
		return create(args[0], from)
	}}
	flags := cmd.Flags()
	flags.BoolVarP(&t.installer.Force, "force", "f", false, "replace one that is there, with all that it holds")
	flags.StringVar(&dir, "init-path", ".", "the `folder` to make it in")
	flags.StringVar(&skeleton, kind+"-skeleton", "", "a `folder` to copy, whose .j2 files are rendered")
	flags.StringArrayVarP(&extraVars, "extra-vars", "e", nil, "`variables` for those: key=value, YAML, or @file")
	if kind == "role" {
		flags.StringVar(&roleType, "type", "", "another `type` of role, which Ansible's own ansible-galaxy then makes")
		flags.Bool("offline", false, "accepted, and not needed: no server is asked")
	}
	parent.AddCommand(cmd)
}

func (t *galaxyTool) addBuild(parent *cobra.Command) {
	var dir string
	cmd := &cobra.Command{Use: "build [DIR...]", Short: "Pack collections into archives", RunE: func(_ *cobra.Command, sources []string) error {
		if len(sources) == 0 {
			sources = []string{"."}
		}
		for _, source := range sources {
			if galaxy.HasDirectives(userfile.Abs(source)) {
				return t.handOver("galaxy", galaxy.ErrDirectives.Error())
			}
		}
		t.connectInstaller().Dir = userfile.Abs(cmp.Or(dir, "."))
		for _, source := range sources {
			if err := t.installer.BuildCollection(userfile.Abs(source)); err != nil {
				return err
			}
		}
		return nil
	}}
	cmd.Flags().BoolVarP(&t.installer.Force, "force", "f", false, "replace an archive that is there")
	cmd.Flags().StringVar(&dir, "output-path", ".", "the `folder` to put the archives in")
	parent.AddCommand(cmd)
}

func (t *galaxyTool) addDownload(parent *cobra.Command) {
	flags := t.action(parent, "download [COLLECTION...]", "Fetch archives of collections, to install them offline", "download-path", t.download).Flags()
	flags.StringVarP(&t.requirements, "requirements-file", "r", "", "a `file` that lists what to download")
	flags.BoolVarP(&t.installer.NoDependencies, "no-deps", "n", false, "leave dependencies out")
	flags.BoolVar(&t.installer.Prereleases, "pre", false, "take pre-releases too")
	cacheFlags(flags)
}

func (t *galaxyTool) download(ctx context.Context, args []string) error {
	wanted, err := t.wanted(args, false)
	if err != nil {
		return err
	}
	if wanted.Collections == nil {
		return errors.New("The requirements file lists no collection.")
	}
	wanted.Signatures = nil // the machine that installs the archives may be the only one to have a keyring
	if err := t.trust(wanted); err != nil {
		return err
	}
	in := t.connectInstaller()
	in.Dir = userfile.Abs(cmp.Or(append(t.paths, "collections")...))
	return t.orAnsible(in.DownloadCollections(ctx, wanted.Collections))
}
