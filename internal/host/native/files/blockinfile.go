package files

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/param"
)

type blockInFile struct {
	editable
	State       string `arg:"state" choices:"absent,present" default:"present" doc:"Whether the block should be there."`
	Block       string `arg:"block" aliases:"content" default:"" doc:"The text between the markers. An empty one removes the block."`
	Marker      string `arg:"marker" default:"# {mark} ANSIBLE MANAGED BLOCK" doc:"The line above and below the block, with {mark} where they differ."`
	MarkerBegin string `arg:"marker_begin" default:"BEGIN" doc:"What {mark} is above the block."`
	MarkerEnd   string `arg:"marker_end" default:"END" doc:"What {mark} is below the block."`
	placement
	PrependNewline bool `arg:"prepend_newline" default:"false" doc:"Keep a blank line above the block, unless it starts the file."`
	AppendNewline  bool `arg:"append_newline" default:"false" doc:"Keep a blank line below the block, unless it ends the file."`
	Create         bool `arg:"create" default:"false" doc:"Make the file if it does not exist."`
}

func (blockInFile) Rules() param.Rules {
	return param.Rules{Exclusive: [][]string{{"insertbefore", "insertafter"}}}
}

func (b blockInFile) Read(task *module.Task) (*edit, error) {
	e, err := b.open(task)
	switch {
	case err != nil:
		return nil, err
	case !e.Exists() && !b.Create:
		return nil, fail.Errorf("Path %s does not exist !", b.Path).With("rc", 257)
	case !e.Exists() && b.State == "absent":
		return e, nil
	}
	if _, _, err := b.anchor(); err != nil { // a bad pattern is an error even where it is not needed
		return nil, err
	}
	wanted := b.State == "present" && b.Block != ""
	if e.new, err = b.rewrite(linesOf(e.old), wanted); endOf(e.old) == "" && e.old != "" && withLF(e.new) == withLF(e.old)+"\n" {
		e.new = e.old // the block is as declared, and ends a file that has no final newline
	}
	if withLF(e.new) == withLF(e.old) && !strings.Contains(b.Block, "\r") {
		e.new = e.old // the block is as declared, though its lines end in several ways
	}
	switch {
	case !e.Exists():
		e.summary = "File created"
	case e.new == e.old:
	case wanted:
		e.summary = "Block inserted"
	default:
		e.summary = "Block removed"
	}
	return e, err
}

func (b blockInFile) rewrite(text lines, wanted bool) (string, error) {
	begin, end := strings.ReplaceAll(b.Marker, "{mark}", b.MarkerBegin), strings.ReplaceAll(b.Marker, "{mark}", b.MarkerEnd)
	first, last := -1, -1
	for i, line := range text {
		if bare(line) == bare(begin) {
			first = i
		}
		if bare(line) == bare(end) {
			last = i
		}
	}
	at, newline := min(first, last), ""
	if at >= 0 {
		newline = text.newlineAt(at + 1) // a block keeps the line ends that it has
		text = slices.Delete(text, at, max(first, last)+1)
	}
	if !wanted {
		return text.String(), nil
	}
	if at < 0 {
		var err error
		if at, err = b.place(text); err != nil {
			return "", err
		}
		newline = text.newlineAt(at)
	}
	block := []string{begin, b.Block, end}
	if b.PrependNewline && at > 0 && bare(text[at-1]) != "" {
		block = slices.Insert(block, 0, "")
	}
	if b.AppendNewline && at < len(text) && bare(text[at]) != "" {
		block = append(block, "")
	}
	return text.insert(at, newline, block...).String(), nil
}

// place returns the index of the line before which a new block goes.
func (b blockInFile) place(text lines) (int, error) {
	anchor, offset, err := b.anchor()
	switch {
	case err != nil || b.atStart():
		return 0, err
	case anchor == nil:
		return len(text), nil
	case spansLines(anchor.String()):
		whole := withLF(text.String())
		m, err := anchor.Search(whole)
		if m == nil {
			return len(text), err
		}
		edge := [...]int{m.Start(), m.End()}[offset]
		return min(strings.Count(whole[:edge], "\n")+offset, len(text)), nil
	}
	for i, line := range slices.Backward(text) {
		for _, line := range slices.Compact([]string{line, withLF(line)}) { // a pattern may spell the CR out, or not
			if m, err := anchor.Search(line); m != nil || err != nil {
				return i + offset, err
			}
		}
	}
	return len(text), nil
}

// spansLines reports whether a pattern starts with the flag (?m), which makes it search the file as one text.
func spansLines(pattern string) bool {
	rest, ok := strings.CutPrefix(pattern, "(?")
	flags, rest, _ := strings.Cut(rest, ")")
	return ok && strings.Trim(flags, "aiLmsux") == "" && (strings.Contains(flags, "m") || spansLines(rest))
}

func (b blockInFile) Report(r *module.Report[*edit]) {
	if b.report(r); !r.Before.Exists() && b.State == "absent" {
		r.Return("msg", "File "+b.Path+" not present")
	}
	r.ReturnBackup(r.Before.File)
}
