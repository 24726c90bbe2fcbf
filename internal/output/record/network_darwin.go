package record

import "golang.org/x/sys/unix"

// onNetwork reports whether other machines may have the same folder.
func onNetwork(dir string) bool {
	var info unix.Statfs_t
	return unix.Statfs(dir, &info) == nil && info.Flags&unix.MNT_LOCAL == 0
}
