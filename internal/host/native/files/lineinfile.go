package files

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/pyregex"
)

type lineInFile struct {
	editable
	State        string  `arg:"state" choices:"absent,present" default:"present" doc:"Whether the line should be there."`
	Line         *string `arg:"line" aliases:"value" doc:"The line."`
	Regexp       *string `arg:"regexp" aliases:"regex" doc:"Finds the line: the last match is replaced, or with state absent every match is removed."`
	SearchString *string `arg:"search_string" doc:"As regexp, but plain text that the line contains."`
	Backrefs     bool    `arg:"backrefs" default:"false" doc:"Let line refer to the groups of regexp. Where nothing matches, nothing is added."`
	placement
	FirstMatch bool `arg:"firstmatch" default:"false" doc:"Take the first match in place of the last."`
	Create     bool `arg:"create" default:"false" doc:"Make the file if it does not exist."`
}

func (lineInFile) Rules() param.Rules {
	return param.Rules{Exclusive: [][]string{{"insertbefore", "insertafter"}, {"regexp", "search_string"}, {"backrefs", "search_string"}}}
}

func (l lineInFile) check(task *module.Task) error {
	const matchesAll = "The %s is an empty string, which will match every line in the file. This may have unintended " +
		"consequences, such as replacing the last line in the file rather than appending.%s"
	if l.Regexp != nil && *l.Regexp == "" {
		task.Warnf(matchesAll, "regular expression", " If this is desired, use '^' to match every line in the file and avoid this warning.")
	}
	if l.SearchString != nil && *l.SearchString == "" {
		task.Warnf(matchesAll, "search string", "")
	}
	switch present := l.State == "present"; {
	case present && l.Backrefs && l.Regexp == nil:
		return fail.Errorf("regexp is required with backrefs=true")
	case present && l.Line == nil:
		return fail.Errorf("line is required with state=present")
	case l.Line == nil && l.Regexp == nil && l.SearchString == nil:
		return fail.Errorf("one of line, search_string, or regexp is required with state=absent")
	}
	return nil
}

func (l lineInFile) Read(task *module.Task) (*edit, error) {
	if err := l.check(task); err != nil {
		return nil, err
	}
	e, err := l.open(task, l.Line, l.Regexp, l.SearchString)
	if err != nil {
		return nil, err
	}
	switch {
	case l.State == "absent" && !e.Exists():
		return e, nil
	case l.State == "absent":
		return e, l.remove(e)
	case !e.Exists() && !l.Create:
		return nil, fail.Errorf("Destination %s does not exist !", l.Path).With("rc", 257)
	}
	return e, l.ensure(e)
}

// hit is a line that the task is looking for.
type hit struct {
	index int
	match *pyregex.Match
}

// hits finds the lines that regexp or search_string describe.
func (l lineInFile) hits(text lines) (found []hit, err error) {
	var re *pyregex.Regexp
	if l.Regexp != nil {
		if re, err = compile("regexp", *l.Regexp, 0); err != nil {
			return nil, err
		}
	}
	for i, line := range text {
		var m *pyregex.Match
		if line = withLF(line); re != nil {
			if m, err = re.Search(line); err != nil {
				return nil, err
			}
		}
		if m != nil || l.SearchString != nil && strings.Contains(line, *l.SearchString) {
			found = append(found, hit{i, m})
		}
	}
	return found, nil
}

func (l lineInFile) remove(e *edit) error {
	text := linesOf(e.old)
	found, err := l.hits(text)
	for i, line := range text {
		if l.Regexp == nil && l.SearchString == nil && bare(line) == *l.Line {
			found = append(found, hit{index: i})
		}
	}
	for _, h := range found {
		text[h.index] = ""
	}
	if e.new, e.count = text.String(), len(found); e.count > 0 {
		e.summary = fmt.Sprintf("%d line(s) removed", e.count)
	}
	return err
}

func (l lineInFile) ensure(e *edit) error {
	text, line := linesOf(e.old), *l.Line
	found, err := l.hits(text)
	if err == nil {
		_, _, err = l.where().anchor() // a bad pattern is an error even where it is not needed
	}
	if err != nil || len(found) == 0 && l.Backrefs {
		return err
	}
	if len(found) == 0 {
		at, there, err := l.place(text)
		if err != nil {
			return err
		}
		if !there {
			// As in Ansible, a new line that brings its own end is followed by a blank one.
			e.new, e.summary = text.insert(at, text.newlineAt(at), line+"\n").String(), "line added"
			return nil
		}
		found = []hit{{index: at}}
	}
	h := found[len(found)-1]
	if l.FirstMatch {
		h = found[0]
	}
	if l.Backrefs {
		if line, err = h.match.Expand(line); err != nil {
			return fail.Errorf("line cannot be filled in from regexp: %w", err)
		}
	}
	if line = text.rewritten(h.index, line); line != text[h.index] {
		text[h.index] = line
		e.new, e.summary = text.String(), "line replaced"
	}
	return nil
}

// where reads the placement as lineinfile does: an empty pattern is none, and BOF is the start for insertafter too.
func (l lineInFile) where() placement {
	switch pattern := *cmp.Or(l.InsertBefore, l.InsertAfter, new("")); pattern {
	case "":
		return placement{}
	case "BOF":
		return placement{InsertBefore: &pattern}
	}
	return l.placement
}

// place returns the index that the line has, or at which to add it.
func (l lineInFile) place(text lines) (at int, there bool, err error) {
	anchor, offset, err := l.where().anchor()
	if err != nil {
		return 0, false, err
	}
	if at = len(text); l.where().atStart() {
		at = 0
	}
	wanted := bare(*l.Line)
	for i, line := range text {
		if bare(line) == wanted {
			at, there = i, true
		}
		if anchor == nil || there {
			continue
		}
		m, err := anchor.Search(withLF(line))
		if err != nil {
			return 0, false, err
		}
		if m == nil {
			continue
		}
		if at = i + offset; l.FirstMatch {
			break
		}
	}
	return at, there || at < len(text) && bare(text[at]) == wanted, nil
}

func (l lineInFile) Report(r *module.Report[*edit]) {
	if l.State == "absent" && !r.Before.Exists() {
		r.Return("msg", "file not present")
		return
	}
	l.report(r)
	r.Return("backup", r.Written(r.Before.File).Made)
	if l.State == "absent" {
		r.Return("found", r.Before.count)
	}
}
