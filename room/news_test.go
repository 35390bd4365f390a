package room_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/engine"
	. "dispatchroom/room"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (d *desk) say(c *Caller, req PostRequest) Ref {
	d.t.Helper()
	return N(must(c.Post(d.t.Context(), req))(d.t).Post.Seq)
}

// heard reads all that is unread, and returns the summaries.
func (d *desk) heard(c *Caller) string {
	d.t.Helper()
	var all []string
	for page := d.read(c); len(page) > 0; page = d.read(c) {
		for _, p := range page {
			all = append(all, p.Summary())
		}
	}
	return strings.Join(all, "|")
}

func TestWhatConcernsASeat(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx := t.Context()
		d.say(d.owner, PostRequest{Text: "early for api", To: "api"})
		d.say(d.owner, PostRequest{Text: "early for all"})
		api, web, lead := d.seat("api", "backend"), d.seat("web"), d.chair("lead")
		d.say(web, PostRequest{Text: "all"})
		d.say(web, PostRequest{Text: "role", For: "backend"})
		d.say(web, PostRequest{Text: "chair", To: "chair"})
		whisper := d.say(lead, PostRequest{Text: "whisper", Kind: "whisper", To: "web"})
		d.say(web, PostRequest{Text: "got it", Verb: "ack", Re: whisper})
		need := d.need("work", to("web"))
		d.claim(web, need)
		d.say(api, PostRequest{Text: "a hint", Re: need})
		must(web.Status(ctx, StatusRequest{Doing: "no key", Note: "blocker"}))(t)
		blocker := fmt.Sprintf("blocker on #%s: no key", need)
		equal(t, "api's news", d.heard(api), "early for api|all|role|"+blocker)
		equal(t, "web's news", d.heard(web), fmt.Sprintf("whisper|posted #%s: work|a hint", need))
		equal(t, "the chair's news", d.heard(lead), fmt.Sprintf("all|chair|acknowledged #%s: got it|%s", whisper, blocker))
		everything := must(api.Read(ctx, ReadRequest{Cursor: "0", All: true}))(t)
		equal(t, "posts in a read of all", int64(len(everything.Posts)), d.posts())
	})
}

func TestTheCursorErrsBehind(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api")
		die := func() { d.kill(api); api = d.seat("api") }
		d.say(d.owner, PostRequest{Text: "one"})
		d.read(api)
		die()
		equal(t, "after a death", d.read(api)[0].Words.Text, "one")
		must(api.Ledger(ctx, LedgerRequest{}))(t)
		die()
		equal(t, "after a further call", d.heard(api), "")

		d.say(d.owner, PostRequest{Text: "two"})
		third := d.say(d.owner, PostRequest{Text: "three"})
		api.Pass(must(api.Read(ctx, ReadRequest{Cursor: third}))(t), 0)
		news := must(api.Read(ctx, ReadRequest{}))(t)
		equal(t, "unread after a look ahead", news.Unread, 2)
		rewind := api.Pass(news, 2)
		must(api.Status(ctx, StatusRequest{Doing: "confirming"}))(t)
		rewind()
		die()
		api.Pass(must(api.Read(ctx, ReadRequest{}))(t), 1)
		must(0, connOf(api).Close())(t)
		equal(t, "after a rewind, half a page and a clean exit", d.heard(d.seat("api")), "three")
	})
}

func TestAFarCursorMissesNothing(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api := d.seat("api", "backend")
		var want []string
		for i := range 400 {
			req := []PostRequest{{}, {To: "api"}, {For: "backend"}, {To: "web"}}[i*i%7%4]
			req.Text = fmt.Sprint(i)
			if d.say(d.owner, req); req.To != "web" {
				want = append(want, req.Text)
			}
			if i%50 == 0 {
				equal(t, "unread", must(api.Post(t.Context(), PostRequest{Text: req.Text}))(t).Unread, min(len(want), MaxUnread))
			}
		}
		equal(t, "what it reads", d.heard(api), strings.Join(want, "|"))
	})
}

func TestPanicStandsFirstAndScratchWakesNobody(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api, web := t.Context(), d.seat("api"), d.seat("web")
		d.say(web, PostRequest{Text: "musing", Kind: "scratch"})
		equal(t, "a reason to wake", must(api.Inbox(ctx, time.Millisecond))(t).Due(), false)
		refused(web.Post(ctx, PostRequest{Text: "x", Kind: "scratch", Panic: true}))(t, rules.Invalid)
		d.say(d.owner, PostRequest{Text: "prod is down", To: "api", Panic: true})
		for range 2 {
			equal(t, "the panic", must(api.Claim(ctx, ClaimRequest{Wait: Span(MaxWait)}))(t).Panics[0].Words.Text, "prod is down")
		}
		equal(t, "another seat's panics", len(must(web.Notices(ctx))(t).Panics), 0)
		equal(t, "what it reads", d.heard(api), "musing|prod is down")
		equal(t, "panics once read", len(must(api.Notices(ctx))(t).Panics), 0)
	})
}

func TestOrientationCanonAndStrike(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api, lead := t.Context(), d.seat("api"), d.chair("lead")
		must(d.owner.Orient(ctx, OrientRequest{Text: "Small commits."}))(t)
		must(d.owner.Orient(ctx, OrientRequest{Section: "Backend", Text: "The API."}))(t)
		refused(api.Post(ctx, PostRequest{Text: "mine", To: "canon"}))(t, rules.Forbidden)
		d.say(lead, PostRequest{Text: "old", To: "canon", For: "backend"})
		canon := d.say(lead, PostRequest{Text: "Use pgx.", To: "canon", For: "backend"})
		o := must(d.seat("new").Briefing(ctx))(t).Orientation
		equal(t, "the orientation", fmt.Sprintln(o.Text.Words.Text, o.Sections[0].Post.For, len(o.Canon), o.Canon[0].Words.Text), "Small commits. backend 1 Use pgx.\n")

		refused(api.Post(ctx, PostRequest{Verb: "strike", Re: canon}))(t, rules.Forbidden)
		oops := d.say(api, PostRequest{Text: "oops"})
		d.say(lead, PostRequest{Verb: "strike", Re: oops})
		d.say(lead, PostRequest{Verb: "strike", Re: canon})
		equal(t, "canon", len(must(d.Orientation(ctx))(t).Canon), 0)
		equal(t, "the author's row", d.me(api).Doing, "")
		if heard := d.heard(d.owner); strings.Contains(heard, "oops") || strings.Contains(heard, "pgx") {
			t.Fatalf("struck posts are in %q", heard)
		}
	})
}

func TestQuestionsWaitUntilAnswered(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	api, web, need := d.seat("api"), d.seat("web"), d.need("work")
	questions := func() int { return len(must(d.Waiting(ctx, Owner))(t).Questions) }
	d.claim(api, need)
	must(api.Status(ctx, StatusRequest{Doing: "which port?", Note: "question"}))(t)
	asked := must(web.Status(ctx, StatusRequest{Doing: "anything for me?", Note: "question"}))(t).Post.Seq
	equal(t, "questions", questions(), 2)
	d.say(d.owner, PostRequest{Text: "8080", Re: need})
	d.say(d.owner, PostRequest{Text: "good morning", To: "web"})
	equal(t, "questions", questions(), 1)
	d.say(d.owner, PostRequest{Text: "not yet", Re: N(asked)})
	equal(t, "questions", questions(), 0)
}

func TestLedgerPagesListEachNeedOnce(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api := d.seat("api")
		for i := range 90 {
			need := d.need(fmt.Sprint("Need ", i), priority(i%5), func(r *NeedRequest) { r.Tags = &[]string{fmt.Sprint("Tag", i%2)} })
			if i < 45 {
				d.claim(api, need)
			}
			if i < 10 {
				d.done(api, need)
			}
		}
		for req, want := range map[LedgerRequest]int{
			{}: 80, {State: "ready"}: 45, {State: "Claimed"}: 35, {State: "done"}: 10, {State: "all"}: 90, {Holder: "api"}: 35,
			{Holder: "api", State: "done"}: 10, {Tag: "tag1"}: 40, {Tag: "TAG1", State: "all"}: 45, {Tag: "tag0", Holder: "me"}: 18,
		} {
			seen := map[int64]bool{}
			for more := true; more; {
				req.Page++
				page := must(api.Ledger(t.Context(), req))(t)
				for _, n := range page.Needs {
					equal(t, "listed before", seen[n.N], false)
					seen[n.N] = true
				}
				more = page.More
			}
			equal(t, fmt.Sprintf("needs for %+v", req), len(seen), want)
		}
	})
}

func TestTheLedgerFindsWhatAPersonOrABylineFinished(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		mine := d.need("the owner's")
		d.claim(d.owner, mine)
		d.done(d.owner, mine)
		for _, state := range []string{"done", "claimed"} {
			need := d.get(d.need(state))
			must(0, d.engine().Write(t.Context(), func(t *engine.Tx) error {
				move := record.Post{Verb: record.Move, Re: need.ID, Args: record.Args{State: state, Set: []string{"assignee"}, Assignee: "Build Bot"}}
				_, err := t.Append(&record.Entry{Record: record.Record{Seat: Owner, Via: record.ViaImport, Post: move}})
				return err
			}))(t)
		}
		for req, want := range map[LedgerRequest]string{
			{Holder: "build bot"}: "claimed|", {Holder: "Build Bot", State: "all"}: "claimed|done|", {Holder: "owner", State: "done"}: "done|the owner's|",
		} {
			got := ""
			for _, n := range must(d.Ledger(t.Context(), req))(t).Needs {
				got += n.Title + "|"
			}
			equal(t, fmt.Sprint(req), got, want)
		}
	})
}

func TestAWireFromAnyPostHasTheTableAsItStood(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, seats := t.Context(), []*Caller{d.owner, d.seat("api"), d.seat("web")}
		for i := range 24 {
			seat := seats[i*i%5%3]
			if i == 12 {
				seats[2] = d.seat("late")
			}
			post := must(seat.Post(ctx, PostRequest{Text: fmt.Sprint("remark ", i), Kind: []string{"", "scratch"}[i%7/6]}))(t).Post
			must(seats[2].Status(ctx, StatusRequest{Doing: fmt.Sprint("step ", i/9)}))(t)
			if i%10 == 3 {
				must(seat.Post(ctx, PostRequest{Verb: "strike", Re: N(post.Seq)}))(t)
			}
		}
		var whole Wire
		for _, p := range must(d.Log(ctx, LogRequest{}))(t) {
			whole.Next(p)
			equal(t, fmt.Sprint("the table after #", p.Seq), fmt.Sprint(must(d.WireAfter(ctx, p.Seq))(t).Table), fmt.Sprint(whole.Table))
		}
	})
}
