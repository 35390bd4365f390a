package locate

import (
	"testing"

	"github.com/moby/sys/mountinfo"
)

func TestFUSEMountsAreToldApart(t *testing.T) {
	mounts := []*mountinfo.Info{
		{Mountpoint: "/", FSType: "fuse.fuse-overlayfs"},
		{Mountpoint: "/home/api/local", FSType: "fuse.gocryptfs"},
		{Mountpoint: "/home/api", FSType: "fuse.sshfs"},
	}
	for path, want := range map[string]string{"/home/api": "sshfs", "/home/api/.dispatch": "sshfs", "/home/api/local/x": "", "/home/api2": ""} {
		if got := fuseNetworkType(path, mounts); got != want {
			t.Errorf("%s is on %q, want %q", path, got, want)
		}
	}
}
