// Package lock is the file lock under which a room on SQLite is written.
package lock

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Timeout is how long a write waits for its turn before it gives up.
const Timeout = 10 * time.Second

// A File queues writers. The system hands such a lock on at once and
// takes it from a process that dies, while SQLite's own busy handler polls and
// starves some writers.
type File struct {
	path string
	// turn is full while this process has the file or waits for it. The
	// system's wait cannot be called off and occupies a thread, so there is one at a time.
	turn chan struct{}
}

// New returns the lock on a path.
func New(path string) File { return File{path, make(chan struct{}, 1)} }

// ErrTimeout is returned after [Timeout].
var ErrTimeout = errors.New("the wait for the write lock is over")

// Take waits for the lock, and returns what gives it up.
func (l File) Take(ctx context.Context) (func(), error) {
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, ErrTimeout)
	defer cancel()
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	file := flock.New(l.path)
	unlock := func() {
		_ = file.Unlock() // closing the file releases the lock in any case
		<-l.turn
	}
	got, err := file.TryLock()
	if err != nil {
		unlock()
		return nil, err
	}
	if got {
		return unlock, nil
	}

	locked := make(chan error)
	go func() {
		err := file.Lock()
		select {
		case locked <- err:
		case <-ctx.Done():
			unlock()
		}
	}()
	select {
	case err := <-locked:
		if err != nil {
			unlock()
			return nil, err
		}
		return unlock, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// AnnounceJob says what the holder of the write lock is doing, until end is called or the process dies.
func (l File) AnnounceJob(job string) (end func(), err error) {
	running := flock.New(l.path + ".running")
	if err := os.WriteFile(l.path+".job", []byte(job), 0o600); err != nil {
		return nil, err
	}
	return func() { _ = running.Unlock() }, running.Lock()
}

// Job returns what the holder of the write lock has announced, or "".
func (l File) Job() string {
	running := flock.New(l.path+".running", flock.SetFlag(os.O_RDONLY))
	if free, err := running.TryRLock(); free || err != nil {
		_ = running.Unlock() // as in Take
		return ""
	}
	job, _ := os.ReadFile(l.path + ".job") // without it the job has no name
	return string(job)
}
