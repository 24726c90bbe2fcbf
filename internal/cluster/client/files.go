package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cluster/bundle"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/project/config"
)

// collect brings back the files of the earlier runs from this folder whose end no client has seen. Without them, the next
// run would make their passwords anew.
func (c *Client) collect(ctx context.Context, origin job.Beginning) error {
	ids, err := c.DB.Unclaimed(ctx, origin.Folder())
	for _, id := range ids {
		if err == nil {
			c.Warn(diag.Warning{Msg: fmt.Sprintf("The run %s has written files of this project, which are brought back first.", id)})
			f := c.follower(id)
			err = f.bringBack(ctx)
			f.Close()
		}
	}
	return err
}

// bringBack makes the changes here that the run has made to its copy of the files.
func (f *Follower) bringBack(ctx context.Context) error {
	var began job.Beginning
	if _, err := f.topic.Reader(ctx, job.Changes, exchange.Share).Read(make([]byte, 1)); err != nil || f.topic.Get(ctx, job.Began, &began) != nil {
		return ctx.Err()
	}
	dir, _ := os.Getwd()
	if machine, _ := os.Hostname(); dir != began.Dir || machine != began.Machine {
		f.client.Warn(diag.Warning{Msg: fmt.Sprintf("The run has changed files of its project. To have them, attach in %s on %s.", began.Dir, began.Machine)})
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(dir); f.roots == nil && err == nil {
		f.roots = []string{resolved}
	}
	aside := "muster-" + f.id
	putAside, err := bundle.Apply(f.topic.Reader(ctx, job.Changes, exchange.Share), f.roots, notWritten(f.client.Config), aside)
	if len(putAside) > 0 {
		f.client.Warn(diag.Warning{
			Msg: fmt.Sprintf("The run wrote files that have changed here meanwhile, or lie outside its project: %s. Its own are under %s.", console.Listed(putAside), aside),
		})
	}
	if err != nil {
		return diag.Errorf("", diag.Pos{}, "Not all the files that the run wrote could be brought back: %w", err).
			WithHint("'muster cluster attach " + f.id + "' tries again.")
	}
	if err := f.retirePasswords(ctx); err != nil {
		return err
	}
	return f.topic.Claimed(ctx, job.KeptEnded)
}

// retirePasswords follows the arrival of their files. A run that lacks one from now on does so because it was removed.
func (f *Follower) retirePasswords(ctx context.Context) error {
	var passwords []job.Password
	err := f.topic.Get(ctx, job.Passwords, &passwords)
	if errors.Is(err, exchange.ErrEnded) {
		return nil // it has made none
	}
	for _, p := range passwords {
		err = errors.Join(err, p.Retire(ctx, f.client.DB, time.Now()))
	}
	return err
}

// notWritten returns what says that a run may not write a file here: one that stays behind, or one in a repository that was
// there before, where a hook would run as this user.
func notWritten(cfg *config.Config) func(string, fs.FileInfo) bool {
	private, existed := staysBehind(cfg), map[string]bool{}
	return func(path string, info fs.FileInfo) bool {
		if _, known := existed[path]; !known && slices.Contains([]string{".git", ".hg", ".svn"}, filepath.Base(path)) {
			existed[path] = info != nil
		}
		return existed[path] || private(path, info)
	}
}
