package locate

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

func systemNetworkType(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	root, err := windows.UTF16PtrFromString(filepath.VolumeName(path) + `\`)
	if err != nil || windows.GetDriveType(root) != windows.DRIVE_REMOTE {
		return "", err
	}
	return "a network drive", nil
}
