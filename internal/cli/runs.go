package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/wire/taskresult"
)

// history answers questions about the recorded runs.
type history struct {
	*app
	store  *record.Store
	asJSON bool
}

// reading returns the body of a command that needs the store.
func (h *history) reading(answer func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) (err error) {
		if h.store, err = record.Open(record.OptionsFrom(h.Config)); err != nil {
			return err
		}
		defer h.store.Close()
		return answer(args)
	}
}

func runsCommand(a *app) *cobra.Command {
	h := &history{app: a}
	var count int
	var only rowFilter
	runs := &cobra.Command{
		Use: "runs", Short: "List the recorded runs, and look into them",
		Long: "List the recorded runs, and look into them.\n\nA RUN is an id, the start of one, or \"last\", which is the default:\nthe latest run of playbooks that was started in this folder.",
		RunE: h.reading(func([]string) error { return h.list(count) }),
	}
	runs.PersistentFlags().BoolVar(&h.asJSON, "json", false, "answer in JSON")
	runs.Flags().IntVarP(&count, "count", "n", 20, "list the latest `N` runs; 0 lists all")
	show := &cobra.Command{
		Use: "show [RUN]", Short: "Show how a run ended, or some of its results", Args: cobra.MaximumNArgs(1),
		RunE: h.reading(func(args []string) error { return h.show(args, only) }),
	}
	show.Flags().StringArrayVar(&only.hosts, "host", nil, "only the results of these `hosts`; * and ? are wildcards")
	show.Flags().StringVar(&only.task, "task", "", "only those of the tasks with this `text` in their names")
	show.Flags().StringArrayVar(&only.states, "state", nil, "only those in these `states`: "+strings.Join(taskresult.Verdicts(), ", "))
	runs.AddCommand(show, &cobra.Command{
		Use: "compare [EARLIER [LATER]]", Short: "Show what ended differently in two runs (default: the last two of one playbook)",
		Args: cobra.MaximumNArgs(2), RunE: h.reading(h.compare),
	}, &cobra.Command{
		Use: "stop [RUN]", Short: "Tell a run to end after its current serial batch (default: the one under way)", Args: cobra.MaximumNArgs(1),
		RunE: h.reading(h.stop),
	}, &cobra.Command{
		Use: "retry [RUN]", Short: "Print a --limit of the hosts that need another try", Args: cobra.MaximumNArgs(1),
		RunE: h.orNoHost(h.reading(h.retry)),
	}, &cobra.Command{
		Use: "import [FILE]", Short: "Copy a SQLite record (default: this machine's) into the PostgreSQL one at record_url", Args: cobra.MaximumNArgs(1),
		RunE: h.importRuns,
	}, &cobra.Command{
		Use: "drift [HOST]", Short: "Show which hosts are failing or have drifted, or one host's history", Args: cobra.MaximumNArgs(1),
		RunE: h.reading(h.drift),
	}, &cobra.Command{
		Use: "forget HOST...", Short: "Take hosts that are gone off the fleet, with their histories", Args: cobra.MinimumNArgs(1),
		RunE: h.reading(h.forget),
	})
	return runs
}

var errNoLast = diag.Errorf("", diag.Pos{}, "No run has been recorded for playbooks in this folder.").
	WithHint("'muster runs' lists all runs, with their ids.")

// find returns the run that the first of args names.
func (h *history) find(args []string) (*record.Info, error) {
	return h.findAmong(args, func(*record.Info) bool { return true })
}

// findAmong is find, where "last" is the latest run of playbooks in this folder that is also wanted.
func (h *history) findAmong(args []string, wanted func(*record.Info) bool) (*record.Info, error) {
	if len(args) > 0 && args[0] != "last" {
		run, err := h.store.Get(args[0])
		if errors.Is(err, record.ErrNotFound) {
			err = diag.Errorf("", diag.Pos{}, "There is %w.", err).WithHint("'muster runs' lists those that are kept.")
		}
		return run, err
	}
	run, err := h.store.Latest(func(run *record.Info) bool {
		return run.Request.Command != "adhoc" && wanted(run) && h.ofThisMachine(run) && run.Request.InFolder(".")
	})
	if errors.Is(err, record.ErrNotFound) {
		err = errNoLast
	}
	return run, err
}

// ofThisMachine tells apart the runs in a team's record, whose machines may all have a folder of one name.
func (h *history) ofThisMachine(run *record.Info) bool {
	name, _ := os.Hostname() // as the record has it
	return !h.store.Shared() || run.Request.Machine == name
}

// findEnded is find, for a question that needs the run's result.
func (h *history) findEnded(args []string) (*record.Info, error) {
	run, err := h.find(args)
	if err == nil && run.Result == nil {
		err = fmt.Errorf("The run %s is still going.", run.ID)
	}
	return run, err
}

// answer prints data as JSON, or else the text.
func (h *history) answer(data any, text func() string) error {
	if !h.asJSON {
		h.Display.Print("", strings.TrimRight(text(), "\n"))
		return nil
	}
	return h.printJSON(data)
}

func (h *history) list(count int) error {
	if count <= 0 {
		count = -1
	}
	runs, err := h.store.List(count)
	if err != nil {
		return err
	}
	return h.answer(map[string]any{"runs": append([]*record.Info{}, runs...)}, func() string { return listText(runs) })
}

// rowFilter selects results. What is empty in it selects all.
type rowFilter struct {
	hosts, states []string
	task          string
}

func (f rowFilter) empty() bool { return len(f.hosts)+len(f.states)+len(f.task) == 0 }

func (f rowFilter) keeps(row record.Row) bool {
	named := func(pattern string) bool { return pattern == row.Host || glob.Match(pattern, row.Host) }
	return (len(f.states) == 0 || slices.Contains(f.states, row.Verdict())) &&
		(len(f.hosts) == 0 || slices.ContainsFunc(f.hosts, named)) &&
		strings.Contains(strings.ToLower(row.Task), strings.ToLower(f.task))
}

func (h *history) show(args []string, only rowFilter) error {
	only.hosts, only.states = run.CommaSeparated(only.hosts), run.CommaSeparated(only.states)
	for _, state := range only.states {
		if !slices.Contains(taskresult.Verdicts(), state) {
			return exit.Optionsf("'%s' is not a state. They are %s.", state, strings.Join(taskresult.Verdicts(), ", "))
		}
	}
	run, err := h.find(args)
	if err != nil {
		return err
	}
	journal, err := h.store.Journal(run, 0)
	if err != nil {
		return err
	}
	rows := []record.Row{}
	for row := range journal.Rows() {
		if only.keeps(row) {
			rows = append(rows, row)
		}
	}
	return h.answer(map[string]any{"run": run, "results": rows}, func() string {
		if only.empty() {
			return overviewText(run, rows)
		}
		return headline(run) + "\n" + rowsText(rows)
	})
}

func (h *history) compare(args []string) error {
	later, err := h.findEnded(args[min(1, len(args)):])
	if err == nil && len(args) == 0 {
		args, err = h.predecessor(later)
	}
	if err != nil {
		return err
	}
	earlier, err := h.findEnded(args)
	if err != nil {
		return err
	}
	before, err := h.store.Journal(earlier, 0)
	if err != nil {
		return err
	}
	after, err := h.store.Journal(later, 0)
	if err != nil {
		return err
	}
	targets, tasks := record.CompareTargets(earlier.Result, later.Result), record.CompareTasks(before, after)
	return h.answer(map[string]any{"before": earlier.ID, "after": later.ID, "targets": targets, "tasks": tasks}, func() string {
		return listText([]*record.Info{earlier, later}) + "\n" + differencesText(targets, tasks)
	})
}

// predecessor names the latest other run that was of the same thing, in the same folder, and has ended.
func (h *history) predecessor(of *record.Info) ([]string, error) {
	run, err := h.store.Latest(func(run *record.Info) bool {
		return run.ID != of.ID && run.Ending != nil && run.Request.Dir == of.Request.Dir && run.Request.Subject() == of.Request.Subject()
	})
	if errors.Is(err, record.ErrNotFound) {
		return nil, fmt.Errorf("No earlier run of %s is recorded. Name the runs to compare.", of.Request.Subject())
	} else if err != nil {
		return nil, err
	}
	return []string{run.ID}, nil
}

func (h *history) stop(args []string) error {
	run, err := h.findAmong(args, func(run *record.Info) bool { return run.Ending == nil })
	switch {
	case errors.Is(err, errNoLast):
		return errors.New("No run of playbooks is under way in this folder.")
	case err != nil:
		return err
	case run.Ending == nil && run.Request.Options == nil:
		return fmt.Errorf("The run %s belongs to an earlier release, which cannot be told to stop.", run.ID)
	}
	if err := h.store.Stop(run); errors.Is(err, record.ErrEnded) {
		return fmt.Errorf("The run %s has ended already.", run.ID)
	} else if err != nil {
		return err
	}
	return h.answer(map[string]any{"run": run.ID}, func() string {
		return fmt.Sprintf("The run %s of %s will end after its current batch.", run.ID, run.Request.Subject())
	})
}

func (h *history) retry(args []string) error {
	run, err := h.findEnded(args)
	if err != nil {
		return err
	}
	hosts := record.Retry(run)
	return h.answer(map[string]any{"run": run.ID, "hosts": hosts, "limit": limitOf(hosts)}, func() string {
		if len(hosts) == 0 {
			h.Warn(diag.Warning{Msg: "No host of the run " + run.ID + " needs another try."})
		}
		return limitOf(hosts)
	})
}

// orNoHost makes a command that fails print a limit all the same. A shell goes on with --limit "$(muster runs retry)"
// whatever the exit code, and Ansible takes an empty limit for every host.
func (h *history) orNoHost(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if err != nil && !h.asJSON {
			h.Display.Print("", limitOf(nil))
		}
		return err
	}
}

// limitOf returns a pattern that matches just these hosts. It is never empty, which muster refuses and Ansible takes for every host.
func limitOf(hosts []string) string {
	if len(hosts) == 0 {
		return "!all"
	}
	plain := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	terms := slices.Clone(hosts)
	for i, host := range hosts {
		if !strings.ContainsFunc(host, func(r rune) bool { return !plain(r) && r != '.' }) {
			continue
		}
		// In a regular expression, no character of the name need stand as itself.
		terms[i] = "~"
		for _, r := range host {
			if plain(r) {
				terms[i] += string(r)
			} else {
				terms[i] += fmt.Sprintf(`\U%08x`, r)
			}
		}
		terms[i] += `\Z`
	}
	return strings.Join(terms, ",")
}
