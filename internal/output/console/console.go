package console

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Options are the settings of Ansible's default callback.
type Options struct {
	Format                                Format
	HideOK, HideSkipped, HideIncluded     bool
	FailuresToStderr, PathOnFailure       bool
	CheckMarkers, HostStarts, CustomStats bool
	ShowArgs                              bool
	// Check is whether the whole run is in check mode.
	Check bool
	// Internals shows what the engine's implicit steps do.
	Internals   bool
	DiffContext int
}

// Console is the text that Ansible's default callback prints.
type Console struct {
	*Display
	Options
	// Tally, if set, has the console add lines of muster's own. It must get each event before the console does.
	Tally    *Tally
	lockstep bool
	// announced is the task whose banner was printed last.
	announced *event.TaskStart
}

// Emit implements [event.Sink].
func (c *Console) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.PlaybookStart:
		c.playbookStart(e)
	case *event.PlayStart:
		c.lockstep = e.Lockstep
		c.Banner(strings.TrimSuffix("PLAY ["+strings.TrimSpace(e.Name)+"]", " []") + c.checkMarker(e.Check))
	case *event.NoHostsMatched:
		c.Print(c.Palette.Skip, "skipping: no hosts matched")
	case *event.NoHostsLeft:
		c.Banner("NO MORE HOSTS LEFT")
	case *event.TaskStart:
		if c.lockstep && !c.HideOK && !c.HideSkipped {
			c.announce(e)
		}
	case *event.HostStart:
		if c.HostStarts {
			c.Print(c.Palette.OK, fmt.Sprintf(" [started TASK: %s on %s]", e.Task.Title, e.Host))
		}
	case *event.Result:
		c.result(e)
	case *event.Output:
		c.announce(e.Task)
		c.printCommon(e)
	case *event.Retry:
		c.retry(e)
	case *event.Async:
		c.async(e)
	case *event.Included:
		c.included(e)
	case *event.Notified:
		c.Verbose(2, "NOTIFIED HANDLER "+e.Handler+" for "+e.Host)
	case *event.Meta:
		if e.Task != nil {
			c.Verbose(2, "META: "+e.Msg)
		} else if c.Internals {
			c.Print(c.Palette.Debug, "META: "+e.Msg)
		}
	case *event.Stats:
		c.recap(e)
	default:
		c.printCommon(e)
	}
}

// ReadsValues implements [event.ValueReader].
func (c *Console) ReadsValues() bool { return max(c.Verbosity, c.LogVerbosity) > 0 }

// printCommon shows the events that every console shows in the same way.
func (d *Display) printCommon(e event.Event) {
	switch e := e.(type) {
	case *event.Warning:
		d.Warn(e.Warning)
	case *event.Notice:
		d.Print("", e.Msg)
	case *event.Output:
		d.Print("", "  "+e.Host+" | "+OneLine(e.Line))
	case *event.Trace:
		where := ""
		if e.Host != "" {
			where = "<" + e.Host + "> "
		}
		level := 3
		if d.Debug {
			level = 0
		}
		d.Verbose(level, fmt.Sprintf("%s[%s, on the %s] %s", where, e.Stage, e.Stage.Machine(), e.Msg))
	}
}

func (c *Console) playbookStart(e *event.PlaybookStart) {
	if c.Verbosity > 1 {
		c.Banner("PLAYBOOK: " + filepath.Base(e.Path))
	}
	if c.Check && c.CheckMarkers {
		c.Banner("DRY RUN")
	}
	c.Verbose(2, fmt.Sprintf("%d plays in %s", e.Plays, e.Path))
}

func (c *Console) checkMarker(check bool) string {
	if check && c.CheckMarkers {
		return " [CHECK MODE]"
	}
	return ""
}

// announce prints a task's banner, unless that is the one on the screen.
func (c *Console) announce(t *event.TaskStart) {
	if c.announced != nil && (c.announced == t || !c.lockstep && c.announced.ID == t.ID) {
		return
	}
	c.announced = t
	kind, args := "TASK", ""
	if t.Handler {
		kind = "RUNNING HANDLER"
	}
	if c.ShowArgs && !t.NoLog {
		args = " " + Arguments(t)
	}
	c.Banner(kind + " [" + strings.TrimSpace(t.Title) + args + "]" + c.checkMarker(t.Check))
	if c.Verbosity >= 2 {
		c.taskPath(t)
	}
}

func (c *Console) taskPath(t *event.TaskStart) {
	if t.Pos.Known() {
		c.Print(c.Palette.Debug, fmt.Sprintf("task path: %s:%d", t.Pos.File, t.Pos.Line))
	}
}

func (c *Console) included(e *event.Included) {
	if c.announce(e.Task); c.HideIncluded {
		return
	}
	line := "included: " + e.Target + " for " + strings.Join(e.Hosts, ", ")
	if e.Item != nil && value.Truth(e.Item.Label) {
		line += " => (item=" + value.Str(e.Item.Label) + ")"
	}
	c.Print(c.Palette.Included, line)
}

func (c *Console) retry(e *event.Retry) {
	line := fmt.Sprintf("FAILED - RETRYING: [%s]: %s (%d retries left).", hostLabel(e.Result), cmp.Or(e.Result.Task.Name, e.Result.Task.Title), e.Left)
	if c.Verbosity > 2 || e.Result.Expand {
		line += "Result was: " + c.dump(e.Result)
	}
	c.Print(c.Palette.Debug, line)
}

func (c *Console) async(e *event.Async) {
	switch where := " on " + e.Host + ": jid=" + e.Job; {
	case e.Failed:
		c.Print(c.Palette.Debug, "ASYNC FAILED"+where)
	case e.Finished:
		c.Print(c.Palette.Debug, "ASYNC OK"+where)
	default:
		c.Print(c.Palette.Debug, "ASYNC POLL"+where+" started=True finished=False")
	}
}

func (c *Console) recap(e *event.Stats) {
	c.Banner("PLAY RECAP")
	p := c.Palette
	for _, host := range slices.Sorted(maps.Keys(e.Hosts)) {
		n := e.Hosts[host]
		count := func(name string, n int, color string) string {
			if n == 0 {
				color = ""
			}
			return paint(color, fmt.Sprintf("%s=%-4d", name, n))
		}
		c.writePainted(c.Out, "INFO", strings.Join([]string{
			c.recapHost(c.harmless(host), n), ":",
			count("ok", n.OK, p.OK), count("changed", n.Changed, p.Changed), count("unreachable", n.Unreachable, p.Unreachable),
			count("failed", n.Failures, p.Error), count("skipped", n.Skipped, p.Skip), count("rescued", n.Rescued, p.OK),
			count("ignored", n.Ignored, p.Warn),
		}, " "))
	}
	c.Print("", "")
	if c.CustomStats && e.Custom.Len() > 0 {
		c.customStats(e.Custom)
	}
	if c.Tally != nil {
		c.summary()
	}
	if c.Check && c.CheckMarkers {
		c.Banner("DRY RUN")
	}
}

func (c *Console) recapHost(host string, n taskresult.Counts) string {
	color := c.Palette.OK
	if n.Failures+n.Unreachable > 0 {
		color = c.Palette.Error
	} else if n.Changed > 0 {
		color = c.Palette.Changed
	}
	return paint(color, host) + strings.Repeat(" ", max(0, 26-len([]rune(host))))
}

func (c *Console) customStats(custom *value.Dict) {
	line := func(name string, v any) {
		text := value.JSON(v, value.JSONStyle{SortKeys: true, Unicode: true, Multiline: true, Indent: " "})
		c.Print("", "\t"+name+": "+strings.ReplaceAll(text, "\n", ""))
	}
	c.Banner("CUSTOM STATS:")
	for _, host := range slices.Sorted(slices.Values(custom.Names())) {
		if host != event.WholeRun {
			line(host, custom.At(host))
		}
	}
	if whole, ok := custom.Get(event.WholeRun); ok {
		c.Print("", "")
		line("RUN", whole)
	}
	c.Print("", "")
}
