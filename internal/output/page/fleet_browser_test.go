//go:build browser

package page

import (
	"bufio"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/internal/testbed"
)

var pictures = flag.String("pictures", "", "a folder for screenshots of the fleet's pages")

func (b tab) resize(width int64) {
	must(chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: 900}))
	b.until(`innerWidth + " " + (document.documentElement.scrollWidth <= document.documentElement.clientWidth)`, fmt.Sprint(width, " true"))
}

func (b tab) picture(name string) {
	if *pictures != "" {
		b.resize(1280)
		shot := must(chromedp.Call(b.ctx, cdppage.CaptureScreenshot, cdppage.CaptureScreenshotParams{}))
		must(0, os.WriteFile(filepath.Join(*pictures, name+".png"), shot.Data, 0o644))
	}
}

// follow clicks on something that leads to another page, and waits for that.
func (b tab) follow(selector, path string) {
	b.Helper()
	if faults := b.eval(`faults.join()`); faults != "" {
		b.Errorf("the page raised: %s", faults)
	}
	b.eval(fmt.Sprintf("setTimeout(() => document.querySelector(%q).click())", selector))
	b.arrive(path)
}

// arrive puts up with the errors of a question that meets a page which is leaving.
func (b tab) arrive(path string) {
	b.Helper()
	for deadline := time.Now().Add(timeout / 4); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if at, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState + location.pathname`)); strings.HasPrefix(at, "complete"+path) {
			return
		}
	}
	b.Fatalf("the browser never came to %s", path)
}

// planned has a schedule's plan see some hosts, a while ago. Those in a group that fails have failed.
func planned(store *record.Store, schedule string, ago time.Duration, hosts []string, tasks ...*planreport.Task) {
	stats := runresult.Stats{}
	for _, host := range hosts {
		counts := stats[host]
		counts.OK = 1
		for _, task := range tasks {
			if g := task.Groups[0]; g.Kind == planreport.Fails && g.Hosts[0] == host {
				counts.Unreachable = 1
			}
		}
		stats[host] = counts
	}
	o := standing.Occasion{Kind: standing.Plan, At: time.Now().Add(-ago), Source: standing.Source{Schedule: schedule}, What: "site.yml"}
	s := standing.NewSighting(o, runresult.Finished(hosts, stats, 0).Targets, nil)
	s.AddReport(&planreport.Report{Tasks: tasks})
	must(0, store.Sight(s))
}

func planTask(name string, kind planreport.Kind, text string, hosts ...string) *planreport.Task {
	outcome := planreport.Outcome{Kind: kind, Reason: text, Changes: []string{text}, Diff: "+" + text}
	return &planreport.Task{Name: name, File: "roles/base/tasks/main.yml", Line: len(name), Groups: []*planreport.Group{{Outcome: outcome, Hosts: hosts}}}
}

func TestTheFleetInABrowser(t *testing.T) {
	store, hosts := newStore(t), []string{"db1", "db2", "cache1"}
	for i := range 237 {
		hosts = append(hosts, fmt.Sprintf("web%03d", i+1))
	}
	sshd := planTask("Harden sshd", planreport.Certain, "/etc/ssh/sshd_config: content", "web017", "db1")
	planned(store, "base", 30*time.Hour, hosts)
	planned(store, "base", 26*time.Hour, hosts)
	planned(store, "base", 5*time.Hour, hosts, sshd)
	planned(store, "base", 4*time.Minute, hosts, sshd,
		planTask("Keep the deploy key private", planreport.Certain, "/home/deploy/.ssh/id_ed25519: mode 0644 → 0600", "web017", "web104"),
		planTask("Gathering Facts", planreport.Fails, "ssh: connect to host 10.0.4.12 port 22: No route to host", "db2"))
	begin(t, store, "deploy.yml", "build1").finish(runresult.Stats{"build1": {OK: 1, Changed: 1}}, 0, record.Notes{})
	now := time.Now()
	server := httptest.NewServer(Handler(store, func() []standing.Schedule {
		return []standing.Schedule{{
			Name: "base", Mode: "plan", Playbook: "site.yml", When: "*/15 * * * * Europe/Berlin", Next: now.Add(11 * time.Minute), Waiting: "p1",
			Last: &standing.Turn{At: now.Add(-4 * time.Minute), Summary: "Plan: 4 certain changes, 1 failure, on 4 of 240 hosts."},
		}, {
			Name: "certificates", Mode: "apply", Playbook: "certs.yml", When: "30 2 * * * Europe/Berlin", Next: now.Add(17 * time.Hour),
			Last: &standing.Turn{At: now.Add(-7 * time.Hour), Summary: "Applied: 237 of 237 hosts successful.", Run: "4a7a90c1e2f3"},
		}}
	}))
	t.Cleanup(server.Close)
	b := newTab(t)
	b.do(chromedp.Navigate(server.URL))
	b.shows("tiles", `Failing\s+1\s.*Drifted\s+3\s.*In order\s+236\s.*Not compared\s+1$`)
	b.shows("schedules", `base.*in \d+ min.*4 certain changes.*Read the plan.*certificates`)
	b.shows("hosts", `db2.*unreachable.*No route to host.*db1.*Drifted in 1 task.*drifted 5 hr\. ago.*web017.*Harden sshd, Keep the deploy`)
	b.shows("shown", `^1–100 of 241$`)
	b.picture("fleet")
	b.eval(`document.querySelector(".pager button").click()`)
	b.shows("shown", `^101–200 of 241$`)
	b.eval(`document.querySelector("[data-key=drifted]").click()`)
	b.shows("shown", `^3$`)
	b.do(chromedp.Focus(chromedp.ID("search")), chromedp.KeyEvent("DEPLOY sshd"))
	b.shows("shown", `^1$`)
	b.until(`location.search`, `only=drifted&q=DEPLOY\+sshd`)

	b.follow("#hosts a", "/host")
	b.shows("headline", `web017.*drifted in 2 tasks`)
	b.shows("content", `Schedule base.*Harden sshd.*mode 0644 → 0600.*History.*2 tasks would change.*1 task would change.*2 times since.*No changes`)
	b.picture("host")
	planned(store, "base", 0, hosts)
	b.shows("headline", `in order`)
}

func TestTheFleetsTextStaysText(t *testing.T) {
	store, text := newStore(t), hostile+strings.Repeat("W", 200)
	tasks := []*planreport.Task{planTask(text, planreport.Certain, text, slices.Repeat([]string{text}, 30)...), planTask(text, planreport.Fails, text, text)}
	planned(store, text, 0, []string{text}, tasks...)
	mux := http.NewServeMux()
	mux.Handle("/", Handler(store, func() []standing.Schedule {
		return []standing.Schedule{{Name: text, Playbook: text, When: text, Next: time.Now(), Last: &standing.Turn{Error: text, Run: text}}}
	}))
	mux.HandleFunc("/plans/p", func(w http.ResponseWriter, _ *http.Request) {
		report := planreport.Report{Tasks: tasks, Ran: []string{text}}
		must(0, ServePlan(w, Plan{Report: report.JSON(), Playbook: text, Flags: []string{text}, LeftOut: []string{text}, Approver: text, AnyApprover: true}))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	b := newTab(t)
	harmless := func(ids ...string) {
		t.Helper()
		for _, id := range ids {
			b.shows(id, regexp.QuoteMeta(`<img src=x onerror=alert(1)><script>alert(1)</script>{{script}}\u001b[2J\u009b\u202e`))
		}
		b.until(`document.querySelectorAll("img, script").length + " " + /[\x1b\x9b\u202e]/.test(document.body.innerText + document.title) + faults`, `^2 false$`)
		b.resize(400)
		b.resize(1280)
	}
	b.do(chromedp.Navigate(server.URL))
	harmless("schedules", "hosts")
	b.follow("#hosts a", "/host")
	harmless("headline", "content")
	b.do(chromedp.Navigate(server.URL + "/plans/p"))
	harmless("headline", "content")
}

func TestAPlanIsAppliedFromItsPage(t *testing.T) {
	state := t.TempDir()
	project := testbed.Tree(t, map[string]string{
		"ansible.cfg":   "[defaults]\ninventory = hosts\ngathering = explicit\ntimeout = 120\n",
		"hosts":         "web[1:3] ansible_connection=local\n",
		"schedules.yml": "schedules: [{name: base, cron: '@every 1s', mode: plan, playbook: site.yml, lock: off}]\n",
		"site.yml": `- hosts: all
  tasks:
  - {name: Greet, copy: {dest: "` + state + `/{{ inventory_hostname }}", content: "Welcome to {{ inventory_hostname[:3] }}\n", mode: "644"}}
  - {name: Tell the monitor, command: "true"}
`})
	cmd := exec.Command(filepath.Join(testbed.Programs(t), "muster"), "serve", project, "--listen=127.0.0.1:0", "--approver=ann", "--schedules", project+"/schedules.yml")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + state, "MUSTER_RECORD_PATH=" + state + "/runs.db", "MUSTER_UNDO_DIR=" + t.TempDir()}
	out := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Signal(syscall.SIGTERM); _ = cmd.Wait() })
	address := strings.TrimSpace(strings.TrimPrefix(must(bufio.NewReader(out).ReadString('\n')), "Listening on http://"))
	token := func(name string) string {
		return strings.TrimSpace(string(must(os.ReadFile(state + "/" + name + ".token"))))
	}

	b := newTab(t)
	b.do(chromedp.Navigate("http://reader:" + token("records") + "@" + address))
	b.shows("schedules", `Read the plan`)
	b.follow("#schedules .action", "/plans/")
	b.shows("content", `Greet.*\+Welcome to web.*Tell the monitor.*known only when applied`)
	b.picture("plan")
	b.do(chromedp.Focus(chromedp.ID("token")), chromedp.KeyEvent(token("records")+kb.Enter))
	b.shows("refusal", `may not apply`)
	b.eval(fmt.Sprintf(`byId("token").value = %q`, token("ann.approver")))
	b.follow("#apply", "/runs")
	b.shows("headline", `succeeded.*schedule base · approved by ann`)
	if got := must(os.ReadFile(state + "/web2")); string(got) != "Welcome to web\n" {
		t.Errorf("the host has %q", got)
	}
}
