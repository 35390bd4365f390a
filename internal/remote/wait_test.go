package remote

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// A sleeper is the context of a call that waits. It tells when the call has found nothing and gone to sleep.
type sleeper struct {
	context.Context
	asleep chan struct{}
}

func (s sleeper) Done() <-chan struct{} {
	if caller, _, _, _ := runtime.Caller(1); strings.HasSuffix(runtime.FuncForPC(caller).Name(), ".Await") {
		select {
		case s.asleep <- struct{}{}:
		default:
		}
	}
	return s.Context.Done()
}

// sleep starts a call, and returns once it sleeps. The test's end ends it.
func (d *desk) sleep(call func(context.Context) string) (answer <-chan string) {
	d.t.Helper()
	ctx, result := sleeper{d.t.Context(), make(chan struct{}, 1)}, make(chan string, 1)
	var running sync.WaitGroup
	d.t.Cleanup(running.Wait)
	running.Go(func() { result <- call(ctx) })
	select {
	case <-ctx.asleep:
	case early := <-result:
		d.t.Fatalf("the call did not wait: %s", early)
	}
	return result
}

func (d *desk) sleepInClaim(me *room.Caller, req room.ClaimRequest) <-chan string {
	d.t.Helper()
	req.Wait = room.Span(room.MaxWait)
	return d.sleep(func(ctx context.Context) string {
		switch r, err := me.Claim(ctx, req); {
		case err != nil:
			return err.Error()
		case r.Draft != nil:
			return "a draft"
		case r.Need != nil:
			return r.Need.Title
		case len(r.Panics) > 0:
			return r.Panics[0].Words.Text
		}
		return "nothing"
	})
}

// woken checks that a call ends well before its wait is over, with the answer that is wanted.
func woken(t *testing.T, call <-chan string, want string) {
	t.Helper()
	select {
	case answer := <-call:
		equal(t, answer+" has "+want, strings.Contains(answer, want), true)
	case <-time.After(room.MaxWait / 2):
		t.Fatalf("the seat sleeps on, and misses %s", want)
	}
}

func TestAPostEndsOnlyTheWaitsThatItConcerns(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, roles := t.Context(), []string{"backend", "docs", "tests"}
		claims, reads := map[string]<-chan string{}, map[string]<-chan string{}
		for _, role := range roles {
			claims[role] = d.sleepInClaim(d.remote(d.tokenFor(role+"-worker", role)), room.ClaimRequest{})
			reader := d.remote(d.tokenFor(role + "-reader"))
			reads[role] = d.sleep(func(ctx context.Context) string {
				news, err := reader.Read(ctx, room.ReadRequest{Wait: room.Span(room.MaxWait)})
				if err != nil || len(news.Posts) != 1 {
					return fmt.Sprint(news, err)
				}
				return news.Posts[0].Words.Text
			})
		}
		writer := d.replica()
		writer.need("For nobody here", room.NeedRequest{For: new("design")})
		must(writer.owner.Post(ctx, room.PostRequest{Text: "Thinking aloud", Kind: "scratch", For: "backend"}))(t)
		for _, role := range roles {
			must(writer.owner.Post(ctx, room.PostRequest{Text: "News of " + role, To: role + "-reader"}))(t)
			woken(t, reads[role], "News of "+role)
			writer.need("Work on "+role, room.NeedRequest{For: &role})
			woken(t, claims[role], "Work on "+role)
		}
	})
}

// Each case makes work ready, or changes the seat, in a way that is not posted to the sleeper.
func TestNoRemoteSeatSleepsWhileItHasAReasonToWake(t *testing.T) {
	t.Parallel()
	type scene struct {
		*desk
		ctx  context.Context
		web  *room.Caller
		held room.Ref // by web
	}
	finish := func(s scene) error {
		_, err := s.web.Done(s.ctx, room.DoneRequest{Shipped: "the work", Where: "main"})
		return err
	}
	failure := func(_ *room.Receipt, err error) error { return err }
	named := func(s scene) room.ClaimRequest { return room.ClaimRequest{Need: s.held} }
	for name, c := range map[string]struct {
		arrange func(scene) room.ClaimRequest
		act     func(scene) error
		want    string
	}{
		"a prerequisite is done": {func(s scene) room.ClaimRequest {
			s.need("Second", room.NeedRequest{After: &[]room.Ref{s.held}, To: new("api")})
			return room.ClaimRequest{}
		}, finish, "Second"},
		"files come free": {func(s scene) room.ClaimRequest {
			s.need("Second", room.NeedRequest{})
			return room.ClaimRequest{Files: []string{"src/a.go"}}
		}, finish, "Second"},
		"the named need's holder is revoked": {named, func(s scene) error { return failure(s.owner.Revoke(s.ctx, "web")) }, "First"},
		"the named need is finished":         {named, finish, "already done"},
		"an edit opens it to all": {func(s scene) room.ClaimRequest {
			s.need("Second", room.NeedRequest{For: new("design")})
			return room.ClaimRequest{}
		}, func(s scene) error {
			second := must(s.Ledger(s.ctx, room.LedgerRequest{State: "open"}))(s.t).Needs[0]
			return failure(s.owner.Need(s.ctx, room.NeedRequest{Edit: room.N(second.N), For: new("all")}))
		}, "Second"},
		"a chair assigns it": {nil, func(s scene) error {
			return failure(s.owner.Rule(s.ctx, room.RuleRequest{Ruling: "assign", Need: s.held, Seat: "api"}))
		}, "First"},
		"it is revoked": {nil, func(s scene) error { return failure(s.owner.Revoke(s.ctx, "api")) }, "revoked"},
		"the room is paused": {nil, func(s scene) error {
			return failure(s.owner.Pause(s.ctx, room.PauseRequest{All: true, Direction: "Stop"}))
		}, "paused"},
		"a panic comes": {nil, func(s scene) error {
			return failure(s.owner.Post(s.ctx, room.PostRequest{Text: "Fire", Panic: true}))
		}, "Fire"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, "test")
			token := d.tokenFor("api")
			s := scene{d, t.Context(), d.seat(room.Launch{Seat: "web"}), d.need("First", room.NeedRequest{Files: &[]string{"src"}})}
			must(s.web.Claim(s.ctx, room.ClaimRequest{Need: s.held}))(t)
			var req room.ClaimRequest
			if c.arrange != nil {
				req = c.arrange(s)
			}
			call := d.sleepInClaim(d.remote(token), req)
			must(0, c.act(s))(t)
			woken(t, call, c.want)
		})
	}
}

// No post says that this time has passed, so it takes the poll. The test runs alone, to turn that on.
func TestASleeperTakesBackWhatItReleasedLongAgo(t *testing.T) {
	off := engine.PollInterval
	t.Cleanup(func() { engine.PollInterval = off })
	engine.PollInterval = "10ms"
	d := newDesk(t, "test")
	me := d.remote(d.tokenFor("api"))
	must(me.Claim(t.Context(), room.ClaimRequest{Need: d.need("First", room.NeedRequest{})}))(t)
	must(me.Release(t.Context(), room.ReleaseRequest{Why: "Later"}))(t)
	call := d.sleepInClaim(me, room.ClaimRequest{})
	d.pass(2 * time.Hour)
	woken(t, call, "First")
}

func TestAClaimThatWaitsEndsWhenTheSameClaimWinsElsewhere(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "test")
	token := d.tokenFor("api")
	me := d.remote(token)
	must(me.Claim(t.Context(), room.ClaimRequest{Need: d.need("First", room.NeedRequest{})}))(t)
	must(me.Release(t.Context(), room.ReleaseRequest{Why: "Later"}))(t)
	call := d.sleepInClaim(me, room.ClaimRequest{})
	d.pass(2 * time.Hour) // which frees the need and wakes nobody
	equal(t, "the twin's claim", must(d.replica().remote(token).Claim(t.Context(), room.ClaimRequest{}))(t).Need.Title, "First")
	woken(t, call, "First")
}

func TestANeedGoesToAnotherWhenTheWokenSeatLeavesIt(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "test")
	// Under review a claim is only a draft, so the need stays ready.
	held := d.sleepInClaim(d.remote(d.bearer(d.owner, room.TokenRequest{Handle: "held", Autonomy: rules.AutonomyReview})), room.ClaimRequest{})
	free := d.remote(d.tokenFor("free"))
	d.need("Only one", room.NeedRequest{})
	woken(t, held, "a draft")
	equal(t, "the other's claim", must(free.Claim(t.Context(), room.ClaimRequest{}))(t).Need.Title, "Only one")
}

// No wait may run out, so each need that becomes ready must wake a seat that can take it.
func TestRemoteSeatsOnTwoServersDrainARandomGraph(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		const workers = 16
		needs := int64(150)
		if testing.Short() {
			needs = 30
		}
		random, roles := rand.New(rand.NewPCG(7, 1)), []string{"backend", "frontend", "docs"}
		servers := []*desk{d, d.replica()}
		ctx, finish := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		defer calls.Wait()
		defer finish()
		var done atomic.Int64
		for i := range workers {
			server, token := servers[i%2], d.tokenFor(fmt.Sprint("w", i), roles[i%3])
			me := server.remote(token)
			calls.Go(func() {
				for ctx.Err() == nil {
					start := time.Now()
					r, err := me.Claim(ctx, room.ClaimRequest{Wait: room.Span(room.MaxWait)})
					if err == nil && r.Post != nil {
						_, err = me.Done(ctx, room.DoneRequest{Need: room.N(r.Need.N), Shipped: "it", Where: "main"})
					}
					late := time.Since(start) >= room.MaxWait && r != nil && r.Post != nil
					if ctx.Err() == nil && (err != nil || late) {
						t.Errorf("%s: %v; it slept through work: %v", me.Handle(), err, late)
					}
					if t.Failed() || err == nil && r.Post != nil && done.Add(1) == needs {
						finish()
					}
				}
			})
		}
		var posted []room.Ref
		for i := range needs {
			req := room.NeedRequest{Files: &[]string{fmt.Sprint("src/", random.IntN(12))}}
			switch random.IntN(3) {
			case 0:
				req.For = &roles[random.IntN(3)]
			case 1:
				req.To = new(fmt.Sprint("w", random.IntN(workers)))
			}
			if i > 0 {
				req.After = &[]room.Ref{posted[max(0, i-1-random.Int64N(6))]}
			}
			posted = append(posted, d.need(fmt.Sprint("Need ", i), req))
		}
		calls.Wait()
		equal(t, "the needs that are done", must(d.Info(t.Context()))(t).Tally.Done, needs)
		must(d.Verify(t.Context()))(t)
	})
}
