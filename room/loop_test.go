package room_test

import (
	"fmt"
	"sync"
	"testing"

	. "dispatchroom/room"
	"dispatchroom/room/rules"
)

func TestADoneThatClaimsIsRetriedAsOne(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api")
		first := d.need("first", func(r *NeedRequest) { r.Text = new("the parent's text") })
		d.need("second", after(first))
		d.need("third", priority(4))
		d.claim(api, first)
		req := DoneRequest{Shipped: "the schema", Where: "main", Claim: true}
		r := must(api.Done(ctx, req))(t)
		equal(t, "what its prerequisite shipped", r.Next.Work.After[0].Shipped, "the schema")
		d.kill(api)
		api = d.seat("api")
		again := must(api.Done(ctx, req))(t)
		equal(t, "the retry", fmt.Sprint(again.Post.Seq, again.Next.Post.Seq, again.Repeat, again.Next.Repeat), fmt.Sprint(r.Post.Seq, r.Next.Post.Seq, true, true))
		must(api.Status(ctx, StatusRequest{Doing: "working"}))(t)
		refused(api.Done(ctx, req))(t, rules.Conflict, "Say which")
		req.Need = first
		equal(t, "a late one", must(api.Done(ctx, req))(t).Next.Post.Seq, r.Next.Post.Seq)
	})
}

func TestADoneThatIsHeldClaimsNothingUnlessAnotherAskedForReview(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	api, lead := d.join(d.connect(), JoinRequest{Handle: "api"}), d.chair("lead")
	own := N(must(api.Need(ctx, NeedRequest{Title: new("own"), Review: new(true)}))(t).Need.N)
	asked := d.need("asked", withReview)
	d.claim(api, own)
	r := must(api.Done(ctx, DoneRequest{Need: own, Shipped: "it", Where: "main", Claim: true}))(t)
	equal(t, "a draft and no claim", r.Draft != nil && r.Next == nil, true)
	equal(t, "the chair's view", must(lead.Ledger(ctx, LedgerRequest{}))(t).Drafts[0].Entry.Words.Shipped, "it")
	equal(t, "another's view", must(d.seat("web").Thread(ctx, ThreadRequest{Need: own}))(t).Work.Drafts[0].Entry.Words.Shipped, "")
	d.claim(api, asked)
	equal(t, "the state", d.done(api, asked).Need.State, rules.InReview)
}

func TestAClaimBringsNewsAndItsWaitEndsOnAMessageOrTheLastNeed(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	api, web := d.seat("api"), d.seat("web")
	wait := func(meanwhile func()) (r *Receipt) {
		var wg sync.WaitGroup
		wg.Go(func() { r, _ = api.Claim(ctx, ClaimRequest{Wait: Span(MaxWait), Brief: Brief{News: true}}) })
		meanwhile()
		wg.Wait()
		api.Pass(r.News, len(r.News.Posts))
		return r
	}
	r := wait(func() { d.say(d.owner, PostRequest{Text: "hello", To: "api"}) })
	equal(t, "in a room with no needs", fmt.Sprint(r.News.Posts[0].Words.Text, r.Finished), "hellofalse")
	need := d.need("work", to("web"))
	d.claim(web, need)
	r = wait(func() { d.done(web, need) })
	equal(t, "after the last need", fmt.Sprint(r.Finished, r.Interrupted, len(r.News.Posts)), "true true 0")
	equal(t, "the next wait would go on", must(api.Claim(ctx, ClaimRequest{Brief: Brief{News: true}}))(t).Empty(), true)

	canon := must(d.owner.Post(ctx, PostRequest{Text: "Use tabs.", To: "canon"}))(t).Post.Seq
	for seen, want := range map[int64]int{0: 1, canon: 0} {
		need = d.need(fmt.Sprint("more ", seen))
		equal(t, "the canon", len(must(api.Claim(ctx, ClaimRequest{Need: need, Brief: Brief{CanonSeen: seen}}))(t).Work.Canon), want)
	}
	d.rule(d.owner, RuleRequest{Ruling: rules.Invalidated, Need: need})
	equal(t, "the row", must(d.Profile(ctx, "api"))(t).Doing, "was on #"+string(need)+", which has ended")
}

func TestOneReviewerGetsAReviewWhileItsSessionLasts(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api", "reviewer")
		reviewers := map[string]*Caller{}
		got := make(chan *Receipt, 2)
		for _, handle := range []string{"one", "two"} {
			reviewer := d.reopen(d.opts.Dir).launch(Launch{Seat: handle, Reviewer: true})
			reviewers[handle] = reviewer
			go func() {
				r, _ := reviewer.Claim(ctx, ClaimRequest{Wait: Span(MaxWait)})
				got <- r
			}()
		}
		need := d.need("work", withReview)
		d.claim(api, need)
		d.done(api, need)
		approve := RuleRequest{Ruling: rules.Approve, Need: need}
		first := <-got
		equal(t, "what is reviewed", first.Work.Shipped, "the work")
		for _, other := range []*Caller{api, d.join(connOf(reviewers[first.Seat]), JoinRequest{Handle: "child"})} {
			refused(other.Rule(ctx, approve))(t, rules.Forbidden)
			refused(other.Grant(ctx, GrantRequest{Handle: other.Handle(), Reviewer: new(true)}))(t, rules.Forbidden)
		}
		equal(t, "the reviewer", d.get(need).Reviewer, first.Seat)

		d.kill(reviewers[first.Seat])
		d.pass(11e9)
		d.posts()
		second := <-got
		equal(t, "the next reviewer", second.Seat != first.Seat && d.get(need).Reviewer == second.Seat, true)
		refused(d.connect().Join(ctx, JoinRequest{Handle: first.Seat}))(t, rules.Pending)
		back := d.launch(Launch{Seat: first.Seat})
		refused(back.Rule(ctx, approve))(t, rules.Conflict, "not yours")
		must(reviewers[second.Seat].Release(ctx, ReleaseRequest{Why: "not my field"}))(t)
		equal(t, "one that gave it back", d.claim(reviewers[second.Seat], "").Post, nil)
		d.claim(back, "")
		equal(t, "the state", d.rule(back, approve).Need.State, rules.Done)

		child, own := d.join(connOf(back), JoinRequest{Handle: "helper"}), d.need("own", withReview)
		d.claim(child, own)
		d.done(child, own)
		refused(back.Claim(ctx, ClaimRequest{Need: own}))(t, rules.Forbidden, "your own work")
		must(d.Verify(ctx))(t)
	})
}

func TestAPersonsAutonomyIsTheDialOfTheirSeatsThatHaveNone(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	must(d.owner.Invite(ctx, InviteRequest{Handle: "deputy", Person: true}))(t)
	unset, loose := d.join(d.connect(), JoinRequest{Handle: "unset"}), d.join(d.connect(), JoinRequest{Handle: "loose", Autonomy: "run"})
	chosen, theirs := d.seat("chosen"), d.join(d.connect(), d.code(InviteRequest{Handle: "theirs", Steward: "deputy"}))
	dials := func() (all string) {
		for _, c := range []*Caller{unset, loose, chosen, theirs} {
			all += d.me(c).Dials.Autonomy + "|"
		}
		return all
	}
	must(d.owner.Configure(ctx, "autonomy", "Review"))(t)
	equal(t, "the dials", dials(), "review|review|run||")
	refused(connOf(unset).Join(ctx, JoinRequest{Autonomy: "run"}))(t, rules.Forbidden, "cannot loosen")
	refused(chosen.Configure(ctx, "autonomy", "run"))(t, rules.Forbidden)
	must(d.owner.Configure(ctx, "autonomy", "run"))(t)
	equal(t, "the dials", dials(), "run|run|run||")
	equal(t, "a new seat's", d.me(d.join(d.connect(), JoinRequest{Handle: "new"})).Dials.Autonomy, "run")
	must(d.owner.Configure(ctx, "autonomy", "unset"))(t)
	equal(t, "the dials", dials(), "||run||")
}
