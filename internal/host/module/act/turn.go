package act

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/inspect"
)

// Tasks that edit the same thing take turns, by flock on its folder: that outlives the file's replacement, is there
// before the file is, is open to every account, and leaves nothing behind. But whoever can read a folder can lock it, so
// a task waits only so long. A turn thus saves work; it is [Executor.hold] that keeps an edit of a file from being lost.

// patience is how long a task waits for the locks of other processes.
const patience = 10 * time.Second

// turn is the locks that a task has.
type turn struct {
	folders  []string
	releases []func()
	deadline time.Time
}

// queues has, for each folder at which a task of this process has its turn, a channel that is closed when that ends.
var queues sync.Map

// TakeTurn locks the files and the programs on which a task's reading rests, until [Executor.EndTurn]. It returns
// [ErrChanged] unless what was found is known to still hold.
func (e *Executor) TakeTurn(files []Found, programs []string) error {
	paths := slices.Clone(programs)
	for _, f := range files {
		paths = append(paths, e.abs(f.Path))
	}
	folders := make([]string, len(paths))
	for i, path := range paths {
		dir, _ := filepath.Split(path)
		for folders[i] = inspect.RealPath(e.host, dir); folders[i] != "/" && !inspect.IsDir(e.host, folders[i]); {
			folders[i] = filepath.Dir(folders[i])
		}
	}
	slices.Sort(folders) // all lock in one order, and so none waits for one that waits for it
	if folders = slices.Compact(folders); slices.Equal(folders, e.turn.folders) {
		return nil
	}
	e.EndTurn()
	if e.turn.deadline.IsZero() {
		e.turn.deadline = time.Now().Add(patience)
	}
	for _, folder := range folders {
		if err := e.turn.lock(e.ctx, folder); err != nil {
			return err
		}
	}
	if len(programs) > 0 || slices.ContainsFunc(files, func(f Found) bool { return !e.isAsRead(f, false) }) {
		return ErrChanged
	}
	return nil
}

func (t *turn) lock(ctx context.Context, folder string) error {
	ended := make(chan struct{})
	for {
		other, taken := queues.LoadOrStore(folder, ended)
		if !taken {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	t.folders = append(t.folders, folder)
	t.releases = append(t.releases, func() {
		queues.Delete(folder)
		close(ended)
	})
	if dir, err := os.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY, 0); err == nil {
		t.releases = append(t.releases, lockFile(ctx, dir, t.deadline))
	}
	return ctx.Err()
}

// EndTurn gives up the locks.
func (e *Executor) EndTurn() {
	t := &e.turn
	for _, release := range slices.Backward(t.releases) {
		release()
	}
	t.folders, t.releases = nil, nil
}

// lockFile locks a file, if that can be done by a deadline. The function that it returns closes the file.
func lockFile(ctx context.Context, f *os.File, deadline time.Time) (release func()) {
	fd := int(f.Fd())
	poll(ctx, deadline, func() bool { return !errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) })
	return func() {
		_ = unix.Flock(fd, unix.LOCK_UN) // closing is not enough while a child that another task has forked shares it
		f.Close()
	}
}

// poll reports whether a condition came to hold by a deadline.
func poll(ctx context.Context, deadline time.Time, holds func() bool) bool {
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 16*time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(rand.N(pause))
	}
	return true
}
