package act

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fileattr"
)

const (
	aclAttr = "system.posix_acl_access"
	// maxAttr is the kernel's limit on one extended attribute, and on the list of their names.
	maxAttr = 64 << 10
)

// copyXattrs gives a new file the extended attributes, ACL and label of the one that it replaces, as far as this
// user may set them. Capabilities and signatures vouch for the old content, and the kernel drops those on any write.
func copyXattrs(from string, to *os.File) {
	_ = unix.Fremovexattr(int(to.Fd()), aclAttr) // what the folder's default ACL gave it
	if size, _ := unix.Llistxattr(from, nil); size <= 0 {
		return
	}
	buffer := make([]byte, maxAttr)
	size, _ := unix.Llistxattr(from, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if strings.HasPrefix(name, "security.") && name != fileattr.SELinuxAttr {
			continue
		}
		if n, err := unix.Lgetxattr(from, name, buffer); err == nil {
			_ = unix.Fsetxattr(int(to.Fd()), name, buffer[:n], 0)
		}
	}
}
