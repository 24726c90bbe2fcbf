// Package unfinished knows, at every moment of a run, which hosts have plays left and which handlers they are owed.
//
// A [Tracker] turns events into entries, and a [Ledger] adds those up. The record keeps the entries of a run under way,
// so the same sum can be made for one whose process has vanished.
package unfinished

import (
	"cmp"

	"github.com/muster/muster/internal/output/runresult"
)

// Entry is one change to a ledger.
type Entry struct {
	Kind Kind `json:"kind"`
	// Play is the play's key.
	Play  string           `json:"play"`
	Hosts []string         `json:"hosts"`
	Owed  []runresult.Owed `json:"owed,omitempty"`
}

// Kind is what an entry says of its hosts.
type Kind string

// The kinds of entry.
const (
	Expected Kind = "expected" // they, and no others, are to take the play
	Finished Kind = "finished" // they have
	Owes     Kind = "owed"     // they are owed these handlers of the play, and no others
)

// Ledger is a sum of entries. The zero Ledger is empty.
type Ledger struct {
	// plays and hosts are in the order in which they were first named.
	plays []*play
	hosts []string
	byKey map[string]*play
	known map[string]bool
}

type play struct {
	key       string
	remaining map[string]bool
	owed      map[string][]runresult.Owed
}

func (l *Ledger) play(key string) *play {
	if l.byKey == nil {
		l.byKey, l.known = map[string]*play{}, map[string]bool{}
	}
	if l.byKey[key] == nil {
		l.byKey[key] = &play{key: key, owed: map[string][]runresult.Owed{}}
		l.plays = append(l.plays, l.byKey[key])
	}
	return l.byKey[key]
}

// Add takes in an entry.
func (l *Ledger) Add(e Entry) {
	p := l.play(e.Play)
	if e.Kind == Expected {
		p.remaining = make(map[string]bool, len(e.Hosts))
	}
	for _, host := range e.Hosts {
		if !l.known[host] {
			l.known[host], l.hosts = true, append(l.hosts, host)
		}
		switch e.Kind {
		case Expected:
			p.remaining[host] = true
		case Finished:
			delete(p.remaining, host)
		case Owes:
			p.owed[host] = e.Owed
		}
	}
}

// Empty reports whether the ledger has had no entry.
func (l *Ledger) Empty() bool { return len(l.plays) == 0 }

// Unfinished returns the hosts that have a play left, or are owed a handler.
func (l *Ledger) Unfinished() (all []runresult.Unfinished) {
	for _, host := range l.hosts {
		u, remains := runresult.Unfinished{Host: host}, false
		for _, p := range l.plays {
			if p.remaining[host] {
				u.Play, remains = cmp.Or(u.Play, p.key), true
			}
			u.Owed = append(u.Owed, p.owed[host]...)
		}
		if remains || len(u.Owed) > 0 {
			all = append(all, u)
		}
	}
	return all
}
