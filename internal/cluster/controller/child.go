// Package controller is the processes that a worker starts for a run: its controller, and its relays. Each has its own
// working folder and environment, as a command has, and takes no other run with it if it crashes.
package controller

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/muster/muster/internal/cluster"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/cluster/relay"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/ipc"
)

// The commands of the two kinds of child.
const (
	ControlCommand = "be-controller"
	RelayCommand   = "be-relay"
)

// RecordVariable is the one of a controller's environment that has the URL of the database.
const RecordVariable = "MUSTER_RECORD_URL"

// A child's descriptors, after those of the service. It reads its [Setup] from the first, and ends at once when that
// does, as it must when its worker dies. It writes each [Report] to the second.
const (
	LifelineFD = ipc.AnswerFD + 1 + iota
	ReportsFD
)

// Setup is all that a child is told.
type Setup struct {
	flow.Summons
	Database cluster.Database
	// Root holds the copy of the job's files, and Zones are the worker's.
	Root  string
	Zones []string
	// Task is nil for a relay.
	Task *job.Job
	// Unshared is as [job.Job.Unshared] returns it.
	Unshared map[string]bool
}

// UnsharedForPython returns the NAME=value that tells the bridge which variables the client has otherwise. Those that only
// the worker has are left to plugins, which take their credentials from them.
func (s *Setup) UnsharedForPython() string {
	pair := "_MUSTER_UNSHARED="
	for name, clientHas := range s.Unshared {
		if clientHas {
			pair += name + "="
		}
	}
	return pair
}

// Report is something that a controller needs of its worker. One field is set.
type Report struct {
	Summons  *flow.Summons `json:",omitempty"`
	Question *job.Question `json:",omitempty"`
	Ending   *job.Ending   `json:",omitempty"`
}

// child is what both kinds have.
type child struct {
	Setup
	db    *exchange.DB
	topic *exchange.Topic
	place relay.Place
}

func start() (*child, error) {
	for fd := ipc.OrderFD; fd <= ReportsFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	c, lifeline := &child{}, os.NewFile(LifelineFD, "the worker's pipe")
	if err := json.NewDecoder(lifeline).Decode(&c.Setup); err != nil {
		return nil, errors.New("This command is for a worker to use.")
	}
	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // however that ends
		os.Exit(1)
	}()
	var err error
	if c.db, err = c.Database.Open(); err != nil {
		return nil, err
	}
	home, _ := os.UserHomeDir()
	c.topic, c.place = c.db.Topic(c.Run), relay.Place{Root: c.Root, Home: home}
	return c, nil
}

// Relay is the process of a relay.
func Relay(ctx context.Context) error {
	c, err := start()
	if err != nil {
		return err
	}
	requests, answers := job.Link(c.Number, c.Link)
	err = relay.Serve(c.topic.Reader(ctx, requests, exchange.Take), c.topic.Writer(ctx, answers), c.place, fleet.Open)
	if errors.Is(err, exchange.ErrEnded) {
		return nil
	}
	return err
}
