package remote

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

// A desk is a real room in this process, on a clock that the test moves. Its tests stand where the server's handlers do.
type desk struct {
	*room.Room
	t     testing.TB
	opts  room.Options
	now   *atomic.Int64
	owner *room.Caller
}

// suite runs a test of behaviour on each database.
func suite(t *testing.T, test func(t *testing.T, d *desk)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newDesk(t, "test")) })
	t.Run("postgres", func(t *testing.T) {
		testbin.Slow(t)
		test(t, newDesk(t, pgtest.Room(t)))
	})
}

func newDesk(t testing.TB, address string) *desk {
	t.Helper()
	now := new(atomic.Int64)
	now.Store(time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC).UnixMilli())
	d := &desk{t: t, now: now, opts: room.Options{Home: t.TempDir(), Dir: t.TempDir(), Room: address}}
	d.opts.Now = func() time.Time { return time.UnixMilli(now.Load()) }
	d = d.replica()
	must(0, d.Prepare(t.Context()))(t)
	return d
}

// replica opens the same room again, as another server would.
func (d *desk) replica() *desk {
	d.t.Helper()
	other := *d
	other.Room = must(room.Open(other.opts))(d.t)
	other.owner = other.As(room.Owner, record.ViaCLI)
	d.t.Cleanup(func() { must(0, other.Close())(d.t) })
	return &other
}

func (d *desk) engine() *engine.Engine { return (*engine.Engine)(d.Room) }

func (d *desk) pass(span time.Duration) { d.now.Add(span.Milliseconds()) }

func (d *desk) posts() int64 { return must(d.Info(d.t.Context()))(d.t).Posts }

// seat returns a seat on the room's own machine.
func (d *desk) seat(launch room.Launch) *room.Caller {
	d.t.Helper()
	launch.Autonomy = rules.AutonomyRun
	conn := d.Connect()
	d.t.Cleanup(func() { must(0, conn.Close())(d.t) })
	must(0, conn.Launch(d.t.Context(), launch))(d.t)
	return must(conn.As(d.t.Context(), ""))(d.t)
}

// need has the owner post a need.
func (d *desk) need(title string, req room.NeedRequest) room.Ref {
	d.t.Helper()
	req.Title = &title
	return room.N(must(d.owner.Need(d.t.Context(), req))(d.t).Need.N)
}

// tokenFor makes a seat and its token.
func (d *desk) tokenFor(handle string, roles ...string) string {
	d.t.Helper()
	return d.bearer(d.owner, room.TokenRequest{Handle: handle, Roles: roles, Autonomy: rules.AutonomyRun})
}

func (d *desk) bearer(by *room.Caller, req room.TokenRequest) string {
	d.t.Helper()
	return must(by.Token(d.t.Context(), req))(d.t).Token
}

func (d *desk) admit(credential string) (*guest, error) {
	return admit(d.t.Context(), d.engine(), credential, clientInfo{}, resumeAt(nil))
}

// remote restores a credential's only seat, as each request does.
func (d *desk) remote(credential string) *room.Caller {
	d.t.Helper()
	return d.seatOf(must(d.admit(credential))(d.t))
}

func (d *desk) seatOf(g *guest) *room.Caller {
	d.t.Helper()
	return must(must(g.agent(d.t.Context()))(d.t).As(d.t.Context(), ""))(d.t)
}

// A stranger is a client on another machine.
type stranger struct {
	d                 *desk
	asker, token, key string
}

func (d *desk) stranger() *stranger {
	return &stranger{d: d, asker: seats.NewSecret(), token: newConnectionToken()}
}

func (s *stranger) ask(k seatRequest) (*seatGrant, error) {
	next := seats.NewSecret()
	k.Connection, k.ID, k.Asker, k.Worktree, k.From = s.token, seats.NewID(), s.asker, "/src", "192.0.2.1"
	k.Standing, k.Filed, k.NextKey = []string{s.key}, true, seats.Hash(next)
	grant, err := grantSeat(s.d.t.Context(), s.d.engine(), k)
	if err == nil && grant.Key != "" {
		s.key = next
	}
	return grant, err
}

func (s *stranger) leave() {
	t := s.d.t
	t.Helper()
	must(0, must(s.d.admit(s.token))(t).leave(t.Context(), false))(t)
	s.token = newConnectionToken()
}

func (d *desk) paired(grant room.InviteRequest) *stranger {
	d.t.Helper()
	s := d.stranger()
	must(s.ask(seatRequest{Code: must(d.owner.Invite(d.t.Context(), grant))(d.t).Code}))(d.t)
	return s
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

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
