// Package act changes a host. An [Action] is data: it says what is to be done, and can be shown, compared or taken back
// without being done. The set is closed, and the [Executor] is the only code that carries any of it out.
package act

import (
	"time"

	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// Action is one of this package's types. Paths in one may be relative to the task's folder.
type Action interface{ action() }

// Found is a path as a task found it.
type Found struct {
	Path string
	// Inode is nil where there was nothing.
	Inode *inspect.Inode
	// Edited says that the action rests on this version, with Text if it is a regular file. No other is then replaced or
	// removed: the action fails with [ErrChanged].
	Edited bool
	Text   string
}

// Exists reports whether there was anything at the path.
func (f Found) Exists() bool { return f.Inode != nil }

// Safeguards are the parameters of modules that rewrite a file which something depends on. Embed them.
type Safeguards struct {
	Backup   bool   `arg:"backup" default:"false" doc:"Keep the old file beside the new one, with the time in its name."`
	Validate string `arg:"validate" doc:"A command that must accept the new file before it is put in place; %s stands for its path. No shell is used."`
}

// FileOptions is all that can be declared of a file but its content.
type FileOptions struct {
	fileattr.Attributes
	Safeguards
	// Parents makes the folders above a new file, where they are missing.
	Parents bool
	// Modified is the time to give new content, if not the present.
	Modified time.Time
}

// WriteFile gives a file new content, in one step and with its attributes.
type WriteFile struct {
	Found
	FileOptions
	Content wire.Payload
	// Behind is the file to take after, and to back up, where a link to it is replaced.
	Behind *Found
	// BackupAs is the path after which a backup is named, if not the file's own.
	BackupAs string
}

// Restore takes back an edit that gave a file the text Wrote, or removed it. It keeps what others have added to the end
// since, and fails if they have done anything else.
type Restore struct {
	Found
	Wrote string
}

// Remove removes a file, a link or an empty folder, and with Tree a folder with all that is in it.
type Remove struct {
	Found
	Tree, Backup bool
	BackupAs     string
}

// Rename gives a file another path.
type Rename struct{ From, To string }

// SetAttributes gives a path attributes. If Inode is set, the path must still be that file.
type SetAttributes struct {
	Path  string
	Inode *inspect.Inode
	fileattr.Attributes
}

// Times are those that a file is to have. A nil one is left as it is.
type Times struct {
	Accessed, Modified *time.Time
	// Now says that both are the present, which is the one change that a user may make to another's file.
	Now bool
}

// SetTimes gives a path times, without following a final link.
type SetTimes struct {
	Path string
	Times
}

// MakeFolder makes a folder, unless it is there, and those above it that are missing. Each that it makes gets the
// attributes and the times, and goes again if the task fails while it is empty.
type MakeFolder struct {
	Path string
	fileattr.Attributes
	Times
	// Private makes one folder, which no other user can enter until it has its attributes. If it is there by then, the
	// action fails with [ErrChanged]. It gets the label that SELinux's policy has for it, as a home and its .ssh must.
	Private bool
}

// Touch makes an empty file, which does not stay if it cannot be given its attributes.
type Touch struct {
	Path string
	fileattr.Attributes
	Times
}

// MakeTemp makes a private file, with Text, or a private folder, under a name that nothing has. [Done.Made] is its path.
type MakeTemp struct {
	Dir, Prefix, Suffix string
	Folder              bool
	Text                string
}

// Link puts a link in the place of what was found, so that the path never leads nowhere.
type Link struct {
	Found
	Target string
	Hard   bool
}

// Steps are taken in order, up to the first that fails.
type Steps []Action

// Try is an action with others for when it fails.
type Try struct {
	Do Action
	// Else is tried in its place.
	Else Action
	// Undo follows a failure, which stands.
	Undo Action
	// Finally follows in any case, even where the task was cancelled.
	Finally Action
}

func (WriteFile) action()     {}
func (Restore) action()       {}
func (Remove) action()        {}
func (Rename) action()        {}
func (SetAttributes) action() {}
func (SetTimes) action()      {}
func (MakeFolder) action()    {}
func (Touch) action()         {}
func (MakeTemp) action()      {}
func (Link) action()          {}
func (Unpack) action()        {}
func (Steps) action()         {}
func (Try) action()           {}
func (Run) action()           {}
func (Dialog) action()        {}
