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
	// The usual write finds the lock free, and sets no timer.
	deadline := time.Now().Add(LockTimeout)
	within := func(wait func(context.Context) error) error {
		ctx, cancel := context.WithDeadlineCause(ctx, deadline, ErrBusy)
		defer cancel()
		return wait(ctx)
	}
	select {
	case l.turn <- struct{}{}:
	default:
		if err := within(l.waitForTurn); err != nil {
			return nil, err
		}
	}
	got, err := l.file.try()
	if !got && err == nil {
		err = within(l.file.wait)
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

func (l fileLock) waitForTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
