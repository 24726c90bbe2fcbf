package packages

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
)

// install converges the packages. The checkout of an editable one keeps the credentials of its URL, for the user's own use
// of git. It is without them while pip runs, which would take it for that of another repository.
func (d distributions) install(stages *module.Stages, editables map[string]urlcreds.Git) error {
	editEach := func(edit func(urlcreds.Git, string) string) (err error) {
		if len(editables) == 0 || stages.CheckMode() {
			return nil
		}
		dir := d.sourceFolder(stages.Host)
		for _, name := range inspect.Names(stages.Host, dir) {
			if repository, found := editables[plainName(name)]; found && err == nil {
				_, err = module.Converge(stages, checkoutSettings{dir + "/" + name + "/.git/config", repository, edit})
			}
		}
		return err
	}
	err := editEach(urlcreds.Git.Bare)
	if err == nil {
		_, err = module.Converge(stages, d)
	}
	return cmp.Or(err, editEach(urlcreds.Git.Restored))
}

var sourceOption = regexp.MustCompile(`^--(?:src|source|source-dir|source-directory)(?:=(.*))?$`)

// sourceFolder returns where pip keeps the checkouts.
func (d distributions) sourceFolder(host inspect.Reader) string {
	dir := host.Env().Get("PIP_SRC")
	for i, word := range d.args {
		if m := sourceOption.FindStringSubmatch(word); m != nil {
			dir = cmp.Or(m[1], d.args[min(i+1, len(d.args)-1)])
		}
	}
	program := d.program[0]
	if !strings.Contains(program, "/") {
		program = inspect.Which(host, program)
	}
	if env := filepath.Dir(filepath.Dir(program)); dir == "" && inspect.Exists(host, env+"/bin/activate") {
		return env + "/src"
	}
	return within(d.Dir, inspect.Expand(host, cmp.Or(dir, "src")))
}

// checkoutSettings is the resource of the URL in a checkout's settings.
type checkoutSettings struct {
	path       string
	repository urlcreds.Git
	edit       func(urlcreds.Git, string) string
}

func (c checkoutSettings) Read(task *module.Task) (*module.File, error) {
	if !inspect.Exists(task.Host, c.path) {
		return nil, nil
	}
	return task.TextFile(c.path, act.FileOptions{})
}

func (c checkoutSettings) Compare(settings *module.File) ([]module.Difference, error) {
	if settings == nil {
		return nil, nil
	}
	differences, err := settings.CompareText(c.edit(c.repository, settings.Text))
	return module.Quietly(differences), err
}
