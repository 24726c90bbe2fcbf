// Package patient makes connections that give up only on silence, so that a download may take as long as it needs.
package patient

import (
	"context"
	"net"
	"time"
)

// Dial connects within the timeout. The connection then fails once nothing has moved in either direction for that
// long. A timeout of zero sets no limit.
func Dial(ctx context.Context, network, address string, timeout time.Duration) (net.Conn, error) {
	plain, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, network, address)
	if err != nil || timeout <= 0 {
		return plain, err
	}
	return conn{plain, timeout}, nil
}

type conn struct {
	net.Conn
	timeout time.Duration
}

func (c conn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // it fails only where the read will
	return c.Conn.Read(p)
}

// Write also gives more time to the read that is waiting on an idle connection.
func (c conn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}
