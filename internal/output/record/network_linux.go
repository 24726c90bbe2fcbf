package record

import "golang.org/x/sys/unix"

// The file systems that package unix has no names for.
const lustre, gpfs, gfs2, beegfs, panfs, virtualBox = 0x0bd00bd0, 0x47504653, 0x01161970, 0x19830326, 0xaad7aaea, 0x786f4256

// onNetwork reports whether other machines may have the same folder. FUSE counts, for sshfs, GlusterFS and virtiofs.
func onNetwork(dir string) bool {
	var info unix.Statfs_t
	if unix.Statfs(dir, &info) != nil {
		return false
	}
	switch uint32(info.Type) {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
		unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.CODA_SUPER_MAGIC, unix.V9FS_MAGIC, unix.OCFS2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC,
		lustre, gpfs, gfs2, beegfs, panfs, virtualBox:
		return true
	}
	return false
}
