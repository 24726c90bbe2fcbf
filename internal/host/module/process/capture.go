package process

import (
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/fail"
)

// OutputLimit is the most that a program may print on each of its outputs. It leaves room for the other values in the
// largest message of the wire.
const OutputLimit = 250 << 20

// OutputDropped is the return value that marks the failure of a task whose output was too large to keep.
const OutputDropped = "output_dropped"

// TooMuchOutput is the failure of a program that went past [OutputLimit]. Its stage keeps failed_when from excusing it.
func TooMuchOutput() *fail.Error {
	return fail.Errorf("%w", diag.Errorf(diag.Result, diag.Pos{},
		"The command printed more than %d MiB, which is more than a result can hold. Redirect its output to a file.", OutputLimit>>20)).
		With(OutputDropped, true)
}

// Capture keeps a program's output whole, or past [OutputLimit] not at all. It takes whatever comes, so that the program
// is never stopped in the middle of its work. It is safe for several goroutines.
type Capture struct {
	mu     sync.Mutex
	chunks []string // not one buffer, whose growth would take several times the memory
	size   int64
}

func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += int64(len(p)); c.size > OutputLimit {
		c.chunks = nil
	} else {
		c.chunks = append(c.chunks, string(p))
	}
	return len(p), nil
}

// Len returns how much has come so far.
func (c *Capture) Len() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}

// Text returns all that has come, or else [TooMuchOutput].
func (c *Capture) Text() (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size > OutputLimit {
		return "", TooMuchOutput()
	}
	return strings.Join(c.chunks, ""), nil
}
