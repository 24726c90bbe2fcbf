package relay

import (
	"encoding/gob"
	"math"
	"sync"
)

// link is the controller's end of a relay, which is summoned when it is first needed.
type link struct {
	router *Router
	worker Worker
	// gone is closed once the relay has ended, and taken is set.
	gone  chan struct{}
	taken int64

	sending sync.Mutex
	encoder *gob.Encoder
	out     counter
	opened  map[*relayed]bool

	mu       sync.Mutex
	requests map[int]*inbox
	lastID   int
}

func newLink(r *Router, w Worker) *link {
	return &link{router: r, worker: w, gone: make(chan struct{}), opened: map[*relayed]bool{}, requests: map[int]*inbox{}}
}

func (l *link) alive() bool {
	if l == nil {
		return false
	}
	select {
	case <-l.gone:
		return false
	default:
		return true
	}
}

// counter counts what is written to a link. If that fails, the link is shut, and its reader sees to the rest.
type counter struct {
	to      Link
	written int64
	failed  bool
}

func (c *counter) Write(p []byte) (int, error) {
	if c.written += int64(len(p)); !c.failed {
		if _, err := c.to.Write(p); err != nil {
			c.failed = true
			_, _ = c.to.Shut() // the reader asks again
		}
	}
	return len(p), nil
}

// send returns how much the relay must have taken to have the frame.
func (l *link) send(f *relayed, message *frame) (end int64) {
	l.sending.Lock()
	defer l.sending.Unlock()
	if l.encoder == nil {
		l.out.to = l.router.Network.Summon(l.worker)
		l.encoder = gob.NewEncoder(&l.out)
		go l.receive(l.out.to)
	}
	if !l.opened[f] {
		l.opened[f] = true
		f.opened(l)
		l.encode(&frame{Kind: kindOpen, Fleet: f.number, Open: &opening{l.router.Place, f.options.Trace != nil, f.options.Wide, f.options.Presence}})
	}
	message.Fleet = f.number
	l.encode(message)
	return l.out.written
}

func (l *link) encode(message *frame) {
	if err := l.encoder.Encode(message); err != nil {
		panic(err) // only its type could be at fault
	}
}

func (l *link) receive(from Link) {
	for decoder := gob.NewDecoder(from); ; {
		message := &frame{}
		if decoder.Decode(message) != nil {
			break
		}
		if message.Kind == kindTrace || message.Kind == kindTell {
			l.router.hear(message)
			continue
		}
		l.mu.Lock()
		in := l.requests[message.ID]
		l.mu.Unlock()
		if in != nil {
			in.put(message)
		}
	}
	var err error
	if l.taken, err = from.Shut(); err != nil {
		l.taken = math.MaxInt64
	}
	close(l.gone)
}

// expect returns the id of a new request, and where its answers arrive.
func (l *link) expect() (id int, in *inbox, forget func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	id, in = l.lastID, &inbox{filled: make(chan struct{}, 1)}
	l.requests[id] = in
	return id, in, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.requests, id)
	}
}

// inbox has no bound, since whoever is given one result may make further calls before it takes the next.
type inbox struct {
	filled chan struct{}
	mu     sync.Mutex
	frames []*frame
}

func (in *inbox) put(message *frame) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.frames = append(in.frames, message)
	select {
	case in.filled <- struct{}{}:
	default:
	}
}

func (in *inbox) take() (frames []*frame) {
	in.mu.Lock()
	defer in.mu.Unlock()
	frames, in.frames = in.frames, nil
	return frames
}
