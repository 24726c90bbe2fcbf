package value

import (
	"fmt"
	"testing"
)

func TestPooledDictsChangeApart(t *testing.T) {
	var pool Pool
	pooled := func() *Dict {
		d := &Dict{}
		for i := range 2 * scanLimit {
			d.Set(fmt.Sprint("k", i), []any{"v", i})
		}
		pool.Compact(d)
		return d
	}
	untouched := pooled()
	want := Repr(untouched)
	for name, change := range map[string]func(*Dict){
		"set":        func(d *Dict) { d.Set("new", 1) },
		"pop":        func(d *Dict) { d.Pop("k15") },
		"delete":     func(d *Dict) { d.Delete("k0") },
		"set a copy": func(d *Dict) { d.Clone().Set("new", 1) },
	} {
		change(pooled())
		for _, d := range []*Dict{untouched, pooled()} {
			if Repr(d) != want || d.Has("new") || Repr(d.At("k0")) != "['v', 0]" || Repr(d.At("k15")) != "['v', 15]" {
				t.Errorf("after %s, another is %s", name, Repr(d))
			}
		}
	}
}
