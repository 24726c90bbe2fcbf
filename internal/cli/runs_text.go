package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/wire/taskresult"
)

// table lines up rows of fields. No field can start a line or a column of its own.
func table(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fields := make([]string, len(row))
		for i, field := range row {
			fields[i] = oneLine(field)
		}
		fmt.Fprintln(w, strings.Join(fields, "\t"))
	}
	w.Flush()
	return text.String()
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r >= '\t' && r <= '\r' }), " ")
}

// quoted sets text off with a margin, so that none of its lines can pass for one of muster's.
func quoted(text string) string {
	lines := strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\r\n", "\n")
	return "    | " + strings.NewReplacer("\n", "\n    | ", "\r", `\r`).Replace(lines) + "\n"
}

func listText(runs []*record.Info) string {
	if len(runs) == 0 {
		return "No run has been recorded yet."
	}
	rows := [][]string{{"RUN", "STARTED", "TOOK", "STATUS", "TARGETS", "WHAT"}}
	for _, run := range runs {
		took, targets := "-", "-"
		if run.Ended != nil {
			took = brief(run.Ended.Sub(run.Started))
		}
		if run.Ending != nil {
			targets = targetsText(run.Ending)
		}
		rows = append(rows, []string{run.ID, run.Started.Local().Format(time.DateTime), took, statusText(run.Ending), targets, subjectText(run)})
	}
	return table(rows)
}

func brief(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return fmt.Sprintf("%dms", d.Milliseconds())
}

func subjectText(run *record.Info) string {
	if run.Request.Check {
		return run.Request.Subject() + " (check)"
	}
	return run.Request.Subject()
}

func statusText(e *record.Ending) string {
	switch {
	case e == nil:
		return "running"
	case e.Lost:
		return fmt.Sprintf("%s/%s (lost)", e.Status, e.Stage)
	case e.ExitCode == nil:
		return fmt.Sprintf("%s/%s", e.Status, e.Stage)
	}
	return fmt.Sprintf("%s/%s/%d", e.Status, e.Stage, *e.ExitCode)
}

func targetsText(e *record.Ending) string {
	s := e.TargetSummary
	names, parts := []string{"successful", "failed", "unreachable", "not started", "indeterminate"}, []string{}
	for i, n := range []int{s.Successful, s.Failed, s.Unreachable, s.NotStarted, s.Indeterminate} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, names[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func headline(run *record.Info) string {
	text, e := listText([]*record.Info{run}), run.Ending
	if e == nil {
		return text
	}
	if e.Lost {
		text += "\nIts process vanished. The last results before that may be missing.\n"
	}
	if e.Partial {
		text += "\nSome of its results could not be written.\n"
	}
	if e.Error != "" {
		text += "\nAn error ended it:\n" + quoted(e.Error)
	}
	return text
}

// overviewText shows a run's targets, and every failure, swallowed or not.
func overviewText(run *record.Info, rows []record.Row) string {
	text := headline(run)
	if run.Result != nil && len(run.Result.Targets) > 0 {
		lines := [][]string{{"HOST", "OUTCOME", "OK", "CHANGED", "FAILED", "UNREACHABLE", "SKIPPED", "RESCUED", "IGNORED"}}
		for _, t := range run.Result.Targets {
			line, n := []string{t.Host, string(t.Outcome)}, t.Counts
			for _, count := range []int{n.OK, n.Changed, n.Failures, n.Unreachable, n.Skipped, n.Rescued, n.Ignored} {
				line = append(line, fmt.Sprint(count))
			}
			lines = append(lines, line)
		}
		text += "\n" + table(lines)
	}
	rows = slices.DeleteFunc(rows, func(r record.Row) bool { return r.State != taskresult.Failed && r.State != taskresult.Unreachable })
	if len(rows) > 0 {
		text += "\n" + rowsText(rows)
	}
	return text
}

func rowsText(rows []record.Row) string {
	if len(rows) == 0 {
		return "No result matches."
	}
	lines := [][]string{{"HOST", "STATE", "EVIDENCE", "TOOK", "TASK"}}
	for _, r := range rows {
		took := brief(time.Duration(r.Seconds * float64(time.Second)))
		lines = append(lines, []string{r.Host, r.Verdict(), cmp.Or(r.Evidence, "(no_log)"), took, r.Task})
	}
	var text strings.Builder
	for i, line := range strings.SplitAfter(table(lines), "\n")[:len(lines)] {
		if text.WriteString(line); i > 0 {
			text.WriteString(detailText(rows[i-1]))
		}
	}
	return text.String()
}

func detailText(r record.Row) (text string) {
	say := func(what string) { text += "    " + oneLine(what) + "\n" }
	if r.Skip != "" {
		say(strings.TrimSuffix("skipped by "+string(r.Skip)+": "+r.Condition, ": "))
	}
	for _, c := range r.Changes {
		say(taskresult.Change(c).String())
	}
	if r.Stage != "" {
		say(strings.TrimSuffix(fmt.Sprintf("stage %s, on the %s, %s", r.Stage, r.Machine, cmp.Or(r.Place, r.TaskPlace)), ", "))
	}
	for _, long := range []string{r.Message, r.Advice, r.Diff, r.Output} {
		if long != "" {
			text += quoted(long)
		}
	}
	return text
}

func differencesText(targets, tasks []record.Difference) string {
	if len(targets)+len(tasks) == 0 {
		return "Every target and every task ended the same way."
	}
	const most = 6
	rows := [][]string{{"WHAT", "BEFORE", "AFTER", "HOSTS"}}
	for _, d := range slices.Concat(targets, tasks) {
		hosts := strings.Join(d.Hosts[:min(most, len(d.Hosts))], ", ")
		if len(d.Hosts) > most {
			hosts += fmt.Sprintf(" and %d more", len(d.Hosts)-most)
		}
		rows = append(rows, []string{cmp.Or(d.Task, "(outcome)"), d.Before, d.After, hosts})
	}
	return table(rows)
}
