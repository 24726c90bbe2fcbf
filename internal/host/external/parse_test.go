package external

import (
	"testing"

	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

func TestParse(t *testing.T) {
	const event = `"event": {"msg": "outer.", "chain": {"event": {"msg": "inner"}}}`
	for stdout, want := range map[string]string{
		"motd\r\n[1]\r\n {\"a\":\r\n 1}\r\n": `{'a': 1}`,
		"{}\nbye\n":                          `{'warnings': ['Module invocation had junk after the JSON data: bye']}`,
		`{"a": [{"__ansible_type": "_AnsibleTaggedStr", "value": "{{ x }}", "tags": [{"__ansible_type": "TrustedAsTemplate"}]}]}`: `{'a': ['{{ x }}']}`,
		`{"warnings": ["old", {"__ansible_type": "WarningSummary", ` + event + `}]}`:                                              `{'warnings': ['old', 'outer: inner']}`,
		`{"deprecations": [{"__ansible_type": "D", "version": "2", "deprecator": {"resolved_name": "a.b"}, ` + event + `}]}`:      `{'deprecations': [{'msg': 'outer: inner', 'collection_name': 'a.b', 'version': '2'}]}`,
		`{"exception": {"__ansible_type": "ErrorSummary", ` + event + `}}`:                                                        `{'msg': 'Task failed: Module failed: outer: inner'}`,
	} {
		if got := value.Repr(parse(process.Output{Stdout: stdout})); got != want {
			t.Errorf("%q gave %s, want %s", stdout, got, want)
		}
	}
}

func TestWhatIsNoAnswerFails(t *testing.T) {
	for _, stdout := range []string{"", "[]", "{\"a\": 1", "{a}", `{"__ansible_type": "", "tags": [], "value": 1}`} {
		got := parse(process.Output{Stdout: stdout, Stderr: "why", Code: 2})
		if got.At("failed") != true || got.At("module_stdout") != stdout || got.At("module_stderr") != "why" || got.At("rc") != int64(2) {
			t.Errorf("%q gave %s", stdout, value.Repr(got))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"warnings": {"__ansible_type": 1}, "deprecations": [{"__ansible_type": 1, "event": {"chain": 2}}], "exception": 3}`)
	f.Fuzz(func(t *testing.T, stdout string) {
		if parse(process.Output{Stdout: stdout}) == nil {
			t.Fatal("there is no result")
		}
	})
}
