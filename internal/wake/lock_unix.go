//go:build unix

package wake

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A seatLock keeps a second `dispatch wake` off a seat. The command inherits
// it, so that it outlasts a wake that is killed in mid-run.
type seatLock struct{ file *os.File }

// tryLock returns nil if another process holds the lock.
func tryLock(path string) (*seatLock, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return &seatLock{file}, nil
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(err, file.Close())
}

// release frees the lock even if a run left a process behind that shares it.
func (l *seatLock) release() {
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
	_ = l.file.Close()
}

// prepare gives the command the lock, and a session of its own, so that a stop
// reaches all the processes that it starts.
func (l *seatLock) prepare(cmd *exec.Cmd) {
	cmd.ExtraFiles = []*os.File{l.file}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return stopGroup(cmd.Process.Pid) }
}

// stopGrace is how long a run has to end after wake is told to stop.
const stopGrace = 10 * time.Second

// stopGroup asks a process group to end, and kills what is left of it after [stopGrace].
func stopGroup(id int) error {
	if err := syscall.Kill(-id, syscall.SIGTERM); err != nil {
		return err
	}
	for deadline := time.Now().Add(stopGrace); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if syscall.Kill(-id, 0) != nil {
			return nil
		}
	}
	return syscall.Kill(-id, syscall.SIGKILL)
}
