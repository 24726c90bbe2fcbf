package inspect_test

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/host/module/process"
)

func query(ctx context.Context, script string) (process.Output, error) {
	return inspect.NewLocal(ctx, inspect.Env{}).Query(process.Cmd{Argv: []string{"sh", "-c", script}, AsWritten: true})
}

func TestADaemonDoesNotHoldTheTask(t *testing.T) {
	t.Parallel()
	out, err := query(t.Context(), "sleep 600 & echo $!")
	pid, _ := strconv.Atoi(strings.TrimSpace(out.Stdout))
	if err != nil || pid == 0 {
		t.Fatalf("got %+v, %v", out, err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the daemon did not outlive the task: %v", err)
	}
}

func TestCancellingKillsTheChildrenToo(t *testing.T) {
	t.Parallel()
	fifo := t.TempDir() + "/fifo"
	moduletest.Sh(t, ".", "mkfifo "+fifo)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := query(ctx, "sleep 600 >"+fifo+" & wait")
		ended <- err
	}()
	held, err := os.Open(fifo) // returns once the grandchild has it open
	if cancel(); err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	_ = held.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(held); err != nil || !errors.Is(<-ended, context.Canceled) {
		t.Errorf("the grandchild lives on: %v", err)
	}
}

func TestOutputIsWholeOrFails(t *testing.T) {
	t.Parallel()
	if out, err := query(t.Context(), "head -c 40000000 /dev/zero"); err != nil || len(out.Stdout) != 40000000 {
		t.Errorf("kept %d bytes, %v", len(out.Stdout), err)
	}
	out, err := query(t.Context(), "head -c "+strconv.Itoa(process.OutputLimit+1)+" /dev/zero >&2; exit 3")
	if err == nil || out.Stderr != "" || out.Code != 3 {
		t.Errorf("kept %d bytes, with status %d and %v", len(out.Stderr), out.Code, err)
	}
}

func TestWhatGoesOnPrintingIsHeardOut(t *testing.T) {
	t.Parallel()
	cmd := process.Cmd{Argv: []string{"sh", "-c", "for i in $(seq 15); do sleep 0.1; printf .; done &"}, HeardOut: true}
	if out, err := inspect.NewLocal(t.Context(), inspect.Env{}).Query(cmd); err != nil || len(out.Stdout) != 15 {
		t.Errorf("got %q, %v", out.Stdout, err)
	}
}
