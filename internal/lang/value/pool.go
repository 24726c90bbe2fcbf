package value

import (
	"strconv"
	"strings"
	"sync"
)

// Pool lets values that are alike share their strings, the indexes of their keys, and the entries of equal dicts of scalars.
// The facts of a fleet then take under half the room. No two share a list or a dict, so nothing can tell. The zero Pool is
// ready, and safe for concurrent use.
type Pool struct {
	mu sync.Mutex
	// texts holds each string as an any, which is an allocation of its own.
	texts map[string]any
	// shapes holds the index for each sequence of keys.
	shapes map[string]map[string]int
	// flat holds the entries for each dict of scalars, by its [flatContent].
	flat map[string][]Entry
}

// These keep out what only one host has: what many have comes with the first few.
const (
	maxPooledTexts  = 1 << 14
	maxPooledShapes = 1 << 9
	maxPooledDicts  = 1 << 10
	maxPooledSize   = 256
)

// Compact makes a dict smaller throughout, in place. Nothing else may be using any of it.
func (p *Pool) Compact(d *Dict) { p.locked(d, true) }

// Trim is [Pool.Compact] for a dict whose values are in use.
func (p *Pool) Trim(d *Dict) { p.locked(d, false) }

func (p *Pool) locked(d *Dict, deep bool) {
	if d.Len() == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.texts == nil {
		p.texts, p.shapes, p.flat = map[string]any{}, map[string]map[string]int{}, map[string][]Entry{}
	}
	p.dict(d, deep)
}

func (p *Pool) dict(d *Dict, deep bool) {
	defer p.shareIndex(d)
	content := flatContent(d)
	if known := p.flat[content]; known != nil {
		d.entries, d.borrowedEntries = known, true
		return
	}
	entries := make([]Entry, d.Len())
	for i, e := range d.Entries() {
		if e.Key = p.value(e.Key); deep {
			e.Value = p.value(e.Value)
		}
		entries[i] = e
	}
	if d.entries, d.borrowedEntries = entries, content != "" && len(p.flat) < maxPooledDicts; d.borrowedEntries {
		p.flat[content] = entries
	}
}

// flatContent returns text that is the same only for equal dicts, or none unless all that a dict holds is short scalars.
func flatContent(d *Dict) string {
	var content []byte
	for _, e := range d.Entries() {
		if e.Origin != nil || e.Where != nil {
			return ""
		}
		for _, part := range []any{e.Key, e.Value} {
			switch part := part.(type) {
			case string:
				if len(part) > maxPooledSize {
					return ""
				}
				content = append(append(strconv.AppendInt(content, int64(len(part)), 10), '"'), part...)
			case nil, bool, int64:
				content = append(append(content, Repr(part)...), ',')
			default:
				return ""
			}
		}
	}
	return string(content)
}

func (p *Pool) value(v any) any {
	switch held := v.(type) {
	case string:
		if known, ok := p.texts[held]; ok {
			return known
		} else if len(p.texts) < maxPooledTexts && len(held) <= maxPooledSize {
			p.texts[held] = v
		}
	case *List:
		for i, item := range held.Items {
			held.Items[i] = p.value(item)
		}
	case *Dict:
		p.dict(held, true)
	}
	return v
}

func (p *Pool) shareIndex(d *Dict) {
	if d.names == nil || d.others != nil {
		return
	}
	keys := d.Names()
	shape := strings.Join(keys, "\x00")
	if strings.Count(shape, "\x00") != len(keys)-1 {
		return
	}
	if known := p.shapes[shape]; known != nil {
		d.names, d.borrowedNames = known, true
	} else if len(p.shapes) < maxPooledShapes {
		p.shapes[shape], d.borrowedNames = d.names, true
	}
}
