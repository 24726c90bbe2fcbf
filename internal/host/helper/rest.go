package helper

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/wire/launch"
)

// Between two runs that share a login, its helper rests. It first starts its own program again, so that the next run finds
// nothing of the last: no lock, no secret, no other user's helper.

// resting comes before a helper's last argument where that is how long it rests.
const resting = "resting"

// restGrace lets the controller's end of a rest come first.
const restGrace = 5 * time.Second

// rest returns only if the helper cannot, which ends the login.
func (h *helper) rest(stream *stream, limit time.Duration) error {
	if os.Args[0] != launch.StubDescriptor || h.role != launch.Serve || h.session.stale() {
		return nil
	}
	_, err := unix.FcntlInt(h.self.Fd(), unix.F_SETFD, 0)
	if err = errors.Join(err, unix.Dup2(stream.fds[0], 0), unix.Dup2(stream.fds[1], 1)); err != nil {
		return err
	}
	return syscall.Exec(launch.StubDescriptor, []string{launch.StubDescriptor, launch.Flag, string(h.role), resting, limit.String()}, os.Environ())
}

// awaitRun returns at once unless the helper is resting. It reports whether a run has come.
func awaitRun(stream io.Reader) bool {
	args := os.Args[3:]
	if len(args) != 2 || args[0] != resting {
		return true
	}
	limit, _ := time.ParseDuration(args[1]) // rest wrote it
	// A controller that has lost its network ends no login.
	defer time.AfterFunc(limit+restGrace, func() { os.Exit(0) }).Stop()
	_, err := io.ReadFull(stream, make([]byte, 1))
	return err == nil
}
