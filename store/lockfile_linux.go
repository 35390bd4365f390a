package store

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"syscall"
	_ "unsafe" // for linkname

	"golang.org/x/sys/unix"
)

// A lockFile is locked by one goroutine at a time. Every other writer waits through
// the hand-over, so on Linux the file stays open and the writer's own thread waits for it.
type lockFile struct {
	path string
	fd   int // negative while it is closed
}

func newLockFile(path string) *lockFile { return &lockFile{path, -1} }

func (f *lockFile) failed(err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "lock", Path: f.path, Err: err}
}

func (f *lockFile) try() (got bool, err error) {
	if f.fd < 0 {
		if f.fd, err = unix.Open(f.path, unix.O_CREAT|unix.O_RDWR|unix.O_CLOEXEC, 0o600); err != nil {
			return false, f.failed(err)
		}
	}
	if err = unix.Flock(f.fd, unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, f.failed(err)
}

// wait follows a try that found the file locked.
func (f *lockFile) wait(ctx context.Context) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// A signal makes the system start the call again, so the descriptor first becomes one that cannot be locked.
	thread, calledOff := unix.Gettid(), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(calledOff)
		if void, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0); err == nil { // failing that, the wait lasts
			_, _ = unix.Dup3(void, f.fd, unix.O_CLOEXEC), unix.Close(void)
			_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGURG) // Go's own signal, which does nothing to a thread that waits
		}
	})
	errno := unix.EINTR
	for errno == unix.EINTR {
		errno = sleepInFlock(uintptr(f.fd))
	}
	if !stop() {
		<-calledOff
		f.close()
		return context.Cause(ctx)
	}
	if errno != 0 {
		return f.failed(errno)
	}
	return nil
}

// sleepInFlock tells the runtime that the call will block. Otherwise the monitor of each
// waiting process wakes dozens of times to look, and takes the cores from the one that writes.
//
//go:nosplit
func sleepInFlock(fd uintptr) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(unix.SYS_FLOCK, fd, unix.LOCK_EX, 0, 0, 0, 0)
	exitsyscall()
	return errno
}

// The runtime promises to keep these two: go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

func (f *lockFile) unlock() {
	if unix.Flock(f.fd, unix.LOCK_UN) != nil {
		f.close()
	}
}

func (f *lockFile) close() {
	if f.fd >= 0 {
		_ = unix.Close(f.fd) // nothing was written to it
		f.fd = -1
	}
}
