package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/standing"
)

func (h *history) drift(args []string) error {
	if len(args) == 0 {
		hosts, err := h.store.Fleet()
		if err != nil {
			return err
		}
		return h.answer(map[string]any{"totals": standing.Count(hosts), "hosts": hosts}, func() string { return fleetText(hosts) })
	}
	host, entries, err := h.store.Host(args[0])
	if err != nil {
		return aboutHost(args[0], err)
	}
	return h.answer(map[string]any{"host": host, "history": entries}, func() string { return hostText(host, entries) })
}

func (h *history) forget(hosts []string) error {
	for _, name := range hosts {
		if _, _, err := h.store.Host(name); err != nil {
			return aboutHost(name, err)
		}
	}
	for _, name := range hosts {
		if err := h.store.Forget(name); err != nil && !errors.Is(err, record.ErrNoHost) { // it was named twice
			return err
		}
	}
	return h.answer(map[string]any{"hosts": hosts}, func() string { return "Forgotten: " + joinLines(console.Listed(hosts)) + "." })
}

func aboutHost(name string, err error) error {
	if errors.Is(err, record.ErrNoHost) {
		return diag.Errorf("", diag.Pos{}, "No recorded run or plan has come to the host %q.", name).WithHint("'muster runs drift' lists the hosts.")
	}
	return err
}

func minuteOf(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04")
}

func standingTable(hosts ...*standing.Host) string {
	rows := [][]string{{"HOST", "LAST OUTCOME", "AT", "FAILING SINCE", "DRIFT", "DRIFTED SINCE"}}
	for _, h := range hosts {
		drift, last := "unknown", cmp.Or(h.Last, &standing.Entry{Outcome: "-"})
		if h.Drifted() {
			drift = diag.Counted(h.DriftedTasks(), "task")
		} else if h.Compared() {
			drift = "none"
		}
		rows = append(rows, []string{h.Name, string(last.Outcome), minuteOf(last.At), minuteOf(h.FailingSince), drift, minuteOf(h.DriftedSince)})
	}
	return table(rows)
}

func fleetText(hosts []*standing.Host) string {
	if len(hosts) == 0 {
		return "No run of playbooks and no scheduled plan has been recorded yet."
	}
	t := standing.Count(hosts)
	text := standingTable(hosts...) + troubleText(hosts...) +
		fmt.Sprintf("\n%s: %d failing, %d drifted, %d in order, %d not compared.", diag.Counted(t.Hosts, "host"), t.Failing, t.Drifted, t.InOrder, t.Unwatched)
	if t.Drifted+t.InOrder == 0 && t.Unwatched > 0 {
		text += "\nDrift is found by the schedules of 'muster serve'."
	}
	return text
}

// troubleText says in what hosts fail and have drifted. Those that are alike share a paragraph.
func troubleText(hosts ...*standing.Host) string {
	type trouble struct{ title, body string }
	var order []trouble
	names := map[trouble][]string{}
	add := func(host, title, body string) {
		t := trouble{joinLines(title), body}
		if listed := names[t]; listed == nil {
			order = append(order, t)
		} else if listed[len(listed)-1] == host { // it has come to the task more than once
			return
		}
		names[t] = append(names[t], host)
	}
	for _, h := range hosts {
		if h.Last != nil && h.Last.Schedule == "" && h.Last.Failure != nil {
			add(h.Name, fmt.Sprintf("failed in %s: %s", h.Last.What, h.Last.Failure.Task), h.Last.Failure.Message)
		}
		for _, w := range h.Watches {
			if w.Failure != nil {
				add(h.Name, fmt.Sprintf("failed in schedule %s: %s", w.Schedule, w.Failure.Task), w.Failure.Message)
			}
			for _, d := range w.Drift {
				add(h.Name, fmt.Sprintf("drifted in schedule %s since %s: %s (%s)", w.Schedule, minuteOf(d.Since), d.Task, d.Place), strings.Join(d.Changes, "\n"))
			}
			if w.MoreDrift > 0 {
				add(h.Name, fmt.Sprintf("drifted in schedule %s: %s", w.Schedule, diag.Counted(w.MoreDrift, "more task")), "")
			}
		}
	}
	var out strings.Builder
	for _, t := range order {
		fmt.Fprintf(&out, "\n%s\n  on %s\n", t.title, joinLines(console.Listed(names[t])))
		if t.body != "" {
			out.WriteString(quoted(t.body))
		}
	}
	return out.String()
}

func hostText(host *standing.Host, entries []standing.Entry) string {
	rows := [][]string{{"AT", "KIND", "OF", "OUTCOME", "CHANGES", "RUN", "REMARK"}}
	for _, e := range entries {
		var remarks []string
		if e.By != "" {
			remarks = append(remarks, "by "+e.By)
		}
		if e.Earlier > 0 {
			remarks = append(remarks, fmt.Sprintf("%d times since %s", e.Earlier+1, minuteOf(e.First)))
		}
		if remarks = append(remarks, e.Tasks...); e.Failure != nil {
			remarks = append(remarks, "failed in "+e.Failure.Task)
		}
		rows = append(rows, []string{minuteOf(e.At), string(e.Kind), cmp.Or(e.Schedule, e.What), string(e.Outcome), fmt.Sprint(e.Changed), cmp.Or(e.Run, "-"), cmp.Or(strings.Join(remarks, "; "), "-")})
	}
	return standingTable(host) + troubleText(host) + "\n" + table(rows)
}
