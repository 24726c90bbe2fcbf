package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/internal/run/ipc"
)

// grace is how long a child has to end by itself, once it has been told to.
const grace = 30 * time.Second

// errNotOrdered marks the loss of a child that had not been given its order, and so did nothing.
var errNotOrdered = errors.New("it did not start")

type order = ipc.Order[Request, Review]

// channels are what a child says after its hello.
type channels struct {
	frames *ipc.Reader
	// document waits for the whole of the answer.
	document func() []byte
}

// answer decodes the document that the last frame vouches for.
func (c channels) answer(end ipc.Frame, into any) error {
	if end.Kind != ipc.End || end.Sum != ipc.Sum(c.document()) {
		return errors.New("its answer is damaged")
	}
	return json.Unmarshal(c.document(), into)
}

// process is a running child, with this side's ends of its pipes.
type process struct {
	cmd                   *exec.Cmd
	order, frames, answer *os.File
}

// converse starts a child, gives it an order, and has listen take in what it says. The child has gone when converse
// returns. The end of ctx tells it to stop.
func (s *Service) converse(ctx context.Context, o order, listen func(channels) error) error {
	p, err := s.start()
	if err != nil {
		return fmt.Errorf("%w: %w", errNotOrdered, err)
	}
	defer p.closePipes()
	// The pipes are closed too, since a stray process may hold their other ends.
	kill := time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill(); p.closePipes() })
	defer kill.Stop()
	frames := ipc.NewReader(p.frames)
	if err = greeted(frames); err == nil {
		kill.Stop()
		o.Cancelled = ctx.Err() != nil
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			_ = json.NewEncoder(p.order).Encode(o) // a child that is gone shows in its frames
		}()
		defer context.AfterFunc(ctx, func() { kill.Reset(grace); <-sent; p.order.Close() })()
		listened := make(chan struct{})
		defer close(listened)
		go func() {
			select {
			case <-s.stop:
				_ = p.cmd.Process.Signal(ipc.StopSignal) // it may have ended
			case <-listened:
			}
		}()
		err = listen(channels{frames, p.readAnswer()})
	}
	if err != nil {
		_ = p.cmd.Process.Kill() // what cannot be followed must not go on working
	}
	kill.Reset(grace)
	p.order.Close()
	_ = p.cmd.Wait() // the frames say how it went, and the exit status only explains their absence
	if err != nil {
		return fmt.Errorf("%w (%v)", err, p.cmd.ProcessState)
	}
	return nil
}

func greeted(frames *ipc.Reader) error {
	switch hello, err := frames.Read(); {
	case err != nil || hello.Kind != ipc.Hello:
		return fmt.Errorf("%w as a service", errNotOrdered)
	case hello.Index != ipc.Version:
		return fmt.Errorf("%w: it speaks protocol %d, and this package speaks %d", errNotOrdered, hello.Index, ipc.Version)
	}
	return nil
}

func (s *Service) start() (*process, error) {
	binary, err := exec.LookPath(cmp.Or(s.Binary, "muster"))
	if err == nil {
		binary, err = filepath.Abs(binary) // or it would be looked for in the project
	}
	if err == nil {
		_, err = os.Stat(cmp.Or(s.Dir, ".")) // or the program would be blamed for a missing folder
	}
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(binary, ipc.Flag)}
	theirs := make([]*os.File, 3)
	var errs [3]error
	theirs[0], p.order, errs[0] = os.Pipe()
	p.frames, theirs[1], errs[1] = os.Pipe()
	p.answer, theirs[2], errs[2] = os.Pipe()
	p.cmd.Dir, p.cmd.Env, p.cmd.ExtraFiles = s.Dir, s.Env, theirs
	// In a session of its own it gets no signal from the caller's terminal, and can ask nothing there.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err = errors.Join(errs[:]...); err == nil {
		err = p.cmd.Start()
	}
	for _, f := range theirs {
		f.Close() // a nil file only returns an error
	}
	if err != nil {
		p.closePipes()
		return nil, err
	}
	return p, nil
}

// readAnswer reads in the background, so that the child never waits on that pipe while this side waits on the other.
func (p *process) readAnswer() func() []byte {
	read := sync.OnceValue(func() []byte {
		defer p.answer.Close()
		document, _ := io.ReadAll(io.LimitReader(p.answer, ipc.MaxAnswer)) // a part of it fails the checksum
		return document
	})
	go read()
	return read
}

func (p *process) closePipes() {
	p.order.Close()
	p.frames.Close()
	p.answer.Close()
}
