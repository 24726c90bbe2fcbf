package facts

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// A host is what collectors read. They share it, so it is safe for concurrent use.
// To them, a file that cannot be read is one that is not there.
type host struct {
	ctx          context.Context
	reader       inspect.Reader
	root         string // goes before every path
	patience     time.Duration
	factPath     string
	interpreters []string

	cpuinfo      func() string
	distribution func() distro
	python       func() *interpreter
}

func newHost(r inspect.Reader, root string) *host {
	h := &host{ctx: context.Background(), reader: r, root: root, patience: 10 * time.Second}
	h.cpuinfo = sync.OnceValue(func() string { return h.text("/proc/cpuinfo") })
	h.distribution = sync.OnceValue(h.findDistribution)
	h.python = sync.OnceValue(h.findPython)
	return h
}

// read returns a file without the space around it.
func (h *host) read(path string) (string, bool) {
	text, err := h.reader.ReadFile(h.root + path)
	return strings.TrimSpace(text), err == nil
}

func (h *host) text(path string) string {
	text, _ := h.read(path)
	return text
}

// textOrNil is for the facts that are None where their file is missing or empty.
func (h *host) textOrNil(path string) any {
	if text := h.text(path); text != "" {
		return text
	}
	return nil
}

func (h *host) exists(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return h.reader.Access(h.root+path, 0) == nil })
}

// list returns the sorted names in a folder.
func (h *host) list(dir string) []string { return inspect.Names(h.reader, h.root+dir) }

// linked returns the last element of what a link points to, or "".
func (h *host) linked(path string) string {
	target, err := h.reader.Readlink(h.root + path)
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

func (h *host) has(program string) bool { return inspect.Which(h.reader, program) != "" }

// ask returns the output of a program that is installed, and that succeeds in time.
func (h *host) ask(program string, args ...any) (string, bool) {
	if !h.has(program) {
		return "", false
	}
	c := process.Command(program, args...)
	c.Timeout = h.patience
	out, err := process.Succeeded(h.reader.Query(c))
	return strings.TrimSpace(out), err == nil
}

// pairs reads lines of a name, a separator and a value that may be quoted.
func pairs(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if name, v, ok := strings.Cut(line, separator); ok {
			found[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(v), `"'`)
		}
	}
	return found
}

// integer returns the number that text starts with, or 0.
func integer(text string) int64 {
	n, _ := strconv.ParseInt(firstWord(text), 10, 64)
	return n
}

func firstWord(text string) string {
	for word := range strings.FieldsSeq(text) {
		return word
	}
	return ""
}

// between returns the text after the first open and before the next end, or "".
func between(text, open, end string) string {
	_, rest, _ := strings.Cut(text, open)
	if inside, _, closed := strings.Cut(rest, end); closed {
		return inside
	}
	return ""
}
