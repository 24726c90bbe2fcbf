// Package conf serves the modules that manage a part of a small text file.
package conf

import (
	"strings"

	"github.com/muster/muster/internal/module"
)

// File is a text file of which only the content is declared. One that does not exist is empty.
type File struct{ *module.File }

// Read reads a file that need not exist, in a folder that need not either.
func Read(host *module.Reader, path string) (File, error) {
	f, err := host.TextFile(path, module.FileOptions{Parents: true})
	return File{f}, err
}

// Lines returns the lines without their line feeds. A carriage return stays, so that [Join] gives it back.
func (f File) Lines() []string {
	if f.Text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(f.Text, "\n"), "\n")
}

// Join ends each line with a line feed.
func Join(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// Become is the difference between the file and text, if there is one. It names the file.
func (f File) Become(text string) []module.Difference {
	if f.Text == text {
		return nil
	}
	differences, err := f.CompareText(text)
	if err != nil {
		differences = module.Needs("content", module.Func(func(*module.Host) error { return err }))
	}
	return module.About(f.Path, differences)
}

// BecomeLines is [File.Become], except that a missing final line feed is not by itself a difference.
func (f File) BecomeLines(lines []string) []module.Difference {
	if Join(f.Lines()) == Join(lines) {
		return nil
	}
	return f.Become(Join(lines))
}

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
