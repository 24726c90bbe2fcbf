package python

import (
	"bufio"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/external/forkserver"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

//go:embed boot.py muster_bridge/*.py
var sources embed.FS

const (
	maxIdle = 16
	// patience is how long a request waits for a busy worker, which has loaded its plugins, before it forks a new one.
	patience = 50 * time.Millisecond
)

// A pool holds the workers. It has no upper bound, since one request may wait for another that it has caused.
type pool struct {
	config      *config.Config
	interpreter func() string
	idle        chan *worker

	mu     sync.Mutex
	server *forkserver.Server
	all    map[*worker]struct{}
	forked sync.Once // the first fork waits for Python to start, and the others for it
}

// A worker is a Python process that serves one request at a time.
type worker struct {
	socket *os.File
	lines  *bufio.Reader
	pid    int
	// ofRun is true of one that is kept for the callbacks, or for the vars plugins.
	ofRun bool
}

// errNoAnsible marks the failure to start a worker.
var errNoAnsible = errors.New("it is Python content, which needs ansible-core 2.19 or later")

func (p *pool) take() (w *worker, err error) {
	if p.forked.Do(func() { w, err = p.fork() }); w != nil || err != nil {
		return w, err
	}
	select {
	case w = <-p.idle:
		return w, nil
	case <-time.After(patience):
		return p.fork()
	}
}

func (p *pool) give(w *worker) {
	select {
	case p.idle <- w:
	default:
		p.drop(w)
	}
}

func (p *pool) drop(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.all, w)
	w.socket.Close()
}

func (p *pool) fork() (*worker, error) {
	w, err := p.connect()
	if err == nil {
		var greeting *value.Dict
		if greeting, err = w.receive(); err == nil && greeting.Has("error") {
			err = errors.New(value.Str(greeting.At("error")))
		}
		pid, _ := greeting.At("pid").(int64)
		if w.pid = int(pid); err == nil {
			return w, nil
		}
		p.drop(w)
	}
	return nil, diag.Errorf("", diag.Pos{}, "%w, and %s cannot load that: %w", errNoAnsible, p.interpreter(), err).
		WithHint("Run 'pip install ansible-core', or set MUSTER_PYTHON to a Python that has it.")
}

func (p *pool) forkForRun() (*worker, error) {
	w, err := p.fork()
	if err == nil {
		w.ofRun = true
	}
	return w, err
}

func (p *pool) connect() (w *worker, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server == nil || p.server.Ended() {
		if p.server, err = forkserver.Start(p.command()); err != nil {
			return nil, err
		}
	}
	socket, err := p.server.Connect()
	if err != nil {
		return nil, err
	}
	if p.all == nil {
		p.all = map[*worker]struct{}{}
	}
	w = &worker{socket: socket, lines: bufio.NewReader(socket)}
	p.all[w] = struct{}{}
	return w, nil
}

// command hands Python the bridge's sources on its input, so that no file is written.
func (p *pool) command() *exec.Cmd {
	read := func(path string) string {
		text, _ := sources.ReadFile(path) // it is embedded
		return string(text)
	}
	modules := &value.Dict{}
	paths, _ := fs.Glob(sources, "muster_bridge/*.py")
	for _, path := range paths {
		modules.Set(strings.ReplaceAll(strings.TrimSuffix(path, ".py"), "/", "."), read(path))
	}
	cmd := exec.Command(p.interpreter(), "-c", read("boot.py"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(value.JSON(modules, value.JSONStyle{})), os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "PYTHONUTF8=1")
	if p.config != nil && p.config.File != "" {
		cmd.Env = append(cmd.Env, "ANSIBLE_CONFIG="+p.config.File)
	}
	return cmd
}

// close lets each worker finish, since a callback may write its report on the way out.
func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	deadline := time.Now().Add(5 * time.Second)
	var workers sync.WaitGroup
	for w := range p.all {
		workers.Go(func() {
			defer w.socket.Close()
			_ = w.socket.SetDeadline(deadline)
			if w.send(&value.Dict{}) == nil {
				if _, err := w.socket.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
					w.kill()
				}
			}
		})
	}
	if p.server != nil {
		p.server.Close()
	}
	workers.Wait()
}

// kill ends a worker with all that it has started.
func (w *worker) kill() {
	if w.pid > 0 {
		_ = syscall.Kill(-w.pid, syscall.SIGKILL)
	}
	w.socket.Close()
}

func (w *worker) send(message any) error {
	_, err := w.socket.WriteString(value.JSON(message, value.JSONStyle{}) + "\n")
	return err
}

var errWorkerDied = errors.New("the Python process ended without an answer")

func (w *worker) receive() (*value.Dict, error) {
	line, err := w.lines.ReadString('\n')
	if err != nil {
		return nil, errWorkerDied
	}
	parsed, err := value.ParseJSON(line)
	message, ok := parsed.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("the Python process answered with something unreadable: %w", err)
	}
	return message, nil
}
