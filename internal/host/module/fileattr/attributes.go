// Package fileattr holds what a task can declare of a file beside its content, and works out what that comes to.
package fileattr

import (
	"cmp"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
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

// Metadata is the part of a file that is not its content.
type Metadata struct {
	UID, GID     int64
	Owner, Group string // their names, where they differ
	Perm         uint32
	Label        string
	Flags        inspect.Flags
}

// Resolved is what a file has, and what it would have with the declared attributes.
type Resolved struct{ Have, Want Metadata }

// Resolve applies the attributes to a file, which need not exist. An owner or group that the host does not know is an
// error, unless there is a warn to tell: then an earlier task is taken to be about to create it.
func (a Attributes) Resolve(host inspect.Reader, path string, inode *inspect.Inode, warn func(string)) (r Resolved, err error) {
	if inode != nil {
		r.Have = Metadata{UID: int64(inode.Uid), GID: int64(inode.Gid), Perm: inode.Perm()}
	}
	r.Want = r.Have
	if a.Owner != nil {
		if r.Want.UID, err = accountID(host, "passwd", *a.Owner, warn); err != nil {
			return r, err
		}
		if r.Want.UID != r.Have.UID {
			r.Have.Owner, r.Want.Owner = inspect.UserName(host, r.Have.UID), *a.Owner
		}
	}
	if a.Group != nil {
		if r.Want.GID, err = accountID(host, "group", *a.Group, warn); err != nil {
			return r, err
		}
		if r.Want.GID != r.Have.GID {
			r.Have.Group, r.Want.Group = inspect.GroupName(host, r.Have.GID), *a.Group
		}
	}
	if mode := DeclaredMode(a.Mode); mode != nil {
		perm, err := ApplyMode(mode, r.KeptPerm(inode), inode.IsDir(), host.Env().Umask)
		if err != nil {
			return r, err
		}
		if !inode.IsLink() {
			r.Want.Perm = perm
		}
	}
	if a.label() != [4]*string{} {
		if r.Have.Label = SELinuxContext(host, path); r.Have.Label != "" {
			r.Want.Label = relabel(r.Have.Label, a.label(), func() string { return defaultContext(host, path) })
		}
	}
	if a.Flags != nil && (inode == nil || inode.IsRegular() || inode.IsDir()) {
		r.Have.Flags, _, _ = host.Flags(path) // setting them reports a file system that has none
		r.Want.Flags, err = r.Have.Flags.Apply(*a.Flags)
	}
	return r, err
}

// Chowned reports whether the owner or the group is to change.
func (r Resolved) Chowned() bool { return r.Want.UID != r.Have.UID || r.Want.GID != r.Have.GID }

// KeptPerm returns the permissions that the file has once it has its declared owner and group.
func (r Resolved) KeptPerm(inode *inspect.Inode) uint32 {
	if inode.IsRegular() && r.Chowned() {
		return HandedOver(r.Have.Perm)
	}
	return r.Have.Perm
}

// accountID returns the id of an owner or group, or with a warning one that no file has.
func accountID(host inspect.Reader, database, name string, warn func(string)) (int64, error) {
	id := inspect.ParseID(name)
	if id >= 0 && warn == nil {
		return id, nil
	}
	fields, err := host.Account(database, name)
	if fields != nil {
		return inspect.ParseID(fields[2]), nil
	}
	verb, noun := "chgrp", "group"
	if database == "passwd" {
		verb, noun = "chown", "user"
	}
	if id >= 0 {
		name = "with " + noun[:1] + "id " + name
	}
	if err == nil && warn != nil {
		warn(fmt.Sprintf("failed to look up %s %s. Create %s up to this point in real play", noun, name, noun))
		return id, nil
	}
	return 0, cmp.Or[error](err, fail.Errorf("%s failed: failed to look up %s %s", verb, noun, name))
}
