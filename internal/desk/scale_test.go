package desk

import (
	"flag"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/room"
	"dispatchroom/room/record"
)

var longThread = flag.Int("thread", 2000, "the posts on the large room's long thread; with -v each page's time is shown")

// A size is the shape of a room.
type size struct {
	needs  int // open
	chain  int // needs that each come after the last
	thread int // posts on need #3
	seats  int // live
	ended  int // revoked seats
	worked int // needs that were claimed and done
	posts  int // messages make up the rest
}

// fill builds a room of a size. Writers that run together share commits, which makes it quick.
func (s *stage) fill(z size) {
	ctx := s.t.Context()
	many := func(n int, write func(i int) error) {
		var next atomic.Int64
		var writers sync.WaitGroup
		for range min(n, 128) {
			writers.Go(func() {
				for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
					if err := write(i); err != nil {
						s.t.Error(err)
						return
					}
				}
			})
		}
		writers.Wait()
	}
	seat := func(handle string) error {
		_, err := s.owner.Token(ctx, room.TokenRequest{Handle: handle, Autonomy: "run"})
		return err
	}
	agent := func(i int) *room.Caller { return s.As(fmt.Sprint("agent-", 1+i%z.seats), record.ViaCLI) }
	last := s.need("The long thread")
	many(z.ended, func(i int) (err error) {
		if err = seat(fmt.Sprint("gone-", i)); err == nil {
			_, err = s.owner.Revoke(ctx, fmt.Sprint("gone-", i))
		}
		return err
	})
	many(z.seats, func(i int) error { return seat(fmt.Sprint("agent-", i)) })
	for i := range z.chain {
		last = s.need(fmt.Sprint("Link ", i), last)
	}
	many(z.thread, func(i int) error {
		_, err := agent(i).Post(ctx, room.PostRequest{Re: "3", Text: fmt.Sprint("Remark ", i)})
		return err
	})
	work := func(i int) error {
		r, err := s.owner.Need(ctx, room.NeedRequest{Title: new(fmt.Sprint("Piece of work ", i))})
		if err == nil && i > z.needs {
			need := room.N(r.Need.N)
			if _, err = agent(i).Claim(ctx, room.ClaimRequest{Need: need}); err == nil {
				_, err = agent(i).Done(ctx, room.DoneRequest{Need: need, Shipped: "The work", Where: "main"})
			}
		}
		return err
	}
	// What a timeline shows depends on how claims interleave, so those that it reaches are made one at a time.
	together := z.needs + max(z.worked-small.worked, 0)
	many(together, work)
	for i := together + 1; i <= z.needs+z.worked; i++ {
		check(s.t, work(i))
	}
	many(z.posts-int(s.last().Seq), func(i int) error {
		_, err := agent(i).Post(ctx, room.PostRequest{Text: fmt.Sprint("Message ", i)})
		return err
	})
	check(s.t, s.Index(ctx, func(int64, int64) {}))
}

// The smallest room that fills every page.
var small = size{needs: 100, chain: 100, thread: 100, seats: 210, ended: 60, worked: 210, posts: 1408}

var lookedAt = []string{
	"/", "/waiting", "/needs", "/needs?state=done", "/n/3", "/stream", "/search?q=work", "/timeline", "/graph", "/graph?need=3", "/seats", "/seats?ended", "/seats/agent-1",
	"/n/3?at=3", "/n/3/review", "/needs?state=all&priority=2",
}

// These read a little of each need: the tree of all that are live, and the report of all that were finished in its time.
var counting = []string{"/needs?view=tree", "/team"}

// Each row that a page reads costs allocations, so their count shows growth without a clock.
func TestNoPageGrowsWithTheRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("fills a large room")
	}
	var allocations [2]map[string]uint64
	for i, z := range []size{small, {needs: 10_000, chain: 300, thread: *longThread, seats: 999, ended: 600, worked: 1000, posts: 17_200 + *longThread}} {
		s := newStage(t)
		s.fill(z)
		c := s.signIn(room.Owner)
		allocations[i] = map[string]uint64{}
		for _, path := range slices.Concat(lookedAt, counting) {
			c.get(path)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			began := time.Now()
			c.get(path).is(t, http.StatusOK)
			t.Logf("%s took %v with %d open needs", path, time.Since(began).Round(time.Millisecond), z.needs)
			runtime.ReadMemStats(&after)
			allocations[i][path] = after.Mallocs - before.Mallocs
		}
		if i == 1 {
			t.Run("in the browser", func(t *testing.T) {
				b := openTab(t)
				b.enter(s, "/")
				b.sees("#column-open h3", "10,301")
				b.until(`document.querySelectorAll("*").length < 1500`)
				s.need("One more")
				b.sees("#column-open h3", "10,302")
			})
		}
	}
	for _, path := range lookedAt {
		few, many := allocations[0][path], allocations[1][path]
		t.Logf("%s takes %d allocations in the large room and %d in the small one", path, many, few)
		if many > few*3/2 {
			t.Errorf("%s grows with the room", path)
		}
	}
}
