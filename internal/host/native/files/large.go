package files

import (
	"crypto/sha1"
	"encoding/hex"
	"hash"
	"io"
	"sync"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// A large is a source that the controller offers without having read it. Its checksum is a second payload, which the
// controller works out only if it is opened: content that travels anyway is hashed as it arrives.
type large struct {
	content wire.Payload
	ask     func() (string, error)
	arrived string // the checksum, once all of the content has been read
}

func newLarge(content, checksum wire.Payload) *large {
	return &large{content: content, ask: sync.OnceValues(checksum.Text)}
}

func (l *large) open() (io.ReadCloser, error) {
	r, err := l.content.Open()
	return &hashing{r, sha1.New(), &l.arrived}, err
}

func (l *large) checksum() (string, error) {
	if l.arrived != "" {
		return l.arrived, nil
	}
	return l.ask()
}

// compare is [module.File.CompareContent], with both ends reading their files at the same time.
func (l *large) compare(host inspect.Reader, f *module.File) ([]module.Difference, error) {
	hashed := wire.Payload{Size: l.content.Size, Open: l.open}
	if !f.Inode.IsRegular() || f.Inode.Size != hashed.Size {
		return f.Rewrite(hashed)
	}
	go func() { _, _ = l.ask() }() // its answer is read below
	have, unreadable := inspect.Checksum(host, f.Path, sha1.New())
	switch want, err := l.ask(); {
	case err != nil:
		return nil, err
	case unreadable != nil || have != want:
		return f.Rewrite(hashed)
	}
	return f.CompareAttributes()
}

// hashing leaves the checksum of what it has read, once that is all.
type hashing struct {
	io.ReadCloser
	digest hash.Hash
	sum    *string
}

func (h *hashing) Read(p []byte) (int, error) {
	n, err := h.ReadCloser.Read(p)
	if h.digest.Write(p[:n]); err == io.EOF {
		*h.sum = hex.EncodeToString(h.digest.Sum(nil))
	}
	return n, err
}
