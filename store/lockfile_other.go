//go:build !linux

package store

import (
	"context"

	"github.com/gofrs/flock"
)

// A lockFile is locked by one goroutine at a time.
type lockFile struct {
	path string
	held *flock.Flock
	// The system's wait cannot be called off and occupies a thread, so a process has one at a time.
	waiter chan struct{}
}

func newLockFile(path string) *lockFile { return &lockFile{path: path, waiter: make(chan struct{}, 1)} }

func (f *lockFile) try() (bool, error) {
	f.held = flock.New(f.path)
	return f.held.TryLock()
}

func (f *lockFile) wait(ctx context.Context) error {
	select {
	case f.waiter <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	lock, got := flock.New(f.path), make(chan error)
	go func() {
		defer func() { <-f.waiter }()
		select {
		case got <- lock.Lock():
		case <-ctx.Done():
			_ = lock.Unlock() // closing the file releases the lock in any case
		}
	}()
	select {
	case err := <-got:
		f.held = lock
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (f *lockFile) unlock() { _ = f.held.Unlock() } // likewise

func (f *lockFile) close() {}
