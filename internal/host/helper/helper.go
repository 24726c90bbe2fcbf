// Package helper is the program that muster runs on a host: it serves calls on its standard input and output until
// they end, and starts further helpers, as other users or with more modules.
package helper

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/host/external"
	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/native/catalog"
	"github.com/muster/muster/internal/host/runlock"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// Wanted reports whether this program was started to do a helper's work, which [Main] does.
func Wanted() bool {
	return len(os.Args) > 2 && os.Args[1] == launch.Flag || filepath.Base(os.Args[0]) == AskpassName
}

// Main is the whole of a helper that has the given modules and, unless that is nil, can take runs back. It returns the
// exit status.
func Main(modules module.Catalog, undo journal.UndoServer) int {
	var err error
	switch {
	case !Wanted():
		err = fmt.Errorf("this program is started by muster, and has no use on its own")
	case filepath.Base(os.Args[0]) == AskpassName:
		err = askpass(os.Args, os.Stdout)
	default:
		err = serve(append(slices.Clip(modules), execModule()), undo, launch.Role(os.Args[2]))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "muster-helper:", err)
		return 1
	}
	return 0
}

type helper struct {
	modules  module.Catalog
	undo     journal.UndoServer
	self     *os.File // its own program
	nameless bool     // its file has been unlinked
	foreign  external.Runner
	places   chan struct{} // one for each call that runs, since a whole fleet may delegate to this host
	role     launch.Role
	session  *session
	dir      string // where tasks start, by name, since a task may put another folder in its place
}

func serve(modules module.Catalog, undo journal.UndoServer, role launch.Role) error {
	// Most calls take microseconds, less than it costs to wake another thread for them.
	runtime.GOMAXPROCS(1)
	self, err := openSelf()
	if err != nil {
		return err
	}
	h := &helper{role: role, session: newSession(role), modules: modules, undo: undo, self: self, nameless: adopt(self), places: make(chan struct{}, launch.Affordable())}
	if args := os.Args[3:]; len(args) == 2 && args[0] == launch.Keep {
		_ = h.keep(args[1]) // a cache that is full or read-only costs only time
	}
	h.dir, _ = os.Getwd() // a folder that is gone has no name
	stream, err := takeStream()
	if err != nil {
		return err
	}
	if !awaitRun(stream) {
		return nil
	}
	limit, err := h.serve(stream)
	if limit > 0 {
		return h.rest(stream, limit)
	}
	return err
}

// serve works for one run, and returns how long that has asked the helper to wait for the next.
func (h *helper) serve(stream io.ReadWriter) (rest time.Duration, err error) {
	defer h.foreign.Close()
	ctx, stop := interrupt.Context()
	defer stop()
	names := []string{external.Module, journal.Module}
	if h.undo != nil {
		names = append(names, journal.UndoModule)
	}
	for _, spec := range h.modules {
		names = append(names, spec.Name)
	}
	if _, err := fmt.Fprintln(stream, launch.Greeting, wire.Greet(names)); err != nil {
		return 0, err
	}
	defer journal.Sync()
	if h.role == launch.Job {
		return 0, h.serveJob(ctx, stream)
	}
	return wire.Serve(ctx, stream, h), nil
}

// openSelf returns the program's own file, which from here on may have no name.
func openSelf() (*os.File, error) {
	if os.Args[len(os.Args)-1] == launch.RemoveSelf {
		defer os.Remove(os.Args[0])
		return os.Open(os.Args[0])
	}
	if os.Args[0] == launch.StubDescriptor {
		_ = os.WriteFile("/proc/self/comm", []byte("muster-helper"), 0) // or ps would call it "4"
		syscall.CloseOnExec(4)
		return os.NewFile(4, "muster-helper"), nil
	}
	return os.Open(os.Args[0])
}

// adopt reports whether the program's file has no name. Root makes such a file its own, in case it was lent.
func adopt(self *os.File) (nameless bool) {
	var st unix.Stat_t
	if unix.Fstat(int(self.Fd()), &st) != nil || st.Nlink > 0 {
		return false
	}
	if os.Geteuid() == 0 && st.Uid != 0 {
		// The lender may be starting a job from it, so it must be runnable throughout; and until it is root's, the lender
		// could change the mode again. Where the file system refuses, the kernel still lets no one write to what runs.
		_, _, _ = self.Chmod(0o555), self.Chown(0, 0), self.Chmod(0o555)
	}
	return true
}

// stream is the way to the controller.
type stream struct {
	io.Reader
	io.Writer
	fds [2]int
}

// takeStream moves the stream off descriptors 0 and 1, where a child could read it or a daemon hold it open.
func takeStream() (*stream, error) {
	// Nor may a child inherit what the helper's own caller left open, such as a lock.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	var fds [2]int
	var ends [2]*launch.Pipe
	for std := range ends {
		fd, err := unix.FcntlInt(uintptr(std), unix.F_DUPFD_CLOEXEC, 3)
		if err == nil {
			err = unix.SetNonblock(fd, true) // so that waiting for it holds no thread
		}
		if err == nil {
			err = unix.Dup2(2, std)
		}
		if err != nil {
			return nil, fmt.Errorf("moving descriptor %d: %w", std, err)
		}
		fds[std], ends[std] = fd, launch.NewPipe(os.NewFile(uintptr(fd), "stream"))
	}
	return &stream{bufio.NewReaderSize(ends[0], 8<<10), ends[1], fds}, nil
}

func (h *helper) Run(ctx context.Context, call *wire.Call) *wire.Result {
	if call.Module == runlock.Module {
		return runlock.Serve(call)
	}
	if call.Module == journal.Module { // a timer must be extended however busy the helper is
		return journal.Serve(ctx, call)
	}
	select {
	case h.places <- struct{}{}:
		defer func() { <-h.places }()
	case <-ctx.Done():
		return nil
	}
	call.Dir = cmp.Or(call.Dir, h.dir)
	if call.Job != nil {
		return logged(ctx, call, h.startJob)
	}
	return logged(ctx, call, h.execute)
}

// longCall is the time after which a call has shown that the helper has use for every processor.
const longCall = 200 * time.Millisecond

func (h *helper) execute(ctx context.Context, call *wire.Call) *wire.Result {
	defer time.AfterFunc(longCall, runtime.SetDefaultGOMAXPROCS).Stop()
	if call.Module == external.Module {
		return journal.Run(ctx, call, true, h.foreign.Run)
	}
	if call.Module == journal.UndoModule && h.undo != nil {
		result, _ := h.undo(ctx, call) // only a job has more to do
		return result
	}
	if call.Module != ExecModule && catalog.Find(call.Module) == nil {
		h.session.watchNetwork()
	}
	return journal.Run(ctx, call, false, h.modules.Run)
}

func (h *helper) Stale() bool { return h.session.stale() }

func (h *helper) Launch(ctx context.Context, l *wire.Launch) (io.ReadWriteCloser, string, error) {
	spec := &launch.Spec{Argv: l.Argv, Become: l.Become, Folders: l.Folders, Timeout: l.Timeout, Role: launch.Serve, Cache: l.Cache}
	if l.Become.Method != "" {
		spec.Terminal = launch.Private
	}
	if l.Become.Method != "" || h.role == launch.Become {
		spec.Role = launch.Become
	}
	if unix.Access(h.dir, unix.X_OK) == nil {
		spec.Dir = h.dir
	}
	if len(l.Image) > 0 {
		spec.Image = launch.ImageOf(l.Image, l.Packing)
	}
	child, err := h.start(ctx, spec)
	if err != nil {
		return nil, "", err
	}
	return child, child.Greeting, nil
}

// start lends the new helper this one's file if that has no name, and else feeds it a copy through a pipe, so that no
// one runs a file which another account could replace.
func (h *helper) start(ctx context.Context, spec *launch.Spec) (_ *launch.Process, err error) {
	if spec.Image == nil {
		spec.Lend = h.nameless
		if spec.Image, err = launch.ReadImage(h.self); err != nil {
			return nil, err
		}
	}
	return launch.Start(ctx, spec)
}
