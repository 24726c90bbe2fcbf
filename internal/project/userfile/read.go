package userfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
)

const (
	// writerPatience is how long a named pipe may be without a writer.
	writerPatience = 5 * time.Second
	// maxStream bounds what is read from a pipe or a device, which may never end.
	maxStream = 256 << 20
)

// stream is a pipe or a device. It gives its content only once, and a run reads most files several times.
type stream struct {
	mu      sync.Mutex
	content []byte
	// deserted is true once a wait for a writer has been in vain, so that each host need not wait as long again.
	deserted bool
}

func (l *Loader) read(path string) (content []byte, err error) {
	if err := l.CheckPath(path); err != nil {
		return nil, err
	}
	l.Used.note(path)
	if info, statErr := os.Stat(path); statErr == nil && !info.Mode().IsRegular() && !info.IsDir() {
		s, _ := l.streams.LoadOrStore(path, &stream{})
		content, err = s.(*stream).read(l.context(), path)
	} else {
		content, err = os.ReadFile(path)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, diag.Errorf("", diag.Pos{}, "Unable to read '%s': %w", path, err)
	}
	return content, nil
}

func (l *Loader) context() context.Context {
	if l.Context == nil {
		return context.Background()
	}
	return l.Context
}

func (s *stream) read(ctx context.Context, path string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.content != nil {
		return s.content, nil
	}
	patience := writerPatience
	if s.deserted {
		patience /= 100
	}
	var content []byte
	opened, done := make(chan struct{}), make(chan error, 1)
	go func() {
		file, err := os.Open(path)
		if close(opened); err == nil {
			content, err = io.ReadAll(io.LimitReader(file, maxStream+1))
			file.Close()
		}
		done <- err
	}()
	for timeout := time.After(patience); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-opened:
			opened, timeout = nil, nil
		case <-timeout:
			// Left waiting, the reader would take what a later writer has for the next.
			if writer, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
				writer.Close()
			}
			s.deserted = true
			return nil, errors.New("it is a named pipe that nothing writes to")
		case err := <-done:
			if err != nil {
				return nil, err
			} else if len(content) > maxStream {
				return nil, fmt.Errorf("it is a pipe or a device that gives more than %d MiB", maxStream>>20)
			}
			s.content = content
			return content, nil
		}
	}
}
