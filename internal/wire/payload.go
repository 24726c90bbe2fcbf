package wire

import (
	"crypto/sha1"
	"encoding/hex"
	"hash"
	"io"
	"strings"
	"sync"
)

// UnknownSize is the size of a payload that is made only when it is asked for.
const UnknownSize = -1

// Payload is content that is read only when it is needed, such as a file on the controller.
type Payload struct {
	Size int64
	SHA1 string // in hexadecimal, as Ansible's checksums are; empty where it has not been worked out
	Open func() (io.ReadCloser, error)
}

// TextPayload returns text as content.
func TextPayload(text string) Payload {
	sum := sha1.Sum([]byte(text))
	return Payload{Size: int64(len(text)), SHA1: hex.EncodeToString(sum[:]), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(text)), nil
	}}
}

// Text returns all of the content.
func (p Payload) Text() (string, error) {
	var text strings.Builder
	err := p.CopyTo(&text)
	return text.String(), err
}

// CopyTo streams the content to w.
func (p Payload) CopyTo(w io.Writer) error {
	content, err := p.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	// Hiding WriteTo and ReadFrom keeps each file of a large tree from making a buffer of its own.
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{content}, buffer[:])
	return err
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Digest returns the content's digest in hexadecimal.
func (p Payload) Digest(digest hash.Hash) (string, error) {
	err := p.CopyTo(digest)
	return hex.EncodeToString(digest.Sum(nil)), err
}
