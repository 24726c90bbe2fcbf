package act

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
)

// backUp copies a regular file under a name of Ansible's form, NAME.PID.TIME~, and returns that.
func (e *Executor) backUp(f Found, name string) (string, error) {
	if !f.Inode.IsRegular() {
		return "", nil
	}
	for n := os.Getpid(); ; n++ { // one helper may back a file up twice in a second
		path := fmt.Sprintf("%s.%d.%s~", name, n, time.Now().In(inspect.Zone(e.host)).Format("2006-01-02@15:04:05"))
		if err := e.journal.Making(path); err != nil {
			return "", err
		}
		backup, err := os.OpenFile(e.abs(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err == nil {
			err = e.duplicate(f, backup)
		}
		if err != nil {
			return "", fail.Errorf("Could not make backup of %s: %w", f.Path, err)
		}
		return path, nil
	}
}

// duplicate fills a new file with another's content and attributes, and closes it.
func (e *Executor) duplicate(f Found, to *os.File) error {
	err := inspect.Payload(e.host, f.Path, f.Inode.Size).CopyTo(to)
	target := pinned{path: to.Name(), file: to}
	_ = target.chown(int64(f.Inode.Uid), int64(f.Inode.Gid)) // as in dress
	copyXattrs(e.abs(f.Path), to)
	_ = target.chmod(f.Inode.Perm())
	_ = unix.UtimesNano(to.Name(), []unix.Timespec{f.Inode.Atim, f.Inode.Mtim})
	if err = cmp.Or(err, to.Close()); err != nil {
		os.Remove(to.Name())
	}
	return err
}
