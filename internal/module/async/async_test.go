package async

import (
	"testing"

	"github.com/muster/muster/internal/module/moduletest"
)

func TestStatus(t *testing.T) {
	ask := func(args string) string { return "async_status: {_async_dir: $DIR, " + args + "}" }
	cases := []moduletest.Case{
		{Name: "running", Before: `{"started": true, "finished": false}`, Task: ask("jid: f"), OK: true, Returns: "{started: true, finished: false, results_file: $DIR/f}"},
		{Name: "being written", Before: `{"sta`, Task: ask("jid: f"), OK: true, Returns: "finished: false"},
		{Name: "done", Before: `{"changed": true, "rc": 0}`, Task: ask("jid: f"), Repeats: true, Returns: "{finished: true, rc: 0}"},
		{Name: "failed", Before: `{"failed": true, "msg": "broke"}`, Task: ask("jid: f"), Fails: "broke"},
		{Name: "unknown", Task: ask("jid: f"), Fails: "could not find job"},
		{Name: "a path for an id", Task: ask("jid: ../f"), Fails: "is not a job id"},
	}
	for i := range cases {
		cases[i].Env = []string{"ANSIBLE_ASYNC_DIR=$DIR"}
	}
	moduletest.Conform(t, Modules(), cases)
}
