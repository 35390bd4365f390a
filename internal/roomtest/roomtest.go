// Package roomtest gives tests a real room on a clock that they move.
package roomtest

import (
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/internal/pgtest"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Room is one process's view of a room in a temporary home. It is closed when its test ends.
type Room struct {
	*room.Room
	Owner *room.Caller

	t    testing.TB
	opts room.Options
	now  *atomic.Int64
}

// New returns a room on SQLite.
func New(t testing.TB) *Room {
	t.Helper()
	return newAt(t, "test")
}

// OnBoth runs a test on each database. The package's TestMain must call [pgtest.Main].
func OnBoth(t *testing.T, test func(*testing.T, *Room)) {
	t.Run("sqlite", func(t *testing.T) { test(t, New(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, newAt(t, pgtest.Room(t))) })
}

func newAt(t testing.TB, address string) *Room {
	t.Helper()
	now := new(atomic.Int64)
	now.Store(time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC).UnixMilli())
	opts := room.Options{Home: t.TempDir(), Dir: t.TempDir(), Room: address, Now: func() time.Time { return time.UnixMilli(now.Load()) }}
	return (&Room{t: t, opts: opts, now: now}).Reopen()
}

// Reopen opens the same room again, as another process would.
func (r *Room) Reopen() *Room {
	r.t.Helper()
	other := *r
	other.Room = Must(room.Open(r.opts))(r.t)
	other.Owner = other.As(room.Owner, record.ViaCLI)
	r.t.Cleanup(func() { Check(r.t, other.Close()) })
	return &other
}

// Address returns the file of a room on SQLite, or the URL of one on PostgreSQL.
func (r *Room) Address() string {
	if strings.Contains(r.opts.Room, "://") {
		return r.opts.Room
	}
	return filepath.Join(r.Home(), "rooms", r.opts.Room, "room.db")
}

// Pass puts the clock forward.
func (r *Room) Pass(span time.Duration) { r.now.Add(span.Milliseconds()) }

// Launch starts a connection with a configured seat.
func (r *Room) Launch(l room.Launch) *room.Caller {
	r.t.Helper()
	conn := r.Connect()
	r.t.Cleanup(func() { _ = conn.Close() }) // some tests damage the room
	Check(r.t, conn.Launch(r.t.Context(), l))
	return Must(conn.As(r.t.Context(), ""))(r.t)
}

// Agent launches a seat that posts without review.
func (r *Room) Agent(handle string) *room.Caller {
	r.t.Helper()
	return r.Launch(room.Launch{Seat: handle, Autonomy: rules.AutonomyRun})
}

// Need has the owner post a need.
func (r *Room) Need(title string, after ...room.Ref) room.Ref {
	r.t.Helper()
	return room.N(Must(r.Owner.Need(r.t.Context(), room.NeedRequest{Title: &title, After: &after}))(r.t).Need.N)
}

// Get returns a need as it is now.
func (r *Room) Get(need room.Ref) *room.Need {
	r.t.Helper()
	return Must(r.Thread(r.t.Context(), room.ThreadRequest{Need: need}))(r.t).Work.Need
}

// Posts returns the length of the log.
func (r *Room) Posts() int64 {
	r.t.Helper()
	return Must(r.Info(r.t.Context()))(r.t).Posts
}

// Check stops the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must is called as Must(f())(t). It returns f's value, and stops the test on its error.
func Must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return v
	}
}

// Refused is called as Refused(f())(t, code, words...). It checks that f was refused so, with a next step.
func Refused[T any](_ T, err error) func(t testing.TB, code rules.Code, words ...string) {
	return func(t testing.TB, code rules.Code, words ...string) {
		t.Helper()
		refusal, ok := errors.AsType[*room.Error](err)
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

// Equal stops the test unless a value is as wanted.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
