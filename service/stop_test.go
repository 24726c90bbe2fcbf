package service_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/muster/muster/service"
)

func TestStopAfterBatch(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": "- {hosts: all, serial: 1, tasks: [" + gate + ", command: sleep 1]}"})
	run := l.start(l.review(service.Request{}))
	l.awaitGate()
	run.StopAfterBatch()
	l.mark("open")
	wantStopped(t, l.finish(run))
}

func TestStopOverHTTP(t *testing.T) {
	t.Parallel()
	s := newLab(t, map[string]string{"site.yml": "- {hosts: all, serial: 1, tasks: [" + gate + "]}"}).serve()
	var review service.Review
	var state struct{ Result *service.RunResult }
	_, text := s.do("POST", "/v1/reviews", service.Request{Playbook: "site.yml"})
	s.check(json.Unmarshal([]byte(text), &review))
	path := "/v1/reviews/" + review.ID + "/run"
	s.do("POST", path, "")
	s.awaitGate()
	status, _ := s.do("POST", path+"/stop", "")
	equal(t, status, http.StatusOK)
	s.mark("open")
	s.await("the result", func() bool {
		_, text := s.do("GET", path, "")
		s.check(json.Unmarshal([]byte(text), &state))
		return state.Result != nil
	})
	wantStopped(t, state.Result)
}

func wantStopped(t *testing.T, result *service.RunResult) {
	t.Helper()
	equal(t, fmt.Sprint(result.Status, " ", *result.ExitCode, " ", result.TargetSummary.Successful, " ", result.Unfinished), "cancelled 15 1 [{b all []} {c all []}]")
}
