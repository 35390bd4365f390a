//go:build unix

package run

import (
	"errors"
	"os"
	"syscall"
)

func lockFile(file *os.File) (free bool, err error) {
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// release removes the file, so that a daemon which a git hook has left with it holds nothing up.
func (l *lock) release() {
	_ = os.Remove(l.file.Name())
	_ = l.file.Close() // nothing in it has to last
}
