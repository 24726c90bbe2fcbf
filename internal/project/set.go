package project

import "sync"

// stringSet is a set that puts off hashing until someone asks, which most runs never do.
type stringSet struct {
	mu      sync.Mutex
	pending []string
	members []string
	index   map[string]struct{}
}

// maxPending bounds what repeats of the same few strings can pile up to.
const maxPending = 1 << 18

func (s *stringSet) add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending = append(s.pending, text); len(s.pending) == maxPending {
		s.settle()
	}
}

func (s *stringSet) has(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	_, found := s.index[text]
	return found
}

func (s *stringSet) list() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	return s.members[:len(s.members):len(s.members)]
}

func (s *stringSet) settle() {
	if s.index == nil {
		s.index = make(map[string]struct{})
	}
	for _, text := range s.pending {
		if _, found := s.index[text]; !found {
			s.index[text] = struct{}{}
			s.members = append(s.members, text)
		}
	}
	s.pending = s.pending[:0]
}
