package module_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fileattr"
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

func (p probe) Read(*module.Task) (int, error) { return 1 / (p.Count + 1), nil }

func (p probe) Compare(int) ([]module.Difference, error) {
	return append(module.Created(act.Command("sh", "-c", p.First)),
		module.Attribute("password", "old", &p.Password, act.Command("sh", "-c", p.Second))...), nil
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

type writer struct{}

func (writer) Read(task *module.Task) ([]module.Difference, error) {
	f, err := task.File("f", act.FileOptions{})
	if err != nil {
		return nil, err
	}
	return f.Rewrite(task.Payloads()[0])
}

func (writer) Compare(d []module.Difference) ([]module.Difference, error) { return d, nil }

func TestBrokenContentLeavesTheOldFile(t *testing.T) {
	for name, content := range map[string]io.Reader{
		"cut":     io.MultiReader(strings.NewReader("ne"), iotest.ErrReader(io.ErrUnexpectedEOF)),
		"altered": strings.NewReader("wen"),
	} {
		dir, payload := t.TempDir(), wire.TextPayload("new")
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

func (swapper) Read(task *module.Task) ([]module.Difference, error) {
	f, err := task.File("f", act.FileOptions{Attributes: fileattr.Attributes{Mode: "0666"}})
	if err != nil {
		return nil, err
	}
	differences, err := f.CompareAttributes()
	return append(module.Needs("swap", act.Command("ln", "-sf", "private", "f")), differences...), err
}

func TestALinkSwappedInIsNotFollowed(t *testing.T) {
	dir := t.TempDir()
	moduletest.Sh(t, dir, "touch f private; chmod 600 f private")
	module.NewResource[swapper]("swapper", "").Run(t.Context(), &wire.Call{Dir: dir})
	moduletest.Sh(t, dir, `test -L f; test "$(stat -c %a private)" = 600`)
}

func TestCatalogRoutesNames(t *testing.T) {
	c := module.Catalog{module.NewResource[probe]("a.b.probe", "").WithAliases("sonde")}
	for name, found := range map[string]bool{"probe": true, "a.b.sonde": true, "ansible.builtin.probe": true, "x.y.probe": false, "b.probe": false} {
		if (c.Find(name) != nil) != found {
			t.Errorf("%s: want found=%v", name, found)
		}
	}
}
