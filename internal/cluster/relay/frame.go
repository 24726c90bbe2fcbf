// Package relay takes a run's calls from its controller to the workers that can reach their hosts.
//
// One engine interprets the whole run, so whatever ties hosts together means what it does on one machine. A [Router] is
// that engine's fleet, and [Serve] is the other end, which holds the logins. Between them is a [Link].
package relay

import (
	"time"

	"github.com/muster/muster/internal/connection"
)

type kind uint8

// What a controller sends. Each of the first five is answered by a done, and none but open is ever sent twice.
const (
	kindCall kind = iota + 1
	kindStart
	kindRaw
	kindReset
	kindClose
	kindOpen
	kindCancel
	kindContent
	kindContentEnd
)

// What a relay sends.
const (
	kindResult kind = iota + 32
	kindDone
	kindWant
	kindDownload
	kindLive
	kindTrace
	kindTell
)

// frame is one message. Both ends are of one release, so it is simply a gob.
type frame struct {
	Kind kind
	// Fleet numbers the run's fleets, ID its requests, and Call the calls of one. For content, ID is the Ticket.
	Fleet, ID, Call int
	Payload, Ticket int
	Data            []byte
	Text, Host      string
	Target          *target
	Open            *opening
	Limit           time.Duration
	Live            bool
	Output          *connection.Output
	Failure         *connection.Failure
}

// target is a fleet.Target without its task.
type target struct {
	Host, Machine string
	Endpoint      connection.Endpoint
	Become        connection.Become
	AsyncDir      string
}

// opening is the options of a fleet.
type opening struct {
	Place
	Trace, Wide bool
	Presence    *connection.Presence
}

// Place is where a worker has the files that settings may name.
type Place struct {
	// Root holds its copy of the project.
	Root, Home string
}
