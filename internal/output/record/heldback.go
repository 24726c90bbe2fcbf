package record

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/secret/mask"
)

// A run may learn that a text is a secret after it has shown it. PostgreSQL cannot forget: what it was once sent is in its
// log, its replicas and its backups. So while a run is open, a shared store has only its outline, which holds nothing that
// a variable or a host produced. The rest follows at the end, when every secret is known.

// notYet stands for a text that is held back.
const notYet = "(held back until the run has ended)"

// whileOpen returns what the store may have of the request of a run that is under way.
func (s *Store) whileOpen(r Request) Request {
	if s.Shared() {
		return r.outline()
	}
	return r
}

// outline withholds each value that may yet turn out to be a secret, in the form in which a known one is withheld.
func (r Request) outline() Request {
	if r.Args != "" {
		r.Args = mask.Mark
	}
	given := r.Variables
	r.Variables = nil
	for _, v := range given {
		if v.File != "" || v.Text == "" {
			r.Variables = append(r.Variables, v)
			continue
		}
		for _, name := range v.Names {
			r.Variables = append(r.Variables, Variables{Names: []string{name}, Data: v.Data, Structured: strings.HasPrefix(v.Text, "{")})
		}
	}
	var options map[string]json.RawMessage
	if json.Unmarshal(r.Options, &options) == nil {
		for _, flag := range []string{"ssh-common-args", "ssh-extra-args"} {
			if options[flag] != nil {
				options[flag] = json.RawMessage(`"` + mask.Mark + `"`)
				r.Options, _ = json.Marshal(options) // it has just been read
			}
		}
	}
	return r
}

// outline keeps how each task ended on each host, and the names as the project's files have them.
func (t Texts) outline(strangers map[string]bool) Texts {
	t.Hosts, t.Plays, t.Tasks, t.Details = slices.Clone(t.Hosts), slices.Clone(t.Plays), slices.Clone(t.Tasks), slices.Clone(t.Details)
	for i, name := range t.Hosts {
		if strangers[name] {
			t.Hosts[i] = mask.Mark
		}
	}
	for i, play := range t.Plays {
		t.Plays[i].Name = cmp.Or(play.written, play.Place)
	}
	for i, task := range t.Tasks {
		t.Tasks[i].Name = cmp.Or(task.written, task.Action, task.Place)
	}
	for i, d := range t.Details {
		bare := Detail{
			State: d.State, Ignored: d.Ignored, Rescued: d.Rescued, Stage: d.Stage, NoLog: d.NoLog,
			Evidence: d.Evidence, Acted: d.Acted, Skip: d.Skip, Delegate: d.Delegate, Place: d.Place, RC: d.RC,
		}
		if strangers[d.Delegate] {
			bare.Delegate = mask.Mark
		}
		if d.Message != "" {
			bare.Message = notYet
		}
		t.Details[i] = bare
	}
	return t
}

// heldBack has the whole of a run's journal until the run ends, in a private file that has no name.
type heldBack struct {
	run       *Run
	file      *os.File
	stretches int
	// before counts those of the run's earlier controllers.
	before int
	// written counts the stretches whose outlines the store has. After a failure it gets no more, which would leave a gap.
	written int
}

// stretch is a part of a journal, as the file has it.
type stretch struct {
	Texts Texts
	Cells string
}

// add takes a stretch, and with live gives the store its outline.
func (h *heldBack) add(part *Journal, strangers map[string]bool, live bool) (err error) {
	if h.file == nil {
		if h.file, err = os.CreateTemp("", "muster-journal"); err != nil {
			return err
		}
		os.Remove(h.file.Name())
	}
	cells := part.Cells.text()
	if err := json.NewEncoder(h.file).Encode(stretch{part.Texts, cells}); err != nil {
		return err
	}
	if h.stretches++; live && h.written == h.stretches-1 && h.write(h.stretches, part.outline(strangers), cells) == nil {
		h.written++
	}
	return nil
}

func (h *heldBack) write(nth int, texts Texts, cells string) error {
	s := h.run.store
	return s.addStretch(s.db, h.run, h.before+nth, texts, cells)
}

// release gives the store every stretch, masked once more.
func (h *heldBack) release(m mask.Masker, strangers map[string]bool) error {
	if h.file == nil {
		return nil
	}
	if _, err := h.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decoder := json.NewDecoder(bufio.NewReader(h.file))
	for i := range h.stretches {
		var part stretch
		if err := decoder.Decode(&part); err != nil {
			return err
		}
		part.Texts.mask(m, strangers)
		if err := h.write(i+1, part.Texts, part.Cells); err != nil {
			return err
		}
	}
	return nil
}

func (h *heldBack) close() { h.file.Close() }
