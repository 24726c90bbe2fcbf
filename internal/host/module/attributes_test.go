package module

import "testing"

func TestANewOwnerGetsNoSetuid(t *testing.T) {
	inode := &Inode{}
	inode.Mode = 0o106755
	f := &File{Inode: inode, have: metadata{uid: 1000, perm: 0o6755}, want: metadata{uid: 0}}
	if got := f.keptPerm(); got != 0o755 {
		t.Errorf("with a new owner the mode is %o", got)
	}
	if f.want.uid = 1000; f.keptPerm() != 0o6755 {
		t.Errorf("with the same owner the mode is %o", f.keptPerm())
	}
}
