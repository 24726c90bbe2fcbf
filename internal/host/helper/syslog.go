package helper

import (
	"context"
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/wire"
)

// logged runs a call and leaves its line in the log. One that is declined has its line when it comes again.
func logged(ctx context.Context, call *wire.Call, run func(context.Context, *wire.Call) *wire.Result) *wire.Result {
	if !call.Ahead {
		writeLog(call.Log)
	}
	result := run(ctx, call)
	if call.Ahead && !result.Declined && call.Log != "" {
		writeLog(call.Log + " (only read)")
	}
	return result
}

// writeLog hands a line to the host's syslog or journal, if it has one. It waits a second for a daemon that is behind.
func writeLog(line string) {
	const socket = "/dev/log"
	if line == "" || unix.Access(socket, unix.W_OK) != nil {
		return
	}
	for _, kind := range []int{unix.SOCK_DGRAM, unix.SOCK_STREAM} {
		syscall.ForkLock.RLock() // so that no command of another task inherits it
		fd, err := unix.Socket(unix.AF_UNIX, kind, 0)
		unix.CloseOnExec(fd)
		syscall.ForkLock.RUnlock()
		if err != nil {
			return
		}
		_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 1})
		if err = unix.Connect(fd, &unix.SockaddrUnix{Name: socket}); err == nil {
			_, _ = unix.Write(fd, []byte(line)) // a task does not fail for want of a log
		}
		if unix.Close(fd); !errors.Is(err, unix.EPROTOTYPE) {
			return
		}
	}
}
