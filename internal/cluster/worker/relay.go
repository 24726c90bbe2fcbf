package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/muster/muster/internal/cluster/controller"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
)

// relay is the activity that takes a run's calls to the hosts, until the run ends.
func (w *worker) relay(ctx context.Context, s flow.Summons) (struct{}, error) {
	wanted, stop := w.heartbeat(ctx)
	defer stop()
	topic := w.DB.Topic(s.Run)
	defer topic.Close()
	err := w.claim(wanted, topic, fmt.Sprint("relay ", s.Number, " ", s.Link))
	if err == nil {
		err = w.serveRelay(wanted, s)
	}
	if errors.Is(err, exchange.ErrEnded) {
		err = nil // before there was anything for it to do
	}
	return struct{}{}, err
}

func (w *worker) serveRelay(ctx context.Context, s flow.Summons) error {
	j, files, err := w.copies.fetch(ctx, w.DB, s.Job, relayed)
	if err != nil {
		return err
	}
	defer remove(files.Root)
	setup := &controller.Setup{Summons: s, Database: w.Database, Root: files.Root}
	c, err := start(controller.RelayCommand, filepath.Join(files.Root, j.Dir), j.Environ(environ(), files.Root), setup)
	if err != nil {
		return err
	}
	defer c.close()
	defer context.AfterFunc(ctx, c.kill)()
	w.Log.Info("relaying", "run", s.Run)
	return c.cmd.Wait()
}
