package launch

import (
	"os"
	"sync/atomic"
)

const (
	// A pipe is widened once it has carried so much. What is written must be more than any helper.
	bulkWritten, bulkRead = 16 << 20, 256 << 10
	// wideSize is the most that Linux lets an ordinary user ask for.
	wideSize = 1 << 20
	// maxWide keeps a process to a quarter of its user's allowance, past which Linux shrinks all their new pipes.
	maxWide = 16
)

var widened atomic.Int32

// A Pipe is one end of a pipe. It is widened once it has carried a large file, which then takes a sixteenth of the
// wake-ups on both sides.
type Pipe struct {
	file    *os.File
	carried atomic.Int64
}

// NewPipe returns a pipe for a file, which may be of any kind.
func NewPipe(f *os.File) *Pipe { return &Pipe{file: f} }

func (p *Pipe) Read(b []byte) (int, error) {
	n, err := p.file.Read(b)
	p.count(n, bulkRead)
	return n, err
}

func (p *Pipe) Write(b []byte) (int, error) {
	n, err := p.file.Write(b)
	p.count(n, bulkWritten)
	return n, err
}

func (p *Pipe) count(n int, bulk int64) {
	if total := p.carried.Add(int64(n)); total >= bulk && total-int64(n) < bulk && widened.Add(1) <= maxWide {
		p.control(func(fd uintptr) { resize(fd, wideSize) })
	}
}

// control lends the descriptor, which File.Fd would make block.
func (p *Pipe) control(use func(fd uintptr)) {
	if raw, err := p.file.SyscallConn(); err == nil {
		_ = raw.Control(use) // it fails only on a file that is closed
	}
}
