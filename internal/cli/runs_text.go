package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/wire/taskresult"
)

// table lines up rows of fields. No field can start a line or a column of its own.
func table(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fields := make([]string, len(row))
		for i, field := range row {
			fields[i] = joinLines(field)
		}
		fmt.Fprintln(w, strings.Join(fields, "\t"))
	}
	w.Flush()
	return text.String()
}

func joinLines(text string) string {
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
	case len(e.Gates) > 0:
		return fmt.Sprintf("%s/%s (gate %s)", e.Status, e.Stage, strings.Join(e.Gates, ", "))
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
	if e.Unfinished > 0 {
		return fmt.Sprintf("%s; %d unfinished", cmp.Or(strings.Join(parts, ", "), "none"), e.Unfinished)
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
	text := headline(run) + originText(run.Request)
	if run.Result != nil && len(run.Result.Targets) > 0 {
		lines := [][]string{{"HOST", "OUTCOME", "OK", "CHANGED", "FAILED", "UNREACHABLE", "SKIPPED", "RESCUED", "IGNORED"}}
		for _, t := range run.Result.Targets {
			line, n := []string{t.Host, string(t.Outcome)}, t.Counts
			for _, count := range []int{n.OK, n.Changed, n.Failures, n.Unreachable, n.Skipped, n.Rescued, n.Ignored} {
				line = append(line, fmt.Sprint(count))
			}
			lines = append(lines, line)
		}
		if run.Result.TargetSummary.Indeterminate > 0 {
			lines = soFar(run.Result, rows)
		}
		text += "\n" + table(lines)
	}
	if run.Result != nil && len(run.Result.Unfinished) > 0 {
		text += "\nLeft to do:\n" + strings.Join(console.UnfinishedLines(run.Result.Unfinished), "\n") + "\n"
	}
	rows = slices.DeleteFunc(rows, func(r record.Row) bool { return r.State != taskresult.Failed && r.State != taskresult.Unreachable })
	if len(rows) > 0 {
		text += "\n" + rowsText(rows)
	}
	return text
}

// originText says who started a run, from what, and with which options.
func originText(r record.Request) string {
	if r.Options == nil {
		return ""
	}
	lines := [][]string{{"by", fmt.Sprintf("%s on %s, in %s", r.User, r.Machine, r.Dir)}}
	if r.Dirty {
		r.Commit += ", with changes that were not committed"
	}
	for _, line := range [][]string{{"commit", r.Commit}, {"with", strings.Join(r.Flags(), " ")}, {"resumes", r.Resumes}, {"schedule", r.Schedule}, {"approved by", r.ApprovedBy}} {
		if line[1] != "" {
			lines = append(lines, line)
		}
	}
	return "\n" + table(lines)
}

// soFar tabulates what each target had done, from the journal of a run that has no final stats.
func soFar(result *runresult.RunResult, rows []record.Row) [][]string {
	counts, last := map[[2]string]int{}, map[string]string{}
	for _, r := range rows {
		if r.Skip != taskresult.ByTags {
			counts[[2]string{r.Host, r.Verdict()}]++
			last[r.Host] = r.Task
		}
	}
	lines := [][]string{slices.Concat([]string{"HOST", "OUTCOME"}, jinja.Map(taskresult.Verdicts(), strings.ToUpper), []string{"LAST RESULT"})}
	for _, t := range result.Targets {
		line := []string{t.Host, string(t.Outcome)}
		for _, verdict := range taskresult.Verdicts() {
			line = append(line, fmt.Sprint(counts[[2]string{t.Host, verdict}]))
		}
		lines = append(lines, append(line, cmp.Or(last[t.Host], "-")))
	}
	return lines
}

func rowsText(rows []record.Row) string {
	if len(rows) == 0 {
		return "No result matches."
	}
	lines := [][]string{{"HOST", "STATE", "EVIDENCE", "TOOK", "TASK"}}
	for _, r := range rows {
		took := brief(time.Duration(r.Seconds * float64(time.Second)))
		if r.Delegate != "" && r.Delegate != r.Host {
			r.Host += " -> " + r.Delegate
		}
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
	say := func(what string) { text += "    " + joinLines(what) + "\n" }
	if r.Skip != "" {
		say(strings.TrimSuffix("skipped by "+string(r.Skip)+": "+r.Condition, ": "))
	}
	for _, c := range slices.Compact(slices.Clone(r.Changes)) {
		say(taskresult.Change(c).String())
	}
	if r.Stage != "" {
		say(strings.TrimSuffix(fmt.Sprintf("stage %s, on the %s, %s", r.Stage, r.Machine, cmp.Or(r.Place, r.TaskPlace)), ", "))
	}
	quote := func(texts ...string) {
		for _, long := range texts {
			if long != "" {
				text += quoted(long)
			}
		}
	}
	if quote(r.Message, r.Advice); r.RC != nil {
		say(fmt.Sprint("rc ", *r.RC))
	}
	if r.Stderr != "" {
		say("stderr:")
	}
	quote(r.Stderr, r.Diff, r.Output)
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
