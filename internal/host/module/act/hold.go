package act

import (
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
)

// isAsRead reports whether the path still has what was found there, or, where it may grow, that with more at its end.
func (e *Executor) isAsRead(f Found, mayGrow bool) bool {
	if f.Inode.IsRegular() {
		text, err := e.host.ReadFile(f.Path)
		if err != nil || !strings.HasPrefix(text, f.Text) || !mayGrow && len(text) > len(f.Text) {
			return false
		}
	}
	now, err := e.host.Lstat(f.Path)
	if now == nil || !f.Exists() {
		return err == nil && now == f.Inode
	}
	return now.Same(f.Inode) && now.Mode == f.Inode.Mode && now.Uid == f.Inode.Uid && now.Gid == f.Inode.Gid
}

const (
	// holdPatience is how long to wait, at the least, for another process that has locked a file or is writing it.
	holdPatience = 2 * time.Second
	// strictRounds is how often a task starts again for a file that only grows. After that its edit counts as having
	// come first, and what was added is carried over, or a busy log could never be edited.
	strictRounds = 3
)

// held is a file in the moment in which it is replaced or removed.
type held struct {
	Found
	abs     string
	old     *os.File // nil unless it is a regular file that can be read
	quiet   bool     // no process had it open for writing
	release func()
}

// hold keeps other tasks from replacing a file, and makes sure that one on which the task depends is as it was read.
// Beside is a file of the task's own in the same folder, if it has one.
func (e *Executor) hold(f Found, beside string) (*held, error) {
	hd := &held{Found: f, abs: e.abs(f.Path), release: func() {}}
	if f.Inode.IsRegular() {
		hd.old, _ = inspect.OpenInode(hd.abs) // one that cannot be read may still be replaced
	}
	if hd.old != nil {
		deadline := time.Now().Add(holdPatience)
		if deadline.Before(e.turn.deadline) {
			deadline = e.turn.deadline
		}
		hd.release = lockFile(e.ctx, hd.old, deadline)
		hd.quiet = f.Edited && (!beingWritten(hd.old) || tellsOfWriters(beside) && e.awaitWriters(hd))
	}
	err := e.ctx.Err()
	if err == nil && f.Edited && !e.isAsRead(f, beside != "" && e.Round >= strictRounds) {
		err = changed(f.Path)
	}
	if err != nil {
		hd.release()
		return nil, err
	}
	return hd, nil
}

func changed(path string) error { return fail.Errorf("Could not change %s: %w.", path, ErrChanged) }

// tellsOfWriters reports whether a file that nobody is writing is known as such. On NFS it is not.
func tellsOfWriters(idle string) bool {
	f, err := inspect.OpenInode(idle)
	if err != nil {
		return false
	}
	defer f.Close()
	return !beingWritten(f)
}

func (e *Executor) awaitWriters(hd *held) bool {
	return poll(e.ctx, time.Now().Add(holdPatience), func() bool { return !beingWritten(hd.old) })
}

// replace renames a new file into place, and then saves what another program wrote to the old one at the last moment.
func (e *Executor) replace(hd *held, staged string) (placed bool, err error) {
	if hd.Edited && !hd.Exists() {
		if err = renameNew(staged, hd.abs); errors.Is(err, unix.EEXIST) {
			err = changed(hd.Path)
		}
		return err == nil, err
	}
	if !hd.Edited || hd.old == nil {
		err = unix.Rename(staged, hd.abs)
		return err == nil, err
	}
	ours, err := e.host.Lstat(staged)
	if err == nil {
		err = unix.Rename(staged, hd.abs)
	}
	if err != nil {
		return false, err
	}
	if hd.quiet {
		e.awaitWriters(hd)
	}
	if last, err := io.ReadAll(hd.old); err == nil && string(last) != hd.Text { // NFS forgets a file that has lost its name
		return true, hd.rescue(ours, string(last))
	}
	return true, nil
}

// rescue carries over to the new file what was added to the old one. Any other change takes the place of the edit, which
// must then be made again.
func (hd *held) rescue(ours *inspect.Inode, last string) error {
	to, err := os.OpenFile(hd.abs, os.O_WRONLY|os.O_APPEND|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer to.Close()
	if now, _ := inspect.Fstat(to); !now.Same(ours) {
		return fail.Errorf("Several programs wrote to %s at once, and the change of one of them may be lost.", hd.Path)
	}
	text, onlyGrew := strings.CutPrefix(last, hd.Text)
	if !onlyGrew {
		err = to.Truncate(0)
	}
	if err == nil {
		_, err = to.WriteString(text)
	}
	if err == nil && !onlyGrew {
		return changed(hd.Path)
	}
	return err
}

// linkNew is [renameNew] in two steps. On a file system without hard links, it is a plain rename.
func linkNew(from, to string) error {
	switch err := unix.Link(from, to); {
	case err == nil:
		return unix.Unlink(from)
	case errors.Is(err, unix.EEXIST):
		return err
	}
	return unix.Rename(from, to)
}
