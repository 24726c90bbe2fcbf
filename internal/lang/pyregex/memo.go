package pyregex

// memo is the set of states, each a slot of the program and a position, that a search has been in. It takes memory only
// for the pages that it uses.
type memo struct {
	slots int
	pages [][]*page // by position, then by slot
	// dropped counts the first pages, which the search has left behind.
	dropped int
}

const pageSize = 4096

type page [pageSize / 8]byte

func newMemo(slots, length int) *memo {
	return &memo{slots: slots, pages: make([][]*page, length/pageSize+1)}
}

// visit adds a state, and reports whether it is new.
func (m *memo) visit(slot, at int) bool {
	row := m.pages[uint(at)/pageSize]
	if row == nil {
		row = make([]*page, m.slots)
		m.pages[at/pageSize] = row
	}
	if row[slot] == nil {
		row[slot] = new(page)
	}
	cell, bit := &row[slot][uint(at)%pageSize/8], byte(1)<<(uint(at)%8)
	isNew := *cell&bit == 0
	*cell |= bit
	return isNew
}

// forget removes the states of some slots, from one position to another inclusive.
func (m *memo) forget(slot, endSlot, from, to int) {
	for at := from; m != nil && at <= to; at++ {
		if row := m.pages[at/pageSize]; row != nil {
			for _, p := range row[slot:endSlot] {
				if p != nil {
					p[at%pageSize/8] &^= 1 << (at % 8)
				}
			}
		}
	}
}

func (m *memo) dropBefore(at int) {
	for ; m != nil && m.dropped < at/pageSize-1; m.dropped++ {
		m.pages[m.dropped] = nil
	}
}
