package module

import (
	"cmp"
	"crypto/sha1"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// File is a path as it was found, with what is declared of it. Its Compare methods touch nothing.
type File struct {
	act.Found
	act.FileOptions

	host      inspect.Reader
	diffLimit int64
	// named is the path by which the task reached the file, and behind the file that this link is to take after.
	named  string
	behind *act.Found

	resolved fileattr.Resolved
	// problem is what is wrong with the declared attributes. It counts only if they are compared.
	problem error
	// wanted is the text that is to replace the one which was read.
	wanted string
}

// File reads what is at a path, without following a final link and without its content.
func (t *Task) File(path string, options act.FileOptions) (*File, error) {
	inode, err := t.Host.Lstat(path)
	if err != nil {
		return nil, err
	}
	if t.planning() {
		t.plan.looked = append(t.plan.looked, path)
		t.plan.Private = t.plan.Private || isPrivate(t.Host, path, inode)
	}
	var warn func(string)
	if t.CheckMode() {
		warn = t.warn
	}
	options.Mode = fileattr.DeclaredMode(options.Mode)
	f := &File{Found: act.Found{Path: path, Inode: inode}, FileOptions: options, host: t.Host, named: path, diffLimit: t.call.DiffLimit}
	f.resolved, f.problem = options.Resolve(t.Host, path, inode, warn)
	return f, nil
}

// Unseen returns a file that counts as missing.
func Unseen(path string) *File { return &File{Found: act.Found{Path: path}} }

// DependOn says that what the task does rests on a file as it was found, with its Text if it is a regular one. No
// action then replaces or removes a version of it that the task has not seen. [Task.TextFile] implies this.
func (t *Task) DependOn(f *File) {
	f.Edited = true
	t.basis = append(t.basis, f)
}

// FollowedFile is [Task.File] for what a path leads to.
func (t *Task) FollowedFile(path string, options act.FileOptions) (*File, error) {
	if inode, _ := t.Host.Lstat(path); inode.IsLink() {
		path = inspect.RealPath(t.Host, path)
	}
	return t.File(path, options)
}

// LinkTo reads the link at a path that led to f, for a task that replaces the link. The file that takes its place has
// f's owner and mode, so that private content stays private.
func (t *Task) LinkTo(f *File, path string) (*File, error) {
	link, err := t.File(path, f.FileOptions)
	if err == nil && f.Inode.IsRegular() {
		link.behind, link.Text = &f.Found, f.Text
	}
	return link, err
}

// BackUpAs names a backup after the link that led to the file.
func (f *File) BackUpAs(path string) { f.named = path }

// maxTextSize bounds a file that is edited in memory.
const maxTextSize = 512 << 20

// EncodedFile reads the file that a path leads to, with its content. One that does not exist is empty.
func (t *Task) EncodedFile(path string, options act.FileOptions) (*File, error) {
	f, err := t.FollowedFile(path, options)
	switch {
	case err != nil:
		return nil, err
	case !f.Exists():
		t.DependOn(f)
		return f, nil
	case f.Inode.IsDir():
		return nil, fail.Errorf("Path %s is a directory !", path).With("rc", 256)
	case f.Path == os.DevNull: // a common stand-in for an empty file
		return f, nil
	case !f.Inode.IsRegular():
		return nil, fail.Errorf("Path %s is not a regular file.", path)
	case f.Inode.Size > maxTextSize:
		return nil, fail.Errorf("%s is larger than %d MiB, which is too large to edit.", path, maxTextSize>>20)
	}
	t.DependOn(f)
	if f.Text, err = t.Host.ReadFile(f.Path); errors.Is(err, fs.ErrNotExist) {
		return nil, fail.Errorf("Could not change %s: %w.", f.Path, act.ErrChanged)
	}
	return f, err
}

// TextFile is [Task.EncodedFile] for a module that takes the text to be like ASCII.
func (t *Task) TextFile(path string, options act.FileOptions) (*File, error) {
	f, err := t.EncodedFile(path, options)
	if err == nil && (strings.HasPrefix(f.Text, "\xff\xfe") || strings.HasPrefix(f.Text, "\xfe\xff")) && strings.Contains(f.Text, "\x00") {
		return nil, fail.Errorf("%s is in UTF-16 or UTF-32, so editing it as UTF-8 would damage it. Convert it, or give the task its encoding.", path)
	}
	return f, err
}

// Written returns what the action that replaced or removed a file has left: its backup, and its validator's output.
func (t *Task) Written(f *File) act.Done {
	for _, done := range t.Done() {
		switch a := done.Action.(type) {
		case act.WriteFile:
			if a.Path == f.Path {
				return done
			}
		case act.Remove:
			if a.Path == f.Path {
				return done
			}
		}
	}
	return act.Done{}
}

// ReturnBackup gives the return value backup_file, if a backup of f was made.
func (t *Task) ReturnBackup(f *File) {
	if path := t.Written(f).Made; path != "" {
		t.Return("backup_file", path)
	}
}

// GivenAway reports whether the declared owner or group is another than a new file has.
func (f *File) GivenAway() bool { return f.TakenFrom(f.host.Env().UID(), f.host.Env().GID()) }

// TakenFrom reports whether an owner or a group other than these is declared.
func (f *File) TakenFrom(uid, gid int64) bool {
	return f.Owner != nil && f.resolved.Want.UID != uid || f.Group != nil && f.resolved.Want.GID != gid
}

// CompareAttributes compares the declared attributes of a file that exists.
func (f *File) CompareAttributes() ([]Difference, error) {
	if f.problem != nil || !f.Exists() {
		return nil, f.problem
	}
	return Together(act.SetAttributes{Path: f.Path, Inode: f.Inode, Attributes: f.Attributes}, f.attributeDifferences()), nil
}

// attributeDifferences lists what differs, without an action.
func (f *File) attributeDifferences() []Difference {
	have, want := f.resolved.Have, f.resolved.Want
	if have == want {
		return nil
	}
	return Together(nil,
		Attribute("secontext", have.Label, &want.Label, nil),
		Attribute("owner", have.Owner, &want.Owner, nil),
		Attribute("group", have.Group, &want.Group, nil),
		Attribute("mode", fileattr.Octal(have.Perm), new(fileattr.Octal(want.Perm)), nil),
		Attribute("attributes", have.Flags.String(), new(want.Flags.String()), nil))
}

// CompareText compares a file that [Task.TextFile] read with the content that it should have, and its attributes.
func (f *File) CompareText(text string) ([]Difference, error) {
	if f.Exists() && text == f.Text {
		return f.CompareAttributes()
	}
	f.wanted = text
	return f.Rewrite(wire.TextPayload(text))
}

// Restore returns an action that takes back what those of [File.CompareText] or [File.CompareAbsent] have done.
func (f *File) Restore() act.Action { return act.Restore{Found: f.Found, Wrote: f.wanted} }

// CompareContent compares a file with content that may be large, and its attributes. It reads the file only if the
// sizes are equal, and the content only if that has no checksum.
func (f *File) CompareContent(content wire.Payload) ([]Difference, error) {
	if !f.Inode.IsRegular() || f.Inode.Size != content.Size {
		return f.Rewrite(content)
	}
	if content.SHA1 == "" {
		var err error
		if content.SHA1, err = content.Digest(sha1.New()); err != nil {
			return nil, err
		}
	}
	// A file that cannot be read may still be replaced.
	if have, err := inspect.Checksum(f.host, f.Path, sha1.New()); err != nil || have != content.SHA1 {
		return f.Rewrite(content)
	}
	return f.CompareAttributes()
}

// Rewrite returns the differences of a file whose content is known to differ, attributes included.
func (f *File) Rewrite(content wire.Payload) ([]Difference, error) {
	if err := cmp.Or(f.problem, f.write(content).Check()); err != nil {
		return nil, err
	}
	return f.rewrite(content), nil
}

// Replace is [File.CompareText] for other text than the file has, where no attribute is declared.
func (f *File) Replace(text string) []Difference {
	f.wanted = text
	return f.rewrite(wire.TextPayload(text))
}

func (f *File) write(content wire.Payload) act.WriteFile {
	return act.WriteFile{Found: f.Found, FileOptions: f.FileOptions, Content: content, Behind: f.behind, BackupAs: f.named}
}

func (f *File) rewrite(content wire.Payload) []Difference {
	differences := []Difference{{What: "created", Diff: func() *value.Dict { return f.contentDiff(content) }}}
	if f.Exists() {
		differences[0].What = "content"
	}
	if f.Inode.IsRegular() {
		differences = append(differences, f.attributeDifferences()...)
	}
	return Together(f.write(content), differences)
}

// CompareAbsent returns the difference of a file or link that should not exist.
func (f *File) CompareAbsent() []Difference {
	if !f.Exists() {
		return nil
	}
	differences := Removed(act.Remove{Found: f.Found, Backup: f.Backup, BackupAs: f.named})
	if f.Text != "" {
		differences[0].Diff = TextDiff(f.Path, f.Text, "")
	}
	return differences
}

func (f *File) contentDiff(content wire.Payload) *value.Dict {
	diff := TextDiff(f.Path, "", "")()
	side := func(name, prefix string, p wire.Payload) {
		if f.diffLimit > 0 && p.Size > f.diffLimit {
			diff.Set(prefix+"_larger", f.diffLimit)
		} else if text, _ := p.Text(); strings.Contains(text, "\x00") { // writing reports what cannot be read
			diff.Set(prefix+"_binary", 1)
		} else {
			diff.Set(name, text)
		}
	}
	if f.Inode.IsRegular() {
		side("before", "dst", inspect.Payload(f.host, f.Path, f.Inode.Size))
	}
	side("after", "src", content)
	return diff
}
