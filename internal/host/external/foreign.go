// Package external runs, on a host, the modules that are not muster's own: Python ones in a warm interpreter, and
// scripts and binaries with a file of arguments.
package external

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Module is the name of the call. Its arguments are a [Request], and its one payload is the module.
const Module = "_foreign"

// Style is how a module takes its arguments.
type Style string

// The styles, as Ansible's documentation of module architecture describes them.
const (
	Python   Style = "python"    // an archive of the module and its module_utils
	JSONFile Style = "json_file" // binaries and WANT_JSON
	Embedded Style = "embedded"  // JSON in place of EmbeddedMark
	OldStyle Style = "old"       // a file of key=value
)

// EmbeddedMark stands in a module where its arguments go.
const EmbeddedMark = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"

// Request says how to run one module.
type Request struct {
	Name  string      `arg:"name"`
	Style string      `arg:"style"`
	Args  *value.Dict `arg:"args"`
	// Interpreter is a command; none for a binary. The first of Candidates that the host has goes in front of it.
	Interpreter []string `arg:"interpreter"`
	Candidates  []string `arg:"candidates"`
	// Whole, if the host has a file of that name, is the one word that Interpreter begins with, and has been split into.
	Whole string `arg:"whole"`
	// Import and Profile are a Python module's name in its archive, and its dialect of JSON.
	Import  string `arg:"import"`
	Profile string `arg:"profile"`
	// Keep leaves the module's folder on the host.
	Keep bool `arg:"keep"`
}

// Call returns the call that runs a module with the given content.
func (r *Request) Call(content wire.Payload) *wire.Call {
	args := value.DictOf("name", r.Name, "style", r.Style, "args", r.Args, "interpreter", r.Interpreter,
		"candidates", r.Candidates, "import", r.Import, "profile", r.Profile, "whole", r.Whole, "keep", r.Keep)
	return &wire.Call{Module: Module, Args: args, Payloads: []wire.Payload{content}}
}

// maxKept is how many bytes of modules a helper keeps, so that each travels once.
const maxKept = 32 << 20

// Runner holds what a helper keeps between foreign modules. The zero Runner is ready.
type Runner struct {
	mu           sync.Mutex
	contents     map[string][]byte // by SHA-1
	kept         int
	interpreters []*interpreter // the most recently used last
}

// Run carries out a call.
func (r *Runner) Run(ctx context.Context, call *wire.Call) (result *wire.Result) {
	defer func() { result.Acted = !call.Check }() // what such a module does cannot be seen
	values, err := r.run(ctx, inspect.NewLocal(ctx, inspect.EnvOf(call)), call)
	if err == nil {
		return Claimed(values)
	}
	result = Claimed(value.DictOf("failed", true, "msg", err.Error()))
	if result.Stage = diag.Locate(err, diag.Execution, diag.Pos{}).Stage; result.Stage == diag.Result {
		result.Values.Set(process.OutputDropped, true)
	}
	return result
}

// Claimed returns the result of code whose word muster can only take.
func Claimed(values *value.Dict) *wire.Result {
	result := &wire.Result{Values: values, Evidence: taskresult.Claimed}
	if value.Truth(values.At("changed")) {
		result.Changes = []taskresult.Change{{What: "reported by the module"}}
	}
	if value.Truth(values.At("failed")) {
		result.Stage = diag.Execution
	}
	if msg, _ := values.At("msg").(string); value.Truth(values.At("skipped")) && strings.Contains(msg, "check mode") {
		result.Skip, result.Evidence = taskresult.ByCheckMode, taskresult.None
	}
	return result
}

func (r *Runner) run(ctx context.Context, host inspect.Reader, call *wire.Call) (*value.Dict, error) {
	request, err := param.Decode[Request](call.Args, param.Context{Module: Module})
	if err != nil || len(call.Payloads) != 1 {
		return nil, errors.Join(errors.New("the request is malformed"), err)
	}
	discovered, err := request.discover(host)
	if err != nil {
		return nil, err
	}
	content, err := r.content(call.Payloads[0])
	if err != nil {
		return nil, err
	}
	dir, err := makeFolder(host, len(request.Interpreter) == 0)
	if err != nil {
		return nil, err
	}
	if !request.Keep {
		defer os.RemoveAll(dir)
	}
	request.Args = request.Args.Clone()
	request.Args.Set("_ansible_tmpdir", dir+"/")
	var out process.Output
	if Style(request.Style) == Python {
		out, err = r.runPython(ctx, host, call, &request, content, dir)
	} else {
		out, err = request.runProgram(host, content, dir)
	}
	if errors.Is(err, fs.ErrNotExist) && len(request.Interpreter) > 0 {
		return value.DictOf("failed", true, "rc", 127, "module_stdout", "", "module_stderr", err.Error(),
			"msg", fmt.Sprintf("The module interpreter '%s' was not found.", request.Interpreter[0])), nil
	} else if err != nil {
		return nil, err
	}
	values := parse(out)
	if call.Job != nil && out.Stderr != "" {
		values.Set("stderr", out.Stderr) // a background job has nowhere else to show it
	}
	if discovered != "" {
		values.Set(wire.DiscoveredKey, discovered)
	}
	return values, nil
}

// makeFolder returns a new temporary folder, if need be on a file system that lets programs run.
func makeFolder(host inspect.Reader, forProgram bool) (dir string, err error) {
	for _, parent := range inspect.TempFolders(host) {
		if dir, err = os.MkdirTemp(parent, "muster-"); err != nil || !forProgram {
			return dir, err
		}
		probe := filepath.Join(dir, "args")
		if os.WriteFile(probe, nil, 0o700) == nil && host.Access(probe, unix.X_OK) == nil {
			return dir, nil
		}
		os.RemoveAll(dir)
	}
	return "", errors.New("no temporary folder allows programs to run: set ansible_remote_tmp to one that does")
}

// discover settles the interpreter, and returns it if that was among the candidates.
func (r *Request) discover(host inspect.Reader) (string, error) {
	if words, _ := shell.Split(r.Whole); len(words) > 1 && inspect.Which(host, r.Whole) != "" {
		r.Interpreter = slices.Replace(r.Interpreter, 0, len(words), r.Whole)
	}
	if path := inspect.Discover(host, r.Candidates); path != "" {
		r.Interpreter = append([]string{path}, r.Interpreter...)
		return path, nil
	}
	if len(r.Candidates) > 0 {
		return "", fmt.Errorf("the module %s needs Python on the host, which has none of %s: install it, or set ansible_python_interpreter",
			r.Name, strings.Join(r.Candidates, ", "))
	}
	return "", nil
}

func (r *Runner) content(p wire.Payload) ([]byte, error) {
	r.mu.Lock()
	content, found := r.contents[p.SHA1]
	r.mu.Unlock()
	if found {
		return content, nil
	}
	stream, err := p.Open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if content, err = io.ReadAll(stream); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.kept += len(content); r.contents == nil || r.kept > maxKept {
		r.contents, r.kept = map[string][]byte{}, len(content)
	}
	r.contents[p.SHA1] = content
	return content, nil
}

func (r *Request) runProgram(host inspect.Reader, content []byte, dir string) (process.Output, error) {
	program, argsFile := filepath.Join(dir, "AnsiballZ_"+filepath.Base(r.Name)), filepath.Join(dir, "args")
	argv, args := append(r.Interpreter, program, argsFile), value.JSON(r.Args, value.JSONStyle{})
	switch Style(r.Style) {
	case Embedded:
		content, argv = bytes.ReplaceAll(content, []byte(EmbeddedMark), []byte(args)), argv[:len(argv)-1]
	case OldStyle:
		var pairs strings.Builder
		for name, v := range r.Args.All() {
			pairs.WriteString(shell.Quote(name) + "=" + shell.Quote(value.Str(v)) + " ")
		}
		args = pairs.String()
	}
	if err := errors.Join(os.WriteFile(program, content, 0o700), os.WriteFile(argsFile, []byte(args), 0o600)); err != nil {
		return process.Output{}, err
	}
	return host.Query(process.Cmd{Argv: argv, AsWritten: true})
}
