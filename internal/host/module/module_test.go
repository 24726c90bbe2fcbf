package module_test

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// probe is a resource whose two differences run the given commands.
type probe struct {
	First    string `arg:"first" default:"true"`
	Second   string `arg:"second" default:"true"`
	Password string `arg:"password,secret"`
	Count    int    `arg:"count"`
}

func (p probe) Read(*module.Reader) (int, error) { return 1 / (p.Count + 1), nil }

func (p probe) Compare(int) ([]module.Difference, error) {
	return append(module.Created(module.Command("sh", "-c", p.First)),
		module.Attribute("password", "old", &p.Password, module.Command("sh", "-c", p.Second))...), nil
}

func runProbe(ctx context.Context, t *testing.T, args string) *wire.Result {
	return module.NewResource[probe]("probe", "").Run(ctx, &wire.Call{Args: moduletest.YAML(t, args), Diff: true, Dir: t.TempDir()})
}

func TestSecretsReachNoPartOfAResult(t *testing.T) {
	for _, args := range []string{
		"password: hunter2",
		"{password: hunter2, second: 'echo hunter2; false'}",
		"{password: hunter2, count: hunter2}",
		"{password: hunter2, hunter2: 1}",
	} {
		result := runProbe(t.Context(), t, args)
		text := value.Repr(result.Values)
		for _, c := range result.Changes {
			text += c.String()
		}
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "********") && !strings.Contains(text, "NO_LOG") {
			t.Errorf("%s: %s", args, text)
		}
	}
}

func TestAFailureSaysWhatWasDone(t *testing.T) {
	result := runProbe(t.Context(), t, "second: 'echo no >&2; exit 4'")
	if v := result.Values; v.At("msg") != "no" || v.At("rc") != int64(4) || len(result.Changes) != 1 || result.Evidence == taskresult.Verified {
		t.Errorf("got %s, %v, %v", value.Repr(v), result.Changes, result.Evidence)
	}
}

func TestAPanicIsAFailure(t *testing.T) {
	if v := runProbe(t.Context(), t, "count: -1").Values; v.At("failed") != true || !strings.Contains(value.Str(v.At("msg")), "divide by zero") {
		t.Errorf("got %s", value.Repr(v))
	}
}

func query(ctx context.Context, script string) (module.Output, error) {
	return module.NewReader(ctx, &wire.Call{}).Query(module.Cmd{Argv: []string{"sh", "-c", script}, AsWritten: true})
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
	out, err := query(t.Context(), "head -c "+strconv.Itoa(module.OutputLimit+1)+" /dev/zero >&2; exit 3")
	if err == nil || out.Stderr != "" || out.Code != 3 {
		t.Errorf("kept %d bytes, with status %d and %v", len(out.Stderr), out.Code, err)
	}
}

func TestWhatGoesOnPrintingIsHeardOut(t *testing.T) {
	t.Parallel()
	cmd := module.Cmd{Argv: []string{"sh", "-c", "for i in $(seq 15); do sleep 0.1; printf .; done &"}, HeardOut: true}
	if out, err := module.NewReader(t.Context(), &wire.Call{}).Query(cmd); err != nil || len(out.Stdout) != 15 {
		t.Errorf("got %q, %v", out.Stdout, err)
	}
}

type writer struct{}

func (writer) Read(host *module.Reader) ([]module.Difference, error) {
	f, err := host.File("f", module.FileOptions{})
	if err != nil {
		return nil, err
	}
	return f.Rewrite(host.Payloads()[0])
}

func (writer) Compare(d []module.Difference) ([]module.Difference, error) { return d, nil }

func TestBrokenContentLeavesTheOldFile(t *testing.T) {
	for name, content := range map[string]io.Reader{
		"cut":     io.MultiReader(strings.NewReader("ne"), iotest.ErrReader(io.ErrUnexpectedEOF)),
		"altered": strings.NewReader("wen"),
	} {
		dir, payload := t.TempDir(), module.TextPayload("new")
		moduletest.Sh(t, dir, "echo old >f")
		payload.Open = func() (io.ReadCloser, error) { return io.NopCloser(content), nil }
		result := module.NewResource[writer]("writer", "").Run(t.Context(), &wire.Call{Dir: dir, Payloads: []wire.Payload{payload}})
		if result.Values.At("failed") != true {
			t.Errorf("%s: got %s", name, value.Repr(result.Values))
		}
		moduletest.Sh(t, dir, `test "$(ls -A)" = f; test "$(cat f)" = old`)
	}
}

// swapper has a link put in the file's place between reading and acting.
type swapper struct{ writer }

func (swapper) Read(host *module.Reader) ([]module.Difference, error) {
	f, err := host.File("f", module.FileOptions{Attributes: module.Attributes{Mode: "0666"}})
	if err != nil {
		return nil, err
	}
	differences, err := f.CompareAttributes()
	return append(module.Needs("swap", module.Command("ln", "-sf", "private", "f")), differences...), err
}

func TestALinkSwappedInIsNotFollowed(t *testing.T) {
	dir := t.TempDir()
	moduletest.Sh(t, dir, "touch f private; chmod 600 f private")
	module.NewResource[swapper]("swapper", "").Run(t.Context(), &wire.Call{Dir: dir})
	moduletest.Sh(t, dir, `test -L f; test "$(stat -c %a private)" = 600`)
}

func TestApplyMode(t *testing.T) {
	for mode, want := range map[any]uint32{
		"644": 0o644, "100600": 0o600, "0o1777": 0o1777, int64(420): 0o644, "u+x": 0o740, "a=r": 0o444, "g=u": 0o660, "o=g,u-w": 0o444,
		"+w": 0o640, "=rwx": 0o755, "a+X": 0o640, "u+x,a+X": 0o751, "ug+s,o+t": 0o7640, "u=rw-w+x": 0o540, "go=": 0o600,
	} {
		if got, err := module.ApplyMode(mode, 0o640, false, func() uint32 { return 0o022 }); got != want || err != nil {
			t.Errorf("%v: got %o, %v, want %o", mode, got, err, want)
		}
	}
}

func FuzzApplyMode(f *testing.F) {
	for _, seed := range []string{"", "u", "u+q", "0999", "-1", "17777", "u+x,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, mode string) {
		if perm, _ := module.ApplyMode(mode, 0o640, true, func() uint32 { return 0 }); perm > 0o7777 {
			t.Errorf("%q gives %o", mode, perm)
		}
	})
}

func TestCatalogRoutesNames(t *testing.T) {
	c := module.Catalog{module.NewResource[probe]("a.b.probe", "").WithAliases("sonde")}
	for name, found := range map[string]bool{"probe": true, "a.b.sonde": true, "ansible.builtin.probe": true, "x.y.probe": false, "b.probe": false} {
		if (c.Find(name) != nil) != found {
			t.Errorf("%s: want found=%v", name, found)
		}
	}
}
