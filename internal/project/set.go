package project

import "sync"

// set is a set that puts off hashing until someone asks, which most runs never do.
type set[T comparable] struct {
	mu      sync.Mutex
	pending []T
	members []T
	index   map[T]struct{}
}

// maxPending bounds what repeats of the same few members can pile up to.
const maxPending = 1 << 18

func (s *set[T]) add(member T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending = append(s.pending, member); len(s.pending) == maxPending {
		s.settle()
	}
}

func (s *set[T]) has(member T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	_, found := s.index[member]
	return found
}

func (s *set[T]) list() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	return s.members[:len(s.members):len(s.members)]
}

func (s *set[T]) settle() {
	if s.index == nil {
		s.index = make(map[T]struct{})
	}
	for _, member := range s.pending {
		if _, found := s.index[member]; !found {
			s.index[member] = struct{}{}
			s.members = append(s.members, member)
		}
	}
	s.pending = s.pending[:0]
}
