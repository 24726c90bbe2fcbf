package inspect

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/process"
)

// Local is the [Reader] of the machine that this process runs on, for the length of one task.
type Local struct {
	ctx context.Context
	env Env

	mu       sync.Mutex
	accounts map[[2]string][]string // by database and key
}

// NewLocal returns a task's view of this machine. The programs that it starts end with ctx.
func NewLocal(ctx context.Context, env Env) *Local { return &Local{ctx: ctx, env: env} }

// With returns the same view with more NAME=value pairs in its environment.
func (l *Local) With(vars []string) *Local {
	return NewLocal(l.ctx, Env{Dir: l.env.Dir, Vars: slices.Concat(l.env.Vars, vars)})
}

// Env implements [Reader].
func (l *Local) Env() *Env { return &l.env }

// Stat implements [Reader].
func (l *Local) Stat(path string) (*Inode, error) { return stat(unix.Stat, l.env.Abs(path)) }

// Lstat implements [Reader].
func (l *Local) Lstat(path string) (*Inode, error) { return stat(unix.Lstat, l.env.Abs(path)) }

// Fstat describes a file that is open.
func Fstat(f *os.File) (*Inode, error) {
	return stat(func(_ string, st *unix.Stat_t) error { return unix.Fstat(int(f.Fd()), st) }, f.Name())
}

func stat(call func(string, *unix.Stat_t) error, path string) (*Inode, error) {
	inode := &Inode{}
	switch err := call(path, &inode.Stat_t); {
	case err == nil:
		return inode, nil
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR):
		return nil, nil
	default:
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
}

// Readlink implements [Reader].
func (l *Local) Readlink(path string) (string, error) { return os.Readlink(l.env.Abs(path)) }

// ReadDir implements [Reader].
func (l *Local) ReadDir(path string) ([]fs.DirEntry, error) {
	dir, err := os.OpenFile(l.env.Abs(path), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// ReadFile implements [Reader].
func (l *Local) ReadFile(path string) (string, error) { return readText(l.env.Abs(path)) }

// Open implements [Reader].
func (l *Local) Open(path string) (File, error) {
	f, err := os.Open(l.env.Abs(path))
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Access implements [Reader].
func (l *Local) Access(path string, how uint32) error { return unix.Access(l.env.Abs(path), how) }

// Xattr implements [Reader].
func (l *Local) Xattr(path, name string) string {
	data := make([]byte, 4096)
	n, _ := unix.Lgetxattr(l.env.Abs(path), name, data)
	return string(data[:max(n, 0)])
}

// Flags implements [Reader].
func (l *Local) Flags(path string) (flags Flags, version *uint32, err error) {
	f, err := OpenInode(l.env.Abs(path))
	if err != nil {
		return 0, nil, err
	}
	defer f.Close()
	if n, err := getVersion(f); err == nil {
		version = &n
	}
	bits, err := getFlags(f)
	return Flags(bits), version, err
}

// OpenInode opens a file or folder in order to ask about it, not to read it.
func OpenInode(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
}

// Query implements [Reader].
func (l *Local) Query(c process.Cmd) (process.Output, error) {
	located, err := Locate(l, c)
	if err != nil {
		return process.Output{Cmd: c}, err
	}
	return located.Run(l.ctx, nil)
}

// Account implements [Reader]. The answer is kept until [Local.ForgetAccounts].
func (l *Local) Account(database, key string) ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fields, ok := l.accounts[[2]string{database, key}]; ok || key == "" {
		return fields, nil
	}
	fields, err := FindAccount(l, database, key)
	if err != nil {
		return nil, err
	}
	if l.accounts == nil {
		l.accounts = map[[2]string][]string{}
	}
	l.accounts[[2]string{database, key}] = fields
	return fields, nil
}

// ForgetAccounts is for when a program has run that may have changed them.
func (l *Local) ForgetAccounts() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accounts = nil
}
