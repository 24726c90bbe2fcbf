package httpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
)

// transfer is a download by passive FTP (RFC 959 and 2428). After a command has failed, the rest do nothing.
type transfer struct {
	control *textproto.Conn
	data    net.Conn
	err     error
}

func (c *Client) ftp(ctx context.Context, r *Request, target address) (*Response, error) {
	conn, err := c.dial(ctx, target.hostPort())
	if err != nil {
		return nil, err
	}
	t := &transfer{control: textproto.NewConn(conn)}
	t.expect(2)
	if code, _ := t.ask(0, "USER", cmp.Or(r.Username, "anonymous")); code/100 != 2 {
		t.ask(2, "PASS", cmp.Or(r.Password, "anonymous@"))
	}
	parts := strings.Split(target.resource, "/")
	for _, dir := range parts[:len(parts)-1] {
		if dir != "" {
			t.ask(2, "CWD", urlcreds.Unescape(dir))
		}
	}
	t.ask(2, "TYPE", "I")
	// The host that a server names for the data is ignored: behind NAT it is wrong, and it could be anyone's.
	host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	if port := t.passivePort(host); t.err == nil {
		t.data, t.err = c.dialPatiently(ctx, "tcp", net.JoinHostPort(host, port))
	}
	verb, name := "RETR", urlcreds.Unescape(parts[len(parts)-1])
	if name == "" {
		verb = "LIST"
	}
	_, reply := t.ask(1, verb, name)
	if t.err != nil {
		t.Close()
		return nil, fmt.Errorf("ftp error: %w", t.err)
	}
	header := http.Header{}
	if size := 0; scanAfter(reply, "(", "%d bytes", &size) {
		header.Set("Content-Length", strconv.Itoa(size))
	}
	return &Response{Status: http.StatusOK, Header: header, Body: t}, nil
}

// expect reads a reply whose code starts with a digit, or any reply for 0.
func (t *transfer) expect(class int) (code int, reply string) {
	if t.err == nil {
		code, reply, t.err = t.control.ReadResponse(class)
	}
	return code, reply
}

func (t *transfer) ask(class int, verb, operand string) (code int, reply string) {
	if strings.ContainsAny(operand, "\r\n") {
		t.err = errors.New("a name holds a line break")
	} else if t.err == nil {
		t.err = t.control.PrintfLine("%s", strings.TrimSuffix(verb+" "+operand, " "))
	}
	return t.expect(class)
}

func (t *transfer) passivePort(host string) string {
	var skipped, high, low int
	if strings.Contains(host, ":") {
		if _, reply := t.ask(2, "EPSV", ""); scanAfter(strings.TrimRight(reply, "|)."), "|", "%d", &low) {
			return strconv.Itoa(low)
		}
	} else if _, reply := t.ask(2, "PASV", ""); strings.Count(reply, ",") >= 5 {
		numbers := strings.Split(reply, ",")
		if _, err := fmt.Sscanf(strings.Join(numbers[len(numbers)-3:], ","), "%d,%d,%d", &skipped, &high, &low); err == nil {
			return strconv.Itoa(high<<8 + low)
		}
	}
	t.err = cmp.Or(t.err, errors.New("the server named no port for the data"))
	return ""
}

// scanAfter reads a number from what follows the last mark in a reply.
func scanAfter(reply, mark, format string, n *int) bool {
	_, err := fmt.Sscanf(reply[strings.LastIndex(reply, mark)+1:], format, n)
	return err == nil
}

// Read ends with an error unless the server says that it has sent everything.
func (t *transfer) Read(p []byte) (n int, err error) {
	if t.err != nil {
		return 0, t.err
	}
	if n, err = t.data.Read(p); errors.Is(err, io.EOF) {
		t.data.Close()
		if t.expect(2); errors.Is(t.err, io.EOF) {
			t.err = io.ErrUnexpectedEOF
		}
		t.err = cmp.Or(t.err, io.EOF)
		return n, t.err
	}
	return n, err
}

func (t *transfer) Close() error {
	if t.data != nil {
		t.data.Close()
	}
	return t.control.Close()
}
