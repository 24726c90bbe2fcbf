package module

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Attributes are the parameters of every module that manages a file. Embed them.
type Attributes struct {
	Mode         any     `arg:"mode" doc:"Permissions: octal in quotes, such as '0644', or symbolic, such as u=rw,g=r."`
	Owner        *string `arg:"owner" doc:"The user who owns it, by name or number."`
	Group        *string `arg:"group" doc:"The group that owns it, by name or number."`
	SEUser       *string `arg:"seuser" doc:"The user in its SELinux label; _default takes the policy's."`
	SERole       *string `arg:"serole" doc:"The role in its SELinux label; _default takes the policy's."`
	SEType       *string `arg:"setype" doc:"The type in its SELinux label; _default takes the policy's."`
	SELevel      *string `arg:"selevel" doc:"The level in its SELinux label; _default takes the policy's."`
	Flags        *string `arg:"attributes" aliases:"attr" doc:"Flags as for chattr: +i adds, -i removes, and =i or i sets exactly."`
	UnsafeWrites bool    `arg:"unsafe_writes" default:"false" doc:"Write in place where the file cannot be replaced in one step, as on a bind mount."`
}

// DeclaredMode returns a mode argument, or nil for the empty one, which stands for none.
func DeclaredMode(mode any) any {
	if mode == "" {
		return nil
	}
	return mode
}

// HandedOver returns permissions as a change of owner or group leaves them: without the right to run as the new one.
func HandedOver(perm uint32) uint32 {
	if perm&unix.S_IXGRP != 0 {
		perm &^= unix.S_ISGID
	}
	return perm &^ unix.S_ISUID
}

func (a Attributes) label() [4]*string { return [4]*string{a.SEUser, a.SERole, a.SEType, a.SELevel} }

// metadata is the part of a file that is not its content.
type metadata struct {
	uid, gid     int64
	owner, group string // their names
	perm         uint32
	label        string
	flags        Flags
}

// readMetadata finds what a file has, and what it would have with the declared attributes.
func (f *File) readMetadata(r *Reader) error {
	if f.Exists() {
		f.have = metadata{uid: int64(f.Inode.Uid), gid: int64(f.Inode.Gid), perm: f.Inode.Perm()}
	}
	f.want = f.have
	a, err := f.Attributes, error(nil)
	if a.Owner != nil {
		if f.want.uid, err = r.resolve("passwd", *a.Owner, 7); err != nil {
			return err
		}
		if f.want.uid != f.have.uid {
			f.have.owner, f.want.owner = r.UserName(f.have.uid), *a.Owner
		}
	}
	if a.Group != nil {
		if f.want.gid, err = r.resolve("group", *a.Group, 4); err != nil {
			return err
		}
		if f.want.gid != f.have.gid {
			f.have.group, f.want.group = r.GroupName(f.have.gid), *a.Group
		}
	}
	if a.Mode != nil {
		perm, err := ApplyMode(a.Mode, f.keptPerm(), f.Inode.IsDir(), r.Umask)
		if err != nil {
			return err
		}
		if !f.Inode.IsLink() {
			f.want.perm = perm
		}
	}
	if a.label() != [4]*string{} {
		f.have.label = r.SELinuxContext(f.Path)
		if f.have.label != "" {
			f.want.label = relabel(f.have.label, a.label(), func() string { return r.defaultContext(f.Path) })
		}
	}
	if a.Flags != nil && (!f.Exists() || f.Inode.IsRegular() || f.Inode.IsDir()) {
		f.have.flags, _, _ = r.Flags(f.Path) // setting them reports a file system that has none
		f.want.flags, err = f.have.flags.apply(*a.Flags)
	}
	return err
}

// GivenAway reports whether the declared owner or group is another than a new file has.
func (f *File) GivenAway() bool { return f.TakenFrom(int64(os.Geteuid()), int64(os.Getegid())) }

// TakenFrom reports whether an owner or a group other than these is declared.
func (f *File) TakenFrom(uid, gid int64) bool {
	return f.Owner != nil && f.want.uid != uid || f.Group != nil && f.want.gid != gid
}

// keptPerm returns the permissions that the file has once it has its declared owner and group.
func (f *File) keptPerm() uint32 {
	if f.Inode.IsRegular() && (f.want.uid != f.have.uid || f.want.gid != f.have.gid) {
		return HandedOver(f.have.perm)
	}
	return f.have.perm
}

// resolve returns the id of an owner or group. In check mode an earlier task may be about to create it, so there an
// unknown name is a warning, and an id that no file has.
func (r *Reader) resolve(database, name string, size int) (int64, error) {
	id := number(name)
	if id >= 0 && !r.CheckMode() {
		return id, nil
	}
	fields, err := r.account(database, name, size)
	if fields != nil {
		return number(fields[2]), nil
	}
	verb, noun := "chgrp", "group"
	if database == "passwd" {
		verb, noun = "chown", "user"
	}
	if id >= 0 {
		name = "with " + noun[:1] + "id " + name
	}
	if err == nil && r.CheckMode() {
		r.Warnf("failed to look up %s %s. Create %s up to this point in real play", noun, name, noun)
		return id, nil
	}
	return 0, cmp.Or[error](err, Failf("%s failed: failed to look up %s %s", verb, noun, name))
}

// attributeDifferences lists what differs, without an action.
func (f *File) attributeDifferences() []Difference {
	have, want := f.have, f.want
	return Together(nil,
		Attribute("secontext", have.label, &want.label, nil),
		Attribute("owner", have.owner, &want.owner, nil),
		Attribute("group", have.group, &want.group, nil),
		Attribute("mode", Octal(have.perm), new(Octal(want.perm)), nil),
		Attribute("attributes", have.flags.String(), new(want.flags.String()), nil))
}

// SetAttributes gives a path that an action has just made its declared attributes.
func (h *Host) SetAttributes(path string, a Attributes) error {
	f, err := h.File(path, FileOptions{Attributes: a})
	if err != nil {
		return err
	}
	differences, err := f.CompareAttributes()
	if len(differences) == 0 {
		return err
	}
	if err = f.setAttributes(h); errors.Is(err, ErrChanged) { // the action is half done, so the task cannot start again
		return Failf("%s was replaced while the task ran.", path)
	}
	return err
}

// setAttributes works through a descriptor that is checked to be the file that was read, so that a link swapped in
// since then, for the file or for a folder above it, leads nowhere.
func (f *File) setAttributes(h *Host) error {
	target := pinned{path: h.Abs(f.Path)}
	if f.Inode.IsRegular() || f.Inode.IsDir() {
		if target.file, _ = openInode(target.path); target.file != nil {
			defer target.file.Close()
		}
	}
	if now, err := target.stat(); err != nil || !now.Same(f.Inode) {
		return cmp.Or[error](err, f.changed())
	}
	have, want := f.have, f.want
	// Nothing else can change while a file is immutable, so flags are taken off first and put on last.
	if kept := have.flags & want.flags; kept != have.flags {
		if err := target.chattr(kept); err != nil {
			return err
		}
	}
	if want.label != have.label {
		if err := target.relabel(want.label); err != nil {
			return err
		}
	}
	chowned := want.uid != have.uid || want.gid != have.gid
	if chowned {
		if err := target.chown(want.uid, want.gid); err != nil {
			return err
		}
	}
	// chown clears the setuid bit, so the mode comes after it.
	if want.perm != have.perm || chowned && f.Mode != nil && !f.Inode.IsLink() {
		if err := target.chmod(want.perm); err != nil {
			return err
		}
	}
	if want.flags&^have.flags != 0 {
		return target.chattr(want.flags)
	}
	return nil
}
