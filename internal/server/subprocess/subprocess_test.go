package subprocess

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/service"
)

// project makes a project with one play, and enters it. Its hosts are a and b.
func project(t *testing.T, tasks string) {
	t.Helper()
	t.Setenv("MUSTER_RECORD_PATH", filepath.Join(t.TempDir(), "runs.db"))
	t.Chdir(testbed.Tree(t, map[string]string{
		"ansible.cfg": "[defaults]\ninventory = hosts\n", "hosts": "a\nb\n", "site.yml": "- {hosts: all, gather_facts: false, tasks: [" + tasks + "]}",
	}))
}

type buffer struct{ bytes.Buffer }

func (*buffer) Close() error { return nil }

// call gives a child an order, and returns the kinds of its frames and its answer.
func call[T any](t *testing.T, order ipc.Order[service.Request, service.Review]) (kinds string, answer ipc.Answer[service.ServiceError, T]) {
	t.Helper()
	null := jinja.Must(os.OpenFile(os.DevNull, os.O_RDWR, 0))
	defer null.Close()
	orders, parent := io.Pipe()
	defer parent.Close()
	go func() { _ = json.NewEncoder(parent).Encode(order) }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var frames, answers buffer
	if err := serve(ctx, cancel, &run.Operator{Terminal: terminal.New(ctx, null, null, null)}, orders, &frames, &answers); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(answers.Bytes(), &answer); err != nil {
		t.Fatal(err)
	}
	for reader := ipc.NewReader(&frames); !strings.HasSuffix(kinds, "end"); {
		kinds = strings.TrimSpace(kinds + " " + string(jinja.Must(reader.Read()).Kind))
	}
	return kinds, answer
}

// reviewed returns the order that executes a review of the project.
func reviewed(t *testing.T) ipc.Order[service.Request, service.Review] {
	t.Helper()
	order := ipc.Order[service.Request, service.Review]{Op: ipc.Review, Request: &service.Request{Playbook: "site.yml", Targets: []string{"b"}}}
	_, answer := call[*service.Review](t, order)
	if answer.Error != nil || !slices.Equal(answer.Value.Targets, []string{"b"}) {
		t.Fatalf("the review is %+v: %v", answer.Value, answer.Error)
	}
	order.Op, order.Review = ipc.Execute, answer.Value
	order.Review.ID = "review"
	return order
}

func TestAReviewHasOneRun(t *testing.T) {
	project(t, "debug: ")
	order := reviewed(t)
	for _, want := range []string{"hello started play task host stats end", "hello joined stats end"} {
		if got, answer := call[ipc.Reports](t, order); got != want || answer.Error != nil {
			t.Errorf("got %q and %v, want %q", got, answer.Error, want)
		}
	}
}

func TestAChangedProjectIsRefusedAndKeepsItsReview(t *testing.T) {
	project(t, "debug: ")
	order := reviewed(t)
	if err := os.WriteFile("new", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, answer := call[ipc.Reports](t, order); got != "hello end" || answer.Error == nil || answer.Error.Code != service.FilesChanged {
		t.Errorf("got %q and %v", got, answer.Error)
	}
	if err := os.Remove("new"); err != nil {
		t.Fatal(err)
	}
	if got, _ := call[ipc.Reports](t, order); !strings.HasPrefix(got, "hello started play") {
		t.Errorf("then got %q", got)
	}
}

func TestARunThatIsCancelledFirstIsNeverLaunched(t *testing.T) {
	project(t, "debug: ")
	order := reviewed(t)
	order.Cancelled = true
	if got, answer := call[ipc.Reports](t, order); got != "hello started end" || answer.Error != nil {
		t.Errorf("got %q and %v", got, answer.Error)
	}
}

func TestARefusalShowsNoSecret(t *testing.T) {
	project(t, `import_tasks: "{{ token }}.yml"`)
	request := &service.Request{Playbook: "site.yml", SecretVariables: service.Variables{"token": "correct-horse"}}
	_, answer := call[*service.Review](t, ipc.Order[service.Request, service.Review]{Op: ipc.Review, Request: request})
	if answer.Error == nil || strings.Contains(answer.Error.Message, "correct-horse") || !strings.Contains(answer.Error.Message, ".yml") {
		t.Errorf("got %v", answer.Error)
	}
}
