package room_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "dispatchroom/room"
	"dispatchroom/store"

	"dispatchroom/internal/backup"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A desk is a real room in a temporary home, on a clock that the test moves.
type desk struct {
	*Room
	t     testing.TB
	opts  Options
	now   *atomic.Int64
	owner *Caller
}

// suite runs a test of behaviour on each database.
func suite(t *testing.T, test func(t *testing.T, d *desk)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newDesk(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, newDeskAt(t, pgtest.Room(t))) })
}

// seeded runs a property test once for each seed, the first on PostgreSQL.
func seeded(t *testing.T, seeds int, test func(t *testing.T, d *desk, rng *rand.Rand)) {
	if testing.Short() {
		seeds = min(seeds, 3)
	}
	for seed := range uint64(max(seeds, *moreSeeds)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			where := "test"
			if seed == 0 {
				where = pgtest.Room(t)
			}
			test(t, newDeskAt(t, where), rand.New(rand.NewPCG(seed, 1)))
		})
	}
}

var moreSeeds = flag.Int("seeds", 0, "run each property test with this many seeds")

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func TestMain(m *testing.M) {
	engine.PollInterval = "1h" // so that only the signal ends a wait early
	backup.ScryptWork = 4      // the tests of the binary use the real cost
	os.Exit(pgtest.Main(m))
}

func newDesk(t testing.TB) *desk {
	t.Helper()
	return newDeskAt(t, "test")
}

func newDeskAt(t testing.TB, room string) *desk {
	t.Helper()
	now := new(atomic.Int64)
	now.Store(time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC).UnixMilli())
	d := &desk{t: t, now: now, opts: Options{Home: t.TempDir(), Dir: t.TempDir(), Room: room}}
	d.opts.Now = func() time.Time { return time.UnixMilli(now.Load()) }
	return d.reopen(d.opts.Dir)
}

// reopen opens the same room again, as another process would that works in dir.
func (d *desk) reopen(dir string) *desk {
	d.t.Helper()
	other := *d
	other.opts.Dir = dir
	other.Room = must(Open(other.opts))(d.t)
	other.owner = other.As(Owner, record.ViaCLI)
	d.t.Cleanup(func() {
		if err := other.Close(); err != nil {
			d.t.Error(err)
		}
	})
	return &other
}

func (d *desk) engine() *engine.Engine { return (*engine.Engine)(d.Room) }

func connOf(c *Caller) *Conn { return (*Conn)((*session.Caller)(c).Conn()) }

// kill makes the process of a caller's connection seem dead.
func (d *desk) kill(c *Caller) {
	d.t.Helper()
	must(0, d.engine().Peek(d.t.Context(), func(t *engine.Tx) error {
		last := store.Sessions.Get(t, (*session.Caller)(c).Session())
		return os.Remove(filepath.Join(d.Home(), "run", last.Connection+".lock"))
	}))(d.t)
}

func (d *desk) pass(span time.Duration) { d.now.Add(span.Milliseconds()) }

func (d *desk) connect() *Conn {
	conn := d.Connect()
	d.t.Cleanup(func() { _ = conn.Close() }) // some tests leave the room unwritable
	return conn
}

// launch starts a connection with a configured seat, whose autonomy is run unless it says otherwise.
func (d *desk) launch(l Launch) *Caller {
	d.t.Helper()
	if l.Autonomy == "" {
		l.Autonomy = rules.AutonomyRun
	}
	conn := d.connect()
	if err := conn.Launch(d.t.Context(), l); err != nil {
		d.t.Fatal(err)
	}
	return must(conn.As(d.t.Context(), ""))(d.t)
}

func (d *desk) seat(handle string, roles ...string) *Caller {
	d.t.Helper()
	return d.launch(Launch{Seat: handle, Roles: roles})
}

func (d *desk) chair(handle string) *Caller {
	d.t.Helper()
	return d.launch(Launch{Seat: handle, Chair: true})
}

// need has the owner post a need.
func (d *desk) need(title string, with ...func(*NeedRequest)) Ref {
	d.t.Helper()
	req := NeedRequest{Title: &title}
	for _, change := range with {
		change(&req)
	}
	return N(must(d.owner.Need(d.t.Context(), req))(d.t).Need.N)
}

func after(refs ...Ref) func(*NeedRequest)     { return func(r *NeedRequest) { r.After = &refs } }
func files(paths ...string) func(*NeedRequest) { return func(r *NeedRequest) { r.Files = &paths } }
func to(handle string) func(*NeedRequest)      { return func(r *NeedRequest) { r.To = &handle } }
func forRole(role string) func(*NeedRequest)   { return func(r *NeedRequest) { r.For = &role } }
func priority(p int) func(*NeedRequest)        { return func(r *NeedRequest) { r.Priority = &p } }
func withReview(r *NeedRequest)                { r.Review = new(true) }

func (d *desk) claim(c *Caller, ref Ref) *Receipt {
	d.t.Helper()
	return must(c.Claim(d.t.Context(), ClaimRequest{Need: ref}))(d.t)
}

func (d *desk) done(c *Caller, ref Ref) *Receipt {
	d.t.Helper()
	return must(c.Done(d.t.Context(), DoneRequest{Need: ref, Shipped: "the work", Where: "main"}))(d.t)
}

// finish calls done without a need, in words of its own.
func (d *desk) finish(c *Caller) *Receipt {
	d.t.Helper()
	return must(c.Done(d.t.Context(), DoneRequest{Shipped: fmt.Sprint("the work at ", d.posts()), Where: "main"}))(d.t)
}

func (d *desk) rule(c *Caller, req RuleRequest) *Receipt {
	d.t.Helper()
	return must(c.Rule(d.t.Context(), req))(d.t)
}

func (d *desk) get(ref Ref) *Need {
	d.t.Helper()
	return must(d.Thread(d.t.Context(), ThreadRequest{Need: ref}))(d.t).Work.Need
}

func (d *desk) posts() int64 {
	d.t.Helper()
	return must(d.Info(d.t.Context()))(d.t).Posts
}

// read returns the caller's next page, and passes it.
func (d *desk) read(c *Caller) []*Post {
	d.t.Helper()
	news := must(c.Read(d.t.Context(), ReadRequest{}))(d.t)
	c.Pass(news, len(news.Posts))
	return news.Posts
}

// must(f())(t) returns f's value, and stops the test on its error.
func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// refused(f())(t, code, words...) checks that f was refused so, with a next step.
func refused[T any](_ T, err error) func(t testing.TB, code rules.Code, words ...string) {
	return func(t testing.TB, code rules.Code, words ...string) {
		t.Helper()
		refusal, ok := errors.AsType[*Error](err)
		if !ok || refusal.Code != code || refusal.Next == "" {
			t.Fatalf("got %#v, want a refusal of kind %s with a next step", err, code)
		}
		for _, word := range words {
			if !strings.Contains(refusal.Error(), word) {
				t.Fatalf("the refusal %q lacks %q", refusal, word)
			}
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
