package external

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/host/external/forkserver"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

//go:embed warm.py
var warmSource string

const (
	maxInterpreters = 4
)

// An interpreter is a warm Python. It serves the tasks that would start it with the same command and environment.
type interpreter struct {
	key     string
	started time.Time
	server  *forkserver.Server
	said    strings.Builder // its own complaints, to be read once it has ended

	// These are guarded by the runner's lock.
	lessons lessons
	watched map[string]filestamp.Stamp // where it finds packages, and what it has read
}

// lessons are what the last tasks have imported and compiled, for the interpreter to do once for all the later ones.
type lessons struct {
	imports  []string
	patterns []any
}

// readOnce are the files that Python, or the C library under it, does not look at again after its start.
var readOnce = []string{"/etc/localtime", "/etc/nsswitch.conf", "/etc/resolv.conf", "/etc/ld.so.cache", "/usr/lib/locale/locale-archive"}

// stale reports whether packages have come or gone. Some of that, Python notices only as it starts.
func (in *interpreter) stale() bool {
	for path, seen := range in.watched {
		if filestamp.Of(path) != seen {
			return true
		}
	}
	return in.server.Ended()
}

// connect returns a socket to a fork of the right interpreter, and what that should learn first.
func (r *Runner) connect(host inspect.Reader, argv []string, outputs ...*os.File) (*interpreter, *os.File, lessons, error) {
	name, _ := os.Hostname() // some of the standard library asks for it as it is imported
	key := strings.Join(slices.Concat(argv, host.Env().All(), []string{name}), "\x00")
	r.mu.Lock()
	defer r.mu.Unlock()
	var in *interpreter
	r.interpreters = slices.DeleteFunc(r.interpreters, func(other *interpreter) bool {
		if other.key == key && other.stale() {
			go other.server.Close()
		} else if other.key == key {
			in = other
		}
		return other.key == key
	})
	if in == nil {
		in = &interpreter{key: key, started: time.Now(), watched: map[string]filestamp.Stamp{}}
		for _, path := range readOnce {
			in.watched[path] = filestamp.Of(path)
		}
		if err := in.start(host, argv); err != nil {
			return nil, nil, lessons{}, err
		}
	}
	if r.interpreters = append(r.interpreters, in); len(r.interpreters) > maxInterpreters {
		go r.interpreters[0].server.Close()
		r.interpreters = r.interpreters[1:]
	}
	learnt := in.lessons
	in.lessons = lessons{}
	link, err := in.server.Connect(outputs...)
	return in, link, learnt, err
}

// Close ends the interpreters, so that no process of this user outlasts the helper.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, in := range r.interpreters {
		in.server.Kill()
	}
	r.interpreters = nil
}

func (in *interpreter) start(host inspect.Reader, argv []string) (err error) {
	program := inspect.Expand(host, argv[0])
	if !strings.Contains(program, "/") {
		if program = inspect.Which(host, program); program == "" {
			return fs.ErrNotExist
		}
	}
	cmd := exec.Command(host.Env().Abs(program), append(slices.Clip(argv[1:]), "-c", "exec(__import__('sys').stdin.read())")...)
	cmd.Env, cmd.Stdin, cmd.Stderr = host.Env().All(), strings.NewReader(warmSource), &in.said
	in.server, err = forkserver.Start(cmd)
	return err
}

func (r *Runner) runPython(ctx context.Context, host inspect.Reader, call *wire.Call, request *Request, content []byte, dir string) (out process.Output, err error) {
	archive := filepath.Join(dir, "payload.zip")
	if err := os.WriteFile(archive, content, 0o600); err != nil {
		return out, err
	}
	outputs, err := process.Collect(nil)
	if err != nil {
		return out, err
	}
	defer func() {
		printed, complained, lost := outputs.Finish()
		out.Stdout, out.Stderr, err = printed, out.Stderr+complained, cmp.Or(err, lost)
	}()
	in, link, learnt, err := r.connect(host, request.Interpreter, outputs.Stdout(), outputs.Stderr())
	if in == nil {
		return out, err
	}
	var ending *value.Dict
	if err == nil {
		defer link.Close()
		params := value.JSON(value.DictOf("ANSIBLE_MODULE_ARGS", request.Args), value.JSONStyle{})
		ending, err = converse(ctx, link, value.DictOf("archive", archive, "sha1", call.Payloads[0].SHA1,
			"fqn", request.Import, "profile", request.Profile, "params", params, "dir", inspect.WorkDir(host), "open_files", call.OpenFiles,
			"preload", learnt.imports, "patterns", &value.List{Items: learnt.patterns}))
	}
	switch {
	case ctx.Err() != nil:
		return out, ctx.Err()
	case err != nil: // it never came to fork
		return process.Output{Code: process.ExitCode(in.server.Close()), Stderr: in.said.String()}, nil
	case ending == nil:
		return process.Output{Code: -int(syscall.SIGKILL)}, nil
	}
	r.learn(in, ending)
	code, _ := ending.At("code").(int64)
	return process.Output{Code: int(code)}, nil
}

// converse sends a request and returns how its fork ended, or nil if that did not live to say.
func converse(ctx context.Context, link *os.File, request *value.Dict) (*value.Dict, error) {
	if _, err := fmt.Fprintln(link, value.JSON(request, value.JSONStyle{})); err != nil {
		return nil, err
	}
	lines := bufio.NewReader(link)
	line, _ := lines.ReadString('\n') // without a line there is no number
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		link.Close()
	})()
	line, _ = lines.ReadString('\n')
	news, _ := value.ParseJSON(line)
	ending, _ := news.(*value.Dict)
	return ending, nil
}

func (r *Runner) learn(in *interpreter, ending *value.Dict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	in.lessons.imports = append(in.lessons.imports, value.Strings(ending.At("preload"))...)
	if patterns, ok := ending.At("patterns").(*value.List); ok {
		in.lessons.patterns = append(in.lessons.patterns, patterns.Items...)
	}
	for _, path := range value.Strings(ending.At("watched")) {
		if _, known := in.watched[path]; known {
			continue
		}
		if in.watched[path] = filestamp.Of(path); in.watched[path].Modified > in.started.UnixNano() {
			in.watched[path] = filestamp.Stamp{} // a task has changed it since
		}
	}
}
