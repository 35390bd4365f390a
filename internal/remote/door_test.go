package remote

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/submit"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

func TestTheDoorTellsAStrangerNothingOfHandles(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		d.seat(room.Launch{Seat: "local"})
		d.paired(room.InviteRequest{Handle: "api", Custody: rules.CustodyUnattended})
		d.paired(room.InviteRequest{Handle: "once"}).leave()
		d.paired(room.InviteRequest{Handle: "web", Custody: rules.CustodyCheckedIn}).leave()
		d.paired(room.InviteRequest{Handle: "gone", Custody: rules.CustodyUnattended})
		must(d.owner.Revoke(t.Context(), "gone"))(t)
		must(d.owner.Invite(t.Context(), room.InviteRequest{Handle: "lead", Person: true}))(t)
		posts, answers := d.posts(), map[string]bool{}
		for _, handle := range []string{"absent", "local", "api", "once", "web", "gone", "lead"} {
			for _, k := range []seatRequest{{}, {Resume: true}, {Way: rules.WayLaunch}, {Way: rules.WayIdle}} {
				k.Handle = handle
				_, err := d.stranger().ask(k)
				refused(0, err)(t, rules.Pending)
				_, id, _ := strings.Cut(err.Error(), "approve "+handle+" ")
				answers[strings.NewReplacer(id[:10], "ID", " "+handle, " H", `"`+handle, `"H`).Replace(err.Error())] = true
			}
		}
		equal(t, fmt.Sprint("the number of different answers in ", answers), len(answers), 1)
		equal(t, "the number of posts", d.posts(), posts)

		const maxAskers = 8
		for range 2 * maxAskers {
			_, _ = d.stranger().ask(seatRequest{Handle: "web"})
		}
		equal(t, "the requests that wait for one seat", len(must(d.Waiting(t.Context(), room.Owner))(t).Returns), maxAskers+8) // and four each for local and api
	})
}

func TestAnApprovalServesOnlyItsAskerAndOnlyOnce(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		s := d.paired(room.InviteRequest{Handle: "api", Custody: rules.CustodyCheckedIn})
		equal(t, "a checked-in seat's standing key", s.key, "")
		s.leave()
		_, err := s.ask(seatRequest{Handle: "api"})
		id := must(d.Waiting(t.Context(), room.Owner))(t).Returns[0].ID
		refused(0, err)(t, rules.Pending, "approve api "+id)
		must(d.owner.Approve(t.Context(), room.ApproveRequest{Handle: "api", Request: id}))(t)

		refused(d.stranger().ask(seatRequest{Handle: "api"}))(t, rules.Pending)
		equal(t, "the way", must(s.ask(seatRequest{Handle: "api"}))(t).Way, rules.WayApproval)
		s.leave()
		refused(s.ask(seatRequest{Handle: "api"}))(t, rules.Pending)
		must(d.Verify(t.Context()))(t)
	})
}

func TestWrongCodesCountAgainstTheAddress(t *testing.T) {
	d := newDesk(t, "test")
	code := must(d.owner.Invite(t.Context(), room.InviteRequest{Handle: "api"}))(t).Code
	for range 10 {
		refused(d.stranger().ask(seatRequest{Code: seats.NewCode()}))(t, rules.Unseated, "not valid")
	}
	refused(d.stranger().ask(seatRequest{Code: code}))(t, rules.Forbidden, "Too many")
}

func sessionOf(c *room.Caller) string { return (*session.Caller)(c).Session() }

func TestRemoteSessionsGoIdle(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, week := t.Context(), room.Span(7*24*time.Hour)
		night, day := d.paired(room.InviteRequest{Handle: "night", Custody: rules.CustodyUnattended, For: week}), d.paired(room.InviteRequest{Handle: "day", For: week})
		token, oldKey := d.tokenFor("ci"), night.key
		first := sessionOf(d.remote(token))
		for range 3 {
			d.pass(7 * time.Hour) // calls keep a session open
			for _, credential := range []string{night.token, day.token, token} {
				must(d.remote(credential).Ledger(ctx, room.LedgerRequest{}))(t)
			}
		}
		equal(t, "the token's session", sessionOf(d.remote(token)), first)

		d.pass(9 * time.Hour)
		if sessionOf(d.remote(token)) == first {
			t.Error("an idle token kept its session")
		}
		g := must(d.admit(night.token))(t)
		refused(g.agent(ctx))(t, rules.Unseated, "idle")
		refused(g.reader(""))(t, rules.Unseated, "idle")
		equal(t, "the way back", must(night.ask(*g.wants))(t).Way, rules.WayIdle)
		must(d.remote(night.token).Status(ctx, room.StatusRequest{Doing: "back"}))(t)
		refused(d.admit(standingCredential("night", oldKey)))(t, rules.Unseated)

		refused(day.ask(*must(d.admit(day.token))(t).wants))(t, rules.Unseated, "idle", "new code")
		refused(must(d.admit(day.token))(t).agent(ctx))(t, rules.Unseated, "has ended")
		must(d.Verify(ctx))(t)
	})
}

func TestRequestsAtOnceOpenOneSessionForAToken(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		token, other := d.tokenFor("ci"), d.replica()
		early, late := must(d.admit(token))(t), must(other.admit(token))(t)
		posts := d.posts()
		a, b := d.seatOf(early), other.seatOf(late)
		equal(t, "the second session", sessionOf(b), sessionOf(a))
		equal(t, "the number of posts", d.posts(), posts+1)
	})
}

func TestANamedRequestPostsOnceWhateverCameBetween(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, token, rival := t.Context(), d.tokenFor("api"), d.seat(room.Launch{Seat: "web"})
		post := func() *room.Receipt {
			c := d.seatOf(must(admit(ctx, d.engine(), token, clientInfo{Key: "one"}, resumeAt(nil)))(t))
			return must(c.Need(ctx, room.NeedRequest{Title: new("Add a limiter")}))(t)
		}
		first := post()
		must(rival.Claim(ctx, room.ClaimRequest{Need: room.N(first.Post.Seq)}))(t)
		must(d.remote(token).Status(ctx, room.StatusRequest{Doing: "something else"}))(t)
		posts := d.posts()
		equal(t, "the retry's post", post().Post.Seq, first.Post.Seq)
		equal(t, "the number of posts", d.posts(), posts)

		d.pass(submit.KeyLife + time.Second)
		if post().Post.Seq == first.Post.Seq {
			t.Error("the key is kept for ever")
		}
	})
}

// read makes a host's call that reads a page, and returns how many posts that had.
func (d *desk) read(token, call string, again, send bool) int {
	d.t.Helper()
	t, ctx := d.t, d.t.Context()
	g := must(admitHost(ctx, d.engine(), token))(t)
	c := must(must(g.Resume(ctx, again))(t).As(ctx, ""))(t)
	news := must(c.Read(ctx, room.ReadRequest{}))(t)
	c.Pass(news, len(news.Posts))
	if sent := g.KeepPages(ctx, call); sent != nil && send {
		sent()
	}
	d.pass(2 * sendingTime)
	return len(news.Posts)
}

func (d *desk) cancel(token, call string) {
	d.t.Helper()
	must(0, must(d.admit(token))(d.t).Cancel(d.t.Context(), call))(d.t)
	d.pass(time.Second)
}

func (d *desk) tell(handle string) {
	d.t.Helper()
	must(d.owner.Post(d.t.Context(), room.PostRequest{Text: fmt.Sprint("Look at ", d.posts()), To: handle}))(d.t)
}

func TestAKeptPageIsConfirmedOnlyIfItWasSent(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		token := d.tokenFor("api")
		d.tell("api")
		equal(t, "the first read", d.read(token, "1", false, false), 1)
		equal(t, "a read after the server died with the answer", d.read(token, "2", false, true), 1)
		d.cancel(token, "2")
		equal(t, "a read after a cancel", d.read(token, "2", false, true), 1)
		equal(t, "a read after a join", d.read(token, "3", true, true), 1)
		equal(t, "a read after one that arrived", d.read(token, "4", false, true), 0)
		equal(t, "a read after that was confirmed", d.read(token, "5", true, true), 0)
	})
}

func TestALateCancelCountsOnlyFromAHostThatDoesNotCancelEverything(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		always, seldom := d.tokenFor("always"), d.tokenFor("seldom")
		d.cancel(always, "join")
		for round := range 3 {
			d.tell("always")
			equal(t, "the page of a host that cancels every call", d.read(always, fmt.Sprint(round), false, true), 1)
			d.cancel(always, fmt.Sprint(round))
			for other := range maxCancelled + 1 {
				d.cancel(always, fmt.Sprint(round, "-", other))
			}

			d.tell("seldom")
			equal(t, "a page that crosses its cancel", d.read(seldom, fmt.Sprint("crossed ", round), false, true), 1)
			d.cancel(seldom, fmt.Sprint("crossed ", round))
			equal(t, "the page after it", d.read(seldom, fmt.Sprint("again ", round), false, true), 1)
		}
	})
}

func FuzzAdmit(f *testing.F) {
	d := newDesk(f, "test")
	d.tokenFor("api")
	d.paired(room.InviteRequest{Handle: "web", Custody: rules.CustodyUnattended})
	for _, credential := range []string{"", "dr_api_", "dr__", standingCredential("web", ""), "drk_web", "drk_owner_0", newConnectionToken()} {
		f.Add(credential)
	}
	f.Fuzz(func(t *testing.T, credential string) {
		refused(admit(t.Context(), d.engine(), credential, clientInfo{}, resumeAt(nil)))(t, rules.Unseated)
	})
}

func TestADatabaseThatFailsInMidLookIsUnavailable(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		d.tokenFor("api")
		err := d.engine().View(t.Context(), func(t *engine.Tx) error {
			_ = t.Fail(errors.New("the connection was lost"))
			return errors.New(t.Seat("api").Handle) // nil, since the lookup failed
		})
		refused(0, err)(t, rules.Unavailable, "the connection was lost")
	})
}
