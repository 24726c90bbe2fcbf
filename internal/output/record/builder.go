package record

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shorten"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/diff"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire/taskresult"
)

// The most that one result keeps: bytes of a message or an attribute, bytes of a diff or of output, and changes.
const maxText, maxLongText, maxChanges = 4 << 10, 64 << 10, 100

// maxStderr is how many bytes are kept of the end of what a failed command said.
const maxStderr = 2 << 10

// builder turns events into stretches of a journal.
type builder struct {
	started time.Time
	options Options
	secrets *mask.Secrets
	// mask is for the event at hand.
	mask mask.Masker
	part *Journal

	hosts     map[string]int
	contacted map[int]bool
	// targets are the hosts that the run or a play has selected, and strangers the delegates that are none of those.
	targets, strangers map[string]bool
	// plays, tasks and details count those of all stretches.
	plays, tasks, details int
	playID                int
	// columns holds the tasks of the current play, and shared the details of the current stretch.
	columns map[Task]*column
	shared  map[detailKey]int
	// latest is the task of the last result, and so most likely of the next.
	latest       *event.TaskStart
	latestColumn *column
	// itemDiffs gathers the diffs of a loop's items, by host, until the result that sums them up.
	itemDiffs map[string]string
}

// column is a task of the playbook: its index for each time that a host has run it, and how often each host has.
type column struct {
	task    Task
	indexes []int
	runs    []int32
}

// detailKey is a [Detail] in a form that can be compared.
type detailKey struct {
	texts                          [14]string
	ignored, rescued, noLog, acted bool
}

func newBuilder(started time.Time, options Options, secrets *mask.Secrets) builder {
	return builder{
		started: started, options: options, secrets: secrets, hosts: map[string]int{}, contacted: map[int]bool{},
		columns: map[Task]*column{}, shared: map[detailKey]int{}, itemDiffs: map[string]string{},
		targets: map[string]bool{}, strangers: map[string]bool{},
	}
}

// expect notes hosts whose names are no secret.
func (b *builder) expect(hosts []string) {
	for _, name := range hosts {
		b.targets[name] = true
		delete(b.strangers, name)
	}
}

func (b *builder) build(batch []timed) *Journal {
	b.part = &Journal{Cells: make(Cells, 0, len(batch))}
	clear(b.shared)
	for _, t := range batch {
		b.mask = b.secrets.Masker(nearSecret(t.Event))
		switch e := t.Event.(type) {
		case *event.PlayStart:
			b.play(e)
		case *event.TaskStart:
			// A task is listed before its first result, so that a crash leaves a trace of what was under way.
			if e.Builtin != "meta" {
				b.upcoming(b.columnOf(e), b.host(e.Hosts[0]))
			}
		case *event.Excluded:
			c := b.column(Task{Name: e.Title, Place: b.place(e.Pos), written: e.Title})
			detail := Detail{State: taskresult.Skipped, Evidence: taskresult.None.String(), Skip: taskresult.ByTags}
			for _, host := range e.Hosts {
				b.cell(c, host, detail, t.at, 0)
			}
		case *event.Result:
			b.result(e, t.at)
		}
	}
	return b.part
}

// nearSecret reports whether a secret has gone into the text of an event.
func nearSecret(e event.Event) bool {
	switch e := e.(type) {
	case *event.PlayStart:
		return e.Secret
	case *event.TaskStart:
		return e.Secret
	case *event.Result:
		return e.Secret || e.Task.Secret
	}
	return false
}

func (b *builder) play(e *event.PlayStart) {
	if e.ID != b.playID {
		b.playID = e.ID
		b.plays++
		b.part.Plays = append(b.part.Plays, Play{Name: b.text(e.Name, maxText), Place: b.place(e.Pos), NoHosts: len(e.Hosts) == 0, written: b.text(e.Key, maxText)})
		clear(b.columns)
	}
	b.expect(e.Hosts)
	for _, name := range e.Hosts {
		b.host(name)
	}
}

func (b *builder) columnOf(e *event.TaskStart) *column {
	if e != b.latest {
		task := Task{Name: e.Title, Action: e.Action, Place: b.place(e.Pos), Handler: e.Handler, Check: e.Check, written: e.RawName}
		if e.NoLog {
			task.Name = e.RawName // the evaluated name may quote a variable
		}
		b.latest, b.latestColumn = e, b.column(task)
	}
	return b.latestColumn
}

func (b *builder) place(pos diag.Pos) string {
	pos.File = strings.TrimPrefix(pos.File, b.options.Root)
	if !pos.Known() {
		return ""
	}
	return pos.Short()
}

func (b *builder) host(name string) int {
	i, known := b.hosts[name]
	if !known {
		i = len(b.hosts)
		b.hosts[name], b.part.Hosts = i, append(b.part.Hosts, name)
	}
	return i
}

func (b *builder) column(task Task) *column {
	c := b.columns[task]
	if c == nil {
		c = &column{task: task}
		b.columns[task] = c
	}
	return c
}

// upcoming returns the index that a task has the next time that it ends on a host.
func (b *builder) upcoming(c *column, host int) int {
	if host >= len(c.runs) {
		c.runs = append(c.runs, make([]int32, len(b.hosts)-len(c.runs))...)
	}
	if int(c.runs[host]) == len(c.indexes) {
		task := c.task
		task.Play, task.Name, task.written = b.plays-1, b.text(task.Name, maxText), b.text(task.written, maxText)
		c.indexes, b.part.Tasks = append(c.indexes, b.tasks), append(b.part.Tasks, task)
		b.tasks++
	}
	return c.indexes[c.runs[host]]
}

func (b *builder) cell(c *column, hostName string, d Detail, at time.Time, took time.Duration) {
	host := b.host(hostName)
	b.part.Cells = append(b.part.Cells, Cell{b.upcoming(c, host), host, b.detail(d), at.Sub(b.started).Microseconds(), took.Microseconds()})
	c.runs[host]++
}

func (b *builder) detail(d Detail) int {
	var changes, rc string
	if d.RC != nil {
		rc = strconv.FormatInt(*d.RC, 10)
	}
	for _, c := range d.Changes {
		changes += c.What + "\x00" + c.Before + "\x00" + c.After + "\x00"
	}
	key := detailKey{[...]string{
		string(d.State), string(d.Stage), d.Evidence, string(d.Skip), d.Condition, d.Delegate, d.Message, d.Place, d.Advice, changes, d.Diff, d.Output, rc, d.Stderr,
	}, d.Ignored, d.Rescued, d.NoLog, d.Acted}
	i, known := b.shared[key]
	if !known {
		i, b.part.Details = b.details, append(b.part.Details, d)
		b.shared[key] = i
		b.details++
	}
	return i
}

func (b *builder) result(e *event.Result, at time.Time) {
	if e.Connection != "" && e.State != taskresult.Unreachable && !e.Looped && (!e.NoLog || b.knows(e.Machine())) {
		if host := b.host(b.machine(e)); !b.contacted[host] {
			b.contacted[host], b.part.Contacted = true, append(b.part.Contacted, host)
		}
	}
	if e.Item != nil {
		if b.options.Diffs && len(b.itemDiffs[e.Host]) <= maxLongText {
			b.itemDiffs[e.Host] += b.diff(e)
		}
		return
	}
	d := Detail{State: e.State, Ignored: e.Ignored, Rescued: e.Rescued, NoLog: e.NoLog}
	if e.Failure != nil {
		d.Stage = e.Failure.Stage
	}
	if !e.NoLog {
		b.describe(&d, e)
	}
	delete(b.itemDiffs, e.Host)
	b.cell(b.columnOf(e.Task), e.Host, d, at, e.Duration)
}

func (b *builder) knows(name string) bool {
	_, known := b.hosts[name]
	return known
}

// machine names the host on which a task ran. The name of one that is in no play may be a secret.
func (b *builder) machine(e *event.Result) string {
	if b.knows(e.Machine()) {
		return e.Machine()
	}
	name := b.mask.Text(e.Delegate)
	if !b.targets[name] {
		b.strangers[name] = true
	}
	return name
}

// describe adds to d what no_log would withhold.
func (b *builder) describe(d *Detail, e *event.Result) {
	d.Acted = e.Acted
	d.Evidence, d.Skip, d.Condition = e.Evidence.String(), e.Skip, b.text(e.Condition, maxText)
	if e.Delegate != "" {
		d.Delegate = b.machine(e)
	}
	if e.Failure != nil {
		d.Message, d.Place = b.text(strings.TrimPrefix(e.Failure.Error(), "Task failed: "), maxText), b.place(e.Failure.Pos)
		d.Advice = b.text(e.Advice, maxText)
	}
	if words := lastWords(e); words != nil {
		if rc, ok := words.At("rc").(int64); ok {
			d.RC = &rc
		}
		stderr, _ := words.At("stderr").(string)
		d.Stderr = tail(b.mask.Text(stderr), maxStderr)
	}
	for i, c := range e.Changes {
		if i == maxChanges {
			d.Changes = append(d.Changes, Change{What: fmt.Sprintf("and %d more", len(e.Changes)-i)})
			break
		}
		d.Changes = append(d.Changes, Change{b.text(c.What, maxText), b.text(c.Before, maxText), b.text(c.After, maxText)})
	}
	d.Diff = cut(b.itemDiffs[e.Host]+b.diff(e), maxLongText)
	if b.options.Output && e.State != taskresult.Skipped && e.Task.Builtin != "setup" && e.Task.Builtin != "gather_facts" {
		values := b.mask.Value(e.Values).(*value.Dict)
		trim(values)
		d.Output = b.text(value.JSON(values, value.JSONStyle{SortKeys: true, Multiline: true, Indent: "  "}), maxLongText)
	}
}

// lastWords returns the rc and stderr of a command that failed, or of the first item of a loop that did. Else it returns nil.
func lastWords(e *event.Result) *value.Dict {
	if e.State != taskresult.Failed || e.Item != nil || e.NoLog {
		return nil
	}
	values := e.Values
	for _, item := range value.Items(e.Values.At("results")) {
		if item, _ := item.(*value.Dict); e.Looped && value.Truth(item.At("failed")) {
			values = item
			break
		}
	}
	return value.DictOf("rc", values.At("rc"), "stderr", values.At("stderr"))
}

func tail(text string, limit int) string {
	if text = strings.TrimSpace(text); len(text) <= limit {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-limit:], "")
}

// trim keeps out of the output the lines that repeat a text, and the diffs, which have a setting of their own.
func trim(values *value.Dict) {
	for _, key := range []string{"diff", "stdout_lines", "stderr_lines"} {
		values.Delete(key)
	}
	for _, item := range value.Items(values.At("results")) {
		if item, ok := item.(*value.Dict); ok {
			trim(item)
		}
	}
}

func (b *builder) diff(e *event.Result) (text string) {
	if !b.options.Diffs || !e.ShowDiff || e.State != taskresult.Changed {
		return ""
	}
	for _, item := range value.Items(e.Values.At("diff")) {
		if one, ok := item.(*value.Dict); ok {
			// Only the values are masked: a secret that happens to spell "after" must not take the diff apart.
			safe := &value.Dict{}
			for key, v := range one.All() {
				safe.Set(key, b.mask.Value(v))
			}
			text += diff.Unified(safe, 3)
		}
	}
	return text
}

// text masks before it cuts, so that no start of a secret is left.
func (b *builder) text(text string, limit int) string { return cut(b.mask.Text(text), limit) }

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return shorten.To(text, limit, fmt.Sprintf("… (%d more bytes)", len(text)-limit))
}
