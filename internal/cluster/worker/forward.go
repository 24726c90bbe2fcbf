package worker

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/cluster/controller"
	"github.com/muster/muster/internal/cluster/job"
)

// forwarder makes packets of what a controller writes.
type forwarder struct {
	packets *gob.Encoder
	// root is the start of the paths in the worker's copy, which the console shows as the client has them.
	root []byte
	hear func(controller.Report)
	// held has, by descriptor, what cannot be passed on yet: the start of such a path, or of a report.
	held map[int][]byte
}

// forward passes on what comes through some pipes, of which the last has the reports, until that one ends. The others
// may stay open in a process that the run has left behind. What was written before a report goes first.
func forward(pipes map[int]*os.File, outputs []int, root string, to io.Writer, hear func(controller.Report)) error {
	f := &forwarder{gob.NewEncoder(to), []byte(root + "/"), hear, map[int][]byte{}}
	polled := make([]unix.PollFd, len(outputs))
	for i, fd := range outputs {
		polled[i] = unix.PollFd{Fd: int32(pipes[fd].Fd()), Events: unix.POLLIN}
	}
	// A read takes all that a pipe holds, so one more round gets whatever came before the end.
	buffer := make([]byte, 1<<20)
	for wait := -1; ; {
		if _, err := unix.Poll(polled, wait); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		for i, fd := range outputs {
			if polled[i].Revents == 0 {
				continue
			}
			n, err := pipes[fd].Read(buffer)
			if err != nil {
				polled[i].Fd = -1
			}
			if err := f.take(fd, buffer[:n]); err != nil {
				return err
			}
		}
		if wait == 0 {
			return errors.Join(f.send(1, f.held[1]), f.send(2, f.held[2]))
		} else if polled[len(polled)-1].Fd < 0 {
			wait = 0
		}
	}
}

func (f *forwarder) take(fd int, data []byte) error {
	switch data = append(f.held[fd], data...); fd {
	case controller.ReportsFD:
		return f.takeReports(data)
	case 1, 2:
		data, f.held[fd] = withoutRoot(data, f.root)
	}
	return f.send(fd, data)
}

func (f *forwarder) send(fd int, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return f.packets.Encode(job.Packet{Descriptor: fd, Data: data})
}

func (f *forwarder) takeReports(data []byte) error {
	for {
		line, rest, whole := bytes.Cut(data, []byte("\n"))
		if f.held[controller.ReportsFD] = data; !whole {
			return nil
		}
		var r controller.Report
		err := json.Unmarshal(line, &r)
		if f.hear(r); r.Question != nil {
			err = f.packets.Encode(job.Packet{Question: r.Question})
		}
		if data = rest; err != nil {
			return err
		}
	}
}

// withoutRoot takes a root, which ends in a slash, off the paths in some text. It holds back an end that may begin one.
func withoutRoot(text, root []byte) (done, held []byte) {
	for {
		before, after, found := bytes.Cut(text, root)
		if !found {
			break
		}
		done, text = append(append(done, before...), '/'), after
	}
	n := min(len(text), len(root)-1)
	for !bytes.HasSuffix(text, root[:n]) {
		n--
	}
	return append(done, text[:len(text)-n]...), bytes.Clone(text[len(text)-n:])
}
