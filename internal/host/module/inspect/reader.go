// Package inspect reads a host. [Reader] has the few questions that a host answers, and the functions here build all
// others on those, so that whatever stands in for a host need only answer the few.
package inspect

import (
	"io"
	"io/fs"

	"github.com/muster/muster/internal/host/module/process"
)

// Reader is all that a module can learn of a host. It offers no way to change one, and is safe for several goroutines.
// A relative path starts in the task's folder.
type Reader interface {
	// Env is the environment, folder and account in which the task runs.
	Env() *Env

	// Stat describes what a path leads to, and Lstat a final link itself. Both return nil where there is nothing.
	Stat(path string) (*Inode, error)
	Lstat(path string) (*Inode, error)
	Readlink(path string) (string, error)
	// ReadDir lists a folder in the file system's own order.
	ReadDir(path string) ([]fs.DirEntry, error)
	// ReadFile is for small files, and Open for any.
	ReadFile(path string) (string, error)
	Open(path string) (File, error)
	// Access says why the task may not use a path in a way such as unix.R_OK.
	Access(path string, how uint32) error
	// Xattr returns an extended attribute of a file or link, or "".
	Xattr(path, name string) string
	// Flags returns the attributes of a file or folder, and its generation number where the file system keeps one.
	Flags(path string) (flags Flags, version *uint32, err error)

	// Account returns the fields of an entry of the database passwd or group, by name or id, or nil.
	Account(database, key string) ([]string, error)
	// Query runs a program that changes nothing. A status other than 0 is no error.
	Query(c process.Cmd) (process.Output, error)
}

// File is a file that is open for reading.
type File interface {
	io.ReadCloser
	io.ReaderAt
}
