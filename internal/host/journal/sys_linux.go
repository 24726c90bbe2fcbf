package journal

import (
	"io/fs"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

var hasProc = sync.OnceValue(func() bool { return unix.Access("/proc/self/fd", unix.X_OK) == nil })

// pin returns a name that goes on meaning what a path means now. With O_DIRECTORY, that is a folder to which no link leads.
// With O_NOFOLLOW, it is whatever has the name, but a link.
func pin(path string, how int) (name string, release func(), err error) {
	if !hasProc() {
		return pinByName(path, how)
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|how, 0)
	if err != nil {
		return "", nil, err
	}
	name = "/proc/self/fd/" + strconv.Itoa(fd)
	var st unix.Stat_t
	if how == unix.O_DIRECTORY {
		if actual, _ := os.Readlink(name); actual != path {
			err = fs.ErrNotExist
		}
	} else if err = unix.Fstat(fd, &st); st.Mode&unix.S_IFMT == unix.S_IFLNK {
		err = unix.ELOOP
	}
	if err != nil {
		unix.Close(fd)
		return "", nil, err
	}
	return name, func() { unix.Close(fd) }, nil
}

func readFlags(f *os.File) int64 {
	flags, _ := unix.IoctlGetUint32(int(f.Fd()), unix.FS_IOC_GETFLAGS) // not every file system has them
	return int64(flags)
}

func writeFlags(f *os.File, flags int64) error {
	return unix.IoctlSetPointerInt(int(f.Fd()), unix.FS_IOC_SETFLAGS, int(flags))
}

func syncData(f *os.File) error { return unix.Fdatasync(int(f.Fd())) }
