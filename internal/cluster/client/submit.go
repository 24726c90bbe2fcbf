// Package client hands runs to a cluster, and follows them.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	temporal "go.temporal.io/sdk/client"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cluster"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/service"
)

// Client is an operator at a cluster.
type Client struct {
	*run.Operator
	*cluster.Servers
}

// Submission is a job that is in the database, with its files.
type Submission struct {
	flow.Input
	// roots are the places that were sent, which the run may change.
	roots []string
}

// Submit sends a request and its files. It starts nothing.
func (c *Client) Submit(ctx context.Context, h run.Handover) (*Submission, error) {
	request, err := c.requestOf(&h)
	if err != nil {
		return nil, err
	}
	s := &Submission{Input: flow.Input{Job: record.NewID(), Zone: config.ClusterZone.In(c.Config), Patience: c.Patience}}
	controllers, err := c.controllers(ctx, s.Zone)
	if err != nil && h.Schedule == "" {
		return nil, err
	}
	j := &job.Job{Handover: h, Origin: c.Origin(request), Attended: !h.Detach && h.Schedule == "" && h.Order == nil}
	if j.Origin.Interactive = j.Origin.Interactive && j.Attended; j.Attended {
		j.Looks, j.Merged = c.Looks(), sameFile(c.Stdout.File, c.Stderr.File)
	}
	if j.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if err := c.collect(ctx, job.Beginning{Dir: j.Dir, Machine: j.Origin.Machine}); err != nil {
		return nil, err
	}
	j.Sent = time.Now()
	files, err := gather(ctx, c.Operator, j.Dir, request)
	if err != nil {
		return nil, err
	}
	s.roots, j.Left, j.AbsoluteLinks = files.Roots, files.Left, files.AbsoluteLinks()
	describeEnvironment(j, c.Config, files, controllers)
	topic := c.DB.Topic(s.Job)
	defer topic.Close()
	if err := topic.Keep(ctx, unstarted); err != nil {
		return nil, err
	}
	stream := topic.Writer(ctx, job.Files)
	if j.Digest, err = files.Pack(ctx, stream); err != nil {
		return nil, err
	}
	return s, cmp.Or(stream.Close(), topic.Set(ctx, job.Request, j))
}

// unstarted is how long a job stays whose client has not come to start it.
const unstarted = 24 * time.Hour

// requestOf returns as much of a request as it takes to find its files, and refuses what cannot be sent.
func (c *Client) requestOf(h *run.Handover) (*run.Request, error) {
	if h.Order != nil {
		var order ipc.Order[service.Request, service.Review]
		if err := json.Unmarshal(h.Order, &order); err != nil {
			return nil, err
		} else if order.Request == nil {
			return &run.Request{}, nil
		}
		return &run.Request{Playbooks: []string{order.Request.Playbook}, Inputs: run.Inputs{Inventories: order.Request.Inventory}}, nil
	}
	r := h.Request
	if len(r.Vault.IDs)+len(r.Vault.Files) > 0 || r.Login.File+r.Login.BecomeFile != "" {
		return nil, exit.With(exit.Options, diag.Errorf(diag.Config, diag.Pos{}, "A file of passwords is not sent to a cluster, whose workers hold their own.").
			WithHint("Leave the flag out, and give the workers ANSIBLE_VAULT_PASSWORD_FILE, ANSIBLE_VAULT_IDENTITY_LIST or ANSIBLE_BECOME_PASSWORD_FILE."))
	}
	if r.ResultPath != "" && (h.Detach || h.Schedule != "") {
		return nil, exit.Optionsf("--result needs a command that waits for the run. 'muster cluster attach' has it too.")
	}
	return r, r.ClearResult(c.Config)
}

func sameFile(a, b *os.File) bool {
	first, err := a.Stat()
	second, also := b.Stat()
	return err == nil && also == nil && os.SameFile(first, second)
}

// controllers returns the workers that can control a run. Its error for none spares the run the wait.
func (c *Client) controllers(ctx context.Context, zone string) ([]exchange.Worker, error) {
	workers, err := c.DB.Workers(ctx)
	workers = slices.DeleteFunc(workers, func(w exchange.Worker) bool {
		return !w.Controls || w.Version != version.Muster() || zone != "" && !slices.Contains(w.Zones, zone)
	})
	if err != nil || len(workers) > 0 {
		return workers, err
	}
	where := ""
	if zone != "" {
		where = " in the zone " + zone
	}
	return nil, diag.Errorf(diag.Config, diag.Pos{}, "The cluster has no worker of muster %s that controls runs%s.", version.Muster(), where).
		WithHint("'muster cluster workers' lists them, and 'muster cluster worker' is one.")
}

// Start starts a submission's run. After an error it is certain that none has started, or will.
func (c *Client) Start(ctx context.Context, s *Submission) error {
	s.Run = s.Job
	lasting := context.WithoutCancel(ctx)
	topic := c.DB.Topic(s.Run)
	defer topic.Close()
	if err := topic.Keep(ctx, job.KeptOpen); err != nil {
		return err
	}
	_, err := c.Temporal.ExecuteWorkflow(ctx, temporal.StartWorkflowOptions{ID: flow.WorkflowID(s.Run), TaskQueue: flow.Queue}, flow.Workflow, s.Input)
	if err == nil {
		return nil
	}
	// The server may have started it all the same.
	if tooLate, unknown := job.Withdraw(lasting, topic); tooLate {
		return nil
	} else if unknown != nil {
		err = errors.Join(err, fmt.Errorf("the run %s may have started: %w", s.Run, unknown))
	}
	return c.Failed(err)
}
