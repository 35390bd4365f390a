package room_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// An agent knows only the replies that reached it and the news that it read.
type agent struct {
	*desk
	rng      *rand.Rand
	seat     *Caller
	autonomy string
	believes []int64 // the needs that it takes to be its own
	finished []act   // what it may send again, late
	drafts   []act   // what it was told to send again once its human agrees
	meant    map[string]int64
	trace    []string
}

// An act is one thing that an agent means to do, however often it sends it.
type act struct {
	verb     record.Verb
	need     int64
	words    string
	named    bool
	reviewed bool
}

func (a *agent) logf(format string, args ...any) {
	a.trace = append(a.trace, fmt.Sprintf(format, args...))
}

func (a *agent) failf(format string, args ...any) {
	a.t.Helper()
	a.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(a.trace[max(0, len(a.trace)-25):], "\n"))
}

func (a *agent) start() {
	conn := a.connect()
	must(0, conn.Launch(a.t.Context(), Launch{Seat: "api", Autonomy: a.autonomy}))(a.t)
	a.seat = must(conn.As(a.t.Context(), ""))(a.t)
}

// send makes one call, and checks that nothing landed on another need than was meant.
func (a *agent) send(c act) (r *Receipt, err error) {
	var need Ref
	if c.named {
		need = N(c.need)
	}
	switch ctx := a.t.Context(); c.verb {
	case record.Done:
		r, err = a.seat.Done(ctx, DoneRequest{Need: need, Shipped: c.words, Where: "main", Reviewed: c.reviewed})
	case record.Release:
		r, err = a.seat.Release(ctx, ReleaseRequest{Need: need, Why: c.words, Reviewed: c.reviewed})
	default:
		r, err = a.seat.Status(ctx, StatusRequest{Need: need, Doing: c.words, Reviewed: c.reviewed})
	}
	if err != nil {
		a.logf("%+v: %v", c, err)
		return nil, err
	}
	var about int64
	if r.Draft != nil {
		about, a.meant[r.Draft.ID+r.Draft.Entry.Post.Re] = r.Draft.Entry.About(), c.need
		a.logf("%+v: a draft on #%d", c, about)
	} else {
		about = r.Post.About()
		a.logf("%+v: #%d on #%d, repeat %v", c, r.Post.Seq, about, r.Repeat)
	}
	if about != c.need && (about != 0 || c.verb != record.Status) {
		a.failf("a call that meant #%d landed on #%d", c.need, about)
	}
	return r, nil
}

// outage is what can happen between a call whose reply is lost and its retry. It reports whether others posted.
func (a *agent) outage() (eventful bool) {
	if a.rng.IntN(2) == 0 {
		a.logf("restart")
		a.kill(a.seat)
		a.start()
	}
	for ; a.rng.IntN(3) == 0; eventful = true {
		a.chairActs()
	}
	return eventful
}

// perform sends a new act until it has an answer, as an agent would.
func (a *agent) perform(c act) {
	r, err := a.send(c)
	if err == nil && r.Repeat && !c.reviewed {
		a.failf("a new act was dropped as a repeat of #%d", r.Post.Seq)
	}
	for a.rng.IntN(4) == 0 {
		first, quiet := r, !a.outage()
		r, err = a.send(c)
		if quiet && first != nil && first.Post != nil && err == nil && (r.Post == nil || r.Post.Seq != first.Post.Seq) {
			a.failf("the retry of #%d was taken for a new act", first.Post.Seq)
		}
	}
	if err != nil && !c.named && strings.Contains(err.Error(), "Say which") {
		c.named = true
		r, err = a.send(c)
	}
	switch {
	case err == nil && r.Draft != nil:
		a.drafts = append(a.drafts, c)
	case err == nil && c.verb != record.Status:
		a.finished = append(a.finished, c)
	}
	if c.verb != record.Status {
		a.believes = slices.DeleteFunc(a.believes, func(n int64) bool { return n == c.need })
	}
}

func (a *agent) claim() {
	call := func() *Receipt {
		r, err := a.seat.Claim(a.t.Context(), ClaimRequest{Reviewed: true})
		if err != nil || r.Post == nil {
			return nil
		}
		a.logf("claim: #%d, repeat %v", r.Need.N, r.Repeat)
		return r
	}
	r := call()
	if r != nil && a.rng.IntN(4) == 0 {
		first, quiet := r, !a.outage()
		if r = call(); quiet && (r == nil || r.Need.N != first.Need.N) {
			a.failf("the retry of a claim of #%d took another need", first.Need.N)
		}
	}
	if r != nil && !slices.Contains(a.believes, r.Need.N) {
		a.believes = append(a.believes, r.Need.N)
	}
}

func (a *agent) chairActs() {
	ctx := a.t.Context()
	live := must(a.Ledger(ctx, LedgerRequest{State: oneOf(a.rng, "claimed", "claimed", "open", "in_review")}))(a.t).Needs
	if drafts := must(a.Waiting(ctx, Owner))(a.t).Drafts; len(drafts) > 0 && a.rng.IntN(2) == 0 {
		draft := oneOf(a.rng, drafts...)
		r := must(a.owner.Approve(ctx, ApproveRequest{Handle: "api", Request: draft.ID, Deny: a.rng.IntN(4) == 0}))(a.t)
		a.logf("owner: #%d %s on #%d", r.Post.Seq, r.Post.Act(), r.Post.About())
		if about := r.Post.About(); about != 0 && about != a.meant[draft.ID+draft.Entry.Post.Re] {
			a.failf("a draft was posted on #%d", about)
		}
		return
	}
	if len(live) == 0 {
		return
	}
	req := RuleRequest{Ruling: oneOf(a.rng, "release", "release", "assign", "invalidated", "reject", "approve", "stand_down"), Need: N(oneOf(a.rng, live...).N)}
	switch req.Ruling {
	case "assign":
		req.Seat = "api"
	case "stand_down":
		must(a.owner.Pause(ctx, PauseRequest{Seat: "api", Direction: fmt.Sprint("stop ", len(a.trace))}))(a.t)
		req.Need, req.Seat = "", "api"
	}
	if r, err := a.owner.Rule(ctx, req); err == nil {
		a.logf("owner: #%d %+v", r.Post.Seq, req)
	}
}

func (a *agent) step(i int) {
	switch choice := a.rng.IntN(20); {
	case choice < 4:
		a.chairActs()
	case choice < 6:
		a.heard(a.seat)
		a.believes = slices.Clone(a.me(a.seat).Holds)
		a.logf("read: holds %v", a.believes)
	case choice < 8 && len(a.drafts) > 0:
		c := a.drafts[0]
		a.drafts, c.reviewed = a.drafts[1:], true
		a.perform(c)
	case choice < 9 && len(a.finished) > 0:
		_, _ = a.send(a.finished[len(a.finished)-1]) // a refusal is an answer too
	case choice < 10:
		a.pass(time.Duration(a.rng.IntN(15)) * time.Minute)
	case choice < 12 || len(a.believes) == 0:
		a.claim()
	default:
		c := act{verb: oneOf(a.rng, record.Done, record.Done, record.Release, record.Status), need: oneOf(a.rng, a.believes...), words: fmt.Sprint("words ", i), named: a.rng.IntN(4) == 0}
		if c.verb != record.Status && a.rng.IntN(4) == 0 && !slices.ContainsFunc(slices.Concat(a.finished, a.drafts), func(old act) bool { return old.need == c.need }) {
			c.words = "as usual"
		}
		a.perform(c)
	}
}

func TestNoCallLandsOnAnotherNeedOrIsDroppedAsARepeat(t *testing.T) {
	seeded(t, 12, func(t *testing.T, d *desk, rng *rand.Rand) {
		a := &agent{desk: d, rng: rng, autonomy: oneOf(rng, "", "", rules.AutonomyRun, rules.AutonomyReview), meant: map[string]int64{}}
		for i := range 25 {
			d.need(fmt.Sprint("need ", i), func(r *NeedRequest) { r.Review = new(i%5 == 4) })
		}
		a.start()
		for i := range 120 {
			a.step(i)
		}
		must(d.Verify(t.Context()))(t)
	})
}
