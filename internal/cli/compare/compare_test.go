package compare

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire/taskresult"
)

func TestOnlyTheClockIsSteadied(t *testing.T) {
	from := time.Date(2030, 5, 6, 7, 8, 9, 0, time.UTC)
	w := window{from, from.Add(3 * time.Minute)}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"at 2030-05-06T07:08:10Z", "at 2030-05-06T07:10:59Z", true},
		{"2030-05-06 07:08:10.123456+02:00", "2030-05-06 07:09:00.5+02:00", true},
		{"backup-20300506T070810.tar", "backup-20300506T071002.tar", true},
		{"releases/20300506070810", "releases/20300506071002", true},
		{"Mon 12:38", "Mon 12:40", true},
		{fmt.Sprint("v", from.Unix()), fmt.Sprint("v", from.Unix()+100), true},
		{"/root/.ansible/tmp/ansible-tmp-17.5-1-2/source", "/root/.ansible/tmp/ansible-tmp-18.1-3-4/source", true},
		{"07:08:10", "09:08:11", false},
		{"03:20:00", "03:21:00", false},
		{"2030-05-06 07:08:10", "2030-06-05 07:08:10", false},
		{"1500000000", "1500000001", false},
		{"07:08:10 a", "07:08:11 b", false},
	} {
		if a, b := w.steady(c.a), w.steady(c.b); (a == b) != c.same {
			t.Errorf("%q and %q become %q and %q", c.a, c.b, a, b)
		}
	}
}

func TestChanceExcusesOnlyWhatMoved(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(port string) string {
		salt := make([]byte, 8+random.IntN(8))
		for i := range salt {
			salt[i] = "abcdefghijklmnopqrstuvwxyz0123456789./"[random.IntN(38)]
		}
		return fmt.Sprintf("id %d\nhash=$6$x%sx$ port=%s seed=%d\nend\n", random.Int(), salt, port, random.Int())
	}
	for range 300 {
		ours := []string{draw("80"), draw("80"), draw("80")}
		if theirs := draw("80"); !varies(theirs, ours) {
			t.Fatalf("%q is taken for a difference from %q", theirs, ours)
		}
		for _, theirs := range []string{draw("81"), strings.Replace(draw("80"), "$6$", "$5$", 1), draw("80") + "more\n"} {
			if varies(theirs, ours) {
				t.Fatalf("%q is excused by %q", theirs, ours)
			}
		}
	}
}

func TestAlignKeepsEveryTask(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	tasks := func() (all []*task) {
		for range random.IntN(12) {
			all = append(all, &task{pos: diag.Pos{Line: random.IntN(4)}})
		}
		return all
	}
	for range 1000 {
		left, right := tasks(), tasks()
		var gotLeft, gotRight []*task
		for _, s := range align(left, right) {
			if s.shared && s.left[0].key() != s.right[0].key() {
				t.Fatalf("%v and %v: unlike tasks are paired", keys(left), keys(right))
			}
			gotLeft, gotRight = append(gotLeft, s.left...), append(gotRight, s.right...)
		}
		if !slices.Equal(gotLeft, left) || !slices.Equal(gotRight, right) {
			t.Fatalf("%v and %v become %v and %v", keys(left), keys(right), keys(gotLeft), keys(gotRight))
		}
	}
}

func TestDiffs(t *testing.T) {
	runOf := func(module, diff string) *Run {
		parsed, err := value.ParseJSON(diff)
		if err != nil {
			t.Fatal(err)
		}
		r := newRun()
		r.add("web", &task{module: module, result: &result{state: taskresult.Changed, call: &call{args: freeze(nil), diff: freeze(outcomeOf(parsed))}}}, false)
		return r
	}
	const differs, apart, uncompared, same = "1 0 0", "0 1 0", "0 0 1", "0 0 0"
	for _, c := range []struct{ module, ansible, muster, want string }{
		{"copy", `[{"before": "", "after": "a", "after_header": "/tmp/x"}]`, `{"before": "", "after": "a"}`, same},
		{"copy", `{"before": "", "after": "a\n"}`, `{"before": "", "after": "a\r\n"}`, differs},
		{"copy", `{"before": "a", "after": ""}`, `null`, differs},
		{"copy", `{"src_binary": 1}`, `{"src_binary": 1}`, uncompared},
		{"lineinfile", `{"before": "", "after": "a\nb\n"}`, `{"before": "", "after": "a\r\nb\r\n"}`, apart},
		{"lineinfile", `{"before": "", "after": "a\nb\n"}`, `{"before": "", "after": "b\na\n"}`, differs},
		{"file", `{"before": {"owner": 0}, "after": {"owner": 33}}`, `{"before": {"owner": "root"}, "after": {"owner": "www"}}`, apart},
		{"file", `{"before": {"mode": "0644"}, "after": {"mode": "0600"}}`, `{"before": {"mode": "0644"}, "after": {"mode": "0640"}}`, differs},
		{"hostname", `{"before": "hostname = a\n", "after": "hostname = b\n"}`, `{"before": "a\n", "after": "b\n"}`, same},
		{"hostname", `{"before": "hostname = a\n", "after": "hostname = b\n"}`, `{"before": {"hostname": "a"}, "after": {"hostname": "b"}}`, apart},
		{"user", `null`, `{"before": {}, "after": {"name": "a"}}`, apart},
	} {
		r := (&Comparison{Ansible: runOf(c.module, c.ansible), Muster: runOf(c.module, c.muster), Secrets: &mask.Secrets{}}).Report()
		if got := fmt.Sprint(len(r.Differences), len(r.SetApart), len(r.NotCompared)); got != c.want {
			t.Errorf("%s: %s against %s: differences, set apart and gaps are %s, want %s", c.module, c.ansible, c.muster, got, c.want)
		}
	}
}
