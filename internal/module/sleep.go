package module

import "time"

// Sleep waits, unless the task is cancelled first.
func (r *Reader) Sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}
