package relay

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// server is a relay.
type server struct {
	here     Place
	open     func(connection.Options) fleet.Fleet
	payloads payloads

	sending sync.Mutex
	encoder *gob.Encoder
	out     *bufio.Writer
	// broken has the first failure to answer.
	broken chan error

	running sync.Map // of a request's id to what cancels it
}

// served is one of the controller's fleets.
type served struct {
	fleet.Fleet
	theirs Place
}

// Serve carries out the requests that it reads, on the fleets that open gives, until either stream ends. What is still
// under way then must end with the process.
func Serve(in io.Reader, out io.Writer, here Place, open func(connection.Options) fleet.Fleet) error {
	s := &server{here: here, open: open, out: bufio.NewWriterSize(out, 64<<10), broken: make(chan error, 1)}
	s.encoder = gob.NewEncoder(s.out)
	go func() { s.fail(s.receive(gob.NewDecoder(in))) }()
	if err := <-s.broken; !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return nil
}

func (s *server) fail(err error) {
	select {
	case s.broken <- err:
	default:
	}
}

func (s *server) send(message *frame) { s.encode(message, true) }

// encode without flush is for a frame that another is about to follow. Each write costs the link a commit.
func (s *server) encode(message *frame, flush bool) {
	s.sending.Lock()
	defer s.sending.Unlock()
	err := s.encoder.Encode(message)
	if err == nil && flush {
		err = s.out.Flush()
	}
	if err != nil {
		s.fail(err)
	}
}

func (s *server) receive(decoder *gob.Decoder) error {
	fleets := map[int]*served{}
	for {
		message := &frame{}
		if err := decoder.Decode(message); err != nil {
			return err
		}
		switch hosts := fleets[message.Fleet]; message.Kind {
		case kindOpen:
			fleets[message.Fleet] = s.openFleet(message.Fleet, message.Open)
		case kindContent, kindContentEnd:
			s.payloads.receive(message)
		case kindCancel:
			if cancel, ok := s.running.Load(message.ID); ok {
				cancel.(context.CancelFunc)()
			}
		default:
			ctx, cancel := context.WithCancel(context.Background())
			s.running.Store(message.ID, cancel)
			go func() {
				defer cancel()
				defer s.running.Delete(message.ID)
				output, err := s.do(ctx, hosts, message)
				s.send(&frame{Kind: kindDone, ID: message.ID, Output: output, Failure: connection.FailureOf(err)})
			}()
		}
	}
}

func (s *server) openFleet(number int, given *opening) *served {
	options := connection.Options{Presence: given.Presence, Wide: given.Wide}
	if given.Trace {
		options.Trace = func(host, line string) { s.send(&frame{Kind: kindTrace, Fleet: number, Host: host, Text: line}) }
	}
	if options.Presence != nil {
		options.Presence.Tell = func(message string) { s.send(&frame{Kind: kindTell, Fleet: number, Text: message}) }
	}
	return &served{s.open(options), given.Place}
}

func (s *server) do(ctx context.Context, hosts *served, r *frame) (*connection.Output, error) {
	if r.Kind == kindClose {
		hosts.Close()
		return nil, nil
	}
	to := r.Target.seenFrom(s.here, hosts.theirs)
	switch r.Kind {
	case kindReset:
		hosts.Reset(ctx, to)
		return nil, nil
	case kindRaw:
		var live io.Writer
		if r.Live {
			live = s.writer(kindLive, r.ID, 0)
		}
		output, err := hosts.Raw(ctx, to, r.Text, r.Data, live)
		return &output, err
	}
	calls, err := s.calls(ctx, r)
	if err != nil {
		return nil, err
	}
	deliver := func(i int, result *wire.Result) {
		s.encode(&frame{Kind: kindResult, ID: r.ID, Call: i, Data: wire.EncodeResult(result)}, i < len(calls)-1)
	}
	if r.Kind == kindCall {
		return nil, hosts.Call(ctx, to, calls, deliver)
	}
	result, err := hosts.Start(ctx, to, calls[0], r.Limit)
	if err == nil {
		deliver(0, result)
	}
	return nil, err
}

// calls reads those of a request, and joins their streams to the controller's.
func (s *server) calls(ctx context.Context, r *frame) ([]*wire.Call, error) {
	calls, err := wire.DecodeCalls(r.Data)
	for i, call := range calls {
		if call.Download != nil {
			call.Download = s.writer(kindDownload, r.ID, i)
		}
		if call.Live != nil {
			call.Live = s.writer(kindLive, r.ID, i)
		}
		for j, p := range call.Payloads {
			want := func(ticket int) { s.send(&frame{Kind: kindWant, ID: r.ID, Call: i, Payload: j, Ticket: ticket}) }
			if p.Open == nil {
				call.Payloads[j].Open = func() (io.ReadCloser, error) { return s.payloads.open(ctx, p, want) }
			}
		}
	}
	return calls, err
}

func (s *server) writer(k kind, id, call int) io.Writer {
	return writerFunc(func(data []byte) (int, error) {
		s.send(&frame{Kind: k, ID: id, Call: call, Data: data})
		return len(data), nil
	})
}

// seenFrom returns the target with the paths that its settings have on this worker.
func (t *target) seenFrom(here, controller Place) *fleet.Target {
	e := &t.Endpoint
	if rest, inHome := strings.CutPrefix(e.KeyFile, controller.Home+"/"); inHome && !strings.HasPrefix(e.KeyFile, controller.Root+"/") {
		e.KeyFile = here.Home + "/" + rest
	}
	for _, text := range []*string{&e.Host, &e.Program, &e.Args, &e.CommonArgs, &e.ExtraArgs, &e.KeyFile, &e.PKCS11Provider, &e.Carrier.Argv, &e.Carrier.Env} {
		*text = strings.ReplaceAll(*text, controller.Root+"/", here.Root+"/")
	}
	return &fleet.Target{Host: t.Host, Machine: t.Machine, Settings: connection.Settings{Endpoint: *e, Become: t.Become, AsyncDir: t.AsyncDir}}
}
