package wire

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

type runner func(ctx context.Context, call *Call) any

func (r runner) Run(ctx context.Context, call *Call) *Result {
	return &Result{Values: value.DictOf("answer", r(ctx, call))}
}

func (runner) Launch(context.Context, *Launch) (io.ReadWriteCloser, string, error) {
	return nil, "", errors.New("no")
}

func (runner) Stale() bool { return false }

// lagging delays what is written, and counts it.
type lagging struct {
	net.Conn
	lag  time.Duration
	sent atomic.Int64
}

func (l *lagging) Write(p []byte) (int, error) {
	time.Sleep(l.lag)
	l.sent.Add(int64(len(p)))
	return l.Conn.Write(p)
}

// connect runs a test on a simulated clock, with a helper whose every round trip takes a second.
func connect(t *testing.T, run runner, test func(t *testing.T, c *Client, up *lagging)) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		up := &lagging{Conn: near, lag: time.Second}
		go Serve(t.Context(), far, run)
		test(t, NewClient(up, 24*time.Hour), up)
		near.Close()
		time.Sleep(time.Hour)
	})
}

func ask(t *testing.T, c *Client, calls ...*Call) (answers []any) {
	t.Helper()
	if err := c.Run(t.Context(), calls, func(r *Result) { answers = append(answers, r.Values.At("answer")) }); err != nil {
		t.Fatal(err)
	}
	return answers
}

func payload(content []byte) Payload {
	return Payload{Size: int64(len(content)), Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }}
}

// echo sends back every payload, if the call wants a download.
func echo(_ context.Context, call *Call) any {
	for _, p := range call.Payloads {
		if call.Download == nil {
			break
		}
		r, err := p.Open()
		if err == nil {
			_, err = io.Copy(call.Download, r)
		}
		if err != nil {
			return err.Error()
		}
	}
	return call.Module
}

func TestBatchWithSmallPayloadsTakesOneRoundTrip(t *testing.T) {
	connect(t, echo, func(t *testing.T, c *Client, _ *lagging) {
		start, back := time.Now(), &bytes.Buffer{}
		got := ask(t, c, &Call{Module: "a"}, &Call{Module: "b", Payloads: []Payload{payload([]byte("small"))}, Download: back}, &Call{Module: "c"})
		if !slices.Equal(got, []any{"a", "b", "c"}) || back.String() != "small" || time.Since(start) != time.Second {
			t.Fatalf("got %v and %q after %s", got, back, time.Since(start))
		}
	})
}

func TestLargePayloadTravelsOnlyWhenOpened(t *testing.T) {
	connect(t, echo, func(t *testing.T, c *Client, up *lagging) {
		content := make([]byte, 3*window)
		rand.Read(content)
		call := &Call{Payloads: []Payload{payload(content)}}
		if ask(t, c, call); up.sent.Load() > 100 {
			t.Fatalf("%d bytes were sent", up.sent.Load())
		}
		back := &bytes.Buffer{}
		call.Download = back
		if ask(t, c, call); !bytes.Equal(back.Bytes(), content) {
			t.Fatal("the content changed on its way")
		}
	})
}

func TestManyPayloadsAreReadAhead(t *testing.T) {
	connect(t, echo, func(t *testing.T, c *Client, _ *lagging) {
		var want []byte
		back := &bytes.Buffer{}
		call := &Call{Download: back}
		for i := range 1000 {
			content := bytes.Repeat([]byte{byte(i)}, 1000)
			call.Payloads, want = append(call.Payloads, payload(content)), append(want, content...)
		}
		start := time.Now()
		if ask(t, c, call); !bytes.Equal(back.Bytes(), want) || time.Since(start) > 50*time.Second {
			t.Fatalf("%d of %d bytes after %s", back.Len(), len(want), time.Since(start))
		}
	})
}

func TestUnreadablePayloadIsAnErrorAndNotAnEnd(t *testing.T) {
	connect(t, echo, func(t *testing.T, c *Client, _ *lagging) {
		broken := Payload{Size: 1, Open: func() (io.ReadCloser, error) { return nil, errors.New("gone") }}
		if got := ask(t, c, &Call{Payloads: []Payload{broken}, Download: io.Discard}); got[0] != "gone" {
			t.Fatalf("got %v", got)
		}
	})
}

func TestCancelling(t *testing.T) {
	run := func(ctx context.Context, call *Call) any {
		switch call.Module {
		case "polite":
			<-ctx.Done()
		case "stuck":
			time.Sleep(time.Minute)
		}
		return "done"
	}
	connect(t, run, func(t *testing.T, c *Client, _ *lagging) {
		for module, stuck := range map[string]bool{"polite": false, "stuck": true} {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			err := c.Run(ctx, []*Call{{Module: module}, {}}, func(*Result) { t.Error("a result was delivered") })
			if !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrStuck) != stuck {
				t.Errorf("%s: got %v", module, err)
			}
			if got := ask(t, c, &Call{}); got[0] != "done" {
				t.Errorf("after %s: got %v", module, got)
			}
		}
	})
}

func TestWhatCannotBeEncodedFailsOneCall(t *testing.T) {
	connect(t, func(context.Context, *Call) any { return value.Omit }, func(t *testing.T, c *Client, _ *lagging) {
		err := c.Run(t.Context(), []*Call{{Args: value.DictOf("a", &value.Template{})}}, nil)
		if diag.Locate(err, "", diag.Pos{}).Stage != diag.Payload {
			t.Errorf("got %v", err)
		}
		var got *Result
		if err := c.Run(t.Context(), []*Call{{}}, func(r *Result) { got = r }); err != nil || got.Stage != diag.Result {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestSilentHelperIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		err := NewClient(near, 2*time.Minute).Run(t.Context(), []*Call{{}}, nil)
		if err == nil || !strings.Contains(err.Error(), "silent for 2m") {
			t.Errorf("got %v", err)
		}
		near.Close()
		time.Sleep(time.Hour)
	})
}

// scripted is a helper that says a fixed thing once it has been sent something.
type scripted struct {
	asked chan struct{}
	says  io.Reader
}

func (s scripted) Read(p []byte) (int, error) {
	<-s.asked
	return s.says.Read(p)
}

func (s scripted) Write([]byte) (int, error) {
	close(s.asked)
	return 0, io.ErrClosedPipe
}

func against(says []byte) error {
	c := NewClient(scripted{make(chan struct{}), bytes.NewReader(says)}, time.Hour)
	return c.Run(context.Background(), []*Call{{Payloads: []Payload{payload(nil)}}}, func(*Result) {})
}

func frame(kind byte, body ...byte) []byte {
	var m mux
	m.enqueue(kind, 1, body)
	return m.queue
}

func TestHostileHelper(t *testing.T) {
	for name, says := range map[string][]byte{
		"text":             []byte("Welcome to the machine\n"),
		"huge frame":       {frameData, 0, 0, 0, 1, 0xff, 0xff, 0xff, 0xff},
		"huge message":     frame(frameData, byte(kindResult), 0xff, 0xff, 0xff, 0xff),
		"opens a channel":  frame(frameOpen),
		"false credit":     frame(frameCredit, 0x7f, 0, 0, 0),
		"unoffered file":   frame(frameData, byte(kindWant), 0, 0, 0, 2, 1, 1),
		"unasked download": frame(frameData, byte(kindDownload), 0, 0, 0, 1, 'x'),
		"result is a list": frame(frameData, byte(kindResult), 0, 0, 0, 6, tagList, 0, 0, 0, 0, 0),
		"no result":        frame(frameEnd),
	} {
		if err := against(says); !errors.Is(err, ErrProtocol) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSenderCannotExceedTheWindow(t *testing.T) {
	m := newMux(nil, nil)
	m.open()
	for sent := 0; m.receive(frameData, 1, make([]byte, maxFrame)) == nil; {
		if sent += maxFrame; sent > window {
			t.Fatal("more than a window was buffered")
		}
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(frame(frameData, resultMessage(&Result{})...))
	f.Add(frame(frameData, byte(kindWant), 0, 0, 0, 2, 0, 1))
	f.Fuzz(func(t *testing.T, says []byte) {
		if err := against(says); err == nil && !bytes.Contains(says, []byte{byte(kindResult)}) {
			t.Fatal("a call succeeded without a result")
		}
	})
}
