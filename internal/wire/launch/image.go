package launch

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"sync"

	"github.com/muster/muster/internal/wire"
)

// Image is a program as it is sent to a host.
type Image struct {
	header []byte
	file   io.ReaderAt
	size   int64
	// Dynamic says that it needs the C library of the machine that built it.
	Dynamic bool
	Packing wire.Packing
	// Sum is a hash of the program, in hexadecimal, where a cache needs one.
	Sum string

	read    sync.Once
	content []byte
	err     error
}

// ImageOf returns an image that has already been trimmed.
func ImageOf(content []byte, packing wire.Packing) *Image {
	m := &Image{Packing: packing, file: bytes.NewReader(content), size: int64(len(content))}
	m.read.Do(func() { m.content = content })
	return m
}

// elfLayout says where a class of ELF file keeps the few fields that matter here. Package debug/elf knows too, but
// would add a tenth to the helper.
type elfLayout struct{ word, header, phoff, shoff, phentsize, shnum, pOffset, pFilesz int }

// ReadImage returns the part of a program that the kernel loads. Symbols and debugging data, a third of a plain
// build, lie after it. The file must stay open while the image is in use.
func ReadImage(f *os.File) (*Image, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	whole := &Image{file: f, size: info.Size()}
	start := make([]byte, min(4096, whole.size))
	if _, err := f.ReadAt(start, 0); err != nil {
		return nil, err
	}
	var l elfLayout
	switch string(start[:min(6, len(start))]) { // both little-endian
	case "\x7fELF\x01\x01":
		l = elfLayout{word: 4, header: 52, phoff: 28, shoff: 32, phentsize: 42, shnum: 48, pOffset: 4, pFilesz: 16}
	case "\x7fELF\x02\x01":
		l = elfLayout{word: 8, header: 64, phoff: 32, shoff: 40, phentsize: 54, shnum: 60, pOffset: 8, pFilesz: 32}
	default:
		return whole, nil
	}
	number := func(at int64, size int) int64 {
		var b [8]byte
		if 0 <= at && at <= int64(len(start)-size) {
			copy(b[:size], start[at:])
		}
		return int64(binary.LittleEndian.Uint64(b[:]))
	}
	const ptInterp = 3
	trimmed := &Image{file: f}
	for i := range number(int64(l.phentsize+2), 2) {
		segment := number(int64(l.phoff), l.word) + i*number(int64(l.phentsize), 2)
		end := number(segment+int64(l.pOffset), l.word) + number(segment+int64(l.pFilesz), l.word)
		trimmed.size = max(trimmed.size, end)
		trimmed.Dynamic = trimmed.Dynamic || number(segment, 4) == ptInterp
	}
	if trimmed.size < int64(l.header) || trimmed.size > whole.size {
		return whole, nil
	}
	trimmed.header = start[:l.header]
	clear(trimmed.header[l.shoff:][:l.word]) // the section table is gone
	clear(trimmed.header[l.shnum:][:4])
	return trimmed, nil
}

// Size returns the number of bytes that travel.
func (m *Image) Size() int64 { return m.size }

// Open returns those bytes.
func (m *Image) Open() io.Reader {
	skip := int64(len(m.header))
	return io.MultiReader(bytes.NewReader(m.header), io.NewSectionReader(m.file, skip, m.size-skip))
}

// Bytes returns them in one piece, which all callers share.
func (m *Image) Bytes() ([]byte, error) {
	m.read.Do(func() {
		m.content = make([]byte, m.size)
		_, m.err = io.ReadFull(m.Open(), m.content)
	})
	return m.content, m.err
}
