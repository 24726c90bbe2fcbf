package relay

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/run/fleet"
)

// Worker is one that may relay. Its ID is new each time that it starts.
type Worker struct{ ID, Name string }

// Link is the way to one relay. What it reads ends once the relay has, for whatever reason.
type Link interface {
	io.ReadWriter
	// Shut returns how many of the bytes that were written the relay may have had. It never gets the others.
	Shut() (taken int64, err error)
}

// Network is the workers of a cluster.
type Network interface {
	Workers(zone string) ([]Worker, error)
	// Summon has a worker start a relay, and does not wait for that.
	Summon(Worker) Link
}

// Router gives each machine to one of its zone's workers, and to another if that is lost. Set its fields before the
// first call; its methods may then be called at the same time.
type Router struct {
	Network Network
	Place   Place
	// Zone returns a host's zone, or nothing for a name that the inventory does not have.
	Zone func(host string) (string, error)
	// Starting is called before each request that may change a host. A local one runs on the controller.
	Starting func(host string, local bool)
	// Patience is how long hosts wait for their zone to have a worker.
	Patience time.Duration

	mu     sync.Mutex
	zones  map[string]*zone
	fleets []*relayed
	// lost has the hosts whose tasks were under way on a relay that was lost.
	lost map[string]bool
}

// zone is guarded by the lock of its router.
type zone struct {
	links []*link
	// byName has the link of each host, and byAddress of each machine, which several hosts may be names for.
	byName    map[string]*link
	byAddress map[address]*link
	next      int
	// listed is when the workers were last looked up, and deserted since when there has been none.
	listed, deserted time.Time
	// failures counts, by worker, the relays that were lost.
	failures map[string]int
}

type address struct {
	connection, host string
	port             int
}

// DefaultZone is that of a host whose variables name none.
const DefaultZone = "default"

// Lane returns equal values for the hosts that one worker is to take.
func (r *Router) Lane(host string) any {
	name, _ := r.Zone(host) // its first call says what is wrong
	r.mu.Lock()
	defer r.mu.Unlock()
	if l, _ := r.assign(name, host); l != nil {
		return l
	}
	return name
}

// Lost returns the hosts on which nobody saw a task end.
func (r *Router) Lost() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.lost))
}

// IsLost reports whether a host is one of [Router.Lost].
func (r *Router) IsLost(host string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lost[host]
}

func (r *Router) lose(host string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lost == nil {
		r.lost = map[string]bool{}
	}
	r.lost[host] = true
}

// ZoneOf returns the zone of a target's machine. A delegate that is not in the inventory is taken to be near its host.
func (r *Router) ZoneOf(to *fleet.Target) (string, error) {
	for _, host := range []string{to.Machine, to.Host} {
		if name, err := r.Zone(host); name != "" || err != nil {
			return name, err
		}
	}
	return DefaultZone, nil
}

// linkTo waits until a target's zone has a worker.
func (r *Router) linkTo(ctx context.Context, to *fleet.Target) (*link, error) {
	name, err := r.ZoneOf(to)
	for err == nil {
		var l *link
		if l, err = r.tryLink(name, to); l != nil {
			return l, nil
		} else if err == nil {
			err = interrupt.Sleep(ctx, lookAgain)
		}
	}
	return nil, err
}

// lookAgain is how often a zone without workers is looked up, and lookForMore how often any other is.
const (
	lookAgain   = 200 * time.Millisecond
	lookForMore = 5 * time.Second
)

func (r *Router) tryLink(name string, to *fleet.Target) (*link, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lost[to.Host] {
		return nil, unreached("", "An earlier task of this host was under way when its worker was lost, so nothing more is run on it.")
	}
	l, err := r.assign(name, to.Machine)
	z, at := r.zones[name], address{to.Settings.Connection, to.Settings.Host, to.Settings.Port}
	switch {
	case err != nil:
		return nil, unreached("", "The workers of the zone %s cannot be looked up: %v", name, err)
	case l == nil && time.Since(z.deserted) > r.Patience:
		return nil, unreached("'muster cluster workers' lists them.", "No worker of this release listens for the zone %s.", name)
	case l == nil:
		return nil, nil
	case !z.byAddress[at].alive():
		z.byAddress[at] = l
	}
	return z.byAddress[at], nil
}

func unreached(hint, format string, args ...any) error {
	return (&connection.Failure{Text: fmt.Sprintf(format, args...), Hint: hint, Stage: diag.Connection, NeverReached: true}).Err()
}

// assign returns the link of a host, or nil while its zone has no worker. The caller holds the lock.
func (r *Router) assign(name, host string) (*link, error) {
	z := r.zones[name]
	if z == nil {
		z = &zone{byName: map[string]*link{}, byAddress: map[address]*link{}, failures: map[string]int{}}
		if r.zones == nil {
			r.zones = map[string]*zone{}
		}
		r.zones[name] = z
	}
	if l := z.byName[host]; l.alive() {
		return l, nil
	}
	if err := r.staff(name, z); err != nil || len(z.links) == 0 {
		return nil, err
	}
	z.byName[host], z.next = z.links[z.next%len(z.links)], z.next+1
	return z.byName[host], nil
}

// staff brings a zone's links up to date. A worker that has lost a relay gets one more, if there is nobody else.
func (r *Router) staff(name string, z *zone) error {
	z.links = slices.DeleteFunc(z.links, func(l *link) bool {
		if l.alive() {
			return false
		}
		z.failures[l.worker.ID]++
		z.listed = time.Time{}
		return true
	})
	if age := time.Since(z.listed); age < lookAgain || age < lookForMore && len(z.links) > 0 {
		return nil
	}
	workers, err := r.Network.Workers(name)
	for forgiven := 0; forgiven == 0 || forgiven == 1 && len(z.links) == 0; forgiven++ {
		for _, w := range workers {
			if z.failures[w.ID] == forgiven && !slices.ContainsFunc(z.links, func(l *link) bool { return l.worker == w }) {
				z.links = append(z.links, newLink(r, w))
			}
		}
	}
	if z.listed = time.Now(); len(z.links) > 0 {
		z.deserted = time.Time{}
	} else if z.deserted.IsZero() {
		z.deserted = z.listed
	}
	return err
}

// Open returns a fleet. Local tasks stay on this machine, which is the run's one controller.
func (r *Router) Open(options connection.Options) fleet.Fleet {
	r.mu.Lock()
	defer r.mu.Unlock()
	options.Warm = 0 // a worker keeps nothing of a run
	f := &relayed{Fleet: fleet.Open(options), router: r, options: options, number: len(r.fleets)}
	r.fleets = append(r.fleets, f)
	return f
}

// hear passes on what a relay's pool has to say.
func (r *Router) hear(said *frame) {
	r.mu.Lock()
	options := r.fleets[said.Fleet].options
	r.mu.Unlock()
	if said.Kind == kindTrace {
		options.Trace(said.Host, said.Text)
	} else {
		options.Presence.Tell(said.Text)
	}
}
