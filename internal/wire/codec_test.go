package wire

import (
	"bytes"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

func scalars() *rapid.Generator[any] {
	zoned := value.Time{Time: time.Date(2020, 2, 3, 4, 5, 6, 7000, time.FixedZone("", -3600)), Aware: true}
	return rapid.OneOf(
		rapid.SampledFrom([]any{nil, true, false, math.Inf(-1), "\xff", value.Bytes("\x00"), zoned, new(big.Int).Lsh(big.NewInt(-3), 80)}),
		rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(),
	)
}

func data(depth int) *rapid.Generator[any] {
	if depth == 0 {
		return scalars()
	}
	items := rapid.SliceOfN(data(depth-1), 0, 4)
	return rapid.OneOf(scalars(),
		rapid.Map(items, func(items []any) any { return &value.List{Items: items} }),
		rapid.Map(items, func(items []any) any { return value.Tuple(items) }),
		rapid.Custom(func(t *rapid.T) any {
			d := &value.Dict{}
			for _, item := range items.Draw(t, "values") {
				d.Put(value.Entry{Key: scalars().Draw(t, "key"), Value: item})
			}
			return d
		}))
}

func TestValuesArriveAsSent(t *testing.T) {
	values := data(3)
	rapid.Check(t, func(t *rapid.T) {
		sent := values.Draw(t, "value")
		var e encoder
		e.value(sent, 0)
		d := decoder{buf: e.buf}
		if got := d.value(0); e.err != nil || d.finish() != nil || value.Repr(got) != value.Repr(sent) {
			t.Fatalf("got %s; errors %v, %v", value.Repr(got), e.err, d.err)
		}
	})
}

func TestDecoderRefuses(t *testing.T) {
	for name, input := range map[string][]byte{
		"nested more than": append(bytes.Repeat([]byte{tagList, 1}, maxDepth+1), tagNil),
		"more than 32768":  append([]byte{tagBigInt, 0, 0x81, 0x20}, make([]byte, maxBigInt+1)...),
		"malformed":        {tagList, 0xff, 0xff, 0xff, 0xff, 0x7f},
		"is malformed":     {tagDict, 1, tagTuple, 1, tagList, 0, tagNil},
	} {
		d := decoder{buf: input}
		if d.value(0); d.err == nil || !strings.Contains(d.err.Error(), name) {
			t.Errorf("%s: got %v", name, d.err)
		}
	}
	d := decoder{buf: []byte{tagList, 2, tagNil, tagNil}, values: maxValues - 2}
	if d.value(0); d.err == nil {
		t.Error("too many values were accepted")
	}
}

func TestHostCannotChooseFixedWords(t *testing.T) {
	var e encoder
	e.result(&Result{Evidence: 200, Skip: "<b>", Stage: diag.Connection})
	r := (&decoder{buf: e.buf}).result()
	if r.Evidence != taskresult.Verified || r.Skip != taskresult.ByCondition || r.Stage != diag.Execution {
		t.Fatalf("got %+v", r)
	}
}

func FuzzDecodeResult(f *testing.F) {
	f.Add(resultMessage(&Result{
		Values:  value.DictOf("a", []any{1, 2.5, nil, value.Tuple{"x"}}, int64(2), value.Time{}, "n", new(big.Int).Lsh(big.NewInt(1), 70)),
		Changes: []taskresult.Change{{What: "mode", Before: "0644", After: "0600"}},
	})[messageHeader:])
	f.Fuzz(func(t *testing.T, input []byte) {
		d := decoder{buf: input}
		first := d.result()
		if d.finish() != nil {
			return
		}
		d = decoder{buf: resultMessage(first)[messageHeader:]}
		if second := d.result(); d.finish() != nil || value.Repr(second.Values) != value.Repr(first.Values) {
			t.Fatalf("%s came back as %s, %v", value.Repr(first.Values), value.Repr(second.Values), d.err)
		}
	})
}
