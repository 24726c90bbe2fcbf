package module

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Safeguards are the parameters of modules that rewrite a file which something depends on. Embed them.
type Safeguards struct {
	Backup   bool   `arg:"backup" default:"false" doc:"Keep the old file beside the new one, with the time in its name."`
	Validate string `arg:"validate" doc:"A command that must accept the new file before it is put in place; %s stands for its path. No shell is used."`
}

// CheckValidate refuses a validating command that would not be given the file.
func (s Safeguards) CheckValidate() error {
	if s.Validate != "" && !strings.Contains(s.Validate, "%s") {
		return Failf("validate must contain %%s: %s", s.Validate)
	}
	return nil
}

// FileOptions is all that can be declared of a file but its content.
type FileOptions struct {
	Attributes
	Safeguards
	// Parents makes the folders above a new file, where they are missing.
	Parents bool
	// Encoded says that the module decodes the text itself, so that it need not be like ASCII.
	Encoded bool
	// Modified is the time to give new content, if not the present.
	Modified time.Time
}

// File is a path as it was found. Its Compare methods touch nothing, and return differences whose actions go through
// the one atomic writer.
type File struct {
	Path string
	FileOptions
	// Inode is nil where there is nothing at the path.
	Inode *Inode
	// Text is the content, if [Reader.TextFile] read it.
	Text string
	// BackupPath is where the old file is, once an action has made a backup.
	BackupPath string
	// Validation is what the validating command said, once it has accepted new content.
	Validation *Output

	abs string
	// named is the path by which the task reached the file, and behind the file that this link is to take after.
	named  string
	behind *File

	have, want metadata
	// problem is what is wrong with the declared attributes. It counts only if they are compared.
	problem error
	// depended says that only the version which was read may be replaced, and wanted is the text that is to do so.
	depended bool
	wanted   string
}

// File reads what is at a path, without following a final link and without its content.
func (r *Reader) File(path string, options FileOptions) (*File, error) {
	inode, err := r.Lstat(path)
	if err != nil {
		return nil, err
	}
	options.Mode = DeclaredMode(options.Mode)
	f := &File{Path: path, FileOptions: options, Inode: inode, abs: r.Abs(path), named: path}
	f.problem = f.readMetadata(r)
	return f, nil
}

// FollowedFile is [Reader.File] for what a path leads to.
func (r *Reader) FollowedFile(path string, options FileOptions) (*File, error) {
	if inode, _ := r.Lstat(path); inode.IsLink() {
		path = r.RealPath(path)
	}
	return r.File(path, options)
}

// LinkTo reads the link at a path that led to f, for a task that replaces the link. The file that takes its place has
// f's owner and mode, so that private content stays private.
func (r *Reader) LinkTo(f *File, path string) (*File, error) {
	link, err := r.File(path, f.FileOptions)
	if err == nil && f.Inode.IsRegular() {
		link.behind = f
	}
	return link, err
}

// predecessor returns the file whose attributes new content inherits, and of which a backup is made.
func (f *File) predecessor() *File { return cmp.Or(f.behind, f) }

// BackUpAs names a backup after the link that led to the file.
func (f *File) BackUpAs(path string) { f.named = path }

// maxTextSize bounds a file that is edited in memory.
const maxTextSize = 512 << 20

// TextFile reads the file that a path leads to, with its content. One that does not exist is empty.
func (r *Reader) TextFile(path string, options FileOptions) (*File, error) {
	f, err := r.FollowedFile(path, options)
	switch {
	case err != nil:
		return nil, err
	case !f.Exists():
		r.DependOn(f)
		return f, nil
	case f.Inode.IsDir():
		return nil, Failf("Path %s is a directory !", path).With("rc", 256)
	case f.Path == os.DevNull: // a common stand-in for an empty file
		return f, nil
	case !f.Inode.IsRegular():
		return nil, Failf("Path %s is not a regular file.", path)
	case f.Inode.Size > maxTextSize:
		return nil, Failf("%s is larger than %d MiB, which is too large to edit.", path, maxTextSize>>20)
	}
	r.DependOn(f)
	if f.Text, err = r.ReadFile(f.Path); errors.Is(err, fs.ErrNotExist) {
		return nil, f.changed()
	}
	if !options.Encoded && (strings.HasPrefix(f.Text, "\xff\xfe") || strings.HasPrefix(f.Text, "\xfe\xff")) && strings.Contains(f.Text, "\x00") {
		return nil, Failf("%s is in UTF-16 or UTF-32, so editing it as UTF-8 would damage it. Convert it, or give the task its encoding.", path)
	}
	return f, err
}

// Abs returns the path to hand to the operating system.
func (f *File) Abs() string { return f.abs }

// Exists reports whether there is anything at the path.
func (f *File) Exists() bool { return f.Inode != nil }

// ReturnBackup gives the return value backup_file, if a backup of f was made.
func (r *Reader) ReturnBackup(f *File) {
	if f.BackupPath != "" {
		r.Return("backup_file", f.BackupPath)
	}
}

// CompareAttributes compares the declared attributes of a file that exists.
func (f *File) CompareAttributes() ([]Difference, error) {
	if f.problem != nil || !f.Exists() {
		return nil, f.problem
	}
	return Together(Func(f.setAttributes), f.attributeDifferences()), nil
}

// CompareText compares a file that [Reader.TextFile] read with the content that it should have, and its attributes.
func (f *File) CompareText(text string) ([]Difference, error) {
	if f.Exists() && text == f.Text {
		return f.CompareAttributes()
	}
	f.wanted = text
	return f.Rewrite(TextPayload(text))
}

// Restore returns an action that takes back what those of [File.CompareText] or [File.CompareAbsent] have done. It
// keeps what others have added to the end since, and fails if they have done anything else.
func (f *File) Restore() Action {
	return Func(func(host *Host) error {
		now, err := host.TextFile(f.Path, FileOptions{})
		if err != nil {
			return err
		}
		switch added, intact := strings.CutPrefix(now.Text, f.wanted); {
		case !intact:
			err = ErrChanged
		case f.Exists() || added != "":
			err = now.write(host, TextPayload(f.Text+added))
		case now.Exists():
			err = now.remove(host)
		}
		if errors.Is(err, ErrChanged) { // starting again would find nothing to do, and so hide the failure
			return Failf("%s was not put back as it was, because something else has changed it since.", f.Path)
		}
		return err
	})
}

// CompareContent compares a file with content that may be large, and its attributes. It reads the file only if the
// sizes are equal, and the content only if that has no checksum.
func (r *Reader) CompareContent(f *File, content wire.Payload) ([]Difference, error) {
	if !f.Inode.IsRegular() || f.Inode.Size != content.Size {
		return f.Rewrite(content)
	}
	if content.SHA1 == "" {
		var err error
		if content.SHA1, err = Digest(content, sha1.New()); err != nil {
			return nil, err
		}
	}
	// A file that cannot be read may still be replaced.
	if have, err := r.Checksum(f.Path, sha1.New()); err != nil || have != content.SHA1 {
		return f.Rewrite(content)
	}
	return f.CompareAttributes()
}

// Rewrite returns the differences of a file whose content is known to differ, attributes included.
func (f *File) Rewrite(content wire.Payload) ([]Difference, error) {
	if f.problem != nil {
		return nil, f.problem
	}
	if err := f.CheckValidate(); err != nil {
		return nil, err
	}
	if f.Exists() && !f.Inode.IsRegular() && !f.Inode.IsLink() {
		return nil, Failf("%s is not a regular file, so its content cannot be replaced.", f.Path)
	}
	write := Func(func(host *Host) error { return f.write(host, content) })
	differences := []Difference{{What: "created", Diff: func() *value.Dict { return f.contentDiff(content) }}}
	if f.Exists() {
		differences[0].What = "content"
	}
	if f.Inode.IsRegular() {
		differences = append(differences, f.attributeDifferences()...)
	}
	return Together(write, differences), nil
}

// CompareAbsent returns the difference of a file or link that should not exist.
func (f *File) CompareAbsent() []Difference {
	if !f.Exists() {
		return nil
	}
	differences := Removed(Func(f.remove))
	if f.Text != "" {
		differences[0].Diff = TextDiff(f.Path, f.Text, "")
	}
	return differences
}

// maxDiffSize is the size past which Ansible shows no diff of a file.
const maxDiffSize = 104448

func (f *File) contentDiff(content wire.Payload) *value.Dict {
	diff := TextDiff(f.Path, "", "")()
	side := func(name, prefix string, p wire.Payload) {
		if p.Size > maxDiffSize {
			diff.Set(prefix+"_larger", maxDiffSize)
		} else if text, _ := ReadPayload(p); strings.Contains(text, "\x00") { // writing reports what cannot be read
			diff.Set(prefix+"_binary", 1)
		} else {
			diff.Set(name, text)
		}
	}
	if f.Inode.IsRegular() {
		side("before", "dst", FilePayload(f.abs, f.Inode.Size))
	}
	side("after", "src", content)
	return diff
}

// TextPayload returns text as content to write.
func TextPayload(text string) wire.Payload {
	sum := sha1.Sum([]byte(text))
	return wire.Payload{Size: int64(len(text)), SHA1: hex.EncodeToString(sum[:]), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(text)), nil
	}}
}

// FilePayload returns a file, by its absolute path, as content to write. It has no checksum.
func FilePayload(path string, size int64) wire.Payload {
	return wire.Payload{Size: size, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

// ReadPayload returns all of some content.
func ReadPayload(p wire.Payload) (string, error) {
	var text strings.Builder
	err := CopyPayload(&text, p)
	return text.String(), err
}

// CopyPayload streams some content to w.
func CopyPayload(w io.Writer, p wire.Payload) error {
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

// Checksum returns a file's digest in hexadecimal.
func (r *Reader) Checksum(path string, digest hash.Hash) (string, error) {
	return Digest(FilePayload(r.Abs(path), 0), digest)
}

// Digest returns the digest of some content in hexadecimal.
func Digest(content wire.Payload, digest hash.Hash) (string, error) {
	err := CopyPayload(digest, content)
	return hex.EncodeToString(digest.Sum(nil)), err
}
