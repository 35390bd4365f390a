package room_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dispatchroom/internal/testbin"
	. "dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// all returns every post with a verb.
func (d *desk) all(verb record.Verb) (found []*Post) {
	d.t.Helper()
	for req := (LogRequest{}); ; {
		posts := must(d.Log(d.t.Context(), req))(d.t)
		if len(posts) == 0 {
			return found
		}
		for _, p := range posts {
			if req.After = p.Seq; p.Post.Verb == verb {
				found = append(found, p)
			}
		}
	}
}

func TestAging(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		listed := func() string {
			var lists []any
			for _, digest := range d.all(record.Digest) {
				lists = append(lists, digest.Post.Args.Needs)
			}
			return fmt.Sprint(lists...)
		}
		old, kept := d.need("old"), d.need("kept")
		d.pass(time.Hour)
		younger := d.need("younger")
		d.pass(7*day - 2*time.Hour)
		d.rule(d.owner, RuleRequest{Ruling: "extend", Need: kept})
		equal(t, "digests before anything has aged", listed(), "")
		d.pass(time.Hour)
		equal(t, "digests", listed(), fmt.Sprint([]Ref{old}))
		d.pass(day - time.Second)
		equal(t, "digests within a seventh of the period", listed(), fmt.Sprint([]Ref{old}))
		ledger := must(d.Ledger(t.Context(), LedgerRequest{State: "aging"}))(t)
		equal(t, "aging needs", fmt.Sprint(ledger.Aging, len(ledger.Needs)), "2 2")
		d.pass(time.Second)
		equal(t, "digests", listed(), fmt.Sprint([]Ref{old}, []Ref{younger}))
		d.pass(6 * day)
		equal(t, "digests after another period", listed(), fmt.Sprint([]Ref{old}, []Ref{younger}, []Ref{kept, old}))
	})
}

func TestManyAgedNeedsAndManyCallersMakeOneDigest(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		lead := d.chair("lead")
		var all sync.WaitGroup
		for i := range 500 {
			all.Go(func() {
				_, _ = d.owner.Need(t.Context(), NeedRequest{Title: new(fmt.Sprint("Need ", i)), For: new("nobody")})
			})
		}
		all.Wait()
		var others []*desk
		for range 16 {
			others = append(others, d.reopen(d.opts.Dir))
		}
		d.pass(7 * day)
		for _, other := range others {
			all.Go(func() { _, _ = other.Ledger(t.Context(), LedgerRequest{}) })
		}
		all.Wait()
		digests := d.all(record.Digest)
		equal(t, "digests", len(digests), 1)
		text := digests[0].Words.Text
		equal(t, "needs listed", len(digests[0].Post.Args.Needs), 500)
		if len(text) > rules.MaxText || !strings.Contains(text, "invalidated, redirected, complete or extend") || !strings.Contains(text, " more") {
			t.Fatalf("the digest has %d bytes:\n%s", len(text), text)
		}
		equal(t, "what the chair reads", d.read(lead)[0].Seq, digests[0].Seq)
	})
}

func TestSilenceFreesAClaimOnlyUnderALease(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api, need := t.Context(), d.seat("api"), d.need("work")
		d.claim(api, need)
		d.pass(30 * day)
		equal(t, "the state after a month", d.get(need).State, rules.Claimed)
		must(api.Status(ctx, StatusRequest{Doing: "back"}))(t)
		must(d.owner.Configure(ctx, "lease", "90m"))(t)
		d.pass(time.Hour)
		must(api.Status(ctx, StatusRequest{Doing: "still here"}))(t)
		d.pass(time.Hour)
		equal(t, "the state", d.get(need).State, rules.Claimed)
		d.pass(30 * time.Minute)
		equal(t, "the state", d.get(need).State, rules.Open)
		equal(t, "entries for it", len(d.all(record.Lapse)), 1)
		refused(api.Done(ctx, DoneRequest{Shipped: "late", Where: "main"}))(t, rules.Conflict, "Your claim on it is over")
	})
}

func TestOnlyChairsPostNeedsWhenSoSet(t *testing.T) {
	d := newDesk(t)
	must(d.owner.Configure(t.Context(), "needs", "chair"))(t)
	refused(d.seat("api").Need(t.Context(), NeedRequest{Title: new("x")}))(t, rules.Forbidden)
	must(d.chair("lead").Need(t.Context(), NeedRequest{Title: new("x")}))(t)
	for _, setting := range [][2]string{{"colour", "red"}, {"needs", ""}, {"aging", "7"}, {"idle", "off"}, {"lease", "-1h"}} {
		refused(d.owner.Configure(t.Context(), setting[0], setting[1]))(t, rules.Invalid)
	}
}

func TestTheLedgerCountsAgingNeedsWhateverTheLastSweepSaw(t *testing.T) {
	testbin.Slow(t)
	suite(t, func(t *testing.T, d *desk) {
		rng := rand.New(rand.NewPCG(5, 6))
		var live []Ref
		for round := range 40 {
			posted := 3
			if round%20 == 0 {
				posted += 128
			}
			for range posted {
				live = append(live, d.need(fmt.Sprint("need ", len(live))))
			}
			for range 20 {
				must(d.owner.Post(t.Context(), PostRequest{Re: live[rng.IntN(len(live))], Text: fmt.Sprint("still wanted ", rng.Int())}))(t)
			}
			if d.pass(time.Duration(rng.IntN(40)-4) * time.Hour); round%20 == 12 {
				for _, ref := range live[:len(live)-30] {
					must(d.owner.Rule(t.Context(), RuleRequest{Ruling: rules.Invalidated, Need: ref}))(t)
				}
				live = live[len(live)-30:]
			}
			all := must(d.Ledger(t.Context(), LedgerRequest{State: "open", PageSize: -1}))(t)
			want := slices.DeleteFunc(all.Needs, func(n *Need) bool { return !n.Aging(all.Now, all.Settings.Aging) })
			got := must(d.Ledger(t.Context(), LedgerRequest{State: "aging", PageSize: -1}))(t)
			equal(t, fmt.Sprint("the count in round ", round), got.Aging, min(len(want), MaxUnread))
			equal(t, "whether they are the same", slices.EqualFunc(got.Needs, want, func(a, b *Need) bool { return a.N == b.N }), true)
		}
	})
}
