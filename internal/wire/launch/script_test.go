package launch

import (
	"bytes"
	"strings"
	"testing"
	"time"
)

func TestScript(t *testing.T) {
	binary := bytes.Repeat([]byte("\x00\xff\n'MARKER"), 30_000)
	for name, c := range map[string]struct {
		line, stdout, stderr string
		stdin                []byte
		code                 int
	}{
		"input":        {line: "cat", stdin: binary, stdout: string(binary)},
		"no input":     {line: "cat; echo 'SIZE\nLINE'", stdout: "SIZE\nLINE\n"},
		"unread input": {line: "echo no >&2; exit 7", stdin: binary, stderr: "no\n", code: 7},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			spec := &Spec{Argv: []string{"sh", "-c", "echo banner; echo banner >&2; exec sh"}, Timeout: time.Minute, Stderr: &stderr}
			script, err := StartScript(t.Context(), spec, c.line, c.stdin)
			if err != nil {
				t.Fatal(err)
			}
			exit, err := script.Wait(t.Context(), &stdout)
			if err != nil || exit.Code != c.code || stdout.String() != c.stdout || script.OwnErrors(stderr.String()) != c.stderr {
				t.Errorf("got %v, %v, %.40q and %q", exit, err, &stdout, &stderr)
			}
		})
	}
}
