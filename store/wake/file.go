package wake

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Where the system has no file watch left to give, waiters look this often.
const pollInterval = 200 * time.Millisecond

// A File tells other processes of a commit. It is a file of its own,
// because opening the database's files a second time drops SQLite's locks.
type File struct {
	Path string

	mu       sync.Mutex
	file     *os.File
	watcher  *fsnotify.Watcher
	watching bool
}

// Touch wakes the watchers. A failure only delays them until they look by themselves.
func (w *File) Touch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		w.file, _ = os.OpenFile(w.Path, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	_, _ = w.file.WriteAt([]byte{'\n'}, 0)
	// Windows reports a write only once it leaves the cache, or its handle is closed.
	if runtime.GOOS == "windows" {
		_ = w.file.Close()
		w.file = nil
	}
}

// Watch has the next touch, by any process, notify a signal.
func (w *File) Watch(changed *Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watching {
		return
	}
	var err error
	if w.watcher == nil {
		if w.watcher, err = fsnotify.NewWatcher(); err == nil {
			go w.listen(w.watcher, changed)
		}
	}
	if err == nil {
		err = w.watcher.Add(w.Path)
	}
	w.watching = true
	if err != nil {
		time.AfterFunc(pollInterval, func() {
			w.mu.Lock()
			w.watching = false
			w.mu.Unlock()
			changed.Notify()
		})
	}
}

// listen signals each touch. Once nobody waits it stops watching, so that
// a process which is idle is not woken by every post in the room.
func (w *File) listen(watcher *fsnotify.Watcher, changed *Signal) {
	for open := true; open; {
		select {
		case _, open = <-watcher.Events:
		case _, open = <-watcher.Errors:
		}
		if changed.Notify() || !open {
			continue
		}
		// Some systems deliver the last events before they let a watch go, so go on receiving.
		go func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.watching && !changed.awaited() {
				_ = watcher.Remove(w.Path) // it is gone already if the file was removed
				w.watching = false
			}
		}()
	}
}

// Close ends the watch.
func (w *File) Close() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watcher != nil {
		err = w.watcher.Close()
	}
	if w.file != nil {
		err = errors.Join(err, w.file.Close())
	}
	return err
}
