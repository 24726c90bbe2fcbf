package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/wire/taskresult"
)

// A kind is the first byte of a message.
type kind byte

// What the controller sends, each as the first message of a channel.
const (
	kindCalls kind = iota + 1
	kindPayload
	kindLaunch
)

// What a helper sends.
const (
	kindResult kind = iota + 16
	kindWant
	kindDownload
	kindLive
	kindStale
	kindLaunched
)

const messageHeader = 5 // the kind and the length

func newMessage(k kind) *encoder {
	buf := make([]byte, messageHeader, 512)
	buf[0] = byte(k)
	return &encoder{buf: buf}
}

// seal completes the header and returns the message.
func (e *encoder) seal() ([]byte, error) {
	size := len(e.buf) - messageHeader
	if e.err == nil && size > maxMessage {
		e.err = fmt.Errorf("it is larger than %d MiB", maxMessage>>20)
	}
	binary.BigEndian.PutUint32(e.buf[1:], uint32(size))
	return e.buf, e.err
}

func (e *encoder) sendTo(w io.Writer) error {
	message, err := e.seal()
	if err == nil {
		_, err = w.Write(message)
	}
	return err
}

func readMessage(r io.Reader) (kind, *decoder, error) {
	var header [messageHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if size > maxMessage {
		return 0, nil, fmt.Errorf("%w: a message of %d bytes", ErrProtocol, size)
	}
	// The buffer grows with what arrives, not with what the header claims.
	body := bytes.NewBuffer(make([]byte, 0, min(size, maxFrame)+bytes.MinRead))
	if _, err := io.CopyN(body, r, size); err != nil {
		return 0, nil, err
	}
	return kind(header[0]), &decoder{buf: body.Bytes()}, nil
}

// Small payloads ride along with their call, which saves a round trip where they turn out to be needed.
const (
	maxRider  = 16 << 10
	maxRiders = 256 << 10 // in one message
)

func (e *encoder) calls(calls []*Call) {
	room := int64(maxRiders)
	e.count(len(calls))
	for _, call := range calls {
		e.call(call)
		e.count(len(call.Payloads))
		for _, p := range call.Payloads {
			var content []byte
			var rides bool
			if !call.Ahead { // a comparison needs only the checksum
				content, rides = rider(p, min(room, maxRider))
			}
			room -= int64(len(content))
			e.int(p.Size)
			e.string(p.SHA1)
			e.bool(rides)
			e.bytes(content)
		}
	}
}

// rider reads a payload that fits the limit. One that cannot be read stays behind, to fail when it is asked for.
func rider(p Payload, limit int64) ([]byte, bool) {
	if p.Size < 0 || p.Size > limit {
		return nil, false
	}
	r, err := p.Open()
	if err != nil {
		return nil, false
	}
	defer r.Close()
	content, err := io.ReadAll(io.LimitReader(r, p.Size+1))
	if err != nil || int64(len(content)) != p.Size {
		return nil, false
	}
	return content, true
}

func (e *encoder) call(call *Call) {
	e.string(call.Module)
	e.value(call.Args, 0)
	e.bool(call.Check)
	e.bool(call.Diff)
	e.bool(call.Ahead)
	e.journal(call.Journal)
	e.int(int64(call.Verbosity))
	e.strings(call.Env)
	e.string(call.Dir)
	e.plan(call.Plan)
	e.int(call.DiffLimit)
	e.string(call.Log)
	e.string(call.TempDir)
	e.int(int64(call.OpenFiles))
	e.bool(call.Download != nil)
	e.bool(call.Live != nil)
	if e.bool(call.Job != nil); call.Job != nil {
		e.string(call.Job.Dir)
		e.int(int64(call.Job.Limit))
		e.strings(call.Job.Folders)
		e.int(int64(call.Job.Timeout))
	}
}

// call reads a call whose writers send on ch. A payload that did not ride along has no Open yet.
func (d *decoder) call(ch io.Writer) *Call {
	call := &Call{
		Module: d.string(), Args: d.dict(), Check: d.bool(), Diff: d.bool(), Ahead: d.bool(), Journal: d.journal(),
		Verbosity: int(d.int()), Env: d.strings(), Dir: d.string(), Plan: d.plan(), DiffLimit: d.int(), Log: d.string(),
		TempDir: d.string(), OpenFiles: int(d.int()),
	}
	if d.bool() {
		call.Download = chunkWriter{ch, kindDownload}
	}
	if d.bool() {
		call.Live = chunkWriter{ch, kindLive}
	}
	if d.bool() {
		call.Job = &Job{Dir: d.string(), Limit: time.Duration(d.int()), Folders: d.strings(), Timeout: time.Duration(d.int())}
	}
	d.each(func() {
		p := Payload{Size: d.int(), SHA1: d.string()}
		if rides, content := d.bool(), d.bytes(); rides {
			p.Open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
		}
		call.Payloads = append(call.Payloads, p)
	})
	return call
}

// A chunkWriter sends what it is given as messages of one kind.
type chunkWriter struct {
	to   io.Writer
	kind kind
}

func (w chunkWriter) Write(p []byte) (n int, err error) {
	for n < len(p) {
		chunk := p[n:min(len(p), n+maxFrame-messageHeader)]
		e := newMessage(w.kind)
		e.buf = append(e.buf, chunk...)
		if err := e.sendTo(w.to); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

func (e *encoder) result(r *Result) {
	e.value(r.Values, 0)
	e.count(len(r.Changes))
	for _, change := range r.Changes {
		e.string(change.What)
		e.string(change.Before)
		e.string(change.After)
	}
	e.uint(uint64(r.Evidence))
	e.bool(r.Acted)
	e.bool(r.Declined)
	e.forecast(r.Forecast)
	e.string(string(r.Skip))
	e.string(string(r.Stage))
}

func (d *decoder) result() *Result {
	r := &Result{Values: d.dict()}
	d.each(func() {
		d.admit(0)
		r.Changes = append(r.Changes, taskresult.Change{What: d.string(), Before: d.string(), After: d.string()})
	})
	r.Evidence = taskresult.Evidence(min(d.uint(), uint64(taskresult.Verified)))
	r.Acted, r.Declined, r.Forecast = d.bool(), d.bool(), d.forecast()
	r.Skip, r.Stage = taskresult.SkipCause(d.string()), diag.Stage(d.string())
	// These reach records and programs as fixed words, so a host cannot choose their text.
	if r.Skip != "" && r.Skip != taskresult.ByCheckMode {
		r.Skip = taskresult.ByCondition
	}
	switch r.Stage {
	case "", diag.Facts, diag.Payload, diag.Result:
	default:
		r.Stage = diag.Execution
	}
	return r
}

func (e *encoder) launch(l *Launch) {
	e.strings(l.Argv)
	e.string(l.Become.Method)
	e.string(l.Become.Prompt)
	e.string(l.Become.Password)
	e.string(l.Become.Success)
	e.strings(l.Folders)
	e.int(int64(l.Timeout))
	e.bytes(l.Image)
	e.uint(uint64(l.Packing))
	e.string(l.Cache.Dir)
	e.string(l.Cache.Sum)
	e.bool(l.Cache.Only)
}

func (d *decoder) launch() *Launch {
	l := &Launch{
		Argv:    d.strings(),
		Become:  Escalation{Method: d.string(), Prompt: d.string(), Password: d.string(), Success: d.string()},
		Folders: d.strings(), Timeout: time.Duration(d.int()), Image: d.bytes(), Packing: Packing(d.uint()),
		Cache: Cache{Dir: d.string(), Sum: d.string(), Only: d.bool()},
	}
	if len(l.Argv) == 0 {
		d.fail(errors.New("it names no command"))
	}
	return l
}
