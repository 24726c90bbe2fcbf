package service_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/service"
)

// lab is a project with run records of its own, and the built muster.
type lab struct {
	*testing.T
	service.Service
	// state holds the records. Marks, which plays know as the variable of that name, is where they leave files.
	state, marks string
}

// newLab makes a project from files. Unless they say otherwise, its inventory is the local hosts a, b and c.
func newLab(t *testing.T, files map[string]string) *lab {
	t.Helper()
	l := &lab{T: t, state: t.TempDir()}
	var err error
	l.marks, err = os.MkdirTemp("", "marks") //nolint:usetesting // a killed run's host may write there during the clean-up
	l.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(l.marks) })
	l.Binary = filepath.Join(testbed.Programs(t), "muster")
	l.Dir, err = filepath.EvalSymlinks(testbed.Tree(t, map[string]string{
		"ansible.cfg":        "[defaults]\ninventory = hosts\ngathering = explicit\nforks = 25\n",
		"hosts":              "a\nb\nc\n[all:vars]\nansible_connection=local\n",
		"group_vars/all.yml": "marks: " + l.marks + "\n",
	}))
	l.check(err)
	for name, content := range files {
		l.write(name, content)
	}
	l.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "XDG_STATE_HOME=" + l.state, "MUSTER_UNDO_DIR=" + t.TempDir()}
	l.Env = append(l.Env, "ANSIBLE_TIMEOUT=120") // hosts are slow to answer on a busy machine
	return l
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// write makes a file in the project, or at an absolute path. One that starts with #! is executable.
func (l *lab) write(name, content string) {
	l.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(l.Dir, name)
	}
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	// A process that another test forks now would hold the file open, and a script that is open cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	l.check(os.MkdirAll(filepath.Dir(name), 0o755))
	l.check(os.WriteFile(name, []byte(content), mode))
}

func (l *lab) mark(name string) { l.write(filepath.Join(l.marks, name), "") }

func (l *lab) marked(name string) bool {
	_, err := os.Stat(filepath.Join(l.marks, name))
	return err == nil
}

// gate is a task that leaves the mark "waiting", and ends once there is the mark "open".
const gate = `{name: gate, shell: "touch {{ marks }}/waiting; while [ -d {{ marks }} ] && [ ! -e {{ marks }}/open ]; do sleep 0.02; done"}`

// play is a play for all hosts, from tasks in YAML's flow style.
func play(tasks ...string) string {
	return "- hosts: all\n  tasks:\n  - " + strings.Join(tasks, "\n  - ") + "\n"
}

func (l *lab) await(what string, done func() bool) {
	l.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatal("gave up waiting for " + what)
		}
	}
}

func (l *lab) awaitGate() { l.await("the gate", func() bool { return l.marked("waiting") }) }

// review reviews site.yml, unless the request names another playbook.
func (l *lab) review(request service.Request) *service.Review {
	l.Helper()
	if request.Playbook == "" {
		request.Playbook = "site.yml"
	}
	review, err := l.Review(l.Context(), request)
	l.check(err)
	conform(l.T, "review.json", review)
	return review
}

func (l *lab) start(review *service.Review) *service.Run {
	l.Helper()
	run, err := l.Execute(l.Context(), review)
	l.check(err)
	l.Cleanup(func() { _, _ = run.Wait() })
	return run
}

// finish waits for a run, and holds all that it said against the schemas.
func (l *lab) finish(run *service.Run) *service.RunResult {
	l.Helper()
	result, err := run.Wait()
	l.check(err)
	valid := validator(l.T, "event.json")
	for e := range run.Events(l.Context(), service.Detail, 0) {
		valid(e)
	}
	return result
}

func (l *lab) run(request service.Request) *service.RunResult {
	l.Helper()
	return l.finish(l.start(l.review(request)))
}

// command is muster in the project, with input as JSON, unless that is text.
func (l *lab) command(input any, args ...string) *exec.Cmd {
	cmd := exec.Command(l.Binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = l.Dir, l.Env, bytes.NewReader(asJSON(input))
	return cmd
}

func (l *lab) store() *record.Store {
	l.Helper()
	store, err := record.Open(record.Options{Path: filepath.Join(l.state, "muster", "runs.db"), Timeout: time.Minute})
	l.check(err)
	l.Cleanup(func() { store.Close() })
	return store
}

// refused checks that err is a ServiceError with the code, and returns its message.
func refused(t *testing.T, err error, code service.Code) string {
	t.Helper()
	refusal, ok := errors.AsType[*service.ServiceError](err)
	if !ok || refusal.Code != code || refusal.Stage == "" {
		t.Fatalf("got %#v, want a ServiceError with the code %s", err, code)
	}
	conform(t, "error.json", refusal)
	return refusal.Message
}

// brief puts a result in one line.
func brief(r *service.RunResult) string {
	text := fmt.Sprintf("%s/%s/%s", r.Status, r.Stage, asJSON(r.ExitCode))
	for _, target := range r.Targets {
		text += fmt.Sprintf(" %s=%s", target.Host, target.Outcome)
	}
	return text
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func asJSON(v any) []byte {
	if text, ok := v.(string); ok {
		return []byte(text)
	}
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}

func conform(t *testing.T, schema string, v any) {
	t.Helper()
	validator(t, schema)(v)
}

// validator holds values against a published schema. It closes each object, so that a field which the schema lacks
// fails too.
func validator(t *testing.T, name string) func(any) {
	t.Helper()
	load := func(address *url.URL) (*jsonschema.Schema, error) {
		text, err := fs.ReadFile(service.Schemas(), path.Base(address.Path))
		text = bytes.ReplaceAll(text, []byte(`"type": "object"`), []byte(`"type": "object", "unevaluatedProperties": false`))
		var schema jsonschema.Schema
		if err == nil {
			err = json.Unmarshal(text, &schema)
		}
		for _, property := range schema.Properties {
			if property.Properties == nil {
				property.UnevaluatedProperties = nil // its keys are the user's
			}
		}
		return &schema, err
	}
	root, err := (&jsonschema.Schema{Ref: name}).Resolve(&jsonschema.ResolveOptions{BaseURI: "file:///root.json", Loader: load})
	if err != nil {
		t.Fatal(err)
	}
	return func(v any) {
		t.Helper()
		var instance any
		if err := json.Unmarshal(asJSON(v), &instance); err != nil {
			t.Fatalf("%s: %v", asJSON(v), err)
		}
		if err := root.Validate(instance); err != nil {
			t.Errorf("%s does not fit %s: %v", asJSON(v), name, err)
		}
	}
}
