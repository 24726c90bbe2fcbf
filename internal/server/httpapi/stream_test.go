package httpapi

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/service"
)

// These tests run the real server over pipes that hold nothing, in a bubble whose clock moves only when all wait.

// pipes is a listener whose connections are made by dial.
type pipes struct {
	net.Listener
	accepted chan net.Conn
	close    func()
}

func (p pipes) Close() error { p.close(); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p.accepted; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// dial opens a connection and sends text on it.
func (p pipes) dial(t *testing.T, text string) net.Conn {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { ours.Close() })
	p.accepted <- theirs
	if _, err := io.WriteString(ours, text); err != nil {
		t.Fatal(err)
	}
	return ours
}

const follow = "GET /v1/reviews/r/run/events HTTP/1.1\r\nHost: localhost\r\n\r\n"

// serveQuietRun serves one run, which is under way and has nothing to tell.
func serveQuietRun(t *testing.T) (pipes, *api) {
	x := &execution{started: make(chan struct{}), run: &service.Run{}}
	close(x.started)
	a := newAPI(&registry{runs: map[string]*execution{"r": x}})
	accepted := make(chan net.Conn)
	listener := pipes{accepted: accepted, close: sync.OnceFunc(func() { close(accepted) })}
	server := newHTTPServer()
	server.Handler, server.BaseContext = a.handler(), func(net.Listener) context.Context { return t.Context() }
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return listener, a
}

// answer reads the head of a response.
func answer(t *testing.T, conn net.Conn) (status int, body io.Reader) {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // closing it would wait for the stream's end
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, response.Body
}

func TestStreamsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, _ := serveQuietRun(t)
		var last net.Conn
		for range maxStreams {
			last = listener.dial(t, follow)
			if status, _ := answer(t, last); status != http.StatusOK {
				t.Fatalf("a stream got %d", status)
			}
		}
		if status, _ := answer(t, listener.dial(t, follow)); status != http.StatusTooManyRequests {
			t.Errorf("one too many got %d", status)
		}
		last.Close()
		synctest.Wait()
		if status, _ := answer(t, listener.dial(t, follow)); status != http.StatusOK {
			t.Errorf("after one had left, the next got %d", status)
		}
	})
}

func TestAQuietStreamOutlivesEveryTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const beats = 100
		listener, _ := serveQuietRun(t)
		began, text := time.Now(), make([]byte, 3*(beats+1))
		_, body := answer(t, listener.dial(t, follow))
		if _, err := io.ReadFull(body, text); err != nil || string(text) != strings.Repeat(":\n\n", beats+1) || time.Since(began) != beats*heartbeat {
			t.Errorf("after %v: %v, %q", time.Since(began), err, text)
		}
	})
}

func TestAStreamThatIsNotReadLosesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, a := serveQuietRun(t)
		listener.dial(t, follow)
		time.Sleep(writeTime - time.Second)
		before := len(a.streams)
		time.Sleep(2 * time.Second)
		if after := len(a.streams); before != 1 || after != 0 {
			t.Errorf("there were %d streams, and then %d", before, after)
		}
	})
}

func TestAClientThatStallsIsDropped(t *testing.T) {
	for name, text := range map[string]string{
		"in the head": "POST /v1/reviews HTTP/1.1\r\n",
		"in the body": "POST /v1/reviews HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
		"when idle":   "GET /v1/capabilities HTTP/1.1\r\nHost: localhost\r\n\r\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			listener, a := serveQuietRun(t)
			conn := listener.dial(t, text)
			_ = conn.SetReadDeadline(time.Now().Add(3 * time.Minute))
			if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) || len(a.reviewing) > 0 {
				t.Errorf("%s: %v, with %d reviews under way", name, err, len(a.reviewing))
			}
		})
	}
}
