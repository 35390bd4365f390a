//go:build linux

package drill

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// waitersFor counts the processes that the system has queued for a file's lock.
func waitersFor(t *testing.T, path string) (count int) {
	info, err := os.Stat(path)
	must(t, err)
	locks, err := os.ReadFile("/proc/locks")
	must(t, err)
	for line := range strings.Lines(string(locks)) {
		if strings.Contains(line, "->") && strings.Contains(line, fmt.Sprintf(":%d ", info.Sys().(*syscall.Stat_t).Ino)) {
			count++
		}
	}
	return count
}

func TestSixteenProcessesThatFindADigestDuePostOne(t *testing.T) {
	s := newSite(t)
	agents := make([]*mcptest.Agent, 16)
	for i := range agents {
		agents[i] = s.seat(fmt.Sprint("seat-", i))
	}
	s.need("Not aged")

	// A writer whose clock stands still eight days ago leaves 500 needs that have aged by the servers' real clock.
	then := time.Now().Add(-8 * 24 * time.Hour)
	past, err := room.Open(room.Options{Home: filepath.Join(s.home, ".dispatch"), Dir: s.dir, Now: func() time.Time { return then }})
	must(t, err)
	var all sync.WaitGroup
	for i := range 500 {
		all.Go(func() {
			if _, err := past.As(room.Owner, record.ViaCLI).Need(t.Context(), room.NeedRequest{Title: new(fmt.Sprint("Old need ", i))}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	must(t, past.Close())

	// No server can post the digest until each has seen that it is due, and has queued for the lock.
	lock := flock.New(s.only("rooms/*/write.lock"))
	must(t, lock.Lock())
	if strings.Contains(s.run("export"), "r:digest") {
		t.Fatal("the digest came before the race")
	}
	calls := make([]*mcptest.Pending, len(agents))
	for i, a := range agents {
		if i%2 == 0 {
			calls[i] = a.Go("status", A{"doing": "racing"})
		} else {
			calls[i] = a.Go("ledger", nil)
		}
	}
	s.until("all sixteen wait for the lock", func() bool { return waitersFor(t, lock.Path()) == len(agents) })
	must(t, lock.Unlock())
	for i, call := range calls {
		if r, err := call.Result(); err != nil || r.IsError {
			t.Error(i, r.Text, err)
		}
	}

	digests := s.posts("r:digest")
	if len(digests) != 1 {
		t.Fatalf("there are %d digests", len(digests))
	}
	if d := digests[0]; d.Seat != "host" || len(d.Args.Needs) != 500 || len(d.Text) > 4096 {
		t.Fatalf("the digest is by %s, lists %d needs and has %d bytes", d.Seat, len(d.Args.Needs), len(d.Text))
	}
	s.run("verify")
}
