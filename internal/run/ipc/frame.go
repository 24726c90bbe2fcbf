package ipc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/muster/muster/internal/wire/taskresult"
)

// Kind says which fields a [Frame] has.
type Kind string

// The kinds of frame, in the order in which they come.
const (
	Hello   Kind = "hello"   // Index is the Version
	Started Kind = "started" // Name is the id of the run that this child began
	Joined  Kind = "joined"  // Name is the id of the review's earlier run
	Play    Kind = "play"    // Index in the review's plays
	Task    Kind = "task"    // Task, Name, Action and Handler
	Host    Kind = "host"    // Task, Index in the review's targets, and State
	Stats   Kind = "stats"   // Index in the review's targets, and Counts
	Lost    Kind = "lost"    // Index in the review's targets, of one whose worker was lost
	End     Kind = "end"     // Sum, and Ending if there was a run
)

// MaxName is the most characters of a name that a frame carries.
const MaxName = 1000

const maxFrame = 16 << 10

// Frame is one line from the child.
type Frame struct {
	Kind    Kind              `json:"kind"`
	Index   int               `json:"index,omitempty"`
	Task    int               `json:"task,omitempty"`
	Name    string            `json:"name,omitempty"`
	Action  string            `json:"action,omitempty"`
	Handler bool              `json:"handler,omitempty"`
	State   string            `json:"state,omitempty"`
	Counts  taskresult.Counts `json:"counts,omitzero"`
	Ending  *Ending           `json:"ending,omitempty"`
	// Sum is the [Sum] of the answer.
	Sum string `json:"sum,omitempty"`
}

// Ending is how a run ended, but for its targets.
type Ending struct {
	Cancelled bool `json:"cancelled,omitempty"`
	// Launched is whether remote work may have started, and Final whether the Stats frames are the whole final stats.
	Launched bool `json:"launched,omitempty"`
	Final    bool `json:"final,omitempty"`
	ExitCode *int `json:"exit_code,omitempty"`
}

// Writer writes frames, each as a checksum and JSON on one line. The checksum runs on from line to line, so that a
// line which is lost, repeated or moved is caught like one that is damaged.
type Writer struct {
	To  io.Writer
	crc uint32
}

// Write sends a frame.
func (w *Writer) Write(f Frame) error {
	text, err := json.Marshal(f)
	if err != nil {
		return err
	}
	w.crc = crc32.Update(w.crc, crc32.IEEETable, text)
	_, err = fmt.Fprintf(w.To, "%08x %s\n", w.crc, text)
	return err
}

// Reader reads what a [Writer] wrote.
type Reader struct {
	lines *bufio.Reader
	crc   uint32
}

// NewReader returns a reader that never holds more than one frame's worth of r.
func NewReader(r io.Reader) *Reader { return &Reader{lines: bufio.NewReaderSize(r, maxFrame)} }

// Read returns the next frame. After an error, nothing more of the stream can be trusted.
func (r *Reader) Read() (f Frame, err error) {
	line, err := r.lines.ReadSlice('\n')
	if err != nil {
		return f, err
	}
	sum, text, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
	if r.crc = crc32.Update(r.crc, crc32.IEEETable, text); string(sum) != fmt.Sprintf("%08x", r.crc) {
		return f, errors.New("a frame is damaged")
	}
	err = json.Unmarshal(text, &f)
	return f, err
}
