package vars

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/lang/value"
)

// HostList is the value of a variable that lists hosts. It is built when it is first read, and most never are.
type HostList struct {
	// places has the index of each host in the first list, from which this one leaves out some.
	places func() map[string]int
	// state is replaced when the list is built, which lets go of the lists before it.
	state atomic.Pointer[listState]
}

// listState is either a list, or how to come by it: from another, without some hosts.
type listState struct {
	list    func() *value.List
	from    *HostList
	without []string
}

// ListHosts returns the list of the names.
func ListHosts(names func() []string) *HostList {
	whole := sync.OnceValue(func() *value.List { return value.ListOf(names()) })
	l := &HostList{places: sync.OnceValue(func() map[string]int {
		places := make(map[string]int, len(whole().Items))
		for i, name := range whole().Items {
			places[name.(string)] = i
		}
		return places
	})}
	l.state.Store(&listState{list: whole})
	return l
}

// With returns the list with more hosts at its end.
func (l *HostList) With(names func() []string) *HostList {
	return ListHosts(func() []string {
		more := names()
		return append(value.Strings(l.Without(more).list()), more...)
	})
}

// Without returns the list without some hosts.
func (l *HostList) Without(names []string) *HostList {
	if len(names) == 0 {
		return l
	}
	less := &HostList{places: l.places}
	less.state.Store(&listState{from: l, without: names})
	return less
}

// list builds the list, in one copy of the nearest before it that has been built.
func (l *HostList) list() *value.List {
	state := l.state.Load()
	if state.from == nil {
		return state.list()
	}
	var left []int
	places := l.places()
	for ; state.from != nil; state = state.from.state.Load() {
		for _, name := range state.without {
			if place, listed := places[name]; listed {
				left = append(left, place)
			}
		}
	}
	slices.Sort(left)
	rest := state.list().Items
	kept := make([]any, 0, len(rest))
	for _, place := range left {
		if i, found := slices.BinarySearchFunc(rest, place, func(name any, place int) int { return places[name.(string)] - place }); found {
			kept, rest = append(kept, rest[:i]...), rest[i+1:]
		}
	}
	built := &value.List{Items: slices.Clip(append(kept, rest...))}
	l.state.Store(&listState{list: func() *value.List { return built }})
	return built
}

// PlayHosts are the lists of a play's hosts at one moment.
type PlayHosts struct {
	// All are those that the play selects, and Active those of them that are still in it.
	All, Active *HostList
	// Batch are the active hosts of the current batch, and Failed those of it that have failed.
	Batch, Failed *HostList
}

// Get is part of [value.View].
func (p *PlayHosts) Get(name string) (any, bool) {
	switch name {
	case "ansible_play_hosts_all":
		return p.All.list(), true
	case "ansible_play_hosts":
		return p.Active.list(), true
	case "ansible_play_batch", "play_hosts", "ansible_current_hosts":
		return p.Batch.list(), true
	case "ansible_failed_hosts":
		return p.Failed.list(), true
	}
	return nil, false
}

// Names is part of [value.View].
func (p *PlayHosts) Names() []string {
	return []string{"ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts", "ansible_current_hosts", "ansible_failed_hosts"}
}

// doubtfulHosts are lists that may not be what they were when other hosts took the same task.
type doubtfulHosts struct {
	*PlayHosts
	gone Gone
}

func (d doubtfulHosts) Get(name string) (any, bool) {
	list, found := d.PlayHosts.Get(name)
	if found && name != "ansible_play_hosts_all" {
		if err := d.gone.ActiveHosts(); err != nil {
			return &value.Failure{Err: err}, true
		}
	}
	return list, found
}
