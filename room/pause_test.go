package room_test

import (
	"fmt"
	"testing"
	"time"

	. "dispatchroom/room"

	"dispatchroom/room/rules"
)

func TestNothingButARulingFreesAPausedNeed(t *testing.T) {
	for _, ruling := range []string{"back_to_work", "stand_down"} {
		t.Run(ruling, func(t *testing.T) {
			suite(t, func(t *testing.T, d *desk) {
				ctx, need, api := t.Context(), d.need("work"), d.seat("api")
				d.claim(api, need)
				must(api.Pause(ctx, PauseRequest{Direction: "Wait,  don't touch billing!"}))(t)
				stillPaused := func(after string) {
					t.Helper()
					refused(d.owner.Claim(ctx, ClaimRequest{Need: need}))(t, rules.Conflict, "paused")
					equal(t, "what is ready after "+after, d.drain(d.owner), "")
				}
				must(0, connOf(api).Close())(t)
				api = d.seat("api")
				equal(t, "the notice", must(api.Briefing(ctx))(t).Pause.Words.Text, "Wait,  don't touch billing!")
				stillPaused("a restart")
				must(api.Post(ctx, PostRequest{Verb: "bye", Text: "good night"}))(t)
				stillPaused("a bye")
				must(d.owner.Configure(ctx, "lease", "1h"))(t)
				d.pass(2 * time.Hour)
				stillPaused("the lease")
				d.pass(100 * 24 * time.Hour)
				stillPaused("the seat's end")
				must(d.owner.Revoke(ctx, "api"))(t)
				stillPaused("revocation")
				equal(t, "pauses that wait", len(must(d.Waiting(ctx, Owner))(t).Pauses), 1)

				d.rule(d.owner, RuleRequest{Ruling: ruling, Need: need})
				equal(t, "what is ready", d.drain(d.owner), "work")
			})
		})
	}
}

func TestRulingsOnAPause(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api, lead := t.Context(), d.chair("api"), d.chair("lead")
		one, two, three := d.need("one"), d.need("two"), d.need("three", forRole("design"))
		d.claim(api, one)
		d.claim(api, two)
		must(api.Status(ctx, StatusRequest{Need: two, Doing: "no key", Note: "blocker"}))(t)
		states := func() string { return fmt.Sprint(d.get(one).State, " ", d.get(two).State, " ", d.get(three).State) }
		pause := func(words string) {
			must(d.owner.Pause(ctx, PauseRequest{Seat: "API", Direction: words}))(t)
			equal(t, "the states", states(), "paused paused open")
		}
		pause("stop")
		refused(api.Rule(ctx, RuleRequest{Ruling: "back_to_work", Seat: "api"}))(t, rules.Conflict, "another chair")
		refused(api.Claim(ctx, ClaimRequest{Wait: Span(MaxWait)}))(t, rules.Conflict, "paused")
		equal(t, "a reason to wake", must(api.Inbox(ctx, 0))(t).Due(), false)
		d.rule(lead, RuleRequest{Ruling: "Back to work", Seat: "api"})
		equal(t, "the states", states(), "claimed blocked open")
		equal(t, "a reason to wake", must(api.Inbox(ctx, 0))(t).Due(), true)

		pause("stop again")
		refused(lead.Rule(ctx, RuleRequest{Ruling: "redirect", Seat: "api"}))(t, rules.Invalid, "text or next")
		d.rule(lead, RuleRequest{Ruling: "redirect", Seat: "api", Next: three})
		equal(t, "the states", states(), "open open claimed")
		equal(t, "the need that it takes up", d.claim(api, "").Need.Title, "three")
		refused(d.owner.Pause(ctx, PauseRequest{Direction: "me"}))(t, rules.Forbidden, "cannot be paused")
		refused(lead.Pause(ctx, PauseRequest{Seat: "api", Direction: "you"}))(t, rules.Forbidden)
	})
}

func TestTheRoomsPause(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api, web, lead := t.Context(), d.seat("api"), d.seat("web"), d.chair("lead")
		one, two := d.need("one"), d.need("two")
		d.need("three")
		d.claim(api, one)
		d.claim(web, two)
		must(web.Pause(ctx, PauseRequest{Direction: "wait"}))(t)
		refused(lead.Pause(ctx, PauseRequest{All: true, Direction: "all stop"}))(t, rules.Forbidden)
		must(d.owner.Pause(ctx, PauseRequest{All: true, Direction: "all stop"}))(t)
		equal(t, "the state", d.get(one).State, rules.Paused)
		late := d.chair("late")
		refused(late.Claim(ctx, ClaimRequest{}))(t, rules.Conflict, "room is paused")
		refused(late.Rule(ctx, RuleRequest{Ruling: "back_to_work", All: true}))(t, rules.Conflict, "a person")
		refused(d.owner.Rule(ctx, RuleRequest{Ruling: "back_to_work", Seat: "api"}))(t, rules.Conflict, "--all")

		d.rule(d.owner, RuleRequest{Ruling: "back_to_work", All: true})
		equal(t, "the states", fmt.Sprint(d.get(one).State, " ", d.get(two).State), "claimed paused")
		equal(t, "what is ready", d.drain(late), "three")
	})
}

func TestChildrenShareTheirParentsPause(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, parent, need := t.Context(), d.chair("parent"), d.need("work")
		child := d.join(connOf(parent), JoinRequest{Handle: "child"})
		d.claim(child, need)
		must(child.Pause(ctx, PauseRequest{Direction: "stop"}))(t)
		refused(parent.Rule(ctx, RuleRequest{Ruling: "back_to_work", Seat: "child"}))(t, rules.Forbidden, "shares your connection")
		d.rule(d.owner, RuleRequest{Ruling: "back_to_work", Need: need})

		must(parent.Pause(ctx, PauseRequest{Direction: "stop"}))(t)
		refused(child.Done(ctx, DoneRequest{Shipped: "it", Where: "main"}))(t, rules.Conflict, "parent is paused")
		refused(d.join(connOf(parent), JoinRequest{Handle: "later"}).Claim(ctx, ClaimRequest{}))(t, rules.Conflict, "paused")
		must(0, connOf(parent).Close())(t)
		n := d.get(need)
		equal(t, "the need", fmt.Sprint(n.State, " ", n.Holder), "paused parent")
	})
}

func TestASeatDoesNotTakeStraightBackWhatARulingTook(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api, stoodDown, released := d.seat("api"), d.need("stood down"), d.need("released")
		d.claim(api, stoodDown)
		must(api.Pause(t.Context(), PauseRequest{Direction: "not this"}))(t)
		d.rule(d.owner, RuleRequest{Ruling: "stand_down", Seat: "api"})
		d.claim(api, released)
		d.rule(d.owner, RuleRequest{Ruling: "release", Need: released})
		equal(t, "what is ready for it", d.drain(api), "")
		equal(t, "what is ready for another", d.drain(d.seat("web")), "stood down released")
	})
}
