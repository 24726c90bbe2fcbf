package check

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/run/review"
)

// Level is how much a finding matters. The names are SARIF's.
type Level string

// The levels.
const (
	Error   Level = "error"   // a task cannot do its work
	Warning Level = "warning" // it may not
	Note    Level = "note"    // something could not be checked
)

func (l Level) rank() int { return slices.Index([]Level{Error, Warning, Note}, l) }

// The kinds of finding that only a check has.
const (
	Hosts     review.Kind = "hosts"
	Tags      review.Kind = "tags"
	Undefined review.Kind = "variable"
	Notice    review.Kind = "notice"
)

// Place is where something is written. A file under the working folder is named from there.
type Place struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Place) String() string { return diag.Pos{File: p.File, Line: p.Line, Col: p.Column}.String() }

// Finding is one thing that is wrong.
type Finding struct {
	Level Level       `json:"level"`
	Rule  review.Kind `json:"rule"`
	Place
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Name is a module, or a plugin of some other kind.
type Name struct{ Kind, Name string }

// Report is what a check has found.
type Report struct {
	Playbooks, Roles, Tasks int
	// Native and Bridged are what the project uses, each with its places.
	Native, Bridged map[Name][]diag.Pos
	// Sealed are the vaults that no password opened.
	Sealed []string
	// Mask, if set, hides the secrets in a text.
	Mask func(string) string

	dir string
	// links holds the paths that have been resolved.
	links sync.Map
	mu    sync.Mutex
	// findings has one entry for each place and message, at the highest level at which it was met.
	findings map[Finding]Finding
}

// NewReport returns an empty report.
func NewReport() *Report {
	dir, _ := os.Getwd() // without it, paths stay whole
	dir, _ = filepath.EvalSymlinks(dir)
	return &Report{Native: map[Name][]diag.Pos{}, Bridged: map[Name][]diag.Pos{}, dir: strings.TrimSuffix(dir, "/") + "/", findings: map[Finding]Finding{}}
}

// resolved returns a path without its links, so that a role which is reached by two ways counts once.
func (r *Report) resolved(path string) string {
	known, ok := r.links.Load(path)
	if !ok {
		target, _ := filepath.EvalSymlinks(path) // a source such as -e is no file
		known = cmp.Or(target, path)
		r.links.Store(path, known)
	}
	return known.(string)
}

func (r *Report) place(pos diag.Pos) Place {
	if !pos.Known() {
		return Place{}
	}
	return Place{strings.TrimPrefix(r.resolved(pos.File), r.dir), pos.Line, pos.Col}
}

// Add adds a finding. It is safe for concurrent use.
func (r *Report) Add(rule review.Kind, level Level, err error) {
	located := diag.Locate(err, "", diag.Pos{})
	key := Finding{Place: r.place(located.Pos), Message: located.Error()}
	r.mu.Lock()
	defer r.mu.Unlock()
	if known, ok := r.findings[key]; !ok || level.rank() < known.Level.rank() {
		r.findings[key] = Finding{level, rule, key.Place, key.Message, located.Hint}
	}
}

// Warn adds a warning that reading the project has drawn.
func (r *Report) Warn(w diag.Warning) {
	level := Warning
	if w.Deprecated && !w.Pos.Known() { // of a Python plugin's own code
		level = Note
	}
	r.Add(Notice, level, diag.Errorf("", w.Pos, "%s", w.Msg).WithHint(w.Hint))
}

// Findings returns the errors first, and those of each level by place.
func (r *Report) Findings() []Finding {
	all := slices.AppendSeq([]Finding{}, maps.Values(r.findings))
	for i := range all {
		for _, text := range []*string{&all[i].Message, &all[i].Hint} {
			if *text = urlcreds.RedactText(*text); r.Mask != nil {
				*text = r.Mask(*text)
			}
		}
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Level.rank(), b.Level.rank()), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return all
}

// Count returns how many findings have a level.
func (r *Report) Count(level Level) (n int) {
	for _, f := range r.findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// Use is something that a project uses.
type Use struct {
	Kind   string  `json:"kind"`
	Name   string  `json:"name"`
	Places []Place `json:"places"`
}

func (r *Report) uses(places map[Name][]diag.Pos) []Use {
	all := []Use{}
	for name, found := range places {
		slices.SortFunc(found, func(a, b diag.Pos) int {
			return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Col, b.Col))
		})
		all = append(all, Use{name.Kind, name.Name, jinja.Map(found, r.place)})
	}
	slices.SortFunc(all, func(a, b Use) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return all
}

func (r *Report) sealed() []string {
	return append([]string{}, jinja.Map(r.Sealed, func(path string) string { return r.place(diag.Pos{File: path}).File })...)
}

// JSON returns the document of --json.
func (r *Report) JSON() any {
	return struct {
		Findings  []Finding `json:"findings"`
		Errors    int       `json:"errors"`
		Warnings  int       `json:"warnings"`
		Playbooks int       `json:"playbooks"`
		Roles     int       `json:"roles"`
		Tasks     int       `json:"tasks"`
		Sealed    []string  `json:"unopened_vaults"`
		Native    []Use     `json:"native"`
		Bridged   []Use     `json:"python"`
	}{r.Findings(), r.Count(Error), r.Count(Warning), r.Playbooks, r.Roles, r.Tasks, r.sealed(), r.uses(r.Native), r.uses(r.Bridged)}
}
