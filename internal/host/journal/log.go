package journal

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/wire"
)

// Each process appends to a log of its own, so that one which is killed can tear only the end of a file. A log is its
// heading and then records: a length, a checksum, and a list of strings of which the first is one of the tags below.
const (
	logPrefix    = "log-"
	heading      = "muster journal 1\n"
	recordHeader = 8
)

// The tags, and what follows each. All but the last two go on with the number of their entry.
const (
	tagBegin      = "begin"       // order, route, task, no_log, timer, time
	tagFile       = "file"        // path, kind of step, state, place of the content
	tagFileAfter  = "file after"  // path, kind of step, state
	tagTable      = "table"       // kind of step, how it is read, rows
	tagTableAfter = "table after" // kind of step, rows
	tagNote       = "note"        // kind of step, name, how
	tagMaking     = "making"      // path
	tagExpected   = "expected"    // name, what it may become
	tagEnd        = "end"         //
	tagContent    = "content"     // size; that many bytes follow the record
	tagMark       = "mark"        // id of a step, how far its undo came
)

// pack makes one string of several, whatever bytes they hold.
func pack(fields ...string) string {
	var b []byte
	for _, field := range fields {
		b = append(binary.AppendUvarint(b, uint64(len(field))), field...)
	}
	return string(b)
}

// fields are the strings of a record.
type fields []string

// unpack is the inverse of [pack]. It ends where the text is malformed.
func unpack(text string) (list fields) {
	for text != "" {
		size, n := binary.Uvarint([]byte(text[:min(len(text), binary.MaxVarintLen64)]))
		if n <= 0 || size > uint64(len(text)-n) {
			break
		}
		list, text = append(list, text[n:n+int(size)]), text[n+int(size):]
	}
	return list
}

func (f fields) at(i int) string {
	if i < len(f) {
		return f[i]
	}
	return ""
}

func (f fields) number(i int) int64 {
	n, _ := strconv.ParseInt(f.at(i), 10, 64) // what is missing is zero
	return n
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

// A log is this process's file in one journal.
type log struct {
	sync.Mutex
	folder folder
	file   *os.File
	// size is how much has been written, of which pending is still to be, and others how much else the journal holds.
	size, others int64
	pending      []byte
	// entries counts them, and order is the highest that any had.
	entries, order int64
	// broken is set once a failed write could not be taken off again.
	broken error
}

var logs = struct {
	sync.Mutex
	open map[folder]*log
}{open: map[folder]*log{}}

// found has the log of each run that has been looked for, by [wire.Journal]'s Dir and Run.
var found sync.Map

// logOf returns this process's log in a journal, which it makes. No one else can change the way there once it is checked.
func logOf(j *wire.Journal) (*log, error) {
	key := [2]string{j.Dir, j.Run}
	if l, ok := found.Load(key); ok {
		return l.(*log), nil
	}
	f, err := findFolder(j, true)
	if err != nil {
		return nil, err
	}
	l, err := f.log()
	if err == nil {
		found.Store(key, l)
	}
	return l, err
}

// log returns this process's log, which stays open and locked for as long as it lives.
func (f folder) log() (*log, error) {
	logs.Lock()
	defer logs.Unlock()
	if l := logs.open[f]; l != nil {
		return l, nil
	}
	file, err := os.OpenFile(f.path(logPrefix+strings.ToLower(rand.Text()[:10])), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	l := &log{folder: f, file: file, size: int64(len(heading))}
	l.others, _ = f.usage()
	_, err = file.WriteString(heading)
	if err = errors.Join(err, unix.Flock(int(file.Fd()), unix.LOCK_EX), syncFolder(string(f))); err != nil {
		file.Close()
		os.Remove(file.Name())
		return nil, err
	}
	logs.open[f] = l
	return l, nil
}

// Sync waits until all that this process has written to journals is on the disk.
func Sync() {
	logs.Lock()
	defer logs.Unlock()
	for _, l := range logs.open {
		_ = syncData(l.file) // there is nobody left to tell
	}
}

// append writes all that fill adds, or none of it.
func (l *log) append(fill func() error) error {
	l.Lock()
	defer l.Unlock()
	if l.broken != nil {
		return l.broken
	}
	start := l.size
	err := fill()
	if err == nil {
		err = l.flush()
	}
	if err != nil {
		l.size, l.pending, l.broken = start, nil, l.file.Truncate(start)
	}
	return err
}

func (l *log) appendOne(record ...string) error {
	return l.append(func() error {
		l.add(record...)
		return nil
	})
}

func (l *log) add(record ...string) {
	body := pack(record...)
	l.pending = binary.BigEndian.AppendUint32(l.pending, uint32(len(body)))
	l.pending = binary.BigEndian.AppendUint32(l.pending, crc32.ChecksumIEEE([]byte(body)))
	l.pending = append(l.pending, body...)
	l.size += int64(recordHeader + len(body))
}

// Write adds content.
func (l *log) Write(p []byte) (int, error) {
	l.pending, l.size = append(l.pending, p...), l.size+int64(len(p))
	if len(l.pending) < largeFile {
		return len(p), nil
	}
	return len(p), l.flush()
}

func (l *log) flush() error {
	_, err := l.file.Write(l.pending)
	l.pending = l.pending[:0]
	return err
}

const (
	// largeFile is the size from which content is streamed.
	largeFile = 1 << 20
	// reserve is how much of the disk a large file must leave to others.
	reserve = 64 << 20
)

// admit says why some more bytes cannot be kept.
func (l *log) admit(size, limit int64) error {
	if l.others+l.size+size > limit {
		return fmt.Errorf("the run would keep more than %d MiB, which is the setting undo_limit", limit>>20)
	}
	var disk unix.Statfs_t
	if size >= largeFile && unix.Fstatfs(int(l.file.Fd()), &disk) == nil && float64(disk.Bavail)*float64(disk.Bsize) < float64(size+reserve) {
		return fmt.Errorf("the disk of %s is nearly full", l.folder)
	}
	return nil
}

// readLog gives visit each record up to the end, or to where the writer was cut short.
func readLog(file *os.File, visit func(fields)) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	from := func(at int64) io.Reader { return io.NewSectionReader(file, at, info.Size()-at) }
	r := bufio.NewReader(from(0))
	if line, err := r.ReadString('\n'); err != nil {
		return nil //nolint:nilerr // nothing came after a heading that is not whole
	} else if line != heading {
		return fmt.Errorf("%s is not a journal that this release of muster can read", file.Name())
	}
	for at := int64(len(heading)); at+recordHeader <= info.Size(); {
		var header [recordHeader]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return err
		}
		size := int64(binary.BigEndian.Uint32(header[:]))
		if at += recordHeader + size; size == 0 || at > info.Size() { // a power cut may leave zeros
			break
		}
		body := make([]byte, size)
		if _, err := io.ReadFull(r, body); err != nil {
			return err
		}
		switch record := unpack(string(body)); {
		case crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(header[4:]):
			if at == info.Size() {
				return nil
			}
			return fmt.Errorf("%s is damaged", file.Name())
		case record.at(0) == tagContent:
			at += min(max(record.number(1), 0), info.Size())
			r.Reset(from(at))
		default:
			visit(record)
		}
	}
	return nil
}
