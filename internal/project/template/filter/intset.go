package filter

import "slices"

// intSet is a set of integers that lists them in the order of CPython's hash table. For integers that order is the same
// on every run, so it ends up in files, and "range | difference(taken) | first" relies on it.
type intSet struct {
	slots []slot
	// used counts the members, and filled also the slots that a member has left.
	used, filled int
}

type slot struct {
	n     int64
	state slotState
}

type slotState uint8

const (
	empty slotState = iota
	taken
	left
)

// asIntSet returns the set of some items, if all are integers.
func asIntSet(items []any) (*intSet, bool) {
	s := newIntSet()
	for _, item := range items {
		n, ok := item.(int64)
		if !ok {
			return nil, false
		}
		s.add(n)
	}
	return s, true
}

func newIntSet() *intSet { return &intSet{slots: make([]slot, 8)} }

func (s *intSet) members() (all []int64) {
	for _, slot := range s.slots {
		if slot.state == taken {
			all = append(all, slot.n)
		}
	}
	return all
}

// find returns the slot of n, or else the one in which it belongs.
func (s *intSet) find(n int64) *slot {
	const modulus, linearProbes = 1<<61 - 1, 9
	hash := n % modulus
	if hash == -1 {
		hash = -2
	}
	var free *slot
	mask := uint64(len(s.slots) - 1)
	for i, perturb := uint64(hash)&mask, uint64(hash); ; i = (5*i + 1 + perturb) & mask {
		last := i
		if i+linearProbes <= mask {
			last += linearProbes
		}
		for j := i; j <= last; j++ {
			switch at := &s.slots[j]; {
			case at.state == left:
				free = at
			case at.state == empty && free != nil:
				return free
			case at.state == empty || at.n == n:
				return at
			}
		}
		perturb >>= 5
	}
}

func (s *intSet) has(n int64) bool { return s.find(n).state == taken }

func (s *intSet) add(n int64) {
	at := s.find(n)
	if at.state == taken {
		return
	}
	wasEmpty := at.state == empty
	if *at, s.used = (slot{n, taken}), s.used+1; wasEmpty {
		if s.filled++; 5*s.filled >= 3*(len(s.slots)-1) {
			s.grow()
		}
	}
}

func (s *intSet) remove(n int64) (had bool) {
	at := s.find(n)
	if had = at.state == taken; had {
		at.state, s.used = left, s.used-1
	}
	return had
}

func (s *intSet) grow() {
	if s.used > 50000 {
		s.resize(2 * s.used)
	} else {
		s.resize(4 * s.used)
	}
}

// resize moves the members to the smallest table that has more than some number of slots.
func (s *intSet) resize(moreThan int) {
	members, size := s.members(), 8
	for size <= moreThan {
		size *= 2
	}
	s.slots, s.filled = make([]slot, size), s.used
	for _, n := range members {
		*s.find(n) = slot{n, taken}
	}
}

// merge adds the members of another set, and returns s.
func (s *intSet) merge(other *intSet) *intSet {
	if other.used > 0 && 5*(s.filled+other.used) >= 3*(len(s.slots)-1) {
		s.resize(2 * (s.used + other.used))
	}
	if s.filled == 0 && len(s.slots) == len(other.slots) && other.filled == other.used {
		*s = intSet{slices.Clone(other.slots), other.used, other.filled}
		return s
	}
	for _, n := range other.members() {
		s.add(n)
	}
	return s
}

func (s *intSet) union(other *intSet) *intSet { return newIntSet().merge(s).merge(other) }

func (s *intSet) filter(keep func(int64) bool) *intSet {
	kept := newIntSet()
	for _, n := range s.members() {
		if keep(n) {
			kept.add(n)
		}
	}
	return kept
}

func (s *intSet) intersect(other *intSet) *intSet {
	if other.used > s.used {
		return s.filter(other.has)
	}
	return other.filter(s.has)
}

func (s *intSet) difference(other *intSet) *intSet {
	if s.used/4 <= other.used {
		return s.filter(func(n int64) bool { return !other.has(n) })
	}
	rest := newIntSet().merge(s)
	for _, n := range other.members() {
		rest.remove(n)
	}
	if rest.filled-rest.used > (len(rest.slots)-1)/4 {
		rest.grow()
	}
	return rest
}

func (s *intSet) symmetricDifference(other *intSet) *intSet {
	result := newIntSet().merge(other)
	for _, n := range s.members() {
		if !result.remove(n) {
			result.add(n)
		}
	}
	return result
}
