package filter

import (
	"math/big"
	"slices"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/project/template/pyrand"
)

func addRandom(l jinja.Library) {
	l.Add("random(end, start=None, step=None, seed=None)", jinja.Lazy|jinja.Impure, random)
	l.Add("shuffle(mylist, seed=None)", jinja.Lazy|jinja.Impure, func(c jinja.Call) any {
		if !jinja.IsIterable(c.Args[0]) {
			return c.Args[0]
		}
		plugin.Varies(c.State, "a random order", c.Args[1] == nil)
		items := slices.Clone(c.LazyItems(c.Args[0]))
		jinja.Must(pyrand.New(c.Args[1])).Shuffle(items)
		return jinja.NewList(items)
	})
}

func random(c jinja.Call) any {
	plugin.Varies(c.State, "a random value", c.Args[3] == nil)
	r := jinja.Must(pyrand.New(c.Args[3]))
	if jinja.BigInt(c.Args[0]) == nil {
		if !jinja.IsIterable(c.Args[0]) || plugin.IsDict(c.Args[0]) {
			jinja.Failf("random can only be used on sequences and integers")
		} else if c.Bool(1) || c.Bool(2) {
			jinja.Failf("start and step can only be used with integer values")
		} else if !c.Bool(0) {
			jinja.Failf("Cannot choose from an empty sequence")
		}
		return c.Item(c.Args[0], int64(r.Index(c.Len(c.Args[0]))))
	}
	start, step := int64(c.IntOr(1, 0)), int64(1)
	if c.Bool(2) {
		step = int64(c.Int(2))
	}
	choices := new(big.Int).Neg(jinja.BigInt(c.Binary("//", c.Binary("-", start, c.Args[0]), step)))
	if choices.Sign() <= 0 {
		jinja.Failf("empty range in randrange(%d, %s)", start, c.Show(0))
	}
	return c.Binary("+", start, c.Binary("*", step, value.Int(r.Below(choices))))
}
