package files

import (
	"fmt"
	"slices"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/pyregex"
)

type replace struct {
	editable
	Regexp  string `arg:"regexp,required" doc:"What to replace. ^ and $ match at each line."`
	Replace string `arg:"replace" default:"" doc:"What to put in its place. It may refer to groups, as \\1 or \\g<name>."`
	After   string `arg:"after" doc:"A regular expression: only what follows it is searched. Here a dot also matches a newline."`
	Before  string `arg:"before" doc:"A regular expression: only what precedes it is searched. Here a dot also matches a newline."`
}

func (r replace) Read(task *module.Task) (*edit, error) {
	e, err := r.open(task, &r.Regexp, &r.Replace, &r.After)
	if err != nil {
		return nil, err
	}
	if !e.Exists() {
		return nil, fail.Errorf("Path %s does not exist !", r.Path).With("rc", 257)
	}
	text := newSplice(e.old)
	from, to, err := r.section(text.plain)
	if err != nil || from < 0 {
		e.summary = "Pattern for before/after params did not match the given file: " + r.bounds("(?P<subsection>", ")")
		return e, err
	}
	re, err := compile("regexp", r.Regexp, pyregex.Multiline)
	if err != nil {
		return nil, err
	}
	count, err := r.substitute(re, text, from, to)
	if err != nil {
		return nil, fail.Errorf("Unable to process replace due to error: %w", err)
	}
	if e.new = text.finish(); e.new != e.old {
		e.summary = fmt.Sprintf("%d replacements made", count)
	}
	return e, nil
}

// substitute replaces each match in a part of the text, and counts them.
func (r replace) substitute(re *pyregex.Regexp, text *splice, from, to int) (int, error) {
	if _, _, err := re.Sub(r.Replace, "", 0); err != nil { // a bad reference is an error even where nothing matches
		return 0, err
	}
	matches, err := re.FindAll(text.plain[from:to], 0)
	for _, m := range matches {
		filled, _ := m.Expand(r.Replace) // checked above
		text.replace(from+m.Start(), from+m.End(), filled)
	}
	return len(matches), err
}

// bounds returns the pattern of the part to search, with that part between two pieces of syntax.
func (r replace) bounds(open, shut string) string {
	inside := ".*"
	if r.After != "" && r.Before != "" {
		inside = ".*?"
	}
	return r.After + open + inside + shut + r.Before
}

// section returns the part of the text that lies between after and before, or -1 where there is none.
func (r replace) section(text string) (from, to int, err error) {
	if r.After == "" && r.Before == "" {
		return 0, len(text), nil
	}
	// The lookahead captures all the rest, whose length tells where the section starts.
	re, err := compile("before or after", r.bounds("(?=(?P<muster_rest>.*))(?P<muster_section>", ")"), pyregex.DotAll)
	if err != nil {
		return -1, 0, err
	}
	m, err := re.Search(text)
	if m == nil {
		return -1, 0, err
	}
	if !m.Matched(slices.Index(re.Names(), "muster_section")) {
		return -1, 0, fail.Errorf("A | in before or after has to be inside brackets, as in (?:one|other).")
	}
	rest, _ := m.Expand(`\g<muster_rest>`) // both groups exist
	section, _ := m.Expand(`\g<muster_section>`)
	from = len(text) - len(rest)
	return from, from + len(section), nil
}

func (r replace) Report(report *module.Report[*edit]) {
	r.report(report)
	report.Return("rc", 0)
	if len(report.Diff) > 0 {
		report.Return("diff", report.Diff[0])
	}
	report.ReturnBackup(report.Before.File)
}
