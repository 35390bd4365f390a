package store

import (
	"context"
	"time"
)

// LockTimeout is how long a write waits for its turn before it gives up with [ErrBusy].
const LockTimeout = 10 * time.Second

// A fileLock queues writers. The system hands such a lock on at once and
// takes it from a process that dies, while SQLite's own busy handler polls and
// starves some writers.
type fileLock struct {
	file *lockFile
	turn chan struct{} // full while one of this process's writers has the file, or waits for it
}

func newFileLock(path string) fileLock { return fileLock{newLockFile(path), make(chan struct{}, 1)} }

func (l fileLock) take(ctx context.Context) (unlock func(), err error) {
	var mine, got bool
	select {
	case l.turn <- struct{}{}:
		mine = true
		got, err = l.file.try()
	default:
	}
	if !got && err == nil {
		ctx, cancel := context.WithTimeoutCause(ctx, LockTimeout, ErrBusy)
		defer cancel()
		if !mine {
			select {
			case l.turn <- struct{}{}:
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
		err = l.file.wait(ctx)
	}
	if err != nil {
		<-l.turn
		return nil, err
	}
	return func() {
		l.file.unlock()
		<-l.turn
	}, nil
}
