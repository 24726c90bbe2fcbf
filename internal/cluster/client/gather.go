package client

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cluster/bundle"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/digest"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
)

// gathering finds the files that a request may read. It needs no vault password, and runs no inventory.
type gathering struct {
	bundle.Set
	cfg *config.Config
	// bases are the folders from which a relative path may start, beside that of the file which has it.
	bases []string
}

func gather(ctx context.Context, o *run.Operator, dir string, request *run.Request) (*bundle.Set, error) {
	g := &gathering{cfg: o.Config, bases: []string{dir}}
	for _, playbook := range request.Playbooks {
		if absolute, err := filepath.Abs(playbook); err == nil && !slices.Contains(g.bases, filepath.Dir(absolute)) && userfile.Exists(absolute) {
			g.bases = append(g.bases, filepath.Dir(absolute))
		}
	}
	for _, base := range g.bases {
		if home, err := os.UserHomeDir(); err == nil && digest.Within(base, home) || base == filepath.Clean(os.TempDir()) {
			return nil, exit.With(exit.Options, diag.Errorf(diag.Config, diag.Pos{}, "A cluster is sent all of the working folder and of each playbook's, and %s is more than a project.", base).
				WithHint("Give the project a folder of its own, and run this there."))
		}
	}
	g.Skip, g.Visit = staysBehind(o.Config), g.followMentions
	g.addAll(g.bases)
	var err error
	job.EachPath(request, func(path string) string {
		path = userfile.Expand(path, os.LookupEnv)
		if info, missing := os.Stat(path); missing == nil && !info.IsDir() && !info.Mode().IsRegular() {
			err = exit.Optionsf("%s is not a file, so it cannot be sent to a cluster.", path)
		}
		g.Add(path)
		return path
	})
	if err != nil {
		return nil, err
	}
	if g.cfg.File != "" {
		g.Add(g.cfg.File)
	}
	g.addInventories(request.Inventories)
	for setting := range g.cfg.All() {
		if list, _ := setting.Value.([]string); setting.Type == config.PathSpec && setting.ID() != string(config.CollectionsPaths) {
			g.addAll(list)
		}
	}
	g.addUsed(ctx, o, request)
	return &g.Set, nil
}

func (g *gathering) addAll(paths []string) {
	for _, path := range paths {
		g.Add(path)
	}
}

func (g *gathering) addInventories(sources []string) {
	if len(sources) == 0 {
		sources = config.Inventory.In(g.cfg)
	}
	for _, source := range sources {
		if userfile.Exists(source) {
			g.Add(source)
			g.Add(filepath.Join(filepath.Dir(source), "group_vars"))
			g.Add(filepath.Join(filepath.Dir(source), "host_vars"))
		}
	}
}

// addUsed reads the playbooks for the folders and collections that they use. Whatever is wrong is for the run to say.
func (g *gathering) addUsed(ctx context.Context, o *run.Operator, request *run.Request) {
	quiet := &run.Operator{Terminal: terminal.New(ctx, o.Stdin, o.Stdout.File, o.Stderr.File), Config: o.Config}
	quiet.Display.Out, quiet.Display.Err = io.Discard, io.Discard
	r := run.New(quiet, run.Request{
		Purpose: run.ToInspect, Playbooks: request.Playbooks, Dirs: request.Dirs, ModulePaths: request.ModulePaths,
		Inputs: run.Inputs{Inventories: []string{"localhost,"}, ExtraVars: request.ExtraVars, Vault: run.VaultSources{Optional: true}},
	})
	defer r.Close(ctx, nil)
	if r.Open(ctx) != nil {
		return
	}
	used := digest.Watch(r.Engine)
	defer used.Stop()
	_ = r.Load()
	for _, pb := range r.Playbooks {
		if pb == nil {
			break
		}
		for _, play := range pb.Plays {
			used.AddPlay(play)
			_ = r.Engine.Review(play, func(t *engine.Reviewed) { used.AddTask(t) })
		}
	}
	paths, _ := used.List(ctx)
	if request.Adhoc != nil {
		if name, _, ok := collection.Split(request.Adhoc.Module); ok {
			g.addCollection(r.Engine.Collections, name)
		}
	}
	for _, path := range paths {
		if name := collection.Of(path + "/"); name != "" {
			g.addCollection(r.Engine.Collections, name)
		} else {
			g.Add(path)
		}
	}
}

// addCollection takes in a collection with those that it depends on. One that came with Python's Ansible is the worker's.
func (g *gathering) addCollection(installed collection.Path, name string) {
	dir, found := installed.Dir(name)
	resolved, _ := filepath.EvalSymlinks(dir)
	if !found || g.Has(resolved) || slices.ContainsFunc(run.BundledCollections(g.cfg), func(bundled string) bool { return digest.Within(bundled, dir) }) {
		return
	}
	if g.Add(dir); !g.Has(resolved) {
		return
	}
	var manifest struct {
		Info struct{ Dependencies map[string]string } `json:"collection_info"`
	}
	text, _ := os.ReadFile(filepath.Join(dir, "MANIFEST.json"))
	_ = json.Unmarshal(text, &manifest) // without one, a dependency that is needed is missed by name
	for dependency := range manifest.Info.Dependencies {
		g.addCollection(installed, dependency)
	}
}

// upward finds the paths that climb out of a folder and come down again, as far as they are written out.
var upward = regexp.MustCompile(`(?:\.\./)+[\w@+-][\w.@+/-]*`)

// followMentions takes in what a file of the user's names outside its folder.
func (g *gathering) followMentions(path string, info fs.FileInfo) {
	if info.Size() > 1<<20 || collection.Of(path) != "" || !slices.Contains([]string{".yml", ".yaml", ".j2", ".cfg", ".ini"}, filepath.Ext(path)) {
		return
	}
	text, _ := os.ReadFile(path) // what cannot be read names nothing
	for _, mention := range upward.FindAllString(string(text), -1) {
		for _, base := range append([]string{filepath.Dir(path), filepath.Dir(filepath.Dir(path))}, g.bases...) {
			if target := filepath.Join(base, mention); !digest.Within(target, g.bases[0]) && !g.Has(target) {
				g.Add(target)
			}
		}
	}
}

// staysBehind returns what says that a file is neither sent to a cluster nor written by it. The info may be nil.
func staysBehind(cfg *config.Config) func(path string, info fs.FileInfo) bool {
	home, _ := os.UserHomeDir()
	var private []fs.FileInfo
	for _, path := range slices.Concat(run.PasswordFiles(cfg), record.OptionsFrom(cfg).Files(), []string{
		config.ClusterKeyFile.In(cfg), config.ClusterAPIKeyFile.In(cfg), config.ClusterTLSKey.In(cfg), filepath.Join(home, ".ssh"),
	}) {
		if info, err := os.Stat(path); err == nil {
			private = append(private, info)
		}
	}
	return func(path string, info fs.FileInfo) bool {
		if name := collection.Of(path); name != "" && info != nil && info.IsDir() && slices.Contains([]string{"tests", "docs", "changelogs"}, info.Name()) &&
			strings.HasSuffix(filepath.Dir(path), "/ansible_collections/"+strings.Replace(name, ".", "/", 1)) &&
			userfile.Exists(filepath.Join(filepath.Dir(path), "MANIFEST.json")) {
			return true // most of an installed collection, and nothing that a run reads
		}
		return info != nil && slices.ContainsFunc(private, func(p fs.FileInfo) bool { return os.SameFile(p, info) })
	}
}
