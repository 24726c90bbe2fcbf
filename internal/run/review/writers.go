package review

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/engine"
)

// mayAppear reports whether a task that runs before this one may write a file, which has one of some paths.
func (t *task) mayAppear(paths ...string) bool {
	name := filepath.Base(paths[0])
	parts := append(strings.Split(strings.Join(paths, "/"), "/"), ".", "..", "~", "roles")
	writes := func(e *task) bool { return e != t && e.mayWrite(name, parts) }
	if slices.ContainsFunc(t.play.reviewer.earlier, writes) {
		return true
	}
	// The handlers of a play are reviewed after its tasks, and may run between them.
	flushes := len(t.play.Sections[0])+len(t.play.Sections[2]) > 0
	notified := false
	for _, e := range t.play.reviewer.earlier {
		if e.play == t.play {
			notified = notified || e.Keywords[playbook.Notify] != nil
			flushes = flushes || e.IsMeta() && e.Args.At(playbook.FreeForm) == "flush_handlers"
		}
	}
	return flushes && notified && slices.ContainsFunc(t.play.Handlers, func(h *playbook.Task) bool {
		return writes(&task{&engine.Reviewed{Task: h, Action: t.play.reviewer.Engine.Actions.Find(h.Action), Opaque: h.Includes()}, t.play})
	})
}

// mayWrite reports whether the task may write a file of a name on the controller, or one of the folders that lead to it,
// which are among parts.
func (t *task) mayWrite(name string, parts []string) bool {
	written := value.Repr(t.Args)
	if _, pure := template.Reads(t.Args, false); !pure && strings.Contains(written, name) && t.Args.At("src") == nil {
		return true // as the lookups password and pipe do
	}
	targets, known := t.targets()
	if !known {
		return strings.Contains(written, name) || t.onController()
	}
	return slices.ContainsFunc(targets, func(target string) bool {
		last := filepath.Base(target)
		return last == name || (t.Builtin() == "fetch" || strings.Contains(last, "}") || slices.Contains(parts, last)) && t.onController()
	})
}

// targets returns the paths that the task may write to, and reports whether it is sure to write to no others.
func (t *task) targets() (paths []string, known bool) {
	switch {
	case t.IsMeta() || t.Includes() && !t.Opaque || t.Action != nil && t.Action.Local:
		return nil, true
	case t.Action == nil || !t.Action.Native || t.ArgSources != nil:
		return nil, false
	case t.Action.RunsCommand || t.Action.Name == "expect":
		words, single := t.commandLine()
		return words, single && slices.Contains(slices.Concat(idlePrograms, plainPrograms), filepath.Base(words[0]))
	case t.Args.Has(playbook.FreeForm):
		return nil, false
	}
	for _, key := range []string{"dest", "path", "name", "destfile", "virtualenv", "home"} {
		if key != "name" || t.Action.Schema != nil && t.Action.Schema().Find("path") != nil {
			paths = append(paths, value.Strings(t.Args.At(key))...)
		}
	}
	return paths, true
}

// The idle programs change nothing, and the plain ones nothing but what their command line names.
var (
	idlePrograms  = []string{"cat", "echo", "false", "id", "ls", "printf", "sleep", "test", "true", "uname", "uptime"}
	plainPrograms = []string{"date", "hostname", "mkdir", "touch"}
)

func (t *task) command() string {
	return value.Str(cmp.Or(t.Args.At(playbook.FreeForm), t.Args.At("cmd")))
}

// commandLine returns the words of the task's command, and reports whether it runs only the program that the first names.
func (t *task) commandLine() (words []string, single bool) {
	line := t.command()
	words = strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t<>'\"", r) })
	return words, len(words) > 0 && !strings.ContainsAny(strings.TrimSpace(line), ";&|$`\n*") && t.Action.Name != "script"
}

// mayAct reports whether the task may change anything. As in check mode, lookups are taken only to look.
func (t *task) mayAct() bool {
	switch {
	case t.IsMeta() || t.Includes():
		return t.Opaque
	case t.Action == nil || !t.Action.Native || t.Action.WritesHere:
		return true
	case t.Action.RunsCommand:
		words, single := t.commandLine()
		return !single || !slices.Contains(idlePrograms, words[0]) || strings.ContainsAny(t.command(), ">({") || !t.whole() || t.Args.Has("executable")
	}
	return !t.Action.Local && !t.Action.OnlyReads && !t.Action.GathersFacts
}

// onController reports whether the task may act on the controller's files.
func (t *task) onController() bool {
	if setting := t.Keywords[playbook.DelegateTo]; setting != nil {
		return value.HasMarkup(setting.Text()) || t.play.isController(setting.Text())
	}
	written := value.Repr(t.Args)
	hasPlugin := t.Action != nil && !t.Action.Native && !t.Action.OneCall
	return mayBeLocal(t.Keywords[playbook.Connection].Text()) || t.Opaque && !t.play.reviewer.Thorough || hasPlugin ||
		t.Builtin() == "fetch" || t.Action != nil && t.Action.Name == "synchronize" && t.Args.Has("mode") ||
		strings.Contains(written, "playbook_dir") || strings.Contains(written, "role_path") || t.OwnVars().Has("ansible_connection") ||
		t.play.hasController()
}

func mayBeLocal(kind string) bool {
	return value.HasMarkup(kind) || collection.Short(kind) == connection.Local
}

func (p *play) hasController() bool {
	if p.local != nil {
		return *p.local
	}
	e, patterns := p.reviewer.Engine, value.Strings(p.Keywords[playbook.Hosts].Value)
	p.local = new(mayBeLocal(e.Connection.Connection) || mayBeLocal(config.Transport.In(e.Config)) || slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(strings.Split(pattern, ","), inventory.IsLocalName) || value.HasMarkup(pattern) && !p.reviewer.Thorough
	}) || !p.reviewer.NoInventory && p.setting != Fragment && slices.ContainsFunc(inventory.Names(e.Vars.Inventory.Foresee(patterns)), p.isController))
	return *p.local
}

func (p *play) isController(host string) bool {
	if inventory.IsLocalName(host) {
		return true
	}
	stack, err := p.frame.ForName(host)
	if err != nil {
		return true
	}
	text := func(name string) string {
		v, _ := stack.Get(name)
		text, _ := value.Text(v)
		return text
	}
	self, _ := os.Hostname()
	address := cmp.Or(text("ansible_host"), host)
	_, forwarded := stack.Get("ansible_port") // a port of this machine mostly leads into a guest
	return mayBeLocal(text("ansible_connection")) || !forwarded && (inventory.IsLocalName(address) || address == self)
}
