package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/native/catalog/full"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire"
)

// memoryFleet stands in for the hosts. It answers every module alike, as the argument data says: "change", "fail",
// "down" for a host that cannot be reached, "hang" until the call is cancelled, and anything else for ok.
type memoryFleet struct {
	// before, if set, is called ahead of each answer.
	before func(to *fleet.Target, call *wire.Call)

	mu sync.Mutex
	// trips has a line for each round trip, and closed is whether the run has let go of the hosts.
	trips  []string
	closed bool
}

func (f *memoryFleet) note(to *fleet.Target, what string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trips = append(f.trips, fmt.Sprintf("%s for %s on %s: %s", to.Task.Name(), to.Host, to.Settings.Host, what))
}

func (f *memoryFleet) Call(ctx context.Context, to *fleet.Target, calls []*wire.Call, deliver func(int, *wire.Result)) error {
	f.note(to, fmt.Sprint(len(calls), " ", calls[0].Module))
	for i, call := range calls {
		if f.before != nil {
			f.before(to, call)
		}
		data := call.Args.At("data")
		switch data {
		case "down":
			return diag.Errorf(diag.Connection, diag.Pos{}, "no route to host")
		case "hang":
			<-ctx.Done()
			return ctx.Err()
		}
		deliver(i, &wire.Result{Values: value.DictOf("changed", data == "change", "failed", data == "fail", "ping", data)})
	}
	return nil
}

func (f *memoryFleet) Start(context.Context, *fleet.Target, *wire.Call, time.Duration) (*wire.Result, error) {
	return nil, errors.ErrUnsupported
}

func (f *memoryFleet) Raw(_ context.Context, to *fleet.Target, line string, _ []byte, _ io.Writer) (connection.Output, error) {
	f.note(to, line)
	return connection.Output{}, nil
}

func (f *memoryFleet) Reset(_ context.Context, to *fleet.Target) { f.note(to, "reset") }

func (f *memoryFleet) RenewLocal() {}

func (f *memoryFleet) Close() { f.closed = true }

// transcript keeps a run as words: the name of each task, followed by host:verdict for each of its results.
type transcript struct {
	words []string
	stats *event.Stats
}

func (s *transcript) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.TaskStart:
		if e.Name != "" {
			s.words = append(s.words, e.Name)
		}
	case *event.Result:
		if e.Task.Name != "" && e.Item == nil {
			s.words = append(s.words, e.Host+":"+e.State.Verdict(e.Ignored, e.Rescued))
		}
	case *event.Stats:
		s.stats = e
	}
}

func (s *transcript) String() string { return strings.Join(s.words, " ") }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load reads an inventory and a playbook. It fills in the options but for Sink, OpenFleet and Forks.
func load(t testing.TB, options engine.Options, hosts, plays string) (*engine.Engine, *playbook.Playbook) {
	t.Helper()
	dir := t.TempDir()
	source, site := filepath.Join(dir, "hosts"), filepath.Join(dir, "site.yml")
	must(t, os.WriteFile(source, []byte(hosts), 0o600))
	must(t, os.WriteFile(site, []byte(plays), 0o600))
	cfg, err := config.LoadFile(nil, dir, "")
	must(t, err)
	m := &vars.Manager{Config: cfg, Files: &userfile.Loader{}, Run: &value.Dict{}}
	m.Templates = template.New(template.Options{Context: t.Context(), Project: m.Files, Config: cfg})
	m.Inventory, err = inventory.Load([]string{source}, inventory.Options{Config: cfg})
	must(t, err)
	options.Config, options.Files, options.Vars, options.Actions = cfg, m.Files, m, action.NewCatalog(full.Catalog())
	run := engine.New(options)
	book, err := run.Loader().Load(site)
	must(t, err)
	return run, book
}

// runOn runs plays on the hosts a, b and c of a fleet. Each play is the inside of a YAML flow mapping, in which fails(x),
// changes(x), down(x) and hangs(x) stand for a module that does so on the hosts whose names are in x, and is ok elsewhere.
func runOn(ctx context.Context, t *testing.T, hosts *memoryFleet, forks int, plays ...string) (*transcript, engine.Summary, error) {
	t.Helper()
	text := "[{hosts: all, gather_facts: false, " + strings.Join(plays, "}, {hosts: all, gather_facts: false, ") + "}]"
	text = regexp.MustCompile(`\b(fail|change|down|hang)s?\((\w*)\)`).
		ReplaceAllString(text, `ping: {data: "{{ '$1' if inventory_hostname in '$2' else 'pong' }}"}`)
	said := &transcript{}
	open := func(connection.Options) fleet.Fleet { return hosts }
	run, book := load(t, engine.Options{Sink: said, Forks: forks, OpenFleet: open}, "a\nb\nc\n", text)
	summary, err := run.Run(ctx, book)
	if !hosts.closed {
		t.Error("the fleet was left open")
	}
	return said, summary, err
}
