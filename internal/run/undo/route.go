// Package undo is the controller's half of taking a run back. A [Keeper] has the hosts of a run keep journals, and
// confirms them in the end. An [Undo] reads those journals' steps, and has each host take its own back. What a run has
// replaced never leaves its host: see package journal.
package undo

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/secret/mask"
)

// Route is one way by which a run reached a machine for one of its hosts.
type Route struct {
	record.Route
	// Target is nil where Err says why the way cannot be worked out any more, and where there is no journal to ask for.
	Target *fleet.Target
	Err    error
}

// describe returns what the record may have of a target. The rest, such as ssh's arguments, may hold secrets.
func describe(number int, to *fleet.Target) record.Route {
	s, kept := to.Settings, record.KeptUnknown
	if s.Slow.Scripted {
		kept = record.KeptNoJournal
	}
	return record.Route{
		Number: number, Host: to.Host, Machine: to.Machine, Connection: s.Connection, Address: s.Host, Port: s.Port, User: s.User,
		KeyFile: s.KeyFile, BecomeMethod: s.Become.Method, BecomeUser: s.Become.User, Kept: kept,
	}
}

// Retrace works out a recorded route again. What the record lacks, such as passwords, comes from the machine's variables.
func Retrace(kept record.Route, resolver *connection.Resolver, variable func(name string) (any, bool, error)) *Route {
	if kept.Machine == mask.Mark && kept.Connection != connection.Local {
		return &Route{Route: kept, Err: errors.New("The run changed a delegate whose name is a secret, which the record does not keep. Give it a name in the inventory.")}
	}
	if kept.Kept == record.KeptNoJournal {
		return &Route{Route: kept}
	}
	fixed := map[string]any{"ansible_connection": kept.Connection, "ansible_become": kept.BecomeMethod != ""}
	if kept.BecomeMethod != "" {
		fixed["ansible_become_method"] = kept.BecomeMethod
	}
	s, err := resolver.Resolve(kept.Machine, func(name string) (any, bool, error) {
		if v, ok := fixed[name]; ok {
			return v, true, nil
		} else if strings.HasSuffix(name, "_user") && !strings.Contains(name, "same") && !kept.Withheld { // each has several names, and the keywords stand for all
			return nil, false, nil
		}
		return variable(name)
	}, connection.Keywords{RemoteUser: kept.User, BecomeUser: kept.BecomeUser})
	if err == nil && s.Become.Method != kept.BecomeMethod {
		err = fmt.Errorf("The run became another user on %s, which the settings no longer do.", kept.Machine)
	}
	if err != nil {
		return &Route{Route: kept, Err: err}
	}
	if !kept.Withheld {
		s.Host, s.Port, s.User, s.KeyFile = kept.Address, kept.Port, kept.User, cmp.Or(s.KeyFile, kept.KeyFile)
	}
	return &Route{Route: kept, Target: &fleet.Target{Host: kept.Host, Machine: kept.Machine, Settings: s}}
}

// machine is the same for all routes that lead to one. All local hosts are the controller.
func (r *Route) machine() string {
	if r.Connection == connection.Local {
		return ""
	}
	return r.Machine
}

// account names whose journal the route leads to.
func (r *Route) account() string {
	if r.BecomeMethod != "" {
		return cmp.Or(r.BecomeUser, "root")
	}
	return r.User
}

// each calls do for all items, for at most some at a time.
func each[T any](items []T, atOnce int, do func(T)) {
	room := make(chan struct{}, max(atOnce, 1))
	var wg sync.WaitGroup
	for _, item := range items {
		room <- struct{}{}
		wg.Go(func() {
			defer func() { <-room }()
			do(item)
		})
	}
	wg.Wait()
}
