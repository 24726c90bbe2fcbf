package module

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	selinuxAttr = "security.selinux"
	aclAttr     = "system.posix_acl_access"
	// maxAttr is the kernel's limit on one extended attribute, and on the list of their names.
	maxAttr = 64 << 10
)

func selinuxEnabled() bool { return unix.Access("/sys/fs/selinux/enforce", unix.F_OK) == nil }

// SELinuxContext returns a path's label, or "" where it has none or SELinux is off.
func (r *Reader) SELinuxContext(path string) string {
	if !selinuxEnabled() {
		return ""
	}
	label := make([]byte, 4096)
	n, _ := unix.Lgetxattr(r.Abs(path), selinuxAttr, label)
	return strings.TrimRight(string(label[:max(n, 0)]), "\x00")
}

// defaultContext returns the label that the policy has for a path, or "".
func (r *Reader) defaultContext(path string) string {
	label, err := Succeeded(r.Query(Command("matchpathcon", "-n", r.Abs(path))))
	if err != nil || !strings.Contains(label, ":") {
		return ""
	}
	return strings.TrimSpace(label)
}

// relabel returns a label with the declared ones among its user, role, type and level replaced.
func relabel(label string, declared [4]*string, policy func() string) string {
	parts := strings.SplitN(label, ":", len(declared))
	for i, want := range declared[:len(parts)] {
		if want == nil {
			continue
		}
		if *want != "_default" {
			parts[i] = *want
		} else if defaults := strings.SplitN(policy(), ":", len(declared)); len(defaults) == len(parts) {
			parts[i] = defaults[i]
		}
	}
	return strings.Join(parts, ":")
}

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
		if strings.HasPrefix(name, "security.") && name != selinuxAttr {
			continue
		}
		if n, err := unix.Lgetxattr(from, name, buffer); err == nil {
			_ = unix.Fsetxattr(int(to.Fd()), name, buffer[:n], 0)
		}
	}
}
