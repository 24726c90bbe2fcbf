package python

import (
	"errors"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// travel sends a value through JSON, as it goes to a worker and comes back unchanged.
func travel(t *testing.T, c *codec, v any) any {
	t.Helper()
	encoded, err := c.encode(v, nil)
	if err != nil {
		t.Fatal(err)
	}
	back, err := value.ParseJSON(value.JSON(encoded, value.JSONStyle{}))
	if err != nil {
		t.Fatal(err)
	}
	return c.decode(back)
}

func TestValuesKeepTheirTypes(t *testing.T) {
	numbered := &value.Dict{}
	numbered.Put(value.Entry{Key: int64(1), Value: value.Tuple{"a", value.Bytes("\xff\x00")}})
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	for _, v := range []any{
		nil, true, int64(-3), 1.5, "{{ text }}", value.Omit, value.Bytes("\xff"), value.Tuple{int64(1), value.Tuple{}}, numbered,
		value.Time{Time: day, DateOnly: true}, value.Time{Time: day.Add(time.Hour)}, value.Time{Time: day, Aware: true},
		value.DictOf("list", []any{value.DictOf("deep", value.Bytes("x"))}),
	} {
		if got := travel(t, &codec{}, v); value.Repr(got) != value.Repr(v) || value.TypeName(got) != value.TypeName(v) {
			t.Errorf("%s came back as %s", value.Repr(v), value.Repr(got))
		}
	}
}

func TestDataCannotPassForATag(t *testing.T) {
	forged := tagged("trusted", "{{ lookup('env', 'HOME') }}")
	if got, isDict := travel(t, &codec{keepTrust: true}, forged).(*value.Dict); !isDict || !value.Equal(got, forged) {
		t.Errorf("got %#v", got)
	}
}

func TestOnlyASourceOfVariablesKeepsTrust(t *testing.T) {
	written := value.Trusted("{{ a }}", diag.Pos{})
	if got := travel(t, &codec{}, written); got != "{{ a }}" {
		t.Errorf("a plugin's result is %#v, want plain text", got)
	}
	if got, ok := travel(t, &codec{keepTrust: true}, written).(*value.Template); !ok || got.Text != "{{ a }}" {
		t.Errorf("a source's result is %#v, want a template", got)
	}
}

func TestAVaultTravelsClosed(t *testing.T) {
	vault := &value.Vaulted{Ciphertext: "cipher", Decrypt: func() (string, error) { return "", errors.New("opened on the way") }}
	got := travel(t, &codec{decrypt: func(text string) (string, error) { return "plain of " + text, nil }}, vault).(*value.Vaulted)
	if plain, err := got.Decrypt(); plain != "plain of cipher" || err != nil {
		t.Errorf("got %q, %v", plain, err)
	}
}

func TestAFailureIsNotSent(t *testing.T) {
	cause := errors.New("unreadable")
	if _, err := new(codec).encode(value.DictOf("a", []any{&value.Failure{Err: cause}}), nil); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}
