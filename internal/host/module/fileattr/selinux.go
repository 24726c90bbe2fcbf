package fileattr

import (
	"cmp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// SELinuxAttr is the extended attribute that holds a file's label.
const SELinuxAttr = "security.selinux"

func selinuxEnabled(host inspect.Reader) bool {
	return host.Access("/sys/fs/selinux/enforce", unix.F_OK) == nil
}

// SELinuxContext returns a path's label, or "" where it has none or SELinux is off.
func SELinuxContext(host inspect.Reader, path string) string {
	if !selinuxEnabled(host) {
		return ""
	}
	return strings.TrimRight(host.Xattr(path, SELinuxAttr), "\x00")
}

// NewLabel returns the label for a new file at a path, which waits under another name, or "" where SELinux is off.
func (a Attributes) NewLabel(host inspect.Reader, path, staged string) string {
	if !selinuxEnabled(host) {
		return ""
	}
	policy := defaultContext(host, path)
	return relabel(cmp.Or(policy, SELinuxContext(host, staged)), a.label(), func() string { return policy })
}

// defaultContext returns the label that the policy has for a path, or "".
func defaultContext(host inspect.Reader, path string) string {
	label, err := process.Succeeded(host.Query(process.Command("matchpathcon", "-n", host.Env().Abs(path))))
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
