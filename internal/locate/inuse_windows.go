package locate

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// holdFolder keeps a folder from [renameUnused]. If there is none, the error is [io/fs.ErrNotExist].
func holdFolder(folder string) (release func(), err error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	return func() { _ = dir.Close() }, nil
}

// renameUnused moves a folder that no process holds, and returns [errInUse] for any other.
// Windows itself refuses to rename a folder while it or a file in it is open.
func renameUnused(folder, to string) error {
	err := os.Rename(folder, to)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return errInUse
	}
	return err
}
