package controller

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/server/subprocess"
	"github.com/muster/muster/service"
)

// A service's plan is kept in the exchange, as the files of its folder by name, so that any worker can apply it.
const (
	planNote = "controller/plan"
	planKept = 30 * 24 * time.Hour
)

// PlanFolder is part of [run.Cluster].
func (c *controller) PlanFolder() string { return c.plans }

// serve answers a service's order.
func (c *controller) serve(ctx context.Context, o *run.Operator) (err error) {
	var order ipc.Order[service.Request, service.Review]
	if err := json.Unmarshal(c.Task.Order, &order); err != nil {
		return err
	}
	c.Launch(nil) // the caller has frames of this attempt from now on, so no other can start afresh
	if order.PlanID == "" {
		return subprocess.Main(ctx, o)
	}
	if c.plans, err = os.MkdirTemp("", "muster-plan-"); err != nil {
		return err
	}
	defer os.RemoveAll(c.plans)
	topic, files := c.db.Topic("plan "+ipc.Fingerprint([]string{order.Review.ID, order.PlanID})), map[string][]byte{}
	if order.Op == ipc.Discard {
		if err := topic.End(c.ctx, "nobody/discarded", true, 0); err != nil {
			return err
		}
	}
	if err := topic.Get(c.ctx, planNote, &files); err != nil && !errors.Is(err, exchange.ErrEnded) && !errors.Is(err, exchange.ErrMissing) {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(c.plans, filepath.Base(name)), content, 0o600); err != nil {
			return err
		}
	}
	if err := subprocess.Main(ctx, o); err != nil || order.Op != ipc.Plan {
		return err
	}
	entries, err := os.ReadDir(c.plans)
	for _, entry := range entries {
		if err == nil {
			files[entry.Name()], err = os.ReadFile(filepath.Join(c.plans, entry.Name()))
		}
	}
	return errors.Join(err, topic.Keep(c.ctx, planKept), topic.Set(c.ctx, planNote, files))
}
