package template

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template/plugin"
)

// FileOptions are the options of the template action and lookup. The zero value is their default.
type FileOptions struct {
	VariableStart, VariableEnd, BlockStart, BlockEnd, CommentStart, CommentEnd string
	// KeepBlockNewline is trim_blocks: false.
	KeepBlockNewline bool
	LstripBlocks     bool
	Newline          string
	// Name is the path as the user gave it (template_path), and Dest is where the result goes (template_destpath).
	Name, Dest string
}

func (opts FileOptions) over(syntax jinja.Syntax) jinja.Syntax {
	syntax.VariableStart, syntax.VariableEnd = opts.VariableStart, opts.VariableEnd
	syntax.BlockStart, syntax.BlockEnd = opts.BlockStart, opts.BlockEnd
	syntax.CommentStart, syntax.CommentEnd = opts.CommentStart, opts.CommentEnd
	syntax.TrimBlocks, syntax.LstripBlocks, syntax.Newline = !opts.KeepBlockNewline, opts.LstripBlocks, opts.Newline
	return syntax
}

// File renders the template file at path, which the caller has found.
func (t *Templar) File(path string, opts FileOptions) (string, error) {
	text, _, err := t.run(diag.Pos{File: path}, func(s *jinja.State) any { return s.Text(t.file(s, path, opts, nil)) })
	rendered, _ := text.(string)
	return rendered, err
}

func (t *Templar) file(s *jinja.State, path string, opts FileOptions, extra *value.Dict) any {
	syntax := opts.over(t.engine.parsed.syntax)
	text, secret, err := plugin.ReadFile(s, path)
	jinja.Check(err)
	if !hasMarkup(text, syntax) {
		if end := cmp.Or(syntax.Newline, "\n"); end != "\n" {
			return strings.NewReplacer("\r\n", end, "\r", end, "\n", end).Replace(text)
		}
		return text
	}
	source := jinja.Must(t.engine.parsed.headedFile(text, diag.Pos{File: path, Line: 1}, &syntax))
	source.Secret = secret
	t.warnOfVars(source.Template, source.Pos)
	var dirs []string
	for _, dir := range append(plugin.SearchPath(s), filepath.Dir(path)) {
		dirs = append(dirs, filepath.Join(dir, "templates"), dir)
	}
	inner := s.With(fileEnv{env{t}, syntax, dirs}, &fileVars{View: s.Vars(), t: t, path: path, opts: opts, extra: extra})
	return inner.Bind(inner.Eval(source))
}

// hasMarkup reports whether a file is a template at all.
func hasMarkup(text string, s jinja.Syntax) bool {
	marks := []string{cmp.Or(s.VariableStart, "{{"), cmp.Or(s.BlockStart, "{%"), cmp.Or(s.CommentStart, "{#"), "#jinja2:"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// fileEnv is the environment of a template file: those that it loads share its syntax.
type fileEnv struct {
	env
	syntax jinja.Syntax
	dirs   []string
}

func (e fileEnv) Load(s *jinja.State, name string) (jinja.Source, error) {
	for _, dir := range e.dirs {
		path := filepath.Join(dir, name)
		text, secret, err := plugin.ReadFile(s, path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR) ||
			slices.Contains(strings.Split(name, "/"), "..") {
			continue
		} else if err != nil {
			return jinja.Source{}, err
		}
		source, err := e.t.engine.parsed.file(text, diag.Pos{File: path, Line: 1}, e.syntax)
		source.Secret = secret
		return source, err
	}
	return jinja.Source{}, fmt.Errorf("'%s' %w in search path: '%s'", name, jinja.ErrNotFound, strings.Join(e.dirs, "', '"))
}

// fileVars adds what a template file knows about itself. Each is worked out only if it is read.
type fileVars struct {
	value.View
	t     *Templar
	path  string
	opts  FileOptions
	extra *value.Dict
}

func (f *fileVars) Names() []string {
	return slices.Concat(f.View.Names(), f.extra.Names(), []string{"ansible_managed", "template_path", "template_fullpath",
		"template_destpath", "template_host", "template_run_date", "template_mtime", "template_uid"})
}

func (f *fileVars) Find(name string) (any, *value.Origin, bool) {
	if !f.extra.Has(name) && !strings.HasPrefix(name, "template_") && name != "ansible_managed" {
		return value.Find(f.View, name)
	}
	v, ok := f.Get(name)
	_, origin, _ := value.Find(f.View, name)
	return v, origin, ok
}

func (f *fileVars) Get(name string) (any, bool) {
	if v, ok := f.extra.Get(name); ok {
		return v, true
	}
	switch name {
	case "template_path":
		return cmp.Or(f.opts.Name, f.path), true
	case "template_fullpath":
		return jinja.Must(filepath.Abs(f.path)), true
	case "template_destpath":
		if f.opts.Dest == "" {
			return nil, true
		}
		return f.opts.Dest, true
	case "template_host":
		return jinja.Must(os.Hostname()), true
	case "template_run_date":
		if f.t.engine.opts.Planning {
			return &value.Failure{Err: value.Unknown("it depends on the time")}, true
		}
		return jinja.Naive(time.Now()), true
	case "template_mtime":
		return f.modified(), true
	case "template_uid":
		return f.owner(), true
	}
	v, ok := f.View.Get(name)
	if !ok && name == "ansible_managed" {
		return f.managed(), true
	}
	return v, ok
}

func (f *fileVars) modified() value.Time { return jinja.Naive(jinja.Must(os.Stat(f.path)).ModTime()) }

func (f *fileVars) owner() any {
	uid := int64(jinja.Must(os.Stat(f.path)).Sys().(*syscall.Stat_t).Uid)
	if account, err := user.LookupId(strconv.FormatInt(uid, 10)); err == nil {
		return account.Username
	}
	return uid
}

// managed fills in the setting ansible_managed. Its fields become variables, so a file's name is never evaluated.
func (f *fileVars) managed() any {
	text := config.AnsibleManaged.In(f.t.engine.opts.Config)
	if !strings.ContainsAny(text, "{%") {
		return text
	}
	text = strings.NewReplacer("{{", "{", "}}", "}",
		"{file}", "{{ template_path }}", "{host}", "{{ template_host }}", "{uid}", "{{ template_uid }}").Replace(text)
	return value.Trusted(jinja.Strftime(f.modified(), text), diag.Pos{})
}

const templateLookupHeader = "template(*terms, template_vars=None, trim_blocks=True, variable_start_string='', " +
	"variable_end_string='', comment_start_string='', comment_end_string='', **ignored)"

func templateLookup(c jinja.Call) any {
	var extra *value.Dict
	if c.Args[0] != nil {
		extra = c.Dict(c.Bind(c.Args[0]))
	}
	trims, _ := value.Bool(c.Args[1])
	opts := FileOptions{KeepBlockNewline: !trims,
		VariableStart: c.String(2), VariableEnd: c.String(3), CommentStart: c.String(4), CommentEnd: c.String(5)}
	return jinja.NewList(jinja.Map(c.Rest, func(term any) any {
		opts.Name = c.Str(term)
		path, err := plugin.Find(c.State, "templates", opts.Name)
		if err != nil {
			jinja.Failf("the template file %s could not be found for the lookup", opts.Name)
		}
		return c.Final(templarOf(c.State).file(c.State, path, opts, extra))
	}))
}
