package review

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/engine"
)

// Tie is something in a play that makes the work of one host depend on another's.
type Tie struct {
	Kind TieKind
	// Play is the play's key.
	Play string
	// Place is empty where it is not known.
	Place string
}

// NewTie returns a tie whose place is named from the working folder, and so alike on every worker.
func NewTie(kind TieKind, play string, pos diag.Pos) Tie {
	if !pos.Known() {
		return Tie{Kind: kind, Play: play}
	}
	dir, _ := os.Getwd() // without it, the path stays whole
	if relative, err := filepath.Rel(dir, pos.File); err == nil {
		pos.File = relative
	}
	return Tie{kind, play, pos.Short()}
}

func (t Tie) String() string {
	if t.Place == "" {
		return string(t.Kind)
	}
	return string(t.Kind) + " (" + t.Place + ")"
}

// TieKind names a tie as a playbook does.
type TieKind string

// The kinds of tie.
const (
	Serial            TieKind = "serial"
	Throttle          TieKind = "throttle"
	MaxFailPercentage TieKind = "max_fail_percentage"
	AnyErrorsFatal    TieKind = "any_errors_fatal"
	RunOnce           TieKind = "run_once"
	Delegation        TieKind = "delegate_to"
	OthersFacts       TieKind = "hostvars"
	ActiveHosts       TieKind = "ansible_play_hosts"
	AddHost           TieKind = "add_host"
	GroupBy           TieKind = "group_by"
	SetStats          TieKind = "set_stats"
	SharedMeta        TieKind = "meta"
	Shuffle           TieKind = "order: shuffle"
	ControllersFiles  TieKind = "the controller's files"
)

// Portable reports whether a tie keeps its meaning where another engine goes on with the hosts that had not started.
func (k TieKind) Portable() bool { return k == Serial || k == Throttle || k == MaxFailPercentage }

// TiesOf returns the ties that a task makes by its keywords and its action, which may be nil.
func TiesOf(cfg *config.Config, t *playbook.Task, a *action.Action) (kinds []TieKind) {
	if a == nil {
		a = &action.Action{}
	}
	add := func(kind TieKind, holds bool) {
		if holds {
			kinds = append(kinds, kind)
		}
	}
	fatal, meta := t.Keywords[playbook.AnyErrorsFatal], value.Str(t.Args.At(playbook.FreeForm))
	add(Throttle, t.Keywords[playbook.Throttle] != nil)
	add(AnyErrorsFatal, fatal.MayHold() || fatal == nil && config.AnyErrorsFatal.In(cfg))
	add(RunOnce, t.Keywords[playbook.RunOnce].MayHold() || a.Once && a.Name != "pause" && a.Name != "add_host")
	add(Delegation, t.Keywords[playbook.DelegateTo] != nil)
	add(TieKind(a.Name), slices.Contains([]TieKind{AddHost, GroupBy, SetStats}, TieKind(a.Name)))
	add(SharedMeta, t.IsMeta() && slices.Contains([]string{"end_play", "end_batch", "clear_host_errors", "refresh_inventory"}, meta))
	add(ControllersFiles, a.Name == "fetch")
	return kinds
}

// Ties returns the first tie of each kind that a play can be seen to have.
func Ties(e *engine.Engine, play *playbook.Play, key string) (ties []Tie) {
	add := func(kind TieKind, pos diag.Pos, holds bool) {
		if holds && !slices.ContainsFunc(ties, func(t Tie) bool { return t.Kind == kind }) {
			ties = append(ties, NewTie(kind, key, pos))
		}
	}
	own := &play.Keywords
	add(Serial, play.Pos, own[playbook.Serial] != nil)
	add(MaxFailPercentage, play.Pos, own[playbook.MaxFailPercentage] != nil)
	add(Shuffle, play.Pos, own[playbook.Serial] != nil && own[playbook.Order].Text() == "shuffle")
	add(ControllersFiles, play.Pos, inventory.IsLocalName(own[playbook.Hosts].Text()))
	read := func(pos diag.Pos, written any) {
		eachText(written, func(text string) {
			for _, name := range ofOthers().FindAllString(text, -1) {
				add(OthersFacts, pos, name == "hostvars")
				add(ActiveHosts, pos, !strings.HasPrefix(name, "hostvars"))
			}
		})
	}
	read(play.Pos, play.PlayVars)
	roles := map[*playbook.Role]bool{nil: true}
	_ = e.Review(play, func(t *engine.Reviewed) { // the preflight tells what is wrong
		if !t.Selected {
			return
		}
		for _, kind := range TiesOf(e.Config, t.Task, t.Action) {
			add(kind, t.Pos, true)
		}
		written := slices.Concat(t.Vars, t.Params, []*value.Dict{t.Args})
		if !roles[t.Role] {
			roles[t.Role], written = true, slices.Concat(written, t.Role.Defaults, t.Role.FileVars)
		}
		for _, d := range written {
			read(t.Pos, d)
		}
		for _, setting := range t.Keywords {
			for _, level := range setting.All() {
				read(t.Pos, level.Value)
			}
		}
		read(t.Pos, templateOf(e, t))
	})
	return ties
}

// ofOthers finds the variables that tell of other hosts. A host's own entry in hostvars comes with its index.
var ofOthers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(hostvars\b(\s*\[\s*inventory_hostname\s*\])?|(ansible_play_hosts|ansible_play_batch|play_hosts)\b)`)
})

// eachText visits the texts in a value, as they were written, that may name one of those.
func eachText(v any, visit func(string)) {
	switch v := v.(type) {
	case *value.Dict:
		for _, e := range v.Entries() {
			eachText(e.Value, visit)
		}
	case *value.List:
		for _, item := range v.Items {
			eachText(item, visit)
		}
	case *value.Template, string:
		if text, _ := value.Text(v); strings.Contains(text, "hostvars") || strings.Contains(text, "play_") {
			visit(text)
		}
	}
}

// templateOf returns the text of the template file that a task names outright, if it does.
func templateOf(e *engine.Engine, t *engine.Reviewed) string {
	src, _ := t.Args.At("src").(string)
	if t.Builtin() != "template" || src == "" {
		return ""
	}
	path, _ := e.Files.FindInRole(t.SearchPath(), "templates", src)
	text, _ := os.ReadFile(path) // what cannot be read names nothing
	return string(text)
}

// DescribeTies says what the ties of one play are, and what follows from them on a cluster.
func DescribeTies(ties []Tie) string {
	var all, binding []string
	for _, tie := range ties {
		if all = append(all, tie.String()); !tie.Kind.Portable() {
			binding = append(binding, string(tie.Kind))
		}
	}
	text := "The play '" + ties[0].Play + "' ties hosts together by " + strings.Join(all, ", ") + ". One worker interprets it whole, so it means the same across zones. If that worker is lost, "
	if binding == nil {
		return text + "unstarted hosts go on at another, and the lost ones count against its failure limits."
	}
	return text + strings.Join(binding, ", ") + " may keep unstarted hosts from going on at another."
}
