// Package console shows a run as text for people: Ansible's lines, and those that muster adds.
package console

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"
)

// Palette holds the SGR parameters of each kind of line. The zero Palette is no colour.
type Palette struct {
	OK, Changed, Skip, Error, Unreachable, Warn, Deprecate, Verbose, Debug, Included string
	DiffAdd, DiffRemove, DiffLines                                                   string
}

// Display writes lines to the terminal and the log. Whatever the text holds, it stays text: the only escape sequences
// that get out are the Display's own colours. It is safe for concurrent use.
type Display struct {
	Out, Err io.Writer
	Palette  Palette
	Columns  int
	// Terminal is true where a carriage return could hide what stands before it.
	Terminal  bool
	Verbosity int
	// VerboseToErr sends what only a verbose run shows to Err.
	VerboseToErr bool
	// Debug shows the trace at any verbosity.
	Debug bool
	// Log, if set, gets a copy of every line, and of those up to LogVerbosity that the terminal does not.
	Log          io.Writer
	LogUser      string
	LogVerbosity int
	// HideDeprecations drops the warnings about what Ansible is going to remove.
	HideDeprecations bool

	lost atomic.Pointer[error]
	mu   sync.Mutex
	said map[string]bool
	// status is the line that stands under all others, except while some are asking the operator.
	status string
	asking int
}

// Lose notes that some output could not be written. That does not stop a run, but the command must not succeed.
func (d *Display) Lose(err error) { d.lost.CompareAndSwap(nil, &err) }

// Lost returns the first error that [Display.Lose] was given.
func (d *Display) Lost() error {
	if err := d.lost.Load(); err != nil {
		return *err
	}
	return nil
}

// Print writes one line or more to standard output.
func (d *Display) Print(color, text string) { d.write(d.Out, "INFO", color, text) }

// Verbose writes a line if the verbosity is at least level.
func (d *Display) Verbose(level int, text string) {
	if d.Verbosity >= level && d.VerboseToErr {
		d.write(d.Err, "INFO", d.Palette.Verbose, text)
	} else if d.Verbosity >= level {
		d.write(d.Out, "INFO", d.Palette.Verbose, text)
	} else if d.LogVerbosity >= level {
		d.write(io.Discard, "INFO", "", text)
	}
}

// Banner writes a heading, filled out with stars.
func (d *Display) Banner(text string) {
	text = strings.TrimSpace(text)
	stars := max(3, d.columns()-width(text))
	d.Print("", "\n"+text+" "+strings.Repeat("*", stars))
}

func (d *Display) columns() int { return max(d.Columns, 79) }

// once writes text unless the same was written before.
func (d *Display) once(w io.Writer, level, color, text string) {
	d.mu.Lock()
	repeated := d.said[text]
	if d.said == nil {
		d.said = map[string]bool{}
	}
	d.said[text] = true
	d.mu.Unlock()
	if !repeated {
		d.write(w, level, color, text)
	}
}

func (d *Display) write(w io.Writer, level, color, text string) {
	d.writePainted(w, level, paint(color, strings.TrimSuffix(d.harmless(text), "\n")))
}

// writePainted writes text that is already harmless. A stream that fails does not stop the run.
func (d *Display) writePainted(w io.Writer, level, text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.eraseStatus()
	_, _ = io.WriteString(w, text+"\n")
	d.drawStatus()
	if d.Log != nil {
		stamp := strings.Replace(time.Now().Format("2006-01-02 15:04:05.000"), ".", ",", 1)
		fmt.Fprintf(d.Log, "%s p=%d u=%s n=ansible %s| %s\n", stamp, os.Getpid(), d.LogUser, level, unpaint(strings.TrimPrefix(text, "\n")))
	}
}

func paint(color, text string) string {
	if color == "" {
		return text
	}
	start, end := "\x1b["+color+"m", "\x1b[0m"
	return start + strings.ReplaceAll(text, "\n", end+"\n"+start) + end
}

func unpaint(text string) string {
	var plain strings.Builder
	for {
		before, rest, found := strings.Cut(text, "\x1b[")
		if plain.WriteString(before); !found {
			return plain.String()
		}
		_, text, _ = strings.Cut(rest, "m")
	}
}

// width counts the columns that text takes, with the characters of East Asian scripts as two.
func width(text string) int {
	n := 0
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			n++
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
			n += 2
		case !unicode.Is(unicode.Mn, r):
			n++
		}
	}
	return n
}

// Color returns the SGR parameters of a colour as Ansible's settings name it, or "".
func Color(name string) string {
	var n, g, b int
	if _, err := fmt.Sscanf(name, "rgb%1d%1d%1d", &n, &g, &b); err == nil {
		return fmt.Sprintf("38;5;%d", 16+36*n+6*g+b)
	} else if _, err := fmt.Sscanf(name, "color%d", &n); err == nil {
		return fmt.Sprintf("38;5;%d", n)
	} else if _, err := fmt.Sscanf(name, "gray%d", &n); err == nil {
		return fmt.Sprintf("38;5;%d", 232+n)
	}
	base, bright := strings.CutPrefix(name, "bright ")
	code := map[string]string{
		"black": "30", "red": "31", "green": "32", "yellow": "33", "blue": "34", "purple": "35", "magenta": "35", "cyan": "36",
	}[base]
	switch {
	case code == "":
		return map[string]string{"white": "1;37", "bright gray": "0;37", "dark gray": "1;30", "normal": "0"}[name]
	case bright:
		return "1;" + code
	}
	return "0;" + code
}

// Save writes a report into a folder.
func (d *Display) Save(dir, name, content string) {
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, strings.ReplaceAll(name, "/", "%2F")), []byte(content), 0o666)
	}
	if err != nil {
		d.Lose(err)
	}
}
