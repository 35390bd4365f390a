//go:build unix

package locate

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Whoever has a room open shares a lock on its folder, and a removal takes that lock alone.
func folderLock(folder string) *flock.Flock { return flock.New(folder, flock.SetFlag(os.O_RDONLY)) }

// stillAt reports whether the folder that was locked has not been moved away since it was opened.
func stillAt(lock *flock.Flock) bool {
	locked, errLocked := lock.Stat()
	present, errPresent := os.Stat(lock.Path())
	return errLocked == nil && errPresent == nil && os.SameFile(locked, present)
}

// holdFolder keeps a folder from [renameUnused]. If there is none, the error is [fs.ErrNotExist].
func holdFolder(folder string) (release func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for {
		lock := folderLock(folder)
		release = func() { _ = lock.Close() } // the lock ends with its descriptor in any case
		if _, err := lock.TryRLockContext(ctx, time.Millisecond); err != nil {
			if ctx.Err() != nil {
				return nil, fmt.Errorf("a process that was deleting %s has stopped; resume or end it", folder)
			}
			return nil, err
		}
		if stillAt(lock) {
			return release, nil
		}
		release()
	}
}

// renameUnused moves a folder that no process holds, and returns [errInUse] for any other.
func renameUnused(folder, to string) error {
	lock := folderLock(folder)
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errInUse
	}
	defer func() { _ = lock.Close() }()
	if !stillAt(lock) {
		return fs.ErrNotExist
	}
	files, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(files, func(file fs.DirEntry) bool { return isLocked(filepath.Join(folder, file.Name())) }) {
		return errInUse
	}
	return os.Rename(folder, to)
}

// isLocked reports whether another process has a record lock on a file. SQLite keeps one for as long
// as it has a database open, which shows a program that does not lock the folder, such as sqlite3.
func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	whole := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &whole)
	return err == nil && whole.Type != unix.F_UNLCK
}
