package controller

import (
	"io"
	"slices"

	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/cluster/relay"
)

// Workers is part of [relay.Network].
func (c *controller) Workers(zone string) (found []relay.Worker, err error) {
	all, err := c.db.Workers(c.ctx)
	for _, w := range all {
		if w.Version == version.Muster() && slices.Contains(w.Zones, zone) {
			found = append(found, relay.Worker{ID: w.ID, Name: w.Name})
		}
	}
	return found, err
}

// Summon is part of [relay.Network].
func (c *controller) Summon(w relay.Worker) relay.Link {
	summons := flow.Summons{Attempt: c.Attempt, Link: int(c.links.Add(1)), Worker: w.ID}
	c.report(Report{Summons: &summons})
	requests, answers := job.Link(summons.Number, summons.Link)
	return link{c.topic.Reader(c.ctx, answers, exchange.Drain), c.topic.Writer(c.ctx, requests), func() (int64, error) {
		return job.HangUp(c.ctx, c.topic, summons)
	}}
}

type link struct {
	io.Reader
	io.Writer
	shut func() (int64, error)
}

func (l link) Shut() (int64, error) { return l.shut() }
