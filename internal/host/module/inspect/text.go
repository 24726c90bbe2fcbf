package inspect

import (
	"errors"
	"io/fs"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// readText returns the content of a file, by its absolute path. A converged run reads hundreds of files, and
// os.ReadFile would double their cost by adding each to the poller, and then by the copy that makes a string.
func readText(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0) // so that a named pipe cannot hang it
	if errors.Is(err, unix.EINTR) {
		return readText(path)
	} else if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	data := make([]byte, 0, 256)
	for {
		switch n, err := unix.Read(fd, data[len(data):cap(data)]); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return "", &fs.PathError{Op: "read", Path: path, Err: err}
		case n == 0:
			return unsafe.String(unsafe.SliceData(data), len(data)), nil
		default:
			data = data[:len(data)+n]
		}
		if len(data) == cap(data) {
			var st unix.Stat_t
			_ = unix.Fstat(fd, &st) // the size is only a hint: those in /proc are wrong
			data = slices.Grow(data, max(int(st.Size)-len(data)+1, len(data)))
		}
	}
}
