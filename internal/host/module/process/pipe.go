package process

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// Outputs are the pipes that take a program's standard output and standard error.
type Outputs struct {
	pipes    [2]*outputPipe
	texts    [2]watched
	liveTurn sync.Mutex
	// silent says that the program's children have had their time to speak.
	silent bool
}

// Collect opens the pipes. What comes through them is also passed on to live, if that is set.
func Collect(live io.Writer) (o *Outputs, err error) {
	o = &Outputs{}
	for i := range o.pipes {
		o.texts[i].live, o.texts[i].turn = live, &o.liveTurn
		if o.pipes[i], err = collect(&o.texts[i]); err != nil {
			if i > 0 {
				_ = o.pipes[0].finish(time.Now()) // nothing has been written
			}
			return nil, err
		}
	}
	return o, nil
}

// Stdout returns the end to give the program as its standard output.
func (o *Outputs) Stdout() *os.File { return o.pipes[0].end }

// Stderr returns the end to give the program as its standard error.
func (o *Outputs) Stderr() *os.File { return o.pipes[1].end }

// hearOut waits until what the program has left in the background has been silent for a while.
func (o *Outputs) hearOut(ctx context.Context) {
	for ctx.Err() == nil && !o.silent {
		before, deadline := o.texts[0].Len()+o.texts[1].Len(), time.Now().Add(linger)
		o.pipes[0].await(deadline)
		o.pipes[1].await(deadline)
		o.silent = o.texts[0].Len()+o.texts[1].Len() == before || max(o.texts[0].Len(), o.texts[1].Len()) > OutputLimit
	}
}

// Finish returns what was printed, once the program has ended. It does not wait long for a daemon that holds a pipe.
func (o *Outputs) Finish() (stdout, stderr string, err error) {
	deadline := time.Now()
	if !o.silent {
		deadline = deadline.Add(linger)
	}
	err = cmp.Or(o.pipes[0].finish(deadline), o.pipes[1].finish(deadline))
	stdout, lost := o.texts[0].Text()
	stderr, alsoLost := o.texts[1].Text()
	return stdout, stderr, cmp.Or(err, lost, alsoLost)
}

// An outputPipe takes one of a program's outputs.
type outputPipe struct {
	pipe, end *os.File
	done      chan struct{}
	err       error
}

// collect returns a pipe whose content goes to w.
func collect(w io.Writer) (*outputPipe, error) {
	pipe, end, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &outputPipe{pipe: pipe, end: end, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		defer pipe.Close()
		if _, o.err = io.Copy(w, pipe); errors.Is(o.err, os.ErrDeadlineExceeded) {
			// If w was slow, the program's last words are still in the pipe. One large read empties it.
			rest := make([]byte, 1<<20)
			_ = pipe.SetReadDeadline(time.Now().Add(linger / 50))
			n, _ := pipe.Read(rest)
			_, o.err = w.Write(rest[:n])
		}
	}()
	return o, nil
}

// await waits, once the program has ended, for the end of the content, or until a deadline if a daemon holds the pipe.
func (o *outputPipe) await(deadline time.Time) {
	o.end.Close()
	select {
	case <-o.done:
	case <-time.After(time.Until(deadline)):
	}
}

// finish is [outputPipe.await], and then stops reading.
func (o *outputPipe) finish(deadline time.Time) error {
	o.end.Close()
	_ = o.pipe.SetReadDeadline(deadline) // fails only where the pipe has already ended
	<-o.done
	return o.err
}

// watched is a [Capture] that passes what it keeps on to whoever is watching.
type watched struct {
	Capture
	live io.Writer
	turn *sync.Mutex
}

func (w *watched) Write(p []byte) (int, error) {
	if w.live != nil && len(p) > 0 && w.Len() < OutputLimit {
		w.turn.Lock()
		defer w.turn.Unlock()
		_, _ = w.live.Write(p) // losing the watcher must not disturb the program
	}
	return w.Capture.Write(p)
}
