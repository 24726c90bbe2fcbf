package journal

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/inspect"
)

// An entry is one action, as a log tells of it.
type entry struct {
	log *os.File
	// id is the log's name and the entry's number in it.
	id                          string
	number, order, route, began int64
	task, timer                 string
	noLog                       bool
	// cutShort says that the helper died in the action, so that only what it expected to leave is known.
	cutShort bool
	expected map[string][]string
	made     []string

	notes, rows, files []*step
	tables             []*tableState
	byPath             map[string]*step
}

type tableState struct {
	kind, how     string
	before, after rows
}

// A step is the change of one thing, or a note.
type step struct {
	*entry
	kind, name, how string
	before, after   string
	// context is a table's row with no name, and at the place of a file's content in the log.
	context string
	at      int64
	mark    string
	// contentKnown says that this step or another of its path has the content, by which a later write is then judged.
	contentKnown bool
}

// The marks that an undo leaves in the journal which it takes back.
const (
	markBegun = "begun"
	markDone  = "done"
)

func (s *step) id() string { return s.entry.id + " " + s.subject() }

// subject is the same for all steps that change one thing.
func (s *step) subject() string {
	if s.isPath() {
		return s.name
	}
	return s.kind + " " + s.name
}

func (s *step) isPath() bool { return s.kind == kindFile || s.kind == kindAttributes }

// A history is a journal that has been read.
type history struct {
	folder
	// entries are in the order in which to take them back.
	entries []*entry
	marks   map[string]string
	logs    []*os.File
}

func (h *history) close() {
	for _, f := range h.logs {
		f.Close()
	}
}

// load reads the entries that are wanted.
func (f folder) load(host *inspect.Local, wanted func(*entry) bool) (h *history, err error) {
	h = &history{folder: f, marks: map[string]string{}}
	for _, name := range f.names(logPrefix) {
		if err := h.read(name); err != nil {
			h.close()
			return nil, err
		}
	}
	h.entries = slices.DeleteFunc(h.entries, func(e *entry) bool { return !wanted(e) })
	slices.SortFunc(h.entries, func(a, b *entry) int { return cmp.Or(cmp.Compare(b.order, a.order), cmp.Compare(b.number, a.number)) })
	known := map[string]bool{}
	for _, e := range h.entries {
		e.settle(host)
		for _, s := range e.files {
			known[s.name] = known[s.name] || s.kind == kindFile
		}
	}
	for _, e := range h.entries {
		for _, s := range e.steps() {
			s.mark, s.contentKnown = h.marks[s.id()], known[s.name]
		}
	}
	return h, nil
}

func (h *history) read(name string) error {
	log, err := inspect.OpenInode(h.path(name))
	if err != nil {
		return err
	}
	h.logs = append(h.logs, log)
	entries := map[string]*entry{}
	return readLog(log, func(r fields) {
		switch e := entries[r.at(1)]; {
		case r.at(0) == tagMark:
			if h.marks[r.at(1)] != markDone {
				h.marks[r.at(1)] = r.at(2)
			}
		case r.at(0) == tagBegin:
			e = &entry{
				log: log, id: strings.TrimPrefix(name, logPrefix) + r.at(1), number: r.number(1), order: r.number(2), route: r.number(3),
				task: r.at(4), noLog: r.at(5) != "", timer: r.at(6), began: r.number(7),
				cutShort: true, expected: map[string][]string{}, byPath: map[string]*step{},
			}
			entries[r.at(1)], h.entries = e, append(h.entries, e)
		case e != nil:
			e.add(r.at(0), r[2:])
		}
	})
}

func (e *entry) add(tag string, r fields) {
	switch tag {
	case tagNote:
		e.notes = append(e.notes, &step{entry: e, kind: r.at(0), name: r.at(1), how: r.at(2)})
	case tagFile:
		e.byPath[r.at(0)] = &step{entry: e, name: r.at(0), kind: r.at(1), before: r.at(2), at: r.number(3)}
	case tagFileAfter:
		if e.byPath[r.at(0)] == nil {
			e.byPath[r.at(0)] = &step{entry: e, name: r.at(0), kind: r.at(1)}
		}
		e.byPath[r.at(0)].after = r.at(2)
	case tagTable:
		if tableOf(r.at(0)) != nil {
			e.tables = append(e.tables, &tableState{kind: r.at(0), how: r.at(1), before: unpackRows(r.at(2))})
		}
	case tagTableAfter: // they come in the same order
		if i := slices.IndexFunc(e.tables, func(t *tableState) bool { return t.after == nil }); i >= 0 {
			e.tables[i].after = unpackRows(r.at(1))
		}
	case tagMaking:
		e.made = append(e.made, r.at(0))
	case tagExpected:
		e.expected[r.at(0)] = append(e.expected[r.at(0)], r.at(1))
	case tagEnd:
		e.cutShort = false
	}
}

// settle finds the steps, and puts them in order.
func (e *entry) settle(host *inspect.Local) {
	for _, t := range e.tables {
		if e.cutShort { // whatever differs now may be its doing
			var err error
			if t.after, err = tableOf(t.kind).read(host, t.how); err != nil {
				e.notes = append(e.notes, &step{entry: e, kind: kindLost, name: "it was cut short, and " + err.Error()})
				continue
			}
		}
		names := maps.Clone(t.before)
		maps.Copy(names, t.after)
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if name != "" && t.before[name] != t.after[name] {
				e.rows = append(e.rows, &step{entry: e, kind: t.kind, name: name, how: t.how, before: t.before[name], after: t.after[name], context: t.before[""]})
			}
		}
	}
	if e.cutShort {
		for _, path := range e.made {
			e.byPath[path] = &step{entry: e, name: path, kind: kindFile}
		}
		if len(e.byPath)+len(e.tables)+len(e.notes) == 0 {
			e.notes = []*step{{entry: e, kind: kindLost, name: "it was cut short, and nothing is known of what it did"}}
		}
	}
	for _, s := range e.byPath {
		if e.cutShort || !unpackFile(s.before).untouched(unpackFile(s.after)) || s.setsTime() {
			e.files = append(e.files, s)
		}
	}
	// What was made goes from the inside out, and then what was there comes back from the outside in.
	slices.SortFunc(e.files, func(a, b *step) int {
		switch {
		case a.before == "" && b.before == "":
			return cmp.Compare(b.name, a.name)
		case a.before == "" || b.before == "":
			return cmp.Compare(len(a.before), len(b.before))
		}
		return cmp.Compare(a.name, b.name)
	})
}

// setsTime reports whether a time was given to a file, as against one that came of writing to it.
func (s *step) setsTime() bool {
	return s.kind == kindAttributes && unpackFile(s.before).modified != unpackFile(s.after).modified
}

// steps returns them in the order in which to take them back. An account goes before its home.
func (e *entry) steps() []*step { return slices.Concat(e.notes, e.rows, e.files) }
