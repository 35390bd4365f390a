package faults

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"dispatchroom/internal/mcptest"
)

var (
	kills = flag.Int("kills", 64, "how many processes the campaign kills")
	seed  = flag.Uint64("seed", 1, "seed of the random calls and moments")
)

// A writer is an agent whose server keeps being killed. Like a host, it sends an unanswered call again.
type writer struct {
	site *site
	seat string
	rand *rand.Rand

	calls   int
	tool    string // of the call that has no answer yet
	words   string
	acked   map[int64]string // the words of each post that a result reported
	startUp time.Duration    // until the last server's first answer

	inStart, inCall, repeats int
}

func TestKillsLoseAndDuplicateNothing(t *testing.T) {
	s, began := newSite(t), time.Now()
	var left atomic.Int64
	left.Store(int64(*kills))
	writers := make([]*writer, 16)
	var running sync.WaitGroup
	for i := range writers {
		w := &writer{site: s, seat: fmt.Sprint("w", i), rand: rand.New(rand.NewPCG(*seed, uint64(i))), acked: map[int64]string{}, startUp: 200 * time.Millisecond}
		writers[i] = w
		running.Go(func() {
			for doomed := true; doomed && !t.Failed(); {
				doomed = left.Add(-1) >= 0
				if err := w.live(doomed); err != nil {
					t.Errorf("%s: %v", w.seat, err)
				}
			}
		})
	}
	if running.Wait(); t.Failed() {
		return
	}

	log, posted := s.verified(), map[string]int64{}
	for _, e := range log {
		if words := cmp.Or(e.Words.Title, e.Words.Doing, e.Words.Shipped, e.Words.Text); strings.HasPrefix(words, "call ") {
			if first := posted[words]; first != 0 {
				t.Errorf("%q is both #%d and #%d", words, first, e.Seq)
			}
			posted[words] = e.Seq
		}
	}
	var acked, inStart, inCall, repeats int
	for _, w := range writers {
		for seq, words := range w.acked {
			if seq > int64(len(log)) || log[seq-1].Seat != w.seat || words != "" && posted[words] != seq {
				t.Errorf("%s was told that %q is #%d, which the log does not bear out", w.seat, words, seq)
			}
		}
		acked, inStart, inCall, repeats = acked+len(w.acked), inStart+w.inStart, inCall+w.inCall, repeats+w.repeats
	}
	if inStart+inCall != *kills || acked == 0 {
		t.Errorf("%d processes were killed and %d posts acknowledged", inStart+inCall, acked)
	}
	s.noLockIsHeld()
	s.ok("post", "still here", "--as", "owner")
	t.Logf("%d kills (%d while starting, %d at work) in %s: %d posts acknowledged, %d entries; %d kills fell between a commit and its answer",
		*kills, inStart, inCall, time.Since(began).Round(time.Second), acked, len(log), repeats)
}

func (s *site) noLockIsHeld() {
	check(s.t, filepath.WalkDir(s.path(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "lock") {
			return err
		}
		lock := flock.New(path)
		if free, err := lock.TryLock(); !free {
			return fmt.Errorf("%s is still locked (%v)", path, err)
		}
		return lock.Unlock()
	}))
}

// live runs one server process. A doomed one is killed at a random moment: while it
// starts and takes its seat, or while it answers one call after another.
func (w *writer) live(doomed bool) error {
	born := time.Now()
	c, err := mcptest.Spawn(w.site.server(w.seat))
	if err != nil {
		return err
	}
	defer c.Kill()
	var killed atomic.Bool
	killWithin := func(most time.Duration) {
		time.AfterFunc(time.Duration(w.rand.Float64()*float64(most)), func() {
			killed.Store(true)
			c.Kill()
		})
	}
	early := doomed && w.rand.IntN(4) == 0
	if early {
		killWithin(w.startUp)
	}
	_, err = c.Initialize()
	calls := 0
	for last := born; err == nil; calls, last = calls+1, time.Now() {
		result, noAnswer := w.send(c).Result()
		if err = noAnswer; err != nil {
			break
		}
		if err := w.settle(result); err != nil {
			return err
		}
		switch {
		case calls == 0:
			w.startUp = time.Since(born)
		case calls == 1 && !doomed:
			return c.Close()
		case calls == 1 && !early:
			killWithin(8 * time.Since(last))
		}
	}
	switch {
	case !killed.Load():
		return fmt.Errorf("the server failed by itself: %w", err)
	case calls == 0:
		w.inStart++
	default:
		w.inCall++
	}
	return nil
}

func (w *writer) send(c *mcptest.Client) *mcptest.Pending {
	if w.tool == "" {
		tools := []string{"post", "need", "claim", "status", "done"}
		w.calls++
		w.tool, w.words = tools[w.rand.IntN(len(tools))], fmt.Sprint("call ", w.calls, " of ", w.seat)
	}
	return c.Go(w.tool, map[string]args{
		"post": {"text": w.words}, "need": {"title": w.words}, "status": {"doing": w.words}, "done": {"shipped": w.words, "where": "main"},
	}[w.tool])
}

func (w *writer) settle(result mcptest.Result) error {
	tool := w.tool
	w.tool = ""
	seq, _ := strconv.ParseInt(strings.TrimPrefix(mcptest.Seq(result.Text), "#"), 10, 64)
	switch {
	case result.IsError && tool == "done" && !strings.Contains(result.Text, "unavailable"): // it holds no need, or several
	case result.IsError || seq == 0 && tool != "claim":
		return fmt.Errorf("%s: %s", tool, result.Text)
	case strings.HasPrefix(result.Text, "Nothing to claim"): // the numbers are those of its news
	case tool == "claim" && seq != 0:
		w.acked[seq] = ""
	case seq != 0:
		if w.acked[seq] = w.words; strings.Contains(result.Text, "repeats your last call") {
			w.repeats++
		}
	}
	return nil
}
