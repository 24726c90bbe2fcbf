package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
)

// Answers keeps each host's result of an ad-hoc command, to show them together at its end.
type Answers struct {
	Minimal
	// order has the place of each host in the inventory.
	order   map[string]int
	results []*event.Result
}

// Emit implements [event.Sink].
func (a *Answers) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.PlayStart:
		a.order = make(map[string]int, len(e.Selected))
		for i, host := range e.Selected {
			a.order[host] = i
		}
	case *event.Result:
		if e.Item == nil {
			a.results = append(a.results, e)
		}
	default:
		a.Minimal.Emit(e)
	}
}

// Started reports whether the command came as far as its hosts.
func (a *Answers) Started() bool { return a.order != nil }

func (a *Answers) inOrder() []*event.Result {
	slices.SortStableFunc(a.results, func(x, y *event.Result) int { return cmp.Compare(a.order[x.Host], a.order[y.Host]) })
	return a.results
}

// group is the hosts whose answers read the same, with the result of the first.
type group struct {
	*event.Result
	hosts []string
}

// groups has the largest first.
func (a *Answers) groups() (all []*group) {
	byAnswer := map[[2]string]*group{}
	for _, r := range a.inOrder() {
		key := [2]string{a.answer(r)}
		if isCommand(r) { // whose streams are shown with nothing between them
			key[1] = Text(r.Values, "stdout")
		} else if r.ShowDiff {
			key[1] = value.Repr(r.Values.At("diff"))
		}
		if byAnswer[key] == nil {
			byAnswer[key] = &group{Result: r}
			all = append(all, byAnswer[key])
		}
		byAnswer[key].hosts = append(byAnswer[key].hosts, r.Host)
	}
	slices.SortStableFunc(all, func(x, y *group) int { return cmp.Compare(len(y.hosts), len(x.hosts)) })
	return all
}

// PrintGroups shows each answer once. Only the hosts of the commonest may go unnamed.
func (a *Answers) PrintGroups() {
	for i, g := range a.groups() {
		shown, names := *g.Result, strings.Join(g.hosts, ", ")
		if i == 0 && a.Verbosity == 0 {
			names = Listed(g.hosts)
		}
		if len(g.hosts) > 1 {
			shown.Host = fmt.Sprintf("%d hosts (%s)", len(g.hosts), names)
		}
		a.Minimal.Emit(&shown)
	}
}

// ByHost returns each host's state and result, as data.
func (a *Answers) ByHost() *value.Dict {
	hosts := &value.Dict{}
	for _, r := range a.inOrder() {
		hosts.Set(r.Host, a.data(r))
	}
	return value.DictOf("hosts", hosts)
}

// ByGroup returns each answer once, as data. Of a command it has only what its hosts are sure to share.
func (a *Answers) ByGroup() *value.Dict {
	groups := &value.List{}
	for _, g := range a.groups() {
		data := a.data(g.Result)
		if data.Set("hosts", value.ListOf(g.hosts)); isCommand(g.Result) {
			data.Dict("result").DeleteFunc(func(e value.Entry) bool {
				return slices.Contains([]any{"start", "end", "delta", "cmd", "invocation", "ansible_facts"}, e.Key)
			})
		}
		groups.Items = append(groups.Items, data)
	}
	return value.DictOf("groups", groups)
}

func (a *Answers) data(r *event.Result) *value.Dict {
	result := Shown(r, a.Verbosity)
	if r.ShowDiff && r.Values.Has("diff") {
		result.Set("diff", r.Values.At("diff"))
	}
	return value.DictOf("state", r.State.Verdict(false, false), "result", result)
}
