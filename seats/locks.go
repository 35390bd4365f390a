package seats

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Locks is a folder in which each running connection keeps a file locked. The system drops
// the lock when the process dies, however it dies, which a process id could not show as surely.
type Locks string

func (l Locks) path(id string) string { return filepath.Join(string(l), id+".lock") }

// Hold locks a connection's file until release is called.
func (l Locks) Hold(id string) (release func() error, err error) {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(l.path(id))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() error {
		err := lock.Unlock()
		_ = os.Remove(lock.Path()) // whoever sees it unlocked may have removed it
		return err
	}, nil
}

// Held reports whether a connection still holds its lock, and removes the file if not. In doubt, it does.
func (l Locks) Held(id string) bool {
	probe := flock.New(l.path(id), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	if free {
		_ = probe.Unlock() // closing the file releases it in any case
		_ = os.Remove(probe.Path())
	}
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// Tidy removes the files that nobody holds.
func (l Locks) Tidy() {
	files, _ := os.ReadDir(string(l)) // what cannot be listed stays, and holds no lock
	for _, file := range files {
		// A young one may be about to be locked.
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			l.Held(strings.TrimSuffix(file.Name(), ".lock"))
		}
	}
}
