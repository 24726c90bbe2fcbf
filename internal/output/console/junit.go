package console

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

// JUnit writes a file with one test case for each task and host. A task with "EXPECTED FAILURE" in its name passes
// by failing, and one with "TOGGLE RESULT" has its verdict reversed.
type JUnit struct {
	*Display
	Dir string
	// Prefix keeps only the tasks whose names start with it, and those that fail.
	Prefix                     string
	FailOnChange, FailOnIgnore bool
	HideArguments, WithSetup   bool
	// ClassByFile leaves the line out of a case's class. RelativeTo and OutOfTree shorten the file's path.
	ClassByFile           bool
	RelativeTo, OutOfTree string

	play  string
	suite junitSuite
}

type junitCounts struct {
	Disabled int     `xml:"disabled,attr"`
	Errors   int     `xml:"errors,attr"`
	Failures int     `xml:"failures,attr"`
	Tests    int     `xml:"tests,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitSuite struct {
	Name    string `xml:"name,attr"`
	Skipped int    `xml:"skipped,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    float64       `xml:"time,attr"`
	Skipped *string       `xml:"skipped"`
	Error   *junitFailure `xml:"error"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Output  string `xml:",chardata"`
}

// Emit implements [event.Sink].
func (j *JUnit) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.PlaybookStart:
		j.suite = junitSuite{Name: strings.TrimSuffix(filepath.Base(e.Path), filepath.Ext(e.Path))}
	case *event.PlayStart:
		j.play = e.Name
	case *event.Result:
		if e.Item == nil && (j.WithSetup || !slices.Contains([]string{"setup", "gather_facts"}, e.Task.Builtin)) {
			j.add(e)
		}
	case *event.Stats:
		document := struct {
			XMLName xml.Name `xml:"testsuites"`
			junitCounts
			Suite junitSuite `xml:"testsuite"`
		}{junitCounts: j.suite.junitCounts, Suite: j.suite}
		data, _ := xml.MarshalIndent(document, "", "\t") // every field is a string or a number
		j.save(j.Dir, fmt.Sprintf("%s-%.6f.xml", j.suite.Name, float64(time.Now().UnixMicro())/1e6), xml.Header+string(data)+"\n")
	}
}

// ReadsValues implements [event.ValueReader].
func (*JUnit) ReadsValues() bool { return true }

func (j *JUnit) failed(r *event.Result) bool {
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

func (j *JUnit) add(r *event.Result) {
	failed := j.failed(r)
	if !failed && !strings.HasPrefix(r.Task.Title, j.Prefix) {
		return
	}
	c := junitCase{Class: j.class(r.Task), Name: fmt.Sprintf("[%s] %s: %s", r.Host, j.play, r.Task.Title), Time: r.Duration.Seconds()}
	if args := arguments(r.Task); !j.HideArguments && args != "" {
		c.Name += " " + args
	}
	message := cmp.Or(text(r.Values, "msg"), "rc="+cmp.Or(text(r.Values, "rc"), "0"))
	switch output := (Format{}).dump(shown(r, 0), true); {
	case failed && r.Values.Has("exception"):
		c.Error = &junitFailure{Message: message, Type: "error", Output: output}
		j.suite.Errors++
	case failed:
		c.Failure = &junitFailure{Message: message, Type: "failure", Output: output}
		j.suite.Failures++
	case r.State == taskresult.Skipped:
		c.Skipped = new(cmp.Or(text(r.Values, "skip_reason"), "skipped"))
		j.suite.Skipped++
	default:
		c.Output = output
	}
	j.suite.Tests++
	j.suite.Time += c.Time
	j.suite.Cases = append(j.suite.Cases, c)
}

func (j *JUnit) class(t *event.TaskStart) string {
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

// arguments lists a task's arguments as they were written.
func arguments(t *event.TaskStart) string {
	var pairs []string
	for name, v := range t.Args.All() {
		pairs = append(pairs, name+"="+value.Str(v))
	}
	return strings.Join(pairs, ", ")
}
