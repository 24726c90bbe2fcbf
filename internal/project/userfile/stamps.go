package userfile

import (
	"sync"

	"github.com/muster/muster/internal/base/filestamp"
)

// Stamps remembers some files as they first were, so that a later run can tell which have changed. It is safe for
// concurrent use, and the zero Stamps is empty.
type Stamps struct {
	first sync.Map // path → stamp
}

func (s *Stamps) note(path string) {
	if _, known := s.first.Load(path); !known {
		s.first.LoadOrStore(path, filestamp.Text(path))
	}
}

// All returns the stamps of the plain files, by path.
func (s *Stamps) All() map[string]string {
	all := map[string]string{}
	for path, stamp := range s.first.Range {
		if stamp != "" {
			all[path.(string)] = stamp.(string)
		}
	}
	return all
}
