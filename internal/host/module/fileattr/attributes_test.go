package fileattr

import (
	"testing"

	"github.com/muster/muster/internal/host/module/inspect"
)

func TestANewOwnerGetsNoSetuid(t *testing.T) {
	inode := &inspect.Inode{}
	inode.Mode = 0o106755
	r := Resolved{Have: Metadata{UID: 1000, Perm: 0o6755}}
	if got := r.KeptPerm(inode); got != 0o755 {
		t.Errorf("with a new owner the mode is %o", got)
	}
	if r.Want.UID = 1000; r.KeptPerm(inode) != 0o6755 {
		t.Errorf("with the same owner the mode is %o", r.KeptPerm(inode))
	}
}

func TestApplyMode(t *testing.T) {
	for mode, want := range map[any]uint32{
		"644": 0o644, "100600": 0o600, "0o1777": 0o1777, int64(420): 0o644, "u+x": 0o740, "a=r": 0o444, "g=u": 0o660, "o=g,u-w": 0o444,
		"+w": 0o640, "=rwx": 0o755, "a+X": 0o640, "u+x,a+X": 0o751, "ug+s,o+t": 0o7640, "u=rw-w+x": 0o540, "go=": 0o600,
	} {
		if got, err := ApplyMode(mode, 0o640, false, func() uint32 { return 0o022 }); got != want || err != nil {
			t.Errorf("%v: got %o, %v, want %o", mode, got, err, want)
		}
	}
}

func FuzzApplyMode(f *testing.F) {
	for _, seed := range []string{"", "u", "u+q", "0999", "-1", "17777", "u+x,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, mode string) {
		if perm, _ := ApplyMode(mode, 0o640, true, func() uint32 { return 0 }); perm > 0o7777 {
			t.Errorf("%q gives %o", mode, perm)
		}
	})
}
