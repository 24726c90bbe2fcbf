package review

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
)

// checkSource looks for the file that the task's action reads, and into it if it is a template.
func (t *task) checkSource() {
	if t.Action == nil {
		return
	}
	need, ok := t.Action.Needs(t.Args)
	if !ok {
		return
	}
	doubt := t.judged() || !t.whole()
	for _, v := range t.values(t.Args.At(need.Arg)) {
		text, _ := v.(string)
		name := need.Name(strings.TrimRight(text, "\n"))
		if name == "" {
			continue
		}
		path := t.find(need.Folder, name, t.Args.Where(need.Arg).Value, doubt)
		if opts, fixed := t.delimiters(); path != "" && need.Folder == "templates" && fixed {
			t.checkTemplateFile(path, opts, doubt, map[string]bool{})
		}
	}
}

// find returns the path of a file that the task names, or reports that there is none.
func (t *task) find(folder, name string, pos diag.Pos, doubt bool) string {
	path, err := t.play.reviewer.Engine.Files.Find(t.SearchPath(), folder, name)
	missing, isMissing := errors.AsType[*userfile.NotFoundError](err)
	if !isMissing {
		return path
	}
	// What lies outside the project may well be on the machine that runs it.
	elsewhere := t.play.reviewer.Thorough && missing.Tried == nil &&
		!strings.HasPrefix(name, t.Play.Dir) && (t.Role == nil || !strings.HasPrefix(name, t.Role.Path))
	t.missing(name, missing.Tried, pos, doubt || elsewhere)
	return ""
}

func (t *task) missing(name string, tried []string, pos diag.Pos, doubt bool) {
	var near []string
	if tried == nil {
		tried = []string{name}
	}
	for _, path := range tried {
		entries, _ := os.ReadDir(filepath.Dir(path)) // most of them do not exist
		near = append(near, jinja.Map(entries, os.DirEntry.Name)...)
	}
	awaited := t.Keywords[playbook.Until] != nil || t.Keywords[playbook.Retries] != nil
	t.report(File, t.weight(doubt || awaited || t.Conditional || t.play.setting == Fragment || t.mayAppear(append(tried, name)...)),
		diag.Errorf(diag.Payload, pos, "Could not find or access '%s' on the Ansible Controller.", name).
			WithHint(cmp.Or(diag.DidYouMean(filepath.Base(name), near), "Create "+filepath.Clean(tried[0])+", or correct the name.")))
}

// delimiters returns those that the task gives its template, and reports whether they are known.
func (t *task) delimiters() (opts template.FileOptions, fixed bool) {
	for name, option := range map[string]*string{
		"variable_start_string": &opts.VariableStart, "variable_end_string": &opts.VariableEnd,
		"block_start_string": &opts.BlockStart, "block_end_string": &opts.BlockEnd,
		"comment_start_string": &opts.CommentStart, "comment_end_string": &opts.CommentEnd,
	} {
		if *option, fixed = t.Args.At(name).(string); !fixed && t.Args.Has(name) {
			return opts, false
		}
	}
	opts.Newline = "\n" // as the run has it, which can then use what is parsed here
	return opts, t.ArgSources == nil && !strings.Contains(t.Keywords[playbook.ModuleDefaults].Text(), "_string")
}

// checkTemplateFile looks into a template, and into those that it includes. Seen holds the ones on the way.
func (t *task) checkTemplateFile(path string, opts template.FileOptions, doubt bool, seen map[string]bool) {
	r := t.play.reviewer
	if seen[path] || !r.Thorough && (doubt || !t.Certain) {
		return
	}
	seen[path] = true
	survey, opts := r.SurveyFile(path, opts)
	t.checkSurvey(survey, func() Weight {
		// A condition may pass over the one item of a loop that names this file.
		return t.weight(doubt || t.Conditional && !Fixed(t.Args.At("src")) || t.mayAppear(path))
	})
	for _, m := range survey.Mentions {
		if m.Verb != jinja.Included {
			continue
		}
		search := append(t.SearchPath(), jinja.Map(slices.Sorted(maps.Keys(seen)), filepath.Dir)...)
		included, err := r.Engine.Files.Find(search, "templates", strings.TrimLeft(m.Name, "/"))
		if missing, ok := errors.AsType[*userfile.NotFoundError](err); ok {
			t.missing(m.Name, missing.Tried, m.Pos, doubt || !m.Sure || t.mayAppear(path))
		} else {
			t.checkTemplateFile(included, opts, doubt || !m.Sure, seen)
		}
	}
}

// SurveyFile returns what a template file names. It is empty for one that cannot be read, and for a vault, whose text
// no message may quote.
func (r *Reviewer) SurveyFile(path string, opts template.FileOptions) (template.Survey, template.FileOptions) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || userfile.Encrypted(path) {
		return template.Survey{}, opts
	}
	text, _ := r.Engine.Files.Bytes(path)
	if r.Opened != nil {
		r.Opened(filepath.Clean(path))
	}
	return r.Engine.Vars.Templates.SurveyFile(filepath.Clean(path), string(text), opts)
}
