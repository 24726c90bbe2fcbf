package jinja

import (
	"fmt"
	"math"

	"github.com/muster/muster/internal/lang/value"
)

// Range is Python's range.
type Range struct{ start, stop, step int64 }

// TypeName is part of [Object].
func (r Range) TypeName() string { return "range" }

// Attr is part of [Object].
func (r Range) Attr(name string) (any, bool) {
	return value.DictOf("start", r.start, "stop", r.stop, "step", r.step).Get(name)
}

func (r Range) String() string {
	if r.step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.start, r.stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.start, r.stop, r.step)
}

func (r Range) at(i int) int64 { return r.start + int64(i)*r.step }

func (r Range) len() int {
	span, step := uint64(r.stop-r.start), uint64(r.step)
	if r.step < 0 {
		span, step = -span, -step
	}
	if r.start == r.stop || r.start < r.stop != (r.step > 0) {
		return 0
	}
	return int(min((span-1)/step+1, math.MaxInt))
}

func (r Range) items() []any {
	CheckItems(r.len())
	items := make([]any, r.len())
	for i := range items {
		items[i] = r.at(i)
	}
	return items
}
