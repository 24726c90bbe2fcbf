package service_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/service"
)

// hook receives webhooks, and refuses them while it is down.
type hook struct {
	url  string
	down atomic.Bool
	mu   sync.Mutex
	got  string
}

func newHook(t *testing.T) *hook {
	h := &hook{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var news standing.News
		if h.down.Load() || json.Unmarshal(body, &news) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		conform(t, "webhook.json", string(body))
		h.mu.Lock()
		defer h.mu.Unlock()
		h.got += fmt.Sprintln(news.Type, news.Data.Hosts)
	}))
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

func (h *hook) heard(line string) func() bool {
	return func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return strings.Contains(h.got, line+"\n")
	}
}

// watch serves a schedule of site.yml, with the approver ann.
func (l *lab) watch(mode, hookURL string) *server {
	file := filepath.Join(l.state, "schedules.yml")
	l.write(file, fmt.Sprintf("schedules: [{name: site, cron: '@every 1s', mode: %s, playbook: site.yml, lock: off}]\nwebhook: {url: '%s'}\n", mode, hookURL))
	return l.serve("--schedules", file, "--approver", "ann")
}

func (s *server) schedule() standing.Schedule {
	var view struct{ Schedules []standing.Schedule }
	s.check(json.Unmarshal([]byte(s.get("/fleet.json", s.reader)), &view))
	return view.Schedules[0]
}

func (l *lab) says(args ...string) string {
	l.Helper()
	out, err := l.command("", args...).CombinedOutput()
	if err != nil {
		l.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func (s *server) approversToken() string {
	token, err := os.ReadFile(filepath.Join(s.state, "muster", "ann.approver.token"))
	s.check(err)
	return strings.TrimSpace(string(token))
}

const writeMark = `{name: write, copy: {dest: "{{ marks }}/{{ inventory_hostname }}.txt", content: "hello\n"}}`

func TestDriftIsFoundToldAndApproved(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"SQLite", "PostgreSQL"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			l, h := newLab(t, map[string]string{"site.yml": play(`{name: sound, assert: {that: "inventory_hostname != 'c'"}}`, writeMark)}), newHook(t)
			if store == "PostgreSQL" {
				l.Env = append(l.Env, "MUSTER_RECORD_URL="+testbed.StartPostgres(t).NewDatabase(t))
			}
			l.write(l.marks+"/a.txt", "hello\n")
			h.down.Store(true)
			s := l.watch("plan", h.url)
			l.await("a plan", func() bool { return s.schedule().Waiting != "" })
			id := s.schedule().Waiting
			mentions(t, l.says("runs", "drift"), "3 hosts: 1 failing, 1 drifted, 1 in order", "failed in schedule site: sound\n  on c", "write (site.yml:4)\n  on b")
			mentions(t, s.get("/metrics", s.reader), `muster_host_failing{host="c"} 1`, `muster_host_drifted_tasks{host="b"} 1`, "muster_webhook_waiting 2")
			s.refuses(401, service.Unauthorized, "GET", "/metrics", "")

			s.check(s.cmd.Process.Kill())
			_ = s.stop()
			h.down.Store(false)
			s = l.watch("plan", h.url)
			l.await("the news", h.heard("host.drift.started [{b successful 1}]\nhost.failing.started [{c failed 0}]"))
			mentions(t, s.get("/plans/"+id, s.reader), "+hello", `"left_out":["c"]`)

			apply, ann := "/plans/"+id+"/apply", s.approversToken()
			as := func(token string, more ...string) []string {
				return append([]string{"Authorization", token, "Content-Type", "application/json"}, more...)
			}
			s.refuses(403, service.Forbidden, "POST", apply, "", as(s.reader)...)
			s.refuses(401, service.Unauthorized, "POST", apply, "", as(s.operator)...)
			s.refuses(403, service.Forbidden, "POST", apply, "", as("Bearer "+ann, "Origin", "https://example.com")...)
			s.refuses(400, service.InvalidRequest, "POST", apply, "", "Authorization", "Bearer "+ann)
			s.refuses(401, service.Unauthorized, "GET", "/v1/capabilities", "", "Authorization", "Bearer "+ann)
			equal(t, l.marked("b.txt"), false)
			status, answer := s.do("POST", apply, map[string]string{"token": ann}, as(s.reader)...)
			equal(t, status, 200)
			mentions(t, answer, "run_id")
			s.refuses(404, service.NotFound, "POST", apply, "", as("Bearer "+ann)...)
			l.await("the end of the drift", h.heard("host.drift.stopped [{b successful 0}]"))
			equal(t, l.marked("b.txt") && !l.marked("c.txt"), true)
			mentions(t, l.says("runs", "show"), "approved by  ann")
			mentions(t, l.says("runs", "drift", "b"), "by ann")

			s.check(s.stop())
			mentions(t, l.says("runs", "forget", "c")+l.says("runs", "drift"), "2 hosts: 0 failing, 0 drifted, 2 in order")
		})
	}
}

func TestAnApproverAppliesAClientsPlan(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(writeMark)})
	s := l.serve("--approver", "ann")
	review := s.review(service.Request{Playbook: "site.yml", Targets: []string{"a"}, Variables: service.Variables{"pin": "hushhush"}})
	var plan service.Plan
	s.decode(&plan, 201, "POST", plansOf(review), "")
	ann := "Bearer " + s.approversToken()
	page := s.get("/plans/"+plan.ID, ann)
	mentions(t, page, `"approver":"ann"`, "pin=")
	equal(t, strings.Contains(page, "hushhush"), false)
	s.refuses(400, service.InvalidRequest, "POST", "/v1/plans/"+plan.ID+"/apply", `{"ApprovedBy": "ann"}`)
	status, _ := s.do("POST", "/plans/"+plan.ID+"/apply", "", "Authorization", ann, "Content-Type", "application/json")
	equal(t, status, 200)
	mentions(t, l.says("runs", "show"), "approved by  ann")
	mentions(t, s.get("/plans/"+plan.ID, ann), `"spent":true`)
}

func TestAScheduleKeepsToThePlaybooksLimitOnFailure(t *testing.T) {
	t.Parallel()
	text := play(`{assert: {that: "inventory_hostname != 'c'"}}`, writeMark)
	l, h := newLab(t, map[string]string{"site.yml": strings.Replace(text, "  tasks:", "  any_errors_fatal: true\n  tasks:", 1)}), newHook(t)
	s := l.watch("apply", h.url)
	l.await("a turn", func() bool { return s.schedule().Last != nil })
	equal(t, l.marked("a.txt"), false)
	mentions(t, l.says("runs", "drift"), "0 in order")
	l.write("site.yml", text)
	l.await("the others to be mended", h.heard("host.drift.stopped [{a successful 0} {b successful 0}]"))
	equal(t, l.marked("a.txt") && !l.marked("c.txt"), true)
}

func TestAKilledServersRunIsNotOverlapped(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(gate), "hosts": "a ansible_connection=local\n"})
	h := newHook(t)
	s := l.watch("apply", h.url)
	l.awaitGate()
	l.check(s.cmd.Process.Kill())
	_ = s.stop()
	s = l.watch("apply", h.url)
	l.await("the old run's end", func() bool { return s.schedule().Last != nil })
	mentions(t, s.schedule().Last.Summary, "1 indeterminate")
	store := l.store()
	l.await("the next turn", func() bool { runs, _ := store.List(2); return len(runs) == 2 })
	runs, err := store.List(2)
	l.check(err)
	equal(t, runs[0].Started.After(*runs[1].Ended), true)
}

func TestADiscardedPlanIsGone(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(writeMark)})
	plan, err := l.Plan(l.Context(), l.review(service.Request{}))
	l.check(err)
	l.check(l.Discard(l.Context(), plan))
	l.check(l.Discard(l.Context(), plan))
	left, _ := filepath.Glob(l.state + "/muster/runs.db-plans/*")
	equal(t, len(left), 0)
	_, err = l.Apply(l.Context(), plan, service.ApplyOptions{})
	refused(t, err, service.PlanStale)
}

func TestAPlanMasksASecretThatItLearnsLate(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(
		`{copy: {dest: "{{ marks }}/x", content: "hushhush\n"}}`, `{debug: {msg: "{{ lookup('password', marks + '/pw') }}"}}`)})
	l.write(l.marks+"/pw", "hushhush\n")
	plan, err := l.Plan(l.Context(), l.review(service.Request{Targets: []string{"a"}}))
	l.check(err)
	mentions(t, string(plan.Report), "+********")
}
