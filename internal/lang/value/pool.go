package value

import (
	"strings"
	"sync"
)

// Pool lets values that are alike share their strings, and the indexes of their keys. The facts of a fleet then take half
// the room. No two share a list or a dict, so nothing can tell. The zero Pool is ready, and safe for concurrent use.
type Pool struct {
	mu sync.Mutex
	// texts holds each string as an any, which is an allocation of its own.
	texts map[string]any
	// shapes holds the index for each sequence of keys.
	shapes map[string]map[string]int
}

// These keep out what only one host has: what many have comes with the first few.
const (
	maxPooledTexts  = 1 << 14
	maxPooledShapes = 1 << 9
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
		p.texts, p.shapes = map[string]any{}, map[string]map[string]int{}
	}
	p.dict(d, deep)
}

func (p *Pool) dict(d *Dict, deep bool) {
	entries := make([]Entry, d.Len())
	for i, e := range d.Entries() {
		if e.Key = p.value(e.Key); deep {
			e.Value = p.value(e.Value)
		}
		entries[i] = e
	}
	d.entries = entries
	p.shareIndex(d)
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
		d.names, d.borrowed = known, true
	} else if len(p.shapes) < maxPooledShapes {
		p.shapes[shape], d.borrowed = d.names, true
	}
}
