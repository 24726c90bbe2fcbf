package files

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
)

// editable holds the parameters that the modules which edit text share.
type editable struct {
	Path     string `arg:"path,required,path" aliases:"dest,destfile,name" doc:"The file to edit. A link is followed."`
	Encoding string `arg:"encoding" default:"utf-8" doc:"The file's character encoding."`
	fileattr.Attributes
	act.Safeguards
}

// edit is a file together with what a task would make of its text.
type edit struct {
	*module.File
	charset  charset
	old, new string
	// summary says what became of the text, in Ansible's words, and count how many places that concerned.
	summary string
	count   int
	// mark is the byte order mark that comes before old and new.
	mark string
}

// open reads the file. Its byte order mark is no part of the text, unless one of the task's patterns or lines names it.
func (e editable) open(task *module.Task, wording ...*string) (*edit, error) {
	codec := newCharset(task.Host, e.Encoding)
	read := task.TextFile
	if codec.name != "" {
		read = task.EncodedFile
	}
	f, err := read(e.Path, act.FileOptions{Attributes: e.Attributes, Safeguards: e.Safeguards, Parents: true})
	if errors.Is(err, fs.ErrPermission) && !inspect.Exists(task.Host, e.Path) {
		return nil, fail.Errorf("Error creating %s Error code: 13 Error description: %s", filepath.Dir(e.Path), fail.Strerror(err))
	} else if err != nil {
		return nil, err
	}
	f.BackUpAs(e.Path)
	codec = codec.ordered(f.Text)
	text, err := codec.decode(f.Text)
	if err != nil {
		return nil, fail.Errorf("%s cannot be read as %s: %v", e.Path, e.Encoding, err)
	}
	if again, _ := codec.encode(text); again != f.Text {
		return nil, fail.Errorf("%s is not in the encoding %s, so editing it would damage it.", e.Path, e.Encoding)
	}
	mark := ""
	namesMark := func(s *string) bool {
		return s != nil && (strings.Contains(*s, bom.Mark) || strings.Contains(strings.ToLower(*s), `\ufeff`))
	}
	if rest, marked := strings.CutPrefix(text, bom.Mark); marked && !slices.ContainsFunc(wording, namesMark) || text == "" && codec.signed {
		mark, text = bom.Mark, rest
	}
	return &edit{File: f, charset: codec, mark: mark, old: text, new: text}, nil
}

// Compare is the same for every way of editing.
func (editable) Compare(e *edit) ([]module.Difference, error) {
	switch {
	case e.new == e.old && e.Exists():
		return e.CompareAttributes()
	case e.new == e.old && e.summary == "": // no file needs its owner to exist
		return nil, nil
	}
	raw, err := e.charset.encode(e.mark + e.new)
	if err != nil {
		return nil, fail.Errorf("The new text cannot be written in the file's encoding: %v", err)
	}
	return e.CompareText(raw)
}

// report returns the message, and a diff in two parts: the text, then the attributes.
func (editable) report(r *module.Report[*edit]) {
	e, msg := r.Before, r.Before.summary
	if others, _ := e.CompareAttributes(); len(others) > 0 || !e.Exists() && madeSpecial(r.Host, e.File) {
		if msg != "" {
			msg += " and "
		}
		msg += "ownership, perms or SE linux context changed"
	}
	r.Return("msg", msg)
	text, attributes := module.TextDiff(e.Path+" (content)", "", "")(), &value.Dict{}
	for _, entry := range r.Diff {
		if entry.Dict("before") != nil {
			attributes = entry
		} else {
			text.Update(entry)
		}
	}
	text.Update(value.DictOf("before_header", e.Path+" (content)", "after_header", e.Path+" (content)"))
	attributes.Update(value.DictOf("before_header", e.Path+" (file attributes)", "after_header", e.Path+" (file attributes)"))
	r.Return("diff", []any{text, attributes})
}

// madeSpecial reports whether a file that was missing has now been made with other attributes than any new one has.
func madeSpecial(host inspect.Reader, f *module.File) bool {
	made, _ := host.Lstat(f.Path)
	return made != nil && (f.GivenAway() || made.Perm() != 0o666&^host.Env().Umask())
}

func compile(name, pattern string, flags pyregex.Flags) (*pyregex.Regexp, error) {
	re, err := pyregex.Compile(pattern, flags)
	if err != nil {
		return nil, fail.Errorf("%s is not a valid regular expression: %w", name, err)
	}
	return re, nil
}

// placement says where text goes that is not in the file yet.
type placement struct {
	InsertAfter  *string `arg:"insertafter" doc:"A regular expression: new text goes after its last match, or at the end if there is none. EOF is the end."`
	InsertBefore *string `arg:"insertbefore" doc:"A regular expression: new text goes before its last match, or at the end if there is none. BOF is the start."`
}

// anchor returns the pattern to look for, nil for the start or end of the file, and 1 if the text goes after it.
func (p placement) anchor() (re *pyregex.Regexp, offset int, err error) {
	switch {
	case p.InsertAfter != nil && *p.InsertAfter != "EOF":
		re, err = compile("insertafter", *p.InsertAfter, 0)
		return re, 1, err
	case p.InsertBefore != nil && !p.atStart():
		re, err = compile("insertbefore", *p.InsertBefore, 0)
	}
	return re, 0, err
}

func (p placement) atStart() bool { return p.InsertBefore != nil && *p.InsertBefore == "BOF" }
