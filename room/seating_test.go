package room_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/session"

	"dispatchroom/internal/engine"
	. "dispatchroom/room"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

const day = 24 * time.Hour

func (d *desk) join(conn *Conn, req JoinRequest) *Caller {
	d.t.Helper()
	return must(conn.As(d.t.Context(), must(conn.Join(d.t.Context(), req))(d.t).Me.Handle))(d.t)
}

func (d *desk) code(req InviteRequest) JoinRequest {
	d.t.Helper()
	return JoinRequest{Code: must(d.owner.Invite(d.t.Context(), req))(d.t).Code}
}

func (d *desk) me(c *Caller) *Seat {
	d.t.Helper()
	return must(c.Briefing(d.t.Context()))(d.t).Me
}

func TestEachWayInHasItsGrant(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		launched := d.seat("launched", "ops")
		for caller, want := range map[*Caller]string{
			launched: "unattended 90d [ops]",
			d.join(d.connect(), JoinRequest{Handle: "Walker", Roles: []string{"Front End"}}): "unattended 7d [front-end]",
			d.join(d.connect(), d.code(InviteRequest{Handle: "invited"})):                    "session 1d []",
			d.join(connOf(launched), JoinRequest{Handle: "child"}):                           "session 90d [ops]",
		} {
			me := d.me(caller)
			equal(t, me.Handle, fmt.Sprint(me.Custody, " ", Span(me.Ends.Sub(me.Granted)), " ", me.Roles), want)
		}
		for _, handle := range []string{"host", "Owner", "board", "all", "canon"} {
			refused(d.connect().Join(t.Context(), JoinRequest{Handle: handle}))(t, rules.Forbidden, "reserved")
		}
		refused(d.connect().Join(t.Context(), JoinRequest{Handle: "../x"}))(t, rules.Invalid)

		must(d.owner.Configure(t.Context(), "Door", "CODE"))(t)
		refused(d.connect().Join(t.Context(), JoinRequest{Handle: "new"}))(t, rules.Forbidden, "dispatch invite new")
		refused(0, d.connect().Launch(t.Context(), Launch{Seat: "new"}))(t, rules.Forbidden)
		d.seat("launched")
		d.join(d.connect(), d.code(InviteRequest{Handle: "new"}))
	})
}

func TestUsedExpiredAndGuessedCodesAreRefusedAlike(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx := t.Context()
		answer := func(req JoinRequest) string {
			_, err := d.connect().Join(ctx, req)
			return fmt.Sprint(err)
		}
		guess := JoinRequest{Code: "AAAA-BBBB-CCCC"}
		want := answer(guess)
		used, expired := d.code(InviteRequest{Handle: "a"}), d.code(InviteRequest{Handle: "b"})
		d.join(d.connect(), JoinRequest{Code: " " + strings.ToLower(strings.ReplaceAll(used.Code, "-", " "))})
		equal(t, "a used code", answer(used), want)
		d.pass(session.CodeLife)
		equal(t, "an expired code", answer(expired), want)
		equal(t, "a guess", answer(guess), session.ErrBadCode.Error())

		good := d.code(InviteRequest{Handle: "c"})
		for range 10 {
			equal(t, "a guess", answer(guess), want)
		}
		refused(d.connect().Join(ctx, good))(t, rules.Forbidden, "Too many")
		d.join(d.connect(), d.code(InviteRequest{Handle: "c"}))
		equal(t, "a replaced code", answer(good), want)
	})
}

func TestAnInvitationCannotBeTakenOverByAWalkIn(t *testing.T) {
	d := newDesk(t)
	code := d.code(InviteRequest{Handle: "lead", Chair: true})
	refused(d.connect().Join(t.Context(), JoinRequest{Handle: "lead"}))(t, rules.Forbidden, "joins by its code")
	equal(t, "a chair", d.me(d.join(d.connect(), code)).Chair, true)
}

func TestAnOvernightGap(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, need := t.Context(), d.need("work")
		seat := func(custody string) *Caller {
			return d.join(d.connect(), d.code(InviteRequest{Handle: custody, Custody: custody, For: Span(7 * day)}))
		}
		unattended, checkedIn, perSession := seat("unattended"), seat("checked-in"), seat("session")
		d.claim(unattended, need)
		key := d.me(unattended).Key
		must(d.owner.Post(ctx, PostRequest{Text: "overnight"}))(t)
		d.pass(14 * time.Hour)

		equal(t, "what it reads", d.read(unattended)[0].Words.Text, "overnight")
		me := d.me(unattended)
		equal(t, "the seat", fmt.Sprint(me.Key, me.Holds, len(me.Sessions)), fmt.Sprint(key, []Ref{need}, 1))

		refused(perSession.Read(ctx, ReadRequest{}))(t, rules.Unseated, "idle", "new code")
		refused(connOf(perSession).Join(ctx, JoinRequest{Handle: "session"}))(t, rules.Unseated, "new code")
		equal(t, "what it reads", d.read(d.join(connOf(perSession), d.code(InviteRequest{Handle: "session"})))[0].Words.Text, "overnight")

		for range 2 {
			refused(checkedIn.Read(ctx, ReadRequest{}))(t, rules.Pending, "dispatch approve checked-in")
			refused(connOf(checkedIn).Join(ctx, JoinRequest{Handle: "checked-in"}))(t, rules.Pending)
			equal(t, "returns that wait", len(must(d.Waiting(ctx, Owner))(t).Returns), 1)
			must(d.owner.Approve(ctx, ApproveRequest{Handle: "checked-in"}))(t)
			equal(t, "its cadence", d.me(d.join(connOf(checkedIn), JoinRequest{Handle: "checked-in"})).Dials.Cadence, "human")
			d.pass(14 * time.Hour)
		}
	})
}

func TestAnApprovalIsForTheOneWhoAsked(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, elsewhere, back := t.Context(), d.reopen(t.TempDir()), JoinRequest{Handle: "api"}
		must(0, connOf(d.join(d.connect(), d.code(InviteRequest{Handle: "api", Custody: "checked-in"}))).Close())(t)
		refused(d.owner.Approve(ctx, ApproveRequest{Handle: "api"}))(t, rules.NotFound)
		refused(d.connect().Join(ctx, back))(t, rules.Pending)
		asked := must(d.Waiting(ctx, Owner))(t).Returns[0].ID
		refused(elsewhere.connect().Join(ctx, back))(t, rules.Pending)
		refused(d.owner.Approve(ctx, ApproveRequest{Handle: "api"}))(t, rules.Invalid, asked)
		must(d.owner.Approve(ctx, ApproveRequest{Handle: "api", Request: asked}))(t)
		refused(elsewhere.connect().Join(ctx, back))(t, rules.Pending)
		d.join(d.connect(), back)
	})
}

func TestWhereAnUnattendedSeatReturnsFrom(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, back := t.Context(), JoinRequest{Handle: "api"}
		first, second := d.reopen(t.TempDir()), d.reopen(t.TempDir())
		api := first.join(first.connect(), back)
		refused(first.connect().Join(ctx, back))(t, rules.Conflict, "api-2", "resume")
		resumed := first.join(first.connect(), JoinRequest{Handle: "api", Resume: true})
		refused(api.Post(ctx, PostRequest{Text: "still here"}))(t, rules.Unseated)
		refused(second.connect().Join(ctx, JoinRequest{Handle: "api", Resume: true}))(t, rules.Pending)
		must(0, connOf(resumed).Close())(t)

		choices := must(first.connect().Join(ctx, JoinRequest{}))(t).Choices
		equal(t, "the choice", fmt.Sprint(len(choices), choices[0].Seat.Handle, choices[0].Open), fmt.Sprint(1, "api", false))
		must(0, os.RemoveAll(first.opts.Dir))(t)
		second.join(second.connect(), back)

		must(0, connOf(d.chair("lead")).Close())(t)
		refused(d.connect().Join(ctx, JoinRequest{Handle: "lead"}))(t, rules.Pending)
		d.seat("lead")
	})
}

func TestCustodyCanChange(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, back := t.Context(), JoinRequest{Handle: "api"}
		must(0, connOf(d.join(d.connect(), d.code(InviteRequest{Handle: "api"}))).Close())(t)
		must(d.owner.Grant(ctx, GrantRequest{Handle: "api", Custody: "unattended"}))(t)
		must(0, connOf(d.join(d.connect(), back)).Close())(t)
		must(d.owner.Grant(ctx, GrantRequest{Handle: "api", Custody: "Checked In"}))(t)
		refused(d.owner.Grant(ctx, GrantRequest{Handle: "api", Cadence: "scheduler"}))(t, rules.Invalid, "only be human")
		conn := d.connect()
		refused(0, conn.Launch(ctx, Launch{Seat: "api"}))(t, rules.Pending)
		must(d.owner.Approve(ctx, ApproveRequest{Handle: "api"}))(t)
		must(conn.As(ctx, ""))(t)
	})
}

func TestAnEndedOrRevokedSeatStaysOut(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, need, lead := t.Context(), d.need("work"), d.chair("lead")
		must(d.owner.Configure(ctx, "idle", "30d"))(t)
		ended, revoked := d.join(d.connect(), JoinRequest{Handle: "ended"}), d.seat("revoked")
		d.claim(ended, need)
		must(d.owner.Revoke(ctx, "revoked"))(t)
		d.pass(7*day - time.Hour)
		equal(t, "the notice", d.read(ended)[0].Post.Verb, record.Closing)
		equal(t, "seats about to end", len(must(d.Waiting(ctx, Owner))(t).Closing), 1)
		refused(ended.Extend(ctx, ExtendRequest{Handle: "ended"}))(t, rules.Forbidden)
		refused(lead.Extend(ctx, ExtendRequest{All: true}))(t, rules.Forbidden)
		refused(lead.Rule(ctx, RuleRequest{Ruling: "extend", Seat: "lead"}))(t, rules.Forbidden)
		d.pass(time.Hour)
		equal(t, "the state", d.get(need).State, rules.Open)
		for _, seat := range []*Caller{ended, revoked} {
			handle, relaunched := seat.Handle(), d.connect()
			refused(seat.Post(ctx, PostRequest{Text: "hello"}))(t, rules.Unseated, handle)
			refused(connOf(seat).Join(ctx, JoinRequest{Handle: "fresh"}))(t, rules.Unseated, handle)
			refused(d.connect().Join(ctx, JoinRequest{Handle: handle, Resume: true}))(t, rules.Unseated, handle)
			refused(0, relaunched.Launch(ctx, Launch{Seat: handle}))(t, rules.Unseated, handle)
			refused(relaunched.Join(ctx, JoinRequest{Handle: "fresh"}))(t, rules.Unseated, handle)
			refused(d.owner.Invite(ctx, InviteRequest{Handle: handle}))(t, rules.Unseated, handle)
			equal(t, "remarks of a bare join", len(must(relaunched.Join(ctx, JoinRequest{}))(t).Remarks), 1)
		}
		refused(d.owner.Extend(ctx, ExtendRequest{Handle: "revoked"}))(t, rules.Conflict, "final")
		equal(t, "seats extended", len(must(d.owner.Extend(ctx, ExtendRequest{All: true}))(t)), 2)
		equal(t, "its new grant", d.me(d.join(connOf(ended), JoinRequest{Handle: "ended"})).Ends, Time(d.now.Load()).Add(7*day))
	})
}

func TestChildrenEndWithTheConnection(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, parent, need := t.Context(), d.chair("parent"), d.need("work")
		conn := connOf(parent)
		d.seat("other")
		child := d.join(conn, JoinRequest{Handle: "child", Autonomy: "review"})
		me := d.me(child)
		equal(t, "the child", fmt.Sprint(me.Chair, me.Parent, me.Dials.Autonomy), fmt.Sprint(false, "parent", "run"))
		refused(conn.As(ctx, ""))(t, rules.Invalid, "parent, child")
		refused(conn.As(ctx, "other"))(t, rules.Forbidden)
		refused(conn.Join(ctx, JoinRequest{Handle: "other", Resume: true}))(t, rules.Forbidden)
		equal(t, "the choices", len(must(conn.Join(ctx, JoinRequest{}))(t).Choices), 3)

		must(d.join(conn, JoinRequest{Handle: "brief"}).Post(ctx, PostRequest{Verb: "bye"}))(t)
		refused(conn.As(ctx, "brief"))(t, rules.Forbidden)
		d.claim(child, need)
		must(child.Status(ctx, StatusRequest{Doing: "half way"}))(t)
		d.kill(parent)
		must(d.Roster(ctx))(t)
		equal(t, "the holder", d.get(need).Holder, "parent")
		equal(t, "the handover", d.claim(d.seat("parent"), "").Work.Notes[0].Words.Doing, "half way")
		refused(d.connect().Join(ctx, JoinRequest{Handle: "child"}))(t, rules.Forbidden, "child-2")
	})
}

func TestAStewardGovernsOnlyTheirOwnSeats(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api")
		must(d.owner.Invite(ctx, InviteRequest{Handle: "ops", Person: true}))(t)
		ops := d.As("ops", record.ViaWeb)
		d.join(d.connect(), JoinRequest{Code: must(ops.Invite(ctx, InviteRequest{Handle: "deploy"}))(t).Code})
		for _, stranger := range []*Caller{ops, api} {
			refused(stranger.Revoke(ctx, "api"))(t, rules.Forbidden)
			refused(stranger.Grant(ctx, GrantRequest{Handle: "api", Autonomy: "run"}))(t, rules.Forbidden)
			refused(stranger.Extend(ctx, ExtendRequest{Handle: "api"}))(t, rules.Forbidden)
			refused(stranger.Approve(ctx, ApproveRequest{Handle: "api"}))(t, rules.Forbidden)
			refused(stranger.Invite(ctx, InviteRequest{Handle: "api"}))(t, rules.Forbidden)
			refused(stranger.Invite(ctx, InviteRequest{Handle: "boss", Chair: true}))(t, rules.Forbidden)
			refused(stranger.Configure(ctx, "door", "open"))(t, rules.Forbidden)
		}
		refused(ops.Pause(ctx, PauseRequest{Seat: "api", Direction: "stop"}))(t, rules.Forbidden)
		refused(d.connect().Join(ctx, JoinRequest{Handle: "ops", Resume: true}))(t, rules.Forbidden)
		must(ops.Pause(ctx, PauseRequest{Seat: "deploy", Direction: "stop"}))(t)
		must(ops.Revoke(ctx, "deploy"))(t)
	})
}

func TestDialsAndDrafts(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, one, two := t.Context(), d.need("one"), d.need("two")
		api := d.join(d.connect(), JoinRequest{Handle: "api", Cadence: "scheduler"})
		d.claim(api, one)
		stated := must(api.Status(ctx, StatusRequest{Doing: "starting"}))(t).Post.Post.Args
		equal(t, "the first status", stated.Autonomy+" "+stated.Cadence, "default scheduler")
		equal(t, "the second", must(api.Status(ctx, StatusRequest{Doing: "going on"}))(t).Post.Post.Args.Cadence, "")

		done, posts := DoneRequest{Shipped: "it", Where: "main"}, d.posts()
		must(api.Done(ctx, DoneRequest{Shipped: "a first wording", Where: "main"}))(t)
		draft := must(api.Done(ctx, done))(t).Draft
		equal(t, "posts", d.posts(), posts)
		drafts := must(d.Waiting(ctx, Owner))(t).Drafts
		equal(t, "the drafts that wait", fmt.Sprint(len(drafts), drafts[0].ID), fmt.Sprint(1, draft.ID))
		posted := must(d.owner.Approve(ctx, ApproveRequest{Handle: "api"}))(t).Post
		equal(t, "the post", posted.Seat+" "+posted.Post.Args.Reviewed+" "+posted.Words.Shipped, "api human it")
		done.Reviewed = true
		equal(t, "the agent's second call", must(api.Done(ctx, done))(t).Post.Seq, posted.Seq)

		d.claim(api, two)
		done.Need = two
		must(api.Done(ctx, DoneRequest{Need: two, Shipped: "it", Where: "main"}))(t)
		equal(t, "on whose word", must(api.Done(ctx, done))(t).Post.Post.Args.Reviewed, "agent")
		equal(t, "the drafts that wait", len(must(d.Waiting(ctx, Owner))(t).Drafts), 0)

		strict := d.launch(Launch{Seat: "strict", Autonomy: "review", Cadence: "human", Roles: []string{"ops"}})
		refused(connOf(strict).Join(ctx, JoinRequest{Autonomy: "run"}))(t, rules.Forbidden, "cannot loosen")
		refused(connOf(strict).Join(ctx, JoinRequest{Handle: "strict", Cadence: "scheduler"}))(t, rules.Forbidden, "cannot loosen")
		equal(t, "its roles", fmt.Sprint(must(connOf(strict).Join(ctx, JoinRequest{Roles: []string{"admin"}}))(t).Me.Roles), "[ops]")
		child := d.join(connOf(strict), JoinRequest{Handle: "helper", Autonomy: "run"})
		equal(t, "a child's message", must(child.Post(ctx, PostRequest{Text: "hello"}))(t).Post, nil)
		equal(t, "a pause", must(strict.Pause(ctx, PauseRequest{Direction: "stop"}))(t).Draft, nil)
		must(0, connOf(strict).Close())(t)
		refused(d.connect().Join(ctx, JoinRequest{Handle: "strict", Autonomy: "interject"}))(t, rules.Forbidden, "cannot loosen")
		equal(t, "after a launch with other flags", d.me(d.launch(Launch{Seat: "strict", Chair: true})).Chair, false)
	})
}

func TestARoomSeatsAThousandBesideItsOwner(t *testing.T) {
	d := newDesk(t)
	must(0, d.engine().Create(t.Context(), func(t *engine.Tx) (err error) {
		for i := 1; i < rules.MaxSeats && err == nil; i++ {
			err = t.NewSeat(record.Args{Handle: fmt.Sprint("seat-", i), Way: rules.WayToken, Steward: Owner, Custody: rules.CustodyUnattended, Ends: t.Now.Add(time.Hour)})
		}
		return err
	}))(t)
	must(d.owner.Token(t.Context(), TokenRequest{Handle: "last"}))(t)
	refused(d.owner.Token(t.Context(), TokenRequest{Handle: "another"}))(t, rules.Conflict, "limit of 1000")
	must(d.owner.Revoke(t.Context(), "last"))(t)
	must(d.owner.Token(t.Context(), TokenRequest{Handle: "another"}))(t)
}
