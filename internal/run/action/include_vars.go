package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire"
)

type includeVarsArgs struct {
	File          string  `arg:"file" aliases:"_raw_params" doc:"The file to read, looked for under vars/ first."`
	Dir           string  `arg:"dir" doc:"A folder whose files to read, in alphabetical order, in place of file."`
	Name          string  `arg:"name" doc:"Put the variables in one dict of this name."`
	Depth         int     `arg:"depth" default:"0" doc:"How many levels of dir to read; 0 for all."`
	Matching      string  `arg:"files_matching" doc:"Read only the files whose names this regular expression finds."`
	Ignore        any     `arg:"ignore_files" doc:"Regular expressions for the ends of file names to leave out."`
	Extensions    any     `arg:"extensions" doc:"The extensions that files in dir may have. The default is yaml, yml and json."`
	IgnoreUnknown bool    `arg:"ignore_unknown_extensions" doc:"Leave out a file with another extension, and do not fail."`
	HashBehaviour *string `arg:"hash_behaviour" choices:"replace,merge" doc:"Whether a dict replaces the variable of its name, or is merged into it."`
}

func includeVars(_ context.Context, t *Task, args includeVarsArgs) (*wire.Result, error) {
	if args.Dir != "" && args.File != "" {
		return nil, errors.New("You are mixing file only and dir only arguments, these are incompatible")
	}
	if text, ok := args.Ignore.(string); ok {
		t.Warn.Deprecatef(t.Pos, "Specifying 'ignore_files' as a string is deprecated.")
		args.Ignore = value.Of(strings.Fields(text))
	}
	for name, v := range value.DictOf("ignore_files", args.Ignore, "extensions", args.Extensions).All() {
		if v != nil && value.TypeName(v) != "list" {
			return nil, fmt.Errorf("The '%s' option must be a list.", name)
		}
	}
	paths, err := args.files(t)
	loaded := &value.Dict{}
	for _, path := range paths {
		if err == nil {
			err = readVars(t, path, loaded)
		}
	}
	if err != nil {
		result := answer("failed", true, "message", err.Error(), "msg", err.Error(),
			"ansible_facts", &value.Dict{}, "ansible_included_var_files", []string{})
		result.Stage = diag.Variables
		return result, nil
	}
	if args.Name != "" {
		named := &value.Dict{}
		named.Put(value.Entry{Key: args.Name, Value: loaded, Origin: loaded.Whole()})
		loaded = named
	}
	// Where all variables merge anyway, what this task alone sees must not outlast it.
	if args.HashBehaviour != nil && *args.HashBehaviour == "merge" && config.HashBehaviour.In(t.Config) != "merge" {
		for _, e := range loaded.Entries() {
			below, origin, _ := value.Find(t.Vars, value.Str(e.Key))
			e.Value, e.Origin = vars.Merged(below, e.Value), value.Derived(origin, e.Origin)
			loaded.Put(e)
		}
	}
	t.Templar.Read(loaded.Whole())
	playbook.WarnReserved(loaded, t.Warn)
	t.Effects.IncludeVars = loaded
	return answer("ansible_included_var_files", paths, "ansible_facts", loaded), nil
}

func readVars(t *Task, path string, into *value.Dict) error {
	data, encrypted, err := t.Files.DataOrVault(path)
	t.Effects.Hide = t.Effects.Hide || encrypted
	d, isDict := data.(*value.Dict)
	if err == nil && !isDict && data != nil {
		err = fmt.Errorf("%s must be stored as a dictionary/hash", path)
	}
	into.Update(d)
	return err
}

// files lists what the task reads, in order.
func (a includeVarsArgs) files(t *Task) ([]string, error) {
	if a.Dir == "" {
		name := strings.TrimRight(a.File, "\n")
		if name == "" {
			return nil, errors.New("Could not find file on the Ansible Controller: the option 'file' is empty.")
		}
		path, err := t.Files.Find(t.Search, "vars", name)
		return []string{path}, err
	}
	root := a.root(t)
	if info, err := os.Stat(root); err != nil {
		return nil, fmt.Errorf("%s directory does not exist", root)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", root)
	}
	var paths []string
	if err := a.walk(root, 1, &paths); err != nil {
		return nil, err
	}
	// The files of a folder come before those of the folders in it.
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(filepath.Dir(a), filepath.Dir(b)) })
	return paths, nil
}

func (a includeVarsArgs) root(t *Task) string {
	dir := userfile.Expand(a.Dir, os.LookupEnv)
	role, inRole := t.Vars.Get("role_path")
	switch first, _, _ := strings.Cut(dir, "/"); {
	case filepath.IsAbs(dir):
		return dir
	case !inRole:
		return filepath.Join(t.Search[0], dir)
	case first == "vars":
		return filepath.Join(value.Str(role), dir)
	}
	return filepath.Join(value.Str(role), "vars", dir)
}

func (a includeVarsArgs) walk(dir string, depth int, paths *[]string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var info fs.FileInfo
		if info, err = os.Stat(path); err != nil {
			return err
		}
		wanted := false
		if !info.IsDir() {
			wanted, err = a.wants(path)
		} else if a.Depth == 0 || depth < a.Depth {
			err = a.walk(path, depth+1, paths)
		}
		if err != nil {
			return err
		}
		if wanted {
			*paths = append(*paths, path)
		}
	}
	return err
}

func (a includeVarsArgs) wants(path string) (bool, error) {
	name := filepath.Base(path)
	if found, err := finds(a.Matching, name); !found {
		return false, err
	}
	for _, pattern := range value.Strings(a.Ignore) {
		if found, err := finds(pattern+"$", name); found || err != nil {
			return false, err
		}
	}
	extensions := value.Strings(cmp.Or(a.Extensions, value.Of([]string{"yaml", "yml", "json"})))
	known := slices.Contains(extensions, strings.TrimPrefix(filepath.Ext(name), "."))
	if !known && !a.IgnoreUnknown {
		return false, fmt.Errorf("%s does not have a valid extension: %s", path, strings.Join(extensions, ", "))
	}
	return known, nil
}

func finds(pattern, text string) (bool, error) {
	re, err := pyregex.Compile(pattern, 0)
	if err != nil {
		return false, err
	}
	match, err := re.Search(text)
	return match != nil, err
}
