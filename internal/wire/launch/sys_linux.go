package launch

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// tie has the kernel end a command if this process is killed. A helper sees its input end, but a plain command, and
// the ssh that carries it, would go on with nobody watching.
func tie(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

// resize sets the size of a pipe. What is no pipe, or is refused, stays as it is.
func resize(fd uintptr, size int) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) }
