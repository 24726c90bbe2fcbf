package action

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/muster/muster/internal/secret/vault"
	"github.com/muster/muster/internal/wire"
)

// largeFile is the size from which working out a checksum takes longer than a round trip to ask whether it is needed.
const largeFile = 64 << 20

// offerLarge returns a file that is large, and no vault, as two payloads: its content, and its checksum for a host that
// has a file of the same size. For any other file it returns nothing.
func (s *sources) offerLarge(t *Task, path string, info fs.FileInfo) []wire.Payload {
	if info.Size() < largeFile || mayBeVault(path) {
		return nil
	}
	content := func() (io.ReadCloser, error) {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return unchangedReader{f, info}, nil
	}
	checksum := func() (io.ReadCloser, error) {
		whole, err := s.offer(t, path, false)
		return io.NopCloser(strings.NewReader(whole.SHA1)), err
	}
	return []wire.Payload{{Size: info.Size(), Open: content}, {Size: wire.UnknownSize, Open: checksum}}
}

func mayBeVault(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	head := make([]byte, sniffed)
	_, err = io.ReadFull(f, head)
	return err != nil || vault.IsEncrypted(head)
}

// unchangedReader reads a file, and fails at its end if it is no longer as it was, so that no host keeps a mix of two versions.
type unchangedReader struct {
	file *os.File
	was  fs.FileInfo
}

func (s unchangedReader) Read(p []byte) (int, error) {
	n, err := s.file.Read(p)
	if errors.Is(err, io.EOF) {
		if now, _ := s.file.Stat(); now == nil || now.Size() != s.was.Size() || !now.ModTime().Equal(s.was.ModTime()) {
			err = fmt.Errorf("%s changed while it was being sent", s.file.Name())
		}
	}
	return n, err
}

func (s unchangedReader) Close() error { return s.file.Close() }
