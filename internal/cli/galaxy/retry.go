package galaxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/httpclient"
)

// A request is tried so many times, with waits that double from firstWait unless the server names one.
const (
	maxAttempts = 7
	longestWait = 5 * time.Minute
)

// firstWait is a variable for the tests' sake.
var firstWait = time.Second

// refusal is an answer other than success.
type refusal struct {
	status             int
	reason, retryAfter string
}

func (r refusal) Error() string { return fmt.Sprintf("HTTP %d %s", r.status, r.reason) }

// isPassing reports whether a failure is one that a busy server or its proxy gets over. 520 is Cloudflare's.
func isPassing(err error) bool {
	refused, _ := errors.AsType[refusal](err)
	broken := []error{os.ErrDeadlineExceeded, io.ErrUnexpectedEOF, syscall.ECONNRESET, httpclient.ErrNoAnswer}
	return slices.Contains([]int{429, 502, 503, 504, 520}, refused.status) || slices.ContainsFunc(broken, func(e error) bool { return errors.Is(err, e) })
}

// persist repeats an attempt while its failure is a passing one.
func (s *Server) persist(ctx context.Context, attempt func() error) error {
	for tried := 1; ; tried++ {
		err := attempt()
		if !isPassing(err) || tried == maxAttempts || ctx.Err() != nil {
			return err
		}
		wait := firstWait<<(tried-1) + rand.N(firstWait) // so that a fleet does not come back all at once
		refused, _ := errors.AsType[refusal](err)
		if seconds, err := strconv.ParseUint(refused.retryAfter, 10, 31); err == nil {
			wait = time.Duration(seconds) * time.Second
		} else if date, err := http.ParseTime(refused.retryAfter); err == nil {
			wait = max(time.Until(date), 0)
		}
		if wait > longestWait {
			return fmt.Errorf("%w, and the server asks to wait for %s", err, wait.Round(time.Second))
		}
		s.Warn.Warnf(diag.Pos{}, "%v. Trying again in %s.", err, wait.Round(time.Second))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
