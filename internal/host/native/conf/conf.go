// Package conf serves the modules that manage a part of a small text file.
package conf

import (
	"strings"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
)

// File is a text file of which only the content is declared. One that does not exist is empty.
type File struct {
	*module.File
	// Strict is for a file whose reader takes only lines that end in LF alone, as cron does.
	Strict bool
}

// Read reads a file that need not exist, in a folder that need not either.
func Read(task *module.Task, path string) (File, error) {
	f, err := task.TextFile(path, act.FileOptions{Parents: true})
	return File{File: f}, err
}

// Lines returns the lines without their ends, and without a byte order mark. [File.Render] gives those back.
func (f File) Lines() []string {
	lines, _ := f.split()
	return lines
}

func (f File) split() (lines, ends []string) {
	for line := range strings.Lines(bom.Trim(f.Text)) {
		bare, ended := strings.CutSuffix(line, "\n")
		if ended {
			bare = strings.TrimSuffix(bare, "\r")
		}
		lines, ends = append(lines, bare), append(ends, line[len(bare):])
	}
	return lines, ends
}

// Render returns the file's text with other lines. Each that it had before keeps its end, and a new one ends as the line
// that was in its place.
func (f File) Render(lines []string) string {
	old, ends := f.split()
	places := map[string][]int{}
	for i, line := range old {
		places[line] = append(places[line], i)
	}
	var text strings.Builder
	if strings.HasPrefix(f.Text, bom.Mark) {
		text.WriteString(bom.Mark)
	}
	next, newline := 0, "\n"
	for i, line := range lines {
		later := places[line]
		for len(later) > 0 && later[0] < next {
			later = later[1:]
		}
		// Blank lines are too alike to tell which one is meant, unless it is the next.
		kept := len(later) > 0 && (line != "" || later[0] == next)
		if places[line] = later; kept {
			next = later[0]
		}
		if at := min(next, len(ends)-1); at >= 0 && ends[at] != "" {
			newline = ends[at]
		} else if at > 0 {
			newline = ends[at-1]
		}
		end := newline
		switch {
		case f.Strict && (!kept || ends[next] == ""):
			end = "\n"
		case kept && i == len(lines)-1:
			end = ends[next]
		}
		if text.WriteString(line + end); kept {
			next++
		}
	}
	return text.String()
}

// Become is the difference between the file and text, if there is one. It names the file.
func (f File) Become(text string) []module.Difference {
	if f.Text == text {
		return nil
	}
	return module.About(f.Path, f.Replace(text))
}

// BecomeLines is [File.Become] for what [File.Render] makes of some lines.
func (f File) BecomeLines(lines []string) []module.Difference { return f.Become(f.Render(lines)) }

// Vanish is the difference of a file that should not exist.
func (f File) Vanish() []module.Difference { return module.About(f.Path, f.CompareAbsent()) }

// Assign returns lines in which name is assigned value as in a shell script, in place or else at the end.
func (f File) Assign(name, value string) []string {
	lines, found := f.Lines(), false
	for i, line := range lines {
		if old, ok := strings.CutPrefix(strings.TrimSpace(line), name+"="); ok {
			if found = true; strings.Trim(old, `"'`) != strings.Trim(value, `"'`) {
				lines[i] = name + "=" + value
			}
		}
	}
	if !found {
		lines = append(lines, name+"="+value)
	}
	return lines
}
