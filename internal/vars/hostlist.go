package vars

import (
	"slices"
	"sync"

	"github.com/muster/muster/internal/value"
)

// HostList is the value of a variable that lists hosts. It is built when it is first read, and most never are.
type HostList func() *value.List

// ListHosts returns the list of the names.
func ListHosts(names func() []string) HostList {
	return sync.OnceValue(func() *value.List { return value.ListOf(names()) })
}

// With returns the list with more hosts at its end.
func (l HostList) With(names func() []string) HostList {
	return sync.OnceValue(func() *value.List {
		more := names()
		return &value.List{Items: slices.Concat(l.Without(more)().Items, value.ListOf(more).Items)}
	})
}

// Without returns the list without some of its hosts. The caller may append to names afterwards, and not change them.
func (l HostList) Without(names []string) HostList {
	if len(names) == 0 {
		return l
	}
	return sync.OnceValue(func() *value.List {
		left := make(map[string]bool, len(names))
		for _, name := range names {
			left[name] = true
		}
		kept := make([]any, 0, len(l().Items))
		for _, name := range l().Items {
			if !left[name.(string)] {
				kept = append(kept, name)
			}
		}
		return &value.List{Items: kept}
	})
}

// PlayHosts are the lists of a play's hosts at one moment.
type PlayHosts struct {
	// All are those that the play selects, and Active those of them that are still in it.
	All, Active HostList
	// Batch are the active hosts of the current batch, and Failed those of it that have failed.
	Batch, Failed HostList
}

// Get is part of [value.View].
func (p *PlayHosts) Get(name string) (any, bool) {
	switch name {
	case "ansible_play_hosts_all":
		return p.All(), true
	case "ansible_play_hosts":
		return p.Active(), true
	case "ansible_play_batch", "play_hosts", "ansible_current_hosts":
		return p.Batch(), true
	case "ansible_failed_hosts":
		return p.Failed(), true
	}
	return nil, false
}

// Names is part of [value.View].
func (p *PlayHosts) Names() []string {
	return []string{"ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts"}
}
