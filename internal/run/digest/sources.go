package digest

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
)

// Sources gathers the files and folders that a playbook is known to use.
type Sources struct {
	// Stop ends the watching of the engine's loader.
	Stop func()

	engine             *engine.Engine
	paths, collections map[string]bool
}

// Watch starts with the settings and the inventory, and adds the folders that the engine goes on to load from.
func Watch(e *engine.Engine) *Sources {
	s, loader := &Sources{engine: e, paths: map[string]bool{".": true}, collections: map[string]bool{}}, e.Loader()
	entered := loader.Entered
	loader.Entered = func(dir string) { s.Add(dir); entered(dir) }
	s.Stop = func() { loader.Entered = entered }
	s.Add(e.Config.File)
	for _, source := range e.Vars.Inventory.Sources() {
		if _, err := os.Stat(source); err == nil { // else it is a list of hosts
			s.Add(source)
		}
	}
	for _, dir := range e.Vars.Inventory.Dirs() {
		s.Add(filepath.Join(dir, "group_vars"))
		s.Add(filepath.Join(dir, "host_vars"))
	}
	return s
}

// Add notes a path, unless it is in the project, which is covered whole.
func (s *Sources) Add(path string) {
	project, _ := os.Getwd()
	if absolute, err := filepath.Abs(path); path != "" && err == nil && !Within(project, absolute) {
		s.paths[absolute] = true
	}
	s.collections[collection.Of(path+"/")] = true
}

// Within reports whether a path is a folder, or lies under it.
func Within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// AddPlay notes a play's files of variables.
func (s *Sources) AddPlay(play *playbook.Play) {
	for _, choices := range play.VarsFiles {
		for _, file := range value.Items(choices) {
			if name, fixed := file.(string); fixed && filepath.IsAbs(name) {
				s.Add(name)
			} else if fixed {
				s.Add(filepath.Join(play.Dir, name))
			}
		}
	}
}

// AddTask notes a task's file and its collection.
func (s *Sources) AddTask(t *engine.Reviewed) {
	s.Add(t.Pos.File)
	if t.Action != nil { // a short name may lead to a collection that nothing mentions
		owner, _, _ := collection.Split(t.Action.Name)
		s.collections[owner] = true
	}
}

// addMentioned notes the collections that YAML files and templates name. That finds those of filters, lookups and
// inventory plugins too, and those of files that only a run would include.
func (s *Sources) addMentioned(ctx context.Context, skipped []string) error {
	dotted := regexp.MustCompile(`\w+\.\w+`)
	for root := range maps.Clone(s.paths) {
		t := &tree{ctx: ctx, skipped: skipped, visit: func(path string, info fs.FileInfo) error {
			if info == nil || !info.Mode().IsRegular() || info.Size() > 1<<20 || collection.Of(path) != collection.Of(root+"/") ||
				!slices.Contains([]string{".yml", ".yaml", ".j2", ".cfg"}, filepath.Ext(path)) {
				return nil
			}
			text, _ := os.ReadFile(path) // what cannot be read names nothing
			for _, name := range dotted.FindAll(text, -1) {
				s.collections[string(name)] = true
			}
			return nil
		}}
		if err := t.walk(root); err != nil {
			return err
		}
	}
	return nil
}

// List returns the project, and then whatever lies outside it and outside one another.
func (s *Sources) List(ctx context.Context) ([]string, error) {
	if err := s.addMentioned(ctx, written(s.engine.Config)); err != nil {
		return nil, err
	}
	for name := range maps.Clone(s.collections) {
		if dir, found := s.engine.Collections.Dir(name); found {
			s.Add(dir)
		}
	}
	var list []string
	for _, path := range slices.SortedFunc(maps.Keys(s.paths), func(a, b string) int { return strings.Compare(a+"/", b+"/") }) {
		if len(list) == 0 || !Within(list[len(list)-1], path) {
			list = append(list, path)
		}
	}
	return list, nil
}

// written lists the places that the settings have muster itself write to.
func written(cfg *config.Config) []string {
	var paths []string
	for _, path := range append(record.OptionsFrom(cfg).Files(), config.LogPath.In(cfg), config.JSONFileURI.In(cfg)) {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			paths = append(paths, absolute)
		}
	}
	return paths
}
