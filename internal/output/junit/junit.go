// Package junit writes a run as JUnit XML, as the callback junit does.
package junit

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Report writes a file with one test case for each task and host. A task with "EXPECTED FAILURE" in its name passes
// by failing, and one with "TOGGLE RESULT" has its verdict reversed.
type Report struct {
	*console.Display
	Dir string
	// Prefix keeps only the tasks whose names start with it, and those that fail.
	Prefix                     string
	FailOnChange, FailOnIgnore bool
	HideArguments, WithSetup   bool
	// ClassByFile leaves the line out of a case's class. RelativeTo and OutOfTree shorten the file's path.
	ClassByFile           bool
	RelativeTo, OutOfTree string

	play  string
	suite testSuite
}

type totals struct {
	Disabled int     `xml:"disabled,attr"`
	Errors   int     `xml:"errors,attr"`
	Failures int     `xml:"failures,attr"`
	Tests    int     `xml:"tests,attr"`
	Time     float64 `xml:"time,attr"`
}

type testSuite struct {
	Name    string `xml:"name,attr"`
	Skipped int    `xml:"skipped,attr"`
	totals
	Cases []testCase `xml:"testcase"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Time    float64  `xml:"time,attr"`
	Skipped *string  `xml:"skipped"`
	Error   *failure `xml:"error"`
	Failure *failure `xml:"failure"`
	Output  string   `xml:"system-out,omitempty"`
}

type failure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Output  string `xml:",chardata"`
}

// Emit implements [event.Sink].
func (j *Report) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.PlaybookStart:
		j.suite = testSuite{Name: strings.TrimSuffix(filepath.Base(e.Path), filepath.Ext(e.Path))}
	case *event.PlayStart:
		j.play = e.Name
	case *event.Result:
		if e.Item == nil && (j.WithSetup || !slices.Contains([]string{"setup", "gather_facts"}, e.Task.Builtin)) {
			j.add(e)
		}
	case *event.Stats:
		document := struct {
			XMLName xml.Name `xml:"testsuites"`
			totals
			Suite testSuite `xml:"testsuite"`
		}{totals: j.suite.totals, Suite: j.suite}
		data, _ := xml.MarshalIndent(document, "", "\t") // every field is a string or a number
		j.Save(j.Dir, fmt.Sprintf("%s-%.6f.xml", j.suite.Name, float64(time.Now().UnixMicro())/1e6), xml.Header+string(data)+"\n")
	}
}

// ReadsValues implements [event.ValueReader].
func (*Report) ReadsValues() bool { return true }

func (j *Report) failed(r *event.Result) bool {
	failed := r.State == taskresult.Unreachable || r.State == taskresult.Failed && (!r.Ignored || j.FailOnIgnore) ||
		r.State == taskresult.Changed && j.FailOnChange
	switch {
	case r.State == taskresult.Skipped || failed && strings.Contains(r.Task.Title, "EXPECTED FAILURE"):
		return false
	case strings.Contains(r.Task.Title, "TOGGLE RESULT"):
		return !failed
	}
	return failed
}

func (j *Report) add(r *event.Result) {
	failed := j.failed(r)
	if !failed && !strings.HasPrefix(r.Task.Title, j.Prefix) {
		return
	}
	c := testCase{Class: j.class(r.Task), Name: fmt.Sprintf("[%s] %s: %s", r.Host, j.play, r.Task.Title), Time: r.Duration.Seconds()}
	if args := console.Arguments(r.Task); !j.HideArguments && args != "" {
		c.Name += " " + args
	}
	message := cmp.Or(console.Text(r.Values, "msg"), "rc="+cmp.Or(console.Text(r.Values, "rc"), "0"))
	switch output := (console.Format{}).Dump(console.Shown(r, 0), true); {
	case failed && r.Values.Has("exception"):
		c.Error = &failure{Message: message, Type: "error", Output: output}
		j.suite.Errors++
	case failed:
		c.Failure = &failure{Message: message, Type: "failure", Output: output}
		j.suite.Failures++
	case r.State == taskresult.Skipped:
		c.Skipped = new(cmp.Or(console.Text(r.Values, "skip_reason"), "skipped"))
		j.suite.Skipped++
	default:
		c.Output = output
	}
	j.suite.Tests++
	j.suite.Time += c.Time
	j.suite.Cases = append(j.suite.Cases, c)
}

func (j *Report) class(t *event.TaskStart) string {
	class := t.Pos.File
	if relative, err := filepath.Rel(j.RelativeTo, class); j.RelativeTo != "" && err == nil {
		class = relative
	}
	if j.OutOfTree != "" && strings.HasPrefix(class, "../") {
		class = j.OutOfTree + filepath.Base(class)
	}
	if j.ClassByFile {
		return strings.TrimSuffix(class, filepath.Ext(class))
	}
	return fmt.Sprintf("%s:%d", class, t.Pos.Line)
}
