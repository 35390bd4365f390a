package locate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// networkMagic names the network file systems by the numbers that statfs gives them.
// 9p and virtiofs are not here, since sandboxes and virtual machines have their only disk on them.
var networkMagic = map[uint32]string{
	unix.NFS_SUPER_MAGIC: "NFS", unix.SMB_SUPER_MAGIC: "SMB", unix.SMB2_SUPER_MAGIC: "SMB", unix.CIFS_SUPER_MAGIC: "CIFS",
	unix.AFS_SUPER_MAGIC: "AFS", unix.AFS_FS_MAGIC: "AFS", unix.CODA_SUPER_MAGIC: "Coda", unix.NCP_SUPER_MAGIC: "NCP",
	unix.CEPH_SUPER_MAGIC: "Ceph", unix.OCFS2_SUPER_MAGIC: "OCFS2",
	0x01161970: "GFS2", 0x0bd00bd0: "Lustre", 0x47504653: "GPFS", 0x19830326: "BeeGFS",
}

// networkFUSE are the FUSE file systems, which share one number, that are on the network.
var networkFUSE = []string{"sshfs", "glusterfs", "ceph-fuse", "rclone", "s3fs", "gcsfuse", "juicefs", "mfs", "davfs", "gvfsd-fuse"}

func systemNetworkType(path string) (string, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return "", err
	}
	if uint32(stat.Type) != unix.FUSE_SUPER_MAGIC {
		return networkMagic[uint32(stat.Type)], nil
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	mounts, err := mountinfo.GetMounts(nil)
	return fuseNetworkType(path, mounts), err
}

func fuseNetworkType(path string, mounts []*mountinfo.Info) string {
	var nearest mountinfo.Info
	for _, mount := range mounts {
		if contains(mount.Mountpoint, path) && len(mount.Mountpoint) >= len(nearest.Mountpoint) {
			nearest = *mount
		}
	}
	if kind := strings.TrimPrefix(nearest.FSType, "fuse."); slices.Contains(networkFUSE, kind) {
		return kind
	}
	return ""
}
