package httpclient

import (
	"context"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// dial tries each address of a host in turn.
func (c *Client) dial(ctx context.Context, hostPort string) (conn net.Conn, err error) {
	if c.Socket != "" {
		return c.dialPatiently(ctx, "unix", c.Socket)
	}
	host, port, _ := net.SplitHostPort(hostPort)
	for _, address := range c.resolve(ctx, host) {
		if conn, err = c.dialPatiently(ctx, "tcp", net.JoinHostPort(address, port)); err == nil {
			break
		}
	}
	return conn, err
}

// resolve asks the system, as Python does, and otherwise leaves the name to Go. A static program has none of NSS's
// sources but files and DNS, and Go's resolver goes on for seconds with a hosts file that the last task has changed.
func (c *Client) resolve(ctx context.Context, host string) (addresses []string) {
	if _, err := netip.ParseAddr(host); err != nil && host != "localhost" && !strings.HasPrefix(host, "-") && runtime.GOOS == "linux" {
		out, _ := exec.CommandContext(ctx, "getent", "ahosts", host).Output() // where it fails, Go says why
		for line := range strings.Lines(string(out)) {
			first, _, _ := strings.Cut(line, " ")
			if _, err := netip.ParseAddr(first); err == nil && !slices.Contains(addresses, first) {
				addresses = append(addresses, first)
			}
		}
	}
	if addresses == nil {
		return []string{host}
	}
	return addresses
}

func (c *Client) dialPatiently(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: c.Timeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return idleTimeoutConn{conn, c.Timeout, context.AfterFunc(ctx, func() { conn.Close() })}, nil
}

// idleTimeoutConn gives up only on silence, so that a download may take as long as it needs. It ends with its context.
type idleTimeoutConn struct {
	net.Conn
	timeout time.Duration
	release func() bool
}

func (c idleTimeoutConn) renew() {
	if c.timeout > 0 {
		_ = c.SetDeadline(time.Now().Add(c.timeout)) // it fails only where the read or write will
	}
}

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	c.renew()
	return c.Conn.Read(p)
}

func (c idleTimeoutConn) Write(p []byte) (int, error) {
	c.renew()
	return c.Conn.Write(p)
}

func (c idleTimeoutConn) Close() error {
	c.release()
	return c.Conn.Close()
}
