package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
)

type proxy struct {
	address
	login urlcreds.Login
}

// proxyVariable lets the name in lower case decide, even where it is empty.
func (c *Client) proxyVariable(name string) string {
	for _, spelling := range []string{name, strings.ToUpper(name), title(name)} {
		if text, ok := c.lookupEnv(spelling); ok {
			return text
		}
	}
	return ""
}

// proxyFor returns nil for a direct connection. As in Python, loopback is not exempt, and no_proxy holds only the ends
// of names, or a lone star.
func (c *Client) proxyFor(target address) (*proxy, error) {
	text, exempt := c.proxyVariable(target.scheme+"_proxy"), strings.ToLower(c.proxyVariable("no_proxy"))
	if text == "" || exempt == "*" || c.NoProxy || c.Socket != "" {
		return nil, nil
	}
	for end := range strings.SplitSeq(exempt, ",") {
		end = "." + strings.TrimLeft(strings.TrimSpace(end), ".")
		covers := func(name string) bool { return strings.HasSuffix("."+strings.ToLower(name), end) }
		if end != "." && (covers(target.host()) || covers("["+target.host()+"]") || covers(target.authority)) {
			return nil, nil
		}
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	at, login, err := parseAddress(text)
	if err != nil || !strings.HasPrefix(at.scheme, "http") {
		return nil, fmt.Errorf("%s_proxy is not the URL of an HTTP proxy", target.scheme)
	}
	return &proxy{at, login}, nil
}

func (p proxy) authorize(header http.Header) {
	if p.login != "" {
		header.Set("Proxy-Authorization", Basic(p.login.Decoded()))
	}
}

// connect returns the connection on which to send a request for target.
func (c *Client) connect(ctx context.Context, target address, via *proxy) (net.Conn, error) {
	if via == nil {
		return c.open(ctx, target, target.scheme == "https")
	}
	var conn net.Conn
	var err error
	if target.scheme == "https" {
		conn, err = c.tunnel(ctx, target, *via)
	} else {
		conn, err = c.open(ctx, via.address, via.scheme == "https")
	}
	if err != nil {
		return nil, fmt.Errorf("proxyconnect %s: %w", via.authority, err)
	} else if target.scheme == "https" {
		return c.secure(ctx, conn, target.host())
	}
	return conn, nil
}

func (c *Client) open(ctx context.Context, at address, withTLS bool) (net.Conn, error) {
	conn, err := c.dial(ctx, at.hostPort())
	if err != nil || !withTLS {
		return conn, err
	}
	return c.secure(ctx, conn, at.host())
}

// tunnel speaks plainly even to https_proxy=https://..., as Python does, for that is how many write a plain proxy. It
// keeps the credentials back until it knows that the proxy is one, and uses TLS if it is not.
func (c *Client) tunnel(ctx context.Context, target address, via proxy) (net.Conn, error) {
	if via.scheme == "http" {
		return c.askForTunnel(ctx, target, via, false)
	}
	conn, err := c.askForTunnel(ctx, target, proxy{address: via.address}, false)
	wantsTLS := errors.Is(err, ErrNoAnswer) || errors.Is(err, refusedTunnel(http.StatusBadRequest))
	if !wantsTLS && via.login == "" {
		return conn, err
	}
	if err == nil {
		conn.Close()
	}
	return c.askForTunnel(ctx, target, via, wantsTLS)
}

type refusedTunnel int

func (r refusedTunnel) Error() string {
	return fmt.Sprintf("Tunnel connection failed: %d %s", int(r), http.StatusText(int(r)))
}

func (c *Client) askForTunnel(ctx context.Context, target address, via proxy, withTLS bool) (net.Conn, error) {
	conn, err := c.open(ctx, via.address, withTLS)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Host": {target.hostPort()}}
	via.authorize(header)
	head, err := formatHead(http.MethodConnect, target.hostPort(), header)
	if err == nil {
		_, err = conn.Write(head)
	}
	var response *Response
	if err == nil {
		response, err = readResponse(conn, http.MethodHead) // the server is silent until it is greeted, so nothing is read ahead
	}
	if err == nil && response.Status != http.StatusOK {
		err = refusedTunnel(response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
