//go:build browser

package page

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/wire/taskresult"
)

const timeout = 8 * time.Minute

// tab is a page in the Chromium on PATH. Any error that the page raises, a refusal by its policy too, fails the test.
type tab struct {
	testing.TB
	ctx context.Context
}

func newTab(t testing.TB) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.ExecPath(must(exec.LookPath("chromium"))), chromedp.WSURLReadTimeout(timeout),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), timeout)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b := tab{t, ctx}
	b.do(chromedp.Navigate("about:blank"))
	must(chromedp.Call(ctx, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: `
		window.faults = [];
		window.alert = () => faults.push("alert");
		for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
			addEventListener(kind, (e) => faults.push(kind + ": " + (e.message ?? e.reason ?? e.violatedDirective)));
		}`}))
	t.Cleanup(func() {
		if faults := b.eval(`faults.join()`); faults != "" {
			t.Errorf("the page raised: %s", faults)
		}
	})
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b tab) eval(expression string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.Fatal(err)
	}
	return text
}

func (b tab) open(html []byte) {
	b.Helper()
	path := filepath.Join(b.TempDir(), "report.html")
	if err := os.WriteFile(path, html, 0o600); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + path))
}

// until waits for an expression's value to match a pattern.
func (b tab) until(expression, pattern string) {
	b.Helper()
	want := regexp.MustCompile("(?s)" + pattern)
	for deadline := time.Now().Add(timeout / 4); ; time.Sleep(20 * time.Millisecond) {
		if got := b.eval(expression); want.MatchString(got) {
			return
		} else if time.Now().After(deadline) {
			b.Fatalf("%s is %q, want %s", expression, got, pattern)
		}
	}
}

// shows waits for the text of an element to match a pattern.
func (b tab) shows(id, pattern string) {
	b.Helper()
	b.until(fmt.Sprintf("document.getElementById(%q).innerText", id), pattern)
}

// fleetReport is a run in which the hosts 1 and 2 fail alike, 3 is unreachable and 4 has a failure ignored.
func fleetReport(t testing.TB, hosts, tasks int) []byte {
	names, stats := make([]string, hosts), runresult.Stats{}
	for i := range names {
		names[i] = fmt.Sprint("web", i)
		stats[names[i]] = taskresult.Counts{OK: 1}
	}
	stats["web1"], stats["web2"], stats["web3"] = taskresult.Counts{Failures: 1}, taskresult.Counts{Failures: 1}, taskresult.Counts{Unreachable: 1}
	f := begin(t, newStore(t), "site.yml", names...)
	for n := range tasks {
		f.task(fmt.Sprint("step-", n), func(i int, r *event.Result) {
			switch {
			case i == 3 && n == 0:
				fail(r, taskresult.Unreachable, "no route")
			case i == 3:
				r.Task = nil
			case n == tasks-1 && (i == 1 || i == 2):
				fail(r, taskresult.Failed, "the disk of %s is full", r.Host)
			case n == 1 && i == 4:
				fail(r, taskresult.Failed, "no matter")
				r.Ignored = true
			case n%10 == 2:
				r.State, r.ShowDiff, r.Duration = taskresult.Changed, true, 3*time.Second
				r.Values = value.DictOf("diff", value.DictOf("before", "old\n", "after", "new\n"))
			case n == 0:
				r.Evidence = taskresult.Claimed
			}
		})
	}
	return f.finish(stats, 4, record.Notes{})
}

func TestReportInABrowser(t *testing.T) {
	b := newTab(t)
	b.open(fleetReport(t, 6, 4))
	b.shows("headline", `failed · execution · exit 4\s+Partially succeeded`)
	b.shows("summary", `3 of 6\s*successful.*12 of 17.*5 claimed.*Never contacted: web3\s+1 failure ignored: step-1`)
	b.shows("failures", `4 results in 3 groups.*failed on 2 hosts.*disk of web1.*web1\s+web2.*no route.*ignored on 1 host`)
	b.shows("changes", `5 results in 1 group.*-old\s+\+new`)
	b.shows("timeline", `step-2`)
	b.shows("detail", `step-3.*web1 · failed.*disk of web1`)

	b.do(chromedp.Focus(chromedp.ID("grid")), chromedp.KeyEvent(kb.ArrowDown+kb.Home))
	b.shows("detail", `step-0.*web2.*claimed`)
	b.do(chromedp.KeyEvent("n"))
	b.shows("detail", `web3.*no route`)
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	b.shows("detail", `No result on this host`)
	b.do(chromedp.Focus(chromedp.CSS("#failures article:last-child button")), chromedp.KeyEvent(kb.Enter))
	b.shows("detail", `ignored.*web4`)

	b.do(chromedp.KeyEvent("/"))
	b.until(`document.activeElement.id`, "search")
	b.do(chromedp.KeyEvent(kb.Backspace + "DISK web2")) // chromedp types a key even if the page has handled it
	b.shows("shown", `^1 host · 1 task · 1 matching result$`)
	b.shows("detail", `disk of web2`)
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Backspace, 9) + kb.Tab + kb.Tab + kb.Enter))
	b.shows("shown", `^5 hosts · 1 task · 5 matching results$`)
	b.until(`document.activeElement.innerText + document.activeElement.ariaPressed`, `5 changedtrue`)

	// The grid is a canvas, which must be painted again for another scheme.
	const canvas = `document.querySelector("canvas").toDataURL()`
	for _, scheme := range []string{"light", "dark"} {
		before := b.eval(canvas)
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		}))
		b.until(contrast, `^$`)
		if scheme == "dark" {
			b.until(fmt.Sprintf("%s !== %q", canvas, before), "true")
		}
	}
}

// contrast lists the pairs of colours that fall short of the 4.5 to 1 that WCAG asks of text.
const contrast = `(() => {
	const pen = new OffscreenCanvas(1, 1).getContext("2d");
	const luminance = (name) => {
		pen.fillStyle = getComputedStyle(document.body).getPropertyValue("--" + name);
		const [r, g, b] = pen.fillStyle.match(/\w\w/g).map((hex) => parseInt(hex, 16) / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const pairs = ["ok", "pale", "changed", "failed", "unreachable", "swallowed", "skipped"].map((state) => [state, state + "-ink"]);
	return [...pairs, ["page", "quiet"], ["card", "quiet"], ["added", "text"], ["removed", "text"]]
		.filter(([a, b]) => Math.abs(Math.log(luminance(a) / luminance(b))) < Math.log(4.5)).join(" ");
})()`

func TestAHostsTextStaysText(t *testing.T) {
	b := newTab(t)
	b.open(hostileReport(t))
	spelled := regexp.QuoteMeta(`</script><!--<img src=x onerror=alert(1)><script>alert(1)</script>{{script}}\u001b[2J\u009b\u202e`)
	for _, id := range []string{"headline", "detail", "failures", "changes", "timeline"} {
		b.shows(id, spelled)
	}
	b.until(`document.querySelectorAll("img, script").length + " " + /[\x1b\x9b\u202e]/.test(document.body.innerText + document.title)`, `^2 false$`)
}

func TestALargeRunDrawsOnlyWhatIsInSight(t *testing.T) {
	b := newTab(t)
	b.open(fleetReport(t, 1000, 200))
	b.shows("shown", `1,000 hosts · 200 tasks · 199,801 results`)
	b.until(`document.querySelectorAll("*").length < 3000 && document.querySelector("canvas").height < 1000`, "true")
	b.do(chromedp.Focus(chromedp.ID("grid")), chromedp.KeyEvent(kb.Home+strings.Repeat(kb.PageDown, 3)+kb.End))
	b.shows("detail", `step-199.*web\d\d`)
	b.until(`byId("grid").scrollTop > 0 && byId("grid").scrollLeft > 0`, "true")
}

func TestTheLivePageFollowsRuns(t *testing.T) {
	store := newStore(t)
	server := httptest.NewServer(Handler(store, nil))
	t.Cleanup(server.Close)
	b := newTab(t)
	b.do(chromedp.Navigate(server.URL + "/runs"))
	b.shows("trouble", "No run has been recorded")

	f := begin(t, store, "first.yml", "a", "b")
	for n := 1; n <= 2; n++ {
		f.task(fmt.Sprint("step-", n), func(int, *event.Result) {})
		b.shows("shown", fmt.Sprintf(`%d results`, 2*n))
	}
	b.shows("headline", `first.yml.*running`)
	f.finish(runresult.Stats{"a": {OK: 2}, "b": {OK: 2}}, 0, record.Notes{})
	b.shows("headline", `succeeded · complete · exit 0\s+muster run`)

	crashed := begin(t, store, "second.yml", "a")
	b.shows("headline", `second.yml.*running`)
	if err := crashed.recorder.Close(); err != nil {
		t.Fatal(err)
	}
	crashed.run.Close()
	b.shows("summary", `1 indeterminate`)
	b.shows("history", `second.yml\s+failed.*first.yml\s+succeeded`)
	b.eval(`document.querySelector("#history .run:last-child").click()`)
	b.shows("headline", `first.yml`)
	b.shows("shown", `4 results`)
}

// BenchmarkLargeReport measures the page at 1,000 hosts by 200 tasks.
func BenchmarkLargeReport(b *testing.B) {
	page, html := newTab(b), fleetReport(b, 1000, 200)
	for b.Loop() {
		page.open(html)
	}
	timed := func(script string) float64 {
		return must(strconv.ParseFloat(page.eval(`(() => { const start = performance.now(); `+script+`; return performance.now() - start })()`), 64))
	}
	b.ReportMetric(float64(len(html))/1e6, "MB")
	b.ReportMetric(timed(`byId("grid").dispatchEvent(new KeyboardEvent("keydown", {key: "PageDown"}))`), "ms/key")
	b.ReportMetric(timed(`byId("search").value = "web9"; byId("search").dispatchEvent(new Event("input"))`), "ms/search")
}

func TestThePageSaysWhatIsLeftAndKeepsItsWidth(t *testing.T) {
	long, store := strings.Repeat("W", 400), newStore(t)
	f := begin(t, store, long, long, "mate")
	f.task(long, func(i int, r *event.Result) {
		if i == 0 {
			fail(r, taskresult.Failed, "non-zero return code")
			r.Delegate, r.Values = "balancer"+long, value.DictOf("rc", 3, "stderr", "no room "+long)
		}
	})
	result := runresult.Finished(f.hosts, runresult.Stats{long: {Failures: 1}, "mate": {OK: 1}}, 2)
	result.Unfinished = []runresult.Unfinished{{Host: long}, {Host: "mate", Owed: []runresult.Owed{{Handler: "Restart" + long}}}}
	request := record.Request{Playbooks: []string{long}, Limit: long, Check: true, Origin: record.Origin{User: "ann", Machine: long, Commit: "c0ffee", Dirty: true}}
	if err := errors.Join(f.recorder.Close(), f.run.Amend(request, false), f.run.Finish(result, record.Notes{Gates: []string{"drift"}})); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(Handler(store, nil))
	t.Cleanup(server.Close)
	b := newTab(t)
	b.do(chromedp.Navigate(server.URL + "/runs"))
	b.shows("headline", `by ann on W+ · commit c0ffee with changes.*--limit W+ --check.*gate drift`)
	b.shows("summary", `Unfinished: W+, mate\s+Owed the handler “RestartW+”: mate`)
	b.shows("failures", `delegated to balancerW+.*rc 3 · stderr:\s+no room`)
	b.shows("history", `failed · check · gate failed · 2 unfinished`)
	b.resize(1280)
	b.resize(400)
}
