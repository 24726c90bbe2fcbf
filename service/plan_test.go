package service_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/service"
)

const (
	greet = `{name: greet, copy: {content: "hello\n", dest: "{{ marks }}/{{ inventory_hostname }}.txt", mode: "0644"}}`
	// readingGate is a gate that a plan goes through too.
	readingGate = `{shell: "touch {{ marks }}/waiting; while [ -d {{ marks }} ] && [ ! -e {{ marks }}/open ]; do sleep 0.02; done", check_mode: false, changed_when: false}`
)

// unlocked is for all tests but that of the lock, since other tests' runs are on this machine too.
var unlocked = service.ApplyOptions{Lock: "off"}

func (l *lab) plan(review *service.Review) *service.Plan {
	l.Helper()
	plan, err := l.Plan(l.Context(), review)
	l.check(err)
	conform(l.T, "plan.json", plan)
	return plan
}

func (l *lab) apply(plan *service.Plan, options service.ApplyOptions) *service.Run {
	l.Helper()
	run, err := l.Apply(l.Context(), plan, options)
	l.check(err)
	l.Cleanup(func() { _, _ = run.Wait() })
	return run
}

func (l *lab) refusesToApply(plan *service.Plan, code service.Code) string {
	l.Helper()
	_, err := l.Apply(l.Context(), plan, unlocked)
	return refused(l.T, err, code)
}

func (l *lab) read(mark string) string {
	text, _ := os.ReadFile(filepath.Join(l.marks, mark))
	return string(text)
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %s", text, part)
		}
	}
}

func TestAPlanChangesNothingAndAppliesOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(greet, `{set_stats: {data: {done: true}}, run_once: true}`)})
	request := service.Request{Targets: []string{"b", "a"}, Reports: map[string]json.RawMessage{"done": []byte("true")}}
	review := l.review(request)
	plan, other := l.plan(review), l.plan(review)
	equal(t, fmt.Sprint(plan.Changes, plan.Failed, l.marked("a.txt")), "true false false")
	mentions(t, string(plan.Report), `"file":"site.yml"`, `"hosts":["a","b"]`, `"certain":2`, `+hello`)

	runs := make(chan *service.Run, 3)
	var calls sync.WaitGroup
	for _, p := range []*service.Plan{plan, plan, other} {
		calls.Go(func() {
			run, err := l.Apply(t.Context(), p, unlocked)
			if refusal, _ := errors.AsType[*service.ServiceError](err); err == nil {
				runs <- run
			} else if refusal.Code != service.AlreadyApplied {
				t.Error(refusal.Code, err)
			}
		})
	}
	if calls.Wait(); len(runs) != 1 {
		t.Fatalf("%d calls started a run", len(runs))
	}
	run := <-runs
	result := l.finish(run)
	equal(t, brief(result), "succeeded/complete/0 b=successful a=successful")
	equal(t, l.read("a.txt")+l.read("b.txt")+l.read("c.txt")+string(result.Reports["done"]), "hello\nhello\ntrue")
	mentions(t, l.refusesToApply(plan, service.AlreadyApplied), run.ID())
	_, err := l.Plan(t.Context(), review)
	refused(t, err, service.AlreadyApplied)
	equal(t, string(asJSON(l.finish(l.start(review)))), string(asJSON(result)))
	equal(t, l.plan(l.review(request)).Changes, false)
}

func TestAnAppliedPlanCanBeUndone(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(greet)})
	l.write(l.marks+"/a.txt", "before\n")
	request := service.Request{Targets: []string{"a", "b"}, Variables: service.Variables{"n": 1}, SecretVariables: service.Variables{"word": "sesame"}}
	run := l.apply(l.plan(l.review(request)), unlocked)
	equal(t, brief(l.finish(run))+" "+l.read("a.txt"), "succeeded/complete/0 a=successful b=successful hello\n")
	if out, err := l.command("", "undo", run.ID(), "--yes", "--lock=off").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	equal(t, fmt.Sprint(l.read("a.txt"), l.marked("b.txt")), "before\nfalse")
}

func TestAHostThatMovedIsStoppedAndNamed(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(greet)})
	plan := l.plan(l.review(service.Request{}))
	l.write(l.marks+"/b.txt", "by hand\n")
	for _, run := range []*service.Run{l.apply(plan, unlocked), l.start(plan.Review)} {
		result := l.finish(run)
		equal(t, fmt.Sprint(brief(result), result.Moved), "failed/execution/2 a=successful b=failed c=successful[b]")
	}
	equal(t, l.read("a.txt")+l.read("b.txt"), "hello\nby hand\n")
}

func TestApplyRefusesWhatIsNotThePlan(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(greet), "ansible.cfg": "[defaults]\ninventory = hosts.sh\ngathering = explicit\n"})
	l.Env = append(l.Env, "MUSTER_RECORD_PATH="+l.Dir+"/runs.db") // keeping a plan does not change the project
	l.write("hosts.sh", "#!/bin/sh\ncat "+l.marks+"/inventory\n")
	inventory := func(port int) {
		l.write(l.marks+"/inventory", fmt.Sprintf(`{"all": ["a"], "_meta": {"hostvars": {"a": {"ansible_connection": "local", "port": %d}}}}`, port))
	}
	inventory(80)
	request := service.Request{SecretVariables: service.Variables{"word": "sesame"}}
	plan := l.plan(l.review(request))

	inventory(81)
	mentions(t, l.refusesToApply(plan, service.PlanStale), "the host a has changed")
	inventory(80)
	plan.Review.Request.SecretVariables["word"] = "barley"
	mentions(t, l.refusesToApply(plan, service.PlanStale), "variables have changed")
	plan.Review.Request.SecretVariables["word"] = "sesame"
	l.write("new", "")
	l.refusesToApply(plan, service.FilesChanged)
	_, err := l.Plan(t.Context(), plan.Review)
	refused(t, err, service.FilesChanged)
	l.check(os.Remove(l.Dir + "/new"))
	l.refusesToApply(&service.Plan{ID: plan.ID, Review: l.review(request)}, service.PlanStale)
	l.refusesToApply(&service.Plan{ID: plan.ID}, service.InvalidReview)
	l.refusesToApply(nil, service.InvalidRequest)
	_, err = l.Apply(t.Context(), plan, service.ApplyOptions{Lock: "soon"})
	refused(t, err, service.InvalidRequest)
	_, err = l.Plan(t.Context(), l.review(service.Request{Check: true}))
	refused(t, err, service.InvalidRequest)

	equal(t, l.marked("a.txt"), false)
	equal(t, brief(l.finish(l.apply(plan, unlocked))), "succeeded/complete/0 a=successful")
	left, err := os.ReadDir(l.Dir + "/runs.db-plans")
	l.check(err)
	equal(t, len(left), 0)
}

func TestAPlanThatFailsIsShownAndNotApplied(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(greet, `{fail: {msg: no room}, when: inventory_hostname == "b"}`)})
	plan := l.plan(l.review(service.Request{}))
	mentions(t, string(plan.Report), `"kind":"fails"`, "no room")
	l.refusesToApply(plan, service.PlanFailed)
	plan.Failed = false
	l.refusesToApply(plan, service.PlanStale)
	equal(t, l.marked("a.txt"), false)
}

func TestCancellingAPlanAndItsRun(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(readingGate, greet)})
	review := l.review(onA)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { _, err := l.Plan(ctx, review); ended <- err }()
	l.awaitGate()
	cancel()
	refused(t, <-ended, service.Interrupted)
	kept, _ := os.ReadDir(l.state + "/muster/runs.db-plans")
	equal(t, len(kept), 0)

	l.mark("open")
	plan := l.plan(review)
	l.check(errors.Join(os.Remove(l.marks+"/open"), os.Remove(l.marks+"/waiting")))
	run := l.apply(plan, unlocked)
	l.awaitGate()
	run.Cancel()
	equal(t, brief(l.finish(run)), "cancelled/execution/null a=indeterminate")
	equal(t, l.marked("a.txt"), false)
}

func TestApplyKeepsOffAHostThatAnotherRunIsOn(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(greet), "gate.yml": play(gate)})
	plan := l.plan(l.review(onA))
	l.start(l.review(service.Request{Playbook: "gate.yml", Targets: []string{"b"}}))
	defer l.mark("open")
	l.awaitGate()
	equal(t, brief(l.finish(l.apply(plan, service.ApplyOptions{}))), "failed/execution/4 a=unreachable")
	equal(t, l.marked("a.txt"), false)
}

func TestAPlanKeepsNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-battery"
	l := newLab(t, map[string]string{"site.yml": play(
		`{name: "set {{ token }}", copy: {content: "token={{ token }}\nbasic={{ token | b64encode }}\n", dest: "{{ marks }}/conf", mode: "0644"}}`,
		`file: {path: "{{ marks }}/{{ token }}", state: directory}`,
		`{fail: {msg: "bad {{ token }}"}, ignore_errors: true}`,
		`{name: "use {{ token }}", command: "true {{ token }}"}`, greet,
	)})
	look := func(where string, text []byte) {
		if strings.Contains(string(text), secret) || strings.Contains(string(text), base64.StdEncoding.EncodeToString([]byte(secret))) {
			t.Errorf("%s has the secret: %.2000s", where, text)
		}
	}
	lookInState := func() {
		l.check(filepath.WalkDir(l.state, func(path string, _ fs.DirEntry, err error) error {
			text, _ := os.ReadFile(path)
			look(path, text)
			return err
		}))
	}
	plan := l.plan(l.review(service.Request{Targets: []string{"a"}, SecretVariables: service.Variables{"token": secret}}))
	mentions(t, string(plan.Report), "+token=")
	look("the plan", asJSON(plan))
	lookInState()
	result := l.finish(l.apply(plan, unlocked))
	equal(t, brief(result), "succeeded/complete/0 a=successful")
	mentions(t, l.read("conf"), secret)
	look("the result", asJSON(result))
	lookInState()
}

func TestPlanAndApplyCommands(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(greet), "fails.yml": play("fail:")})
	call := func(input any, exit int, args ...string) string {
		t.Helper()
		cmd := l.command(input, append([]string{"service"}, args...)...)
		out, _ := cmd.Output()
		equal(t, cmd.ProcessState.ExitCode(), exit)
		return string(out)
	}
	mentions(t, call("", 0, "capabilities"), `"plans":{"schema":"muster_plan_report_v1"`)
	review := l.review(onA)
	plan := call(review, 0, "plan")
	conform(t, "plan.json", plan)
	mentions(t, call(review, 1, "apply"), `"code":"invalid_review"`)
	mentions(t, call(plan, 1, "execute"), `"code":"invalid_review"`)
	mentions(t, call(plan, 0, "apply", "--lock=off", "--progress", "detail"), `"state":"changed"`, `"status":"succeeded"`)
	mentions(t, call(plan, 1, "apply"), `"code":"already_applied"`)
	mentions(t, call(call(l.review(service.Request{Playbook: "fails.yml"}), 2, "plan"), 1, "apply"), `"code":"plan_failed"`)
}

func plansOf(review map[string]any) string { return fmt.Sprintf("/v1/reviews/%s/plans", review["id"]) }

func TestServePlansAndApplies(t *testing.T) {
	t.Parallel()
	s := newLab(t, map[string]string{"site.yml": play(greet, `assert: {that: "word == 'sesame'"}`)}).serve()
	review := s.review(service.Request{Playbook: "site.yml", SecretVariables: service.Variables{"word": "sesame"}})
	s.refuses(401, service.Unauthorized, "POST", plansOf(review), "", "Authorization", s.reader)
	s.refuses(404, service.NotFound, "POST", "/v1/reviews/unknown/plans", "")
	s.refuses(400, service.InvalidRequest, "POST", plansOf(review), `{"limit": "a"}`)
	var plan service.Plan
	s.decode(&plan, 201, "POST", plansOf(review), "")
	path := "/v1/plans/" + plan.ID
	equal(t, s.get(path, s.operator), string(asJSON(plan))+"\n")
	page := s.get(path+"/page", s.operator)
	mentions(t, page, "3 certain changes", "site.yml:3", "+hello")
	mentions(t, s.get("/plans/"+plan.ID, s.reader), `"certain":3`, "+hello")
	s.refuses(401, service.Unauthorized, "GET", "/plans/"+plan.ID, "", "Authorization", "")
	s.refuses(401, service.Unauthorized, "POST", path+"/apply", unlocked, "Authorization", s.reader)
	s.refuses(404, service.NotFound, "POST", "/v1/plans/unknown/apply", "")
	s.refuses(400, service.InvalidRequest, "POST", path+"/apply", `{"lok": "off"}`)
	s.refuses(400, service.InvalidRequest, "POST", path+"/apply", `{"lock": "soon"}`)
	equal(t, s.marked("a.txt"), false)

	s.write(s.marks+"/c.txt", "by hand\n")
	s.decode(&runState{}, 200, "POST", path+"/apply", unlocked)
	s.refuses(409, service.AlreadyApplied, "POST", path+"/apply", unlocked)
	_, stream := s.open("GET", runOf(review)+"/events?progress=detail", "")
	equal(t, s.resultOf(stream), "failed/execution/2 a=successful b=successful c=failed")
	mentions(t, s.get(runOf(review), s.operator), `"moved":["c"]`)
	s.refuses(409, service.AlreadyApplied, "POST", path+"/apply", unlocked)
	s.refuses(409, service.AlreadyApplied, "POST", plansOf(review), "")
}

func TestServeBoundsPlansAndCancelsOneWhoseClientLeaves(t *testing.T) {
	t.Parallel()
	s := newLab(t, map[string]string{"site.yml": play(readingGate), "quick.yml": play(greet)}).serve("--max-runs", "1")
	quick := s.review(service.Request{Playbook: "quick.yml"})
	ctx, leave := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+plansOf(s.review(onA)), strings.NewReader("{}"))
	s.check(err)
	request.Header.Set("Authorization", s.operator)
	go func() {
		if response, err := s.client.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	s.awaitGate()
	s.refuses(429, service.Busy, "POST", plansOf(quick), "")
	leave()
	s.await("the plan's place", func() bool { status, _ := s.open("POST", plansOf(quick), ""); return status == 201 })
}
