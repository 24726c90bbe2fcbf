package value

import (
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/muster/muster/internal/base/diag"
)

// Dict is Python's dict: it keeps its keys in the order in which they arrived. The zero Dict is empty, and a nil one
// can be read.
type Dict struct {
	entries []Entry
	names   map[string]int // the string keys, once there are too many to scan
	others  map[any]int    // all other keys, by hashKey
	holes   int32          // how many of the entries Pop has emptied
	// These say that names or entries is a [Pool]'s, and must be copied before it is changed.
	borrowedNames, borrowedEntries bool
	// Pos is where the mapping starts, if it was read from a file.
	Pos diag.Pos
}

// Entry is a key with its value.
type Entry struct {
	Key, Value any
	Where      *Span // nil unless read from a file
	Origin     *Origin
}

// Span is where an entry was written.
type Span struct{ Key, Value diag.Pos }

// scanLimit is the size up to which comparing every key beats hashing one.
const scanLimit = 8

// NewDict returns an empty dict with room for some entries.
func NewDict(room int) *Dict { return &Dict{entries: make([]Entry, 0, room)} }

// DictOf makes a dict from alternating keys and values, converting each as [Of] does.
func DictOf(pairs ...any) *Dict {
	d := NewDict(len(pairs) / 2)
	for pair := range slices.Chunk(pairs, 2) {
		d.Put(Entry{Key: Of(pair[0]), Value: Of(pair[1])})
	}
	return d
}

// Entries returns the entries in order. The caller must not change them.
func (d *Dict) Entries() []Entry {
	if d == nil {
		return nil
	}
	if d.holes > 0 {
		d.reindex()
	}
	return d.entries
}

// Len returns the number of entries.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries) - int(d.holes)
}

// All yields each entry in order, with its key as [Str] prints it.
func (d *Dict) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, e := range d.Entries() {
			if !yield(Str(e.Key), e.Value) {
				return
			}
		}
	}
}

// Names returns the keys in order, each as [Str] prints it.
func (d *Dict) Names() []string {
	names := make([]string, d.Len())
	for i, e := range d.Entries() {
		names[i] = Str(e.Key)
	}
	return names
}

// Keys returns the keys as a list, which is how the data model holds a set.
func (d *Dict) Keys() *List {
	keys := &List{Items: make([]any, d.Len())}
	for i, e := range d.Entries() {
		keys.Items[i] = e.Key
	}
	return keys
}

// Get returns the value under a string key.
func (d *Dict) Get(name string) (any, bool) { return d.valueAt(d.findName(name)) }

// Lookup returns the value under a key of any type. As in Python, 1, 1.0 and true are one key.
func (d *Dict) Lookup(key any) (any, bool) { return d.valueAt(d.find(key)) }

// At returns the value under a string key, or nil.
func (d *Dict) At(name string) any {
	v, _ := d.Get(name)
	return v
}

// Has reports whether a string key is present.
func (d *Dict) Has(name string) bool { return d.findName(name) >= 0 }

// Dict returns the dict under a string key, or nil where there is none or it is something else.
func (d *Dict) Dict(name string) *Dict {
	inner, _ := d.At(name).(*Dict)
	return inner
}

// Where returns where an entry was written, or failing that where the dict was.
func (d *Dict) Where(name string) Span {
	if i := d.findName(name); i >= 0 && d.entries[i].Where != nil {
		return *d.entries[i].Where
	}
	if d == nil {
		return Span{}
	}
	return Span{Key: d.Pos, Value: d.Pos}
}

// Set stores v, converted as [Of] does, under a string key.
func (d *Dict) Set(name string, v any) { d.Put(Entry{Key: name, Value: Of(v)}) }

// Put stores an entry as it is. A key that is already present keeps its place in the order.
func (d *Dict) Put(e Entry) {
	d.ownEntries()
	if i := d.find(e.Key); i >= 0 {
		e.Key = d.entries[i].Key
		d.entries[i] = e
		return
	}
	d.entries = append(d.entries, e)
	if len(d.entries) > scanLimit && d.names == nil {
		d.reindex()
	} else {
		d.index(len(d.entries) - 1)
	}
}

// Update stores every entry of other.
func (d *Dict) Update(other *Dict) {
	for _, e := range other.Entries() {
		d.Put(e)
	}
}

// Combine stores every entry of other, as Ansible lays one set of variables over another. With merge, a dict that both
// have is itself combined, into a copy; otherwise other's replaces it.
func (d *Dict) Combine(other *Dict, merge bool) {
	for _, e := range other.Entries() {
		if over, ok := e.Value.(*Dict); ok && merge {
			old, _ := d.Lookup(e.Key)
			if under, ok := old.(*Dict); ok {
				under = under.Clone()
				under.Combine(over, true)
				e.Value, e.Origin = under, Derived(d.Origin(Str(e.Key)), e.Origin)
			}
		}
		d.Put(e)
	}
}

// Delete removes a key and returns the value that it had.
func (d *Dict) Delete(key any) (any, bool) {
	v, ok := d.Pop(key)
	d.Entries()
	return v, ok
}

// tombstone is the key of an entry that has been popped.
type tombstone struct{}

// Pop is [Dict.Delete] in constant time. It leaves a hole that the next call of [Dict.Entries] closes, so the owner must
// make one before d is shared.
func (d *Dict) Pop(key any) (any, bool) {
	i := d.find(key)
	v, ok := d.valueAt(i)
	if !ok {
		return nil, false
	}
	if name, isName := key.(string); isName {
		delete(d.ownNames(), name)
	} else {
		delete(d.others, hashKey(key))
	}
	d.ownEntries()
	d.entries[i] = Entry{Key: tombstone{}}
	for d.holes++; d.holes > 0 && d.entries[len(d.entries)-1].Key == any(tombstone{}); d.holes-- {
		d.entries = d.entries[:len(d.entries)-1]
	}
	return v, true
}

// Last returns the last entry of a dict that is not empty.
func (d *Dict) Last() Entry { return d.entries[len(d.entries)-1] }

// DeleteFunc removes the entries for which f holds. It costs no more than one [Dict.Delete].
func (d *Dict) DeleteFunc(f func(Entry) bool) {
	d.ownEntries()
	d.entries = slices.DeleteFunc(d.Entries(), f)
	d.reindex()
}

// Clone returns a shallow copy, never nil.
func (d *Dict) Clone() *Dict {
	if d == nil {
		return &Dict{}
	}
	other := &Dict{entries: slices.Clone(d.Entries()), others: maps.Clone(d.others), Pos: d.Pos}
	if other.names, other.borrowedNames = d.names, d.borrowedNames; !d.borrowedNames {
		other.names = maps.Clone(d.names)
	}
	return other
}

func (d *Dict) valueAt(i int) (any, bool) {
	if i < 0 {
		return nil, false
	}
	return d.entries[i].Value, true
}

func (d *Dict) findName(name string) int {
	if d == nil {
		return -1
	}
	if d.names != nil {
		return d.names[name] - 1
	}
	for i, e := range d.entries {
		if key, ok := e.Key.(string); ok && key == name {
			return i
		}
	}
	return -1
}

func (d *Dict) find(key any) int {
	if name, ok := key.(string); ok {
		return d.findName(name)
	}
	if d == nil {
		return -1
	}
	return d.others[hashKey(key)] - 1
}

func (d *Dict) ownNames() map[string]int {
	if d.borrowedNames {
		d.names, d.borrowedNames = maps.Clone(d.names), false
	}
	return d.names
}

func (d *Dict) ownEntries() {
	if d.borrowedEntries {
		d.entries, d.borrowedEntries = slices.Clone(d.entries), false
	}
}

// index records entry i. Both maps count from 1, so that a missing key reads as entry -1.
func (d *Dict) index(i int) {
	name, isName := d.entries[i].Key.(string)
	switch {
	case !isName:
		if d.others == nil {
			d.others = map[any]int{}
		}
		d.others[hashKey(d.entries[i].Key)] = i + 1
	case d.names != nil:
		d.ownNames()[name] = i + 1
	}
}

// reindex closes the holes, and finds every key's place anew.
func (d *Dict) reindex() {
	if d.holes > 0 {
		d.entries, d.holes = slices.DeleteFunc(d.entries, func(e Entry) bool { return e.Key == any(tombstone{}) }), 0
	}
	d.names, d.others, d.borrowedNames = nil, nil, false
	if len(d.entries) > scanLimit {
		d.names = make(map[string]int, cap(d.entries))
	}
	for i := range d.entries {
		d.index(i)
	}
}

// Hashable reports whether Python allows v as the key of a dict.
func Hashable(v any) bool {
	switch v := v.(type) {
	case *List, *Dict:
		return false
	case Tuple:
		for _, item := range v {
			if !Hashable(item) {
				return false
			}
		}
	}
	return true
}

// hashKey returns a comparable Go value that is equal for the keys that Python holds equal.
func hashKey(key any) any {
	switch k := key.(type) {
	case bool:
		if k {
			return int64(1)
		}
		return int64(0)
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<63 {
			return int64(k)
		}
	case *big.Int, Tuple, Time:
		return Repr(k)
	}
	return key
}

// Amended returns a copy of d with some entries set and others removed.
func (d *Dict) Amended(set *Dict, removed []string) *Dict {
	d = d.Clone()
	d.Update(set)
	for _, name := range removed {
		d.Delete(name)
	}
	return d
}

// DictView is a comparable [View] of plain data that stands for a dict whose values are costly to work out.
type DictView interface {
	View
	// Dict returns the whole, as a new dict.
	Dict() *Dict
}
