package lock

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestWritersThatGaveUpNeitherPileUpNorKeepTheLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := New(path).Take(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	lock, before := New(path), runtime.NumGoroutine()
	for range 50 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		_, err := lock.Take(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("taking a held lock gave %v", err)
		}
	}
	if more := runtime.NumGoroutine() - before; more > 10 {
		t.Errorf("%d goroutines still wait for the lock", more)
	}
	unlock()
	for range 2 {
		if unlock, err = lock.Take(t.Context()); err != nil {
			t.Fatal(err)
		}
		unlock()
	}
}

func TestAWaitThatIsCalledOffAsTheLockComesNeverSharesOrKeepsIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var holders, turns atomic.Int64
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			lock := New(path)
			for i := range 300 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration((i*7+w)%300)*time.Microsecond)
				unlock, err := lock.Take(ctx)
				cancel()
				if errors.Is(err, context.DeadlineExceeded) {
					continue
				}
				if err != nil || holders.Add(1) != 1 {
					t.Errorf("%d hold the lock (%v)", holders.Load(), err)
					return
				}
				time.Sleep(50 * time.Microsecond)
				turns.Add(1)
				holders.Add(-1)
				unlock()
			}
			if unlock, err := lock.Take(t.Context()); err != nil {
				t.Error(err)
			} else {
				unlock()
			}
		})
	}
	writers.Wait()
	if turns.Load() == 0 {
		t.Error("nobody got the lock")
	}
}
