// Package jinjatest reads the files in which templates are listed with their results.
//
// Each line is a template, " => ", and the result as Python's repr prints it. A template without markup is an
// expression between {{ and }}, and ¶ stands for a line end. The result of a failure is "error" or "undefined",
// optionally followed by ": " and a part of the message. Lines that start with "# " are comments.
package jinjatest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// VarsJSON holds the variables that the cases read. A string with markup in it is a template.
const VarsJSON = `{"l": [1, 2, 3], "d": {"a": 1, "b": {"c": 2}}, "s": "Hello World", "n": null, "e": "",
	"users": [{"name": "bo", "age": 30, "tags": ["x", "y"]}, {"name": "Al", "age": 25, "tags": []}, {"name": "cy", "age": 30}],
	"lazy": {"good": "{{ l[0] }}", "bad": "{{ nope }}"}, "mixed": [1, "{{ nope }}"], "alias": "{{ l }}",
	"broken": "{{ 1 / 0 }}", "again": "{{ again }}", "lines": "one\n\n  two \r\nthree\n", "tabbed": "a\tb\u00a0c"}`

// Environment is what the cases see, in muster and in Ansible.
var Environment = []string{"HOME=/home/someone", "GREETING=hello", "LC_ALL=C.UTF-8", "PATH=/usr/bin:/bin", "ANSIBLE_LOCAL_TEMP=" + os.TempDir()}

// Vars returns the variables of [VarsJSON].
func Vars() *value.Dict {
	return value.MapLeaves(jinja.Must(value.ParseJSON(VarsJSON)), func(leaf any) any {
		if text, ok := leaf.(string); ok {
			return value.Trusted(text, diag.Pos{File: "vars"})
		}
		return leaf
	}).(*value.Dict)
}

// Case is one line of a file.
type Case struct {
	Pos            diag.Pos
	Template, Want string
}

// Read returns the cases of the files that match a pattern.
func Read(t testing.TB, pattern string) (cases []Case) {
	for _, file := range jinja.Must(filepath.Glob(pattern)) {
		for i, line := range strings.Split(string(jinja.Must(os.ReadFile(file))), "\n") {
			if line == "" || strings.HasPrefix(line, "# ") {
				continue
			}
			text, want, _ := strings.Cut(line, " => ")
			if !value.HasMarkup(text) && !strings.HasPrefix(text, "when: ") {
				text = "{{ " + text + " }}"
			}
			cases = append(cases, Case{diag.Pos{File: file, Line: i + 1}, strings.ReplaceAll(text, "¶", "\n"), want})
		}
	}
	if len(cases) == 0 {
		t.Fatalf("no cases in %s", pattern)
	}
	return cases
}

// Outcome writes a result as the files do.
func Outcome(v any, err error) string {
	if _, ok := errors.AsType[*jinja.Undefined](err); ok {
		return "undefined: " + err.Error()
	} else if err != nil {
		return "error: " + err.Error()
	}
	return value.Repr(v)
}

// Check compares an [Outcome] with what the case wants.
func (c Case) Check(t testing.TB, got string) {
	t.Helper()
	kind, part, _ := strings.Cut(c.Want, ": ")
	isFailure := kind == "error" || kind == "undefined"
	if got != c.Want && (!isFailure || !strings.HasPrefix(got, kind) || !strings.Contains(got, part)) {
		t.Errorf("%s: %q\n   got %s\n  want %s", c.Pos, c.Template, got, c.Want)
	}
}
