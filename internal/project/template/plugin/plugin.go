// Package plugin is what the native filters, tests and lookups can reach of the run that calls them.
package plugin

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

// Run is the surroundings of an evaluation.
type Run struct {
	Context context.Context
	Project *userfile.Loader
	Config  *config.Config
	Warn    diag.Warner
	Hosts   func(pattern string) ([]string, error)
	// Foreign runs a lookup in Ansible itself. It is nil where that cannot be done.
	Foreign func(s *jinja.State, name string, terms []any, options *value.Dict) (any, error)
	// Planning is true where only what will be the same in a later run may be evaluated.
	Planning bool
	// Effects is raised by each lookup that may have changed something, once it has ended.
	Effects *atomic.Uint64
	// Action is that of the task that is being evaluated, if any.
	Action string
}

// Of returns the surroundings of an evaluation that package template started.
func Of(s *jinja.State) Run { return s.Env.(interface{ Run() Run }).Run() }

// Varies comes before what may give another result, or have an effect, each time. A plan cannot know that.
func Varies(s *jinja.State, what string, varies bool) {
	if varies && Of(s).Planning {
		jinja.Check(value.Unknown("it depends on " + what))
	}
}

// Warnf warns about the place that an evaluation has reached.
func Warnf(s *jinja.State, format string, args ...any) {
	s.Impure()
	Of(s).Warn.Warnf(s.Pos(), format, args...)
}

// Deprecatef is [Warnf] for something that Ansible is going to remove.
func Deprecatef(s *jinja.State, format string, args ...any) {
	s.Impure()
	Of(s).Warn.Deprecatef(s.Pos(), format, args...)
}

// Expand replaces $NAME and a leading ~ in a path.
func Expand(s *jinja.State, path string) string {
	return userfile.Expand(path, func(name string) (string, bool) { return LookupEnv(s, name) })
}

// BaseDir returns the playbook's folder.
func BaseDir(s *jinja.State) string {
	if dir, ok := s.Var("playbook_dir").(string); ok {
		return dir
	}
	return "."
}

// SearchPath returns the folders in which the task looks for files. The playbook's is among them.
func SearchPath(s *jinja.State) []string {
	var dirs []string
	if path := s.Var("ansible_search_path"); jinja.IsDefined(path) {
		dirs = value.Strings(s.Plain(path))
	}
	if base := BaseDir(s); !slices.Contains(dirs, base) {
		dirs = append(dirs, base)
	}
	return dirs
}

// Find looks for a file along the search path, in subdir first.
func Find(s *jinja.State, subdir, name string) (string, error) {
	find := Of(s).Project.Find
	if jinja.IsDefined(s.Var("role_path")) {
		find = Of(s).Project.FindInRole
	}
	path, err := find(SearchPath(s), subdir, name)
	if refused, ok := errors.AsType[userfile.RefusedError](err); ok {
		jinja.Check(refused)
	}
	return path, err
}

// ReadFile returns the text of a file. One that is encrypted is decrypted, and makes the evaluation secret.
func ReadFile(s *jinja.State, path string) (text string, secret bool, err error) {
	content, secret, err := Of(s).Project.Read(path)
	if text = string(content); secret && err == nil {
		s.ReadSecret(text)
	}
	return text, secret, err
}

// Qualified returns a library whose functions belong to a collection.
func Qualified(collection string, add ...func(jinja.Library)) jinja.Library {
	l := jinja.Library{}
	for _, f := range add {
		f(l)
	}
	for _, f := range l {
		f.Collection = collection
	}
	return l
}

// Acting comes before a lookup runs code of which nothing tells what it changes, and what it returns comes after.
func (r Run) Acting() (done func()) {
	if r.Config != nil && r.Config.Worker != nil {
		r.Config.Worker.MayWrite()
	}
	return func() { r.Effects.Add(1) }
}
