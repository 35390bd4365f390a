package wake

import (
	"os/exec"

	"github.com/gofrs/flock"
)

// A seatLock keeps a second `dispatch wake` off a seat.
type seatLock struct{ file *flock.Flock }

// tryLock returns nil if another process holds the lock.
func tryLock(path string) (*seatLock, error) {
	file := flock.New(path)
	if locked, err := file.TryLock(); !locked {
		return nil, err
	}
	return &seatLock{file}, nil
}

func (l *seatLock) release() { _ = l.file.Close() }

// prepare leaves the command as it is: Windows does not hand locks down, and a stop kills it.
func (*seatLock) prepare(*exec.Cmd) {}
