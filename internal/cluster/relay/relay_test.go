package relay

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// network has relays in memory. Each dies once it has read as many bytes as its life.
type network struct {
	life    func() int64
	workers atomic.Int32
	// run is what a host does with a call.
	run func(ctx context.Context, to *fleet.Target, call *wire.Call) *wire.Result
}

func (n *network) Workers(string) ([]Worker, error) {
	return []Worker{{ID: fmt.Sprint(n.workers.Add(1))}, {ID: fmt.Sprint(n.workers.Add(1))}}, nil
}

type pipes struct {
	io.Reader
	*io.PipeWriter
	taken atomic.Int64
}

func (p *pipes) Shut() (int64, error) { return p.taken.Load(), nil }

func (n *network) Summon(Worker) Link {
	requests, toRelay := io.Pipe()
	answers, toController := io.Pipe()
	link, life := &pipes{Reader: answers, PipeWriter: toRelay}, n.life()
	go func() {
		counted := io.TeeReader(io.LimitReader(requests, life), writerFunc(func(p []byte) (int, error) {
			link.taken.Add(int64(len(p)))
			return len(p), nil
		}))
		_ = Serve(counted, toController, Place{Root: "/relay", Home: "/home/relay"}, func(connection.Options) fleet.Fleet { return hosts{network: n} })
		requests.Close()
		toController.Close()
	}()
	return link
}

type hosts struct {
	fleet.Fleet
	*network
}

func (h hosts) Call(ctx context.Context, to *fleet.Target, calls []*wire.Call, deliver func(int, *wire.Result)) error {
	for i, call := range calls {
		deliver(i, h.run(ctx, to, call))
	}
	return ctx.Err()
}

func (hosts) Close() {}

func open(t *testing.T, n *network) (*Router, fleet.Fleet) {
	if n.life == nil {
		n.life = func() int64 { return 1 << 40 }
	}
	r := &Router{Network: n, Place: Place{Root: "/controller", Home: "/home/c"}, Zone: func(string) (string, error) { return "z", nil }, Starting: func(string, bool) {}, Patience: time.Minute}
	f := r.Open(connection.Options{})
	t.Cleanup(f.Close)
	return r, f
}

func host(name string) *fleet.Target {
	return &fleet.Target{Host: name, Machine: name, Settings: connection.Settings{Endpoint: connection.Endpoint{Connection: connection.SSH, Host: name}}}
}

func said(text string) *wire.Result { return &wire.Result{Values: value.DictOf("text", text)} }

func TestNoCallRunsTwiceOrUnnoticedWhereverARelayDies(t *testing.T) {
	const steps = 8
	var lost, moved int
	for seed := range uint64(100) {
		var mu sync.Mutex
		random, ran, answered := rand.New(rand.NewPCG(seed, 0)), map[string][]string{}, map[string]int{}
		n := &network{run: func(_ context.Context, to *fleet.Target, call *wire.Call) *wire.Result {
			mu.Lock()
			defer mu.Unlock()
			ran[to.Host] = append(ran[to.Host], call.Module)
			return said("")
		}}
		n.life = func() int64 {
			mu.Lock()
			defer mu.Unlock()
			return random.Int64N(4000)
		}
		router, f := open(t, n)
		var all sync.WaitGroup
		for h := range 10 {
			all.Go(func() {
				for step := range steps { // it goes on after an error, as under ignore_unreachable
					if _, err := fleet.CallOne(t.Context(), f, host(fmt.Sprint(h)), &wire.Call{Module: fmt.Sprint(step)}); err == nil {
						mu.Lock()
						answered[fmt.Sprint(h)]++
						mu.Unlock()
					}
				}
			})
		}
		all.Wait()
		mu.Lock()
		for h := range 10 {
			name := fmt.Sprint(h)
			isLost, log := slices.Contains(router.Lost(), name), strings.Join(ran[name], "")
			if !strings.HasPrefix("01234567", log) || len(log) < answered[name] || len(log) > answered[name]+1 || isLost == (answered[name] == steps) {
				t.Errorf("seed %d: %s ran %q, of which %d were answered; lost: %t", seed, name, log, answered[name], isLost)
			}
		}
		mu.Unlock()
		lost, moved = lost+len(router.Lost()), moved+int(n.workers.Load())-2
	}
	if lost == 0 || lost == 1000 || moved == 0 {
		t.Errorf("%d hosts were lost, and %d workers were added", lost, moved)
	}
}

func TestAPayloadTravelsOnceForEachRelay(t *testing.T) {
	_, f := open(t, &network{run: func(_ context.Context, _ *fleet.Target, call *wire.Call) *wire.Result {
		return said(fmt.Sprint(call.Payloads[0].CopyTo(call.Download)))
	}})
	for _, size := range []int{10, 100 << 10, 2 << 20} {
		text, opened := strings.Repeat("x", size), atomic.Int32{}
		payload := wire.TextPayload(text)
		payload.Open = func() (io.ReadCloser, error) {
			opened.Add(1)
			return io.NopCloser(strings.NewReader(text)), nil
		}
		var all sync.WaitGroup
		for h := range 6 {
			all.Go(func() {
				var back strings.Builder
				if _, err := fleet.CallOne(t.Context(), f, host(fmt.Sprint(h)), &wire.Call{Payloads: []wire.Payload{payload}, Download: &back}); err != nil || back.String() != text {
					t.Errorf("%d of %d bytes came back: %v", back.Len(), size, err)
				}
			})
		}
		if all.Wait(); size > 10 && opened.Load() > 2 {
			t.Errorf("%d bytes were sent %d times", size, opened.Load())
		}
	}
}

func TestACallEndsWithItsContextAndLeavesNoDoubt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	router, f := open(t, &network{run: func(there context.Context, _ *fleet.Target, _ *wire.Call) *wire.Result {
		cancel()
		<-there.Done()
		return said("")
	}})
	if _, err := fleet.CallOne(ctx, f, host("a"), &wire.Call{}); err != ctx.Err() || err == nil || len(router.Lost()) > 0 { //nolint:errorlint // the context's own
		t.Errorf("got %v, and lost %q", err, router.Lost())
	}
}

func TestSettingsNameTheRelaysFiles(t *testing.T) {
	_, f := open(t, &network{run: func(_ context.Context, to *fleet.Target, _ *wire.Call) *wire.Result {
		return said(to.Settings.KeyFile + " " + to.Settings.CommonArgs)
	}})
	for key, want := range map[string]string{"/home/c/.ssh/id": "/home/relay/.ssh/id", "/controller/home/me/id": "/relay/home/me/id", "/etc/id": "/etc/id"} {
		to := host("a")
		to.Settings.KeyFile, to.Settings.CommonArgs = key, "-F /controller/p/ssh.cfg"
		if got := jinja.Must(fleet.CallOne(t.Context(), f, to, &wire.Call{})).Values.At("text"); got != want+" -F /relay/p/ssh.cfg" {
			t.Errorf("%s became %s", key, got)
		}
	}
}
