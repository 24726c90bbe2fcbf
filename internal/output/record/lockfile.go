package record

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lockFile says which runs of this machine are alive: those for which some process holds a shared lock on a byte of it.
// The kernel drops the lock however the process ends, and no later process can be mistaken for it, as one can by its id.
// The locks belong to the open file and not to the process, so a process sees its own runs as alive too.
type lockFile string

func lockFileOf(store string) lockFile { return lockFile(store + "-live") }

// hold locks a byte until the file is closed.
func (l lockFile) hold(at int64) (*os.File, error) {
	f, err := os.OpenFile(string(l), os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(f.Fd(), setLock, &unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1}); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (l lockFile) held(at int64) (bool, error) {
	f, err := os.Open(string(l))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer f.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	err = unix.FcntlFlock(f.Fd(), getLock, &lock)
	return lock.Type != unix.F_UNLCK, err
}

// identity is the same for two processes only if they see each other's locks on the file. It is empty without a file.
func (l lockFile) identity() string {
	info, err := os.Stat(string(l))
	if err != nil {
		return ""
	}
	stat := info.Sys().(*syscall.Stat_t)
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // which tells clones apart, on Linux
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(boot, machineName(), stat.Dev, stat.Ino)))
}
