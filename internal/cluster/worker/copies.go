package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/muster/muster/internal/cluster/bundle"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/job"
)

// copies is the folder in which a worker has the files of its runs. A copy gets the lowest free number, so that
// playbook_dir is the same from run to run while they do not overlap.
type copies struct {
	dir  string
	lock *os.File
	log  *slog.Logger
}

// The folders of the copies: those of controllers, which may hold the only one of what a run wrote, and the rest.
const (
	controlled = "runs"
	relayed    = "relays"
	kept       = "lost"
)

func openCopies(dir string, log *slog.Logger) (c *copies, err error) {
	c = &copies{log: log}
	if err = os.MkdirAll(dir, 0o700); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if c.dir, _ = filepath.Abs(dir); err == nil {
		c.lock, err = os.Open(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("The worker's folder cannot be used: %w", err)
	}
	if syscall.Flock(int(c.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		c.close()
		return nil, fmt.Errorf("Another worker uses %s. Give this one its own --name or --dir.", c.dir)
	}
	remove(filepath.Join(c.dir, relayed))
	left, _ := os.ReadDir(filepath.Join(c.dir, controlled))
	for _, entry := range left {
		c.keep(filepath.Join(c.dir, controlled, entry.Name()))
	}
	return c, nil
}

func (c *copies) close() { c.lock.Close() }

// keep moves a copy out of the way, since its run may have written something that exists nowhere else, such as a password.
func (c *copies) keep(root string) {
	to := filepath.Join(c.dir, kept, rand.Text()[:10])
	err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(root, to))
	c.log.Warn("a run was lost with this worker, and its files are kept", "folder", to, "error", err)
}

// fetch returns a job with a copy of its files, which the caller must remove or keep.
func (c *copies) fetch(ctx context.Context, db *exchange.DB, id, kind string) (j *job.Job, files *bundle.Copy, err error) {
	topic, j := db.Topic(id), &job.Job{}
	defer topic.Close()
	if err := topic.Get(ctx, job.Request, j); err != nil {
		return nil, nil, fmt.Errorf("its request cannot be read: %w", err)
	}
	if err := os.MkdirAll(filepath.Join(c.dir, kind), 0o700); err != nil {
		return nil, nil, err
	}
	for n := 0; ; n++ {
		root := filepath.Join(c.dir, kind, strconv.Itoa(n))
		if err := os.Mkdir(root, 0o700); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		if files, err = bundle.Unpack(topic.Reader(ctx, job.Files, exchange.Share), root, j.Digest); err != nil {
			remove(root)
		}
		return j, files, err
	}
}

// remove also removes the folders that a run has made read-only.
func remove(root string) {
	if os.RemoveAll(root) == nil {
		return
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(root) // what stays only takes up its number
}
