package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/wire"
)

// bootstrap turns a shell into a helper.
func (p *Process) bootstrap(spec *Spec, avoid []string, progress func()) (err error) {
	if err := p.escalate(spec); err != nil {
		return err
	}
	opening := cmp.Or(spec.Opening, NewOpening())
	_, _ = fmt.Fprintln(p, opening.script(spec.Choose != nil, "")) // if no one reads it, no marker comes
	marker := string(opening)
	description, err := p.await(marker)
	if err != nil {
		return err
	}
	p.Host = hostOf(description, p.noise())
	p.forgetNoise()
	image := spec.Image
	if spec.Choose != nil {
		if image, err = spec.Choose(p.Host); err != nil {
			return fmt.Errorf("%w: %w", ErrCannotRun, err)
		}
	}
	scripts := p.scripts(spec, image, marker, avoid)
	if strings.Contains(strings.Join(scripts, ""), "\n") {
		return fmt.Errorf("%w: the name of a folder for it has a line break", ErrCannotRun)
	}
	line, err := p.deliver(spec, scripts, image, marker+" more", progress)
	verdict, fromStub := strings.CutPrefix(Greeting+line, marker+" ")
	exit, exited := errors.AsType[*Exit](err)
	switch folder, full := strings.CutPrefix(verdict, "full "); {
	case exited && exit.Code != ExitUnreachable:
		return fmt.Errorf("%w: %w", ErrCannotRun, err)
	case fromStub && full:
		return fmt.Errorf("%w: %w: %s", ErrCannotRun, fullFolder(folder), p.end().Said)
	case fromStub:
		return fmt.Errorf("%w: none of %s is writable, has room and allows programs to run; set ansible_remote_tmp to a folder that does",
			ErrCannotRun, strings.Join(spec.Folders, ", "))
	}
	p.Greeting = line
	return err
}

// hostOf reads what [describeHost] has printed, and what ssh has said of the login. A tunnel, such as that of a cloud's
// session manager, ends on the host's loopback however long it is.
func hostOf(description, said string) Host {
	words := append(strings.Fields(description), "", "")
	has := func(word string) bool {
		return slices.ContainsFunc(words[2:], func(path string) bool { return path[strings.LastIndexByte(path, '/')+1:] == word })
	}
	host := Host{System: words[0], Machine: words[1], far: has("far") || strings.Contains(said, " (via proxy)"), exact: has("exact")}
	switch {
	case !host.far: // unpacking would cost as much as it saves
	case has("zstd"):
		host.Packing = wire.Zstd
	case has("gzip"):
		host.Packing = wire.Gzip
	}
	return host
}

// pieceSize bounds what the stub takes before it asks for more. sshd keeps what the stub has not read yet, and copies all
// of that anew for each packet that arrives: 2 MB at once cost it as much as the login did.
const pieceSize = 640 << 10

// deliver sends the scripts and as much of the helper as they ask for, and returns the line that follows. The stub's own lines
// start as a greeting does, so whichever comes first is found.
func (p *Process) deliver(spec *Spec, scripts []string, image *Image, more string, progress func()) (line string, err error) {
	_, _ = fmt.Fprintln(p, scripts[0]) // if no one reads it, no answer comes
	for _, stub := range scripts[1:] {
		if line, err = p.await(Greeting); Greeting+line != more {
			return line, err
		}
		if spec.Cache.Only {
			return "", ErrNotCached
		}
		_, _ = fmt.Fprintln(p, stub) // likewise
	}
	content, size := image.Open(), int(image.Size())
	pieces, window := 1, 1
	if spec.Choose != nil && (p.Host.exact || !p.Host.far) {
		pieces = (size + pieceSize - 1) / pieceSize
	}
	if p.Host.far && p.Host.exact {
		window = max(2, (pieces+2)/3)
	}
	// The stub answers each piece but the last with a request for more.
	for sent, answered := 0, 0; ; answered++ {
		for ; sent < min(pieces, answered+window); sent++ {
			piece, last := size/pieces, sent == pieces-1
			if last {
				piece += size % pieces
			}
			_, _ = fmt.Fprintln(p, piece, !last) // if no one reads it, no answer comes
			if err := p.feed(content, piece, progress); err != nil {
				return "", fmt.Errorf("reading the helper: %w", err)
			}
			if last && p.Host.exact && spec.Listening != nil {
				spec.Listening(p)
			}
		}
		if line, err = p.await(Greeting); answered == pieces-1 || Greeting+line != more {
			return line, err
		}
	}
}

const chunkSize = 64 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// feed sends so many bytes of the helper. Where the far end stops taking them, the reason is on its way, so that is no error here.
func (p *Process) feed(content io.Reader, size int, progress func()) error {
	buffer := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buffer)
	for ; size > 0; size -= chunkSize {
		progress()
		chunk := buffer[:min(size, chunkSize)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return err
		}
		if _, err := p.Write(chunk); err != nil {
			break
		}
	}
	return nil
}
