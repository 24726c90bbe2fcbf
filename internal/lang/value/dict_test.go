package value

import (
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestDictKeepsOrder holds a Dict against a list of keys and a map, across the size at which it starts to hash.
func TestDictKeepsOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, model, order := &Dict{}, map[any]any{}, []any{}
		keys := rapid.OneOf(rapid.StringMatching(`[a-p]`).AsAny(), rapid.Int64Range(2, 9).AsAny())
		for i := range rapid.IntRange(0, 80).Draw(t, "steps") {
			switch key := keys.Draw(t, "key"); rapid.IntRange(0, 5).Draw(t, "what") {
			case 0:
				d.Delete(key)
				delete(model, key)
				order = slices.DeleteFunc(order, func(k any) bool { return k == key })
			case 2:
				if v, _ := d.Pop(key); v != model[key] {
					t.Fatalf("popped %v, want %v", v, model[key])
				}
				delete(model, key)
				order = slices.DeleteFunc(order, func(k any) bool { return k == key })
				if len(order) > 0 && d.Last().Key != order[len(order)-1] {
					t.Fatalf("the last key is %v of %v", d.Last().Key, order)
				}
			case 1:
				d = d.Clone()
			default:
				if _, had := model[key]; !had {
					order = append(order, key)
				}
				model[key] = int64(i)
				d.Put(Entry{Key: key, Value: int64(i)})
			}
		}
		if d.Len() != len(order) {
			t.Fatalf("%s should have the keys %v", Repr(d), order)
		}
		for i, key := range order {
			if v, _ := d.Lookup(key); d.Entries()[i].Key != key || v != model[key] {
				t.Fatalf("%s should have %v: %v in place %d", Repr(d), key, model[key], i)
			}
		}
	})
}

func TestPrintingIsPythons(t *testing.T) {
	huge := new(big.Int).Lsh(big.NewInt(1), 70)
	v := DictOf(1, "x", true, Tuple{"it's"}, "f", []any{1e16, 0.0001, 2.0, huge, nil}, "s", "é\n\x00\xff😀")
	for got, want := range map[string]string{
		Repr(v):              `{1: ("it's",), 'f': [1e+16, 0.0001, 2.0, 1180591620717411303424, None], 's': 'é\n\x00\udcff😀'}`,
		JSON(v, JSONStyle{}): `{"1": ["it's"], "f": [1e+16, 0.0001, 2.0, 1180591620717411303424, null], "s": "\u00e9\n\u0000\udcff\ud83d\ude00"}`,
		JSON(DictOf("b", &Dict{}, "a", []any{1}), JSONStyle{SortKeys: true, Multiline: true, Indent: " "}): "{\n \"a\": [\n  1\n ],\n \"b\": {}\n}",
	} {
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestEqual(t *testing.T) {
	if !Equal(DictOf("a", []any{1}, 2, true), DictOf(2.0, 1, "a", []any{1.0})) {
		t.Error("numbers of different types, and dicts in different orders, should be equal")
	}
	if Equal(Tuple{int64(1)}, ListOf([]int{1})) || Equal("1", int64(1)) || Equal(int64(1<<53+1), float64(1<<53)) {
		t.Error("a tuple is no list, a string no number, and no number is rounded to compare it")
	}
}
