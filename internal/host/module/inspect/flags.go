package inspect

import (
	"strings"

	"github.com/muster/muster/internal/host/module/fail"
)

// inodeFlags are Linux's file attributes, in the order in which lsattr prints them.
var inodeFlags = [...]struct {
	letter byte
	bit    uint32
	name   string
}{
	{'s', 0x1, "zero"}, {'u', 0x2, "undelete"}, {'S', 0x8, "synchronous"}, {'D', 0x10000, "synchronous"},
	{'i', 0x10, "immutable"}, {'a', 0x20, "append"}, {'d', 0x40, "nodump"}, {'A', 0x80, "noatime"},
	{'c', 0x4, "compressed"}, {'E', 0x800, "encrypted"}, {'j', 0x4000, "journalled"}, {'I', 0x1000, "indexed"},
	{'t', 0x8000, "notail"}, {'T', 0x20000, "blockroot"}, {'e', 0x80000, "extents"}, {'C', 0x800000, "nocow"},
	{'x', 0x2000000, ""}, {'F', 0x40000000, ""}, {'N', 0x10000000, "inline"}, {'P', 0x20000000, ""},
	{'V', 0x100000, ""}, {'m', 0x400, ""},
}

// kernelFlags are those that the file system sets and a user cannot: E, I, e, N and V.
const kernelFlags = 0x800 | 0x1000 | 0x80000 | 0x10000000 | 0x100000

// Flags are a file's attributes, as chattr sets them.
type Flags uint32

// String returns their letters.
func (f Flags) String() string {
	var letters []byte
	for _, flag := range inodeFlags {
		if uint32(f)&flag.bit != 0 {
			letters = append(letters, flag.letter)
		}
	}
	return string(letters)
}

// Names returns the words that Ansible has for them.
func (f Flags) Names() []string {
	var names []string
	for _, flag := range inodeFlags {
		if uint32(f)&flag.bit != 0 && flag.name != "" {
			names = append(names, flag.name)
		}
	}
	return names
}

// OfNewFiles returns those of a folder's flags that the file system gives whatever is made in it.
func (f Flags) OfNewFiles() Flags { return f & 0x80000 }

// Apply returns the flags after a change such as "+i", "-a" or "=d". Bare letters mean "=".
func (f Flags) Apply(change string) (Flags, error) {
	letters := strings.TrimLeft(change, "+-=")
	var named Flags
	for _, flag := range inodeFlags {
		if strings.IndexByte(letters, flag.letter) >= 0 {
			named |= Flags(flag.bit)
		}
	}
	if strings.Trim(letters, named.String()) != "" {
		return 0, fail.Errorf("chattr failed").With("details", "unknown attribute in "+change)
	}
	switch named &^= kernelFlags; {
	case strings.HasPrefix(change, "+"):
		return f | named, nil
	case strings.HasPrefix(change, "-"):
		return f &^ named, nil
	}
	return f&kernelFlags | named, nil
}
