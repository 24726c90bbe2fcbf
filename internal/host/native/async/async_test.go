package async

import (
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
)

func TestStatus(t *testing.T) {
	job := func(c moduletest.Case, record string) moduletest.Case {
		c.Given = "mkdir .ansible_async; echo '" + record + "' >.ansible_async/j1"
		c.Env = []string{"HOME=$DIR", "ANSIBLE_ASYNC_DIR=$DIR/.ansible_async"}
		return c
	}
	const ask = "async_status: {jid: j1}"
	moduletest.Conform(t, Modules(), []moduletest.Case{
		job(moduletest.Case{Name: "running", Task: ask, OK: true, Returns: "{started: true, finished: false}"}, `{"started": true, "finished": false}`),
		job(moduletest.Case{Name: "being written", Task: ask, OK: true, Returns: "finished: false"}, `{"sta`),
		job(moduletest.Case{Name: "done", Task: ask, Repeats: true, Returns: "{finished: true, rc: 0}"}, `{"changed": true, "rc": 0}`),
		job(moduletest.Case{Name: "failed", Task: ask, Fails: "broke"}, `{"failed": true, "msg": "broke"}`),
		job(moduletest.Case{Name: "unknown", Task: "async_status: {jid: j2}", Fails: "could not find job"}, "{}"),
		job(moduletest.Case{Name: "a path for an id", Task: "async_status: {jid: ../j1}", Fails: "is not a job id"}, "{}"),
	})
}
