package jinja_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

func TestSetAgreesWithEquality(t *testing.T) {
	scalar := rapid.SampledFrom([]any{nil, "", "1", value.Bytes("1"), false, true, int64(0), int64(1), 1.0, 0.5,
		math.Copysign(0, -1), new(big.Int).Lsh(big.NewInt(1), 70), math.Ldexp(1, 70)})
	member := rapid.Custom(func(t *rapid.T) any {
		a, b := scalar.Draw(t, "a"), scalar.Draw(t, "b")
		return rapid.SampledFrom([]any{a, value.Tuple{a, b}, value.ListOf([]any{a, b}),
			value.DictOf("x", a, "y", b), value.DictOf("y", b, "x", a)}).Draw(t, "form")
	})
	rapid.Check(t, func(t *rapid.T) {
		var set jinja.Set
		members := rapid.SliceOfN(member, 50, 50).Draw(t, "members")
		for i, v := range members {
			repeated := slices.ContainsFunc(members[:i], func(earlier any) bool { return value.Equal(earlier, v) })
			if set.Add(v) == repeated {
				t.Fatalf("%s is repeated: %v, and the set disagrees", value.Repr(v), repeated)
			}
		}
	})
}
