package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/interrupt"
)

// During a pause Ctrl-C is read as a key. As a signal it would also end the other programs of a pipeline.
const ctrlC = '\x03'

var (
	errCtrlC = errors.New("Ctrl-C was pressed")
	errAbort = errors.New("user requested abort!") // playbooks match it
)

// hasKeyboard reports whether keys can be read here. A job in the background would be stopped for trying.
func (t *Terminal) hasKeyboard() bool {
	foreground, err := unix.IoctlGetInt(int(t.Stdin.Fd()), unix.TIOCGPGRP)
	return t.Far == nil && t.reading == nil && err == nil && foreground == unix.Getpgrp()
}

// Wait lets some time pass. At a terminal, Ctrl-C offers to go on early or to fail, and begun is told whether it does.
func (t *Terminal) Wait(ctx context.Context, d time.Duration, begun func(interruptible bool)) error {
	if !t.hasKeyboard() {
		begun(false)
		return interrupt.Sleep(ctx, d)
	}
	restore, err := setModes(int(t.Stdin.Fd()), singleKeys)
	if err != nil {
		return err
	}
	defer restore()
	begun(true)
	limited, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	if _, err := t.awaitKey(limited, string(ctrlC)); err != nil {
		<-limited.Done() // a terminal that is lost does not shorten the wait
		return ctx.Err()
	}
	return t.continueOrAbort(ctx)
}

// Interruptible calls ask, which calls [Terminal.Ask]. Meanwhile Ctrl-C offers to go on without an answer or to fail.
func (t *Terminal) Interruptible(ctx context.Context, ask func() error) error {
	if !t.hasKeyboard() {
		return ask()
	}
	restore, err := setModes(int(t.Stdin.Fd()), func(modes *unix.Termios) {
		modes.Lflag &^= unix.ISIG
		modes.Cc[unix.VEOL] = ctrlC
	})
	if err != nil {
		return err
	}
	defer restore()
	if err := ask(); !errors.Is(err, errCtrlC) {
		return err
	}
	if _, err := setModes(int(t.Stdin.Fd()), singleKeys); err != nil {
		return err
	}
	return t.continueOrAbort(ctx)
}

func singleKeys(modes *unix.Termios) {
	modes.Lflag &^= unix.ISIG | unix.ICANON | unix.ECHO
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
}

func (t *Terminal) continueOrAbort(ctx context.Context) error {
	defer t.Display.Asking()()
	fmt.Fprintln(t.Stderr, "Press 'C' to continue the play or 'A' to abort")
	key, err := t.awaitKey(ctx, "cCaA"+string(ctrlC))
	switch {
	case err != nil || key == 'c' || key == 'C':
		return err
	case key != ctrlC:
		return errAbort
	}
	// Whoever presses it twice wants the run to end, which a failure that is ignored or rescued would not bring about.
	if err := unix.Kill(unix.Getpid(), unix.SIGINT); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

// awaitKey drops what is typed until it is one of some keys. It leaves no read behind, which would take the input of
// whatever asks next.
func (t *Terminal) awaitKey(ctx context.Context, keys string) (byte, error) {
	const glance = 50 * time.Millisecond
	fd, key := int(t.Stdin.Fd()), make([]byte, 1)
	for ctx.Err() == nil {
		var readable unix.FdSet
		readable.Set(fd)
		limit := unix.NsecToTimeval(glance.Nanoseconds())
		if n, err := unix.Select(fd+1, &readable, nil, nil, &limit); n == 0 || errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return 0, err
		}
		if _, err := io.ReadFull(t.Stdin, key); err != nil || strings.IndexByte(keys, key[0]) >= 0 {
			return key[0], err
		}
	}
	return 0, ctx.Err()
}
