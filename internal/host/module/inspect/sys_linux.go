package inspect

import (
	"os"

	"golang.org/x/sys/unix"
)

func getFlags(f *os.File) (uint32, error) {
	return unix.IoctlGetUint32(int(f.Fd()), unix.FS_IOC_GETFLAGS)
}

// getVersion asks for FS_IOC_GETVERSION, which is FS_IOC_GETFLAGS with the letter v in place of f on every platform.
func getVersion(f *os.File) (uint32, error) {
	return unix.IoctlGetUint32(int(f.Fd()), unix.FS_IOC_GETFLAGS&^0xff00|'v'<<8)
}
