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

func TestEqualFlatDictsShareEntriesAndChangeApart(t *testing.T) {
	var pool Pool
	pooled := func(pairs ...any) *Dict {
		outer := DictOf("inner", DictOf(pairs...))
		pool.Compact(outer)
		return outer.Dict("inner")
	}
	const want = "{'a': 1, 'b': 'x'}"
	untouched := pooled("a", 1, "b", "x")
	if &untouched.Entries()[0] != &pooled("a", 1, "b", "x").Entries()[0] {
		t.Error("equal dicts have entries of their own")
	}
	for name, change := range map[string]func(*Dict){
		"replace": func(d *Dict) { d.Set("a", 2) },
		"add":     func(d *Dict) { d.Set("c", 2) },
		"pop":     func(d *Dict) { d.Pop("a") },
		"filter":  func(d *Dict) { d.DeleteFunc(func(e Entry) bool { return e.Key == "a" }) },
	} {
		changed := pooled("a", 1, "b", "x")
		if change(changed); Repr(changed) == want || Repr(untouched) != want {
			t.Errorf("after %s it is %s, and another is %s", name, Repr(changed), Repr(untouched))
		}
	}
	for _, pairs := range [][]any{{"a", true, "b", "x"}, {"a", "1", "b", "x"}, {"a", 1.0, "b", "x"}, {"b", "x", "a", 1}, {"a", 1, "b", Bytes("x")}} {
		if got, want := Repr(pooled(pairs...)), Repr(DictOf(pairs...)); got != want {
			t.Errorf("%s has become %s", want, got)
		}
	}
}
