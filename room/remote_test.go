package room

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

// tokenFor makes a seat and its token.
func (d *desk) tokenFor(handle string, roles ...string) string {
	d.t.Helper()
	return must(d.owner.Token(d.t.Context(), TokenRequest{Handle: handle, Roles: roles, Autonomy: rules.AutonomyRun}))(d.t).Token
}

// visit restores a credential's only seat, as each request does.
func (d *desk) visit(credential string, v Visit) (*Guest, *Caller) {
	d.t.Helper()
	g := must(d.Admit(d.t.Context(), credential, v))(d.t)
	return g, must(must(g.Conn(d.t.Context()))(d.t).As(d.t.Context(), ""))(d.t)
}

func (d *desk) remote(credential string) *Caller {
	d.t.Helper()
	_, c := d.visit(credential, Visit{})
	return c
}

// A stranger is a client on another machine.
type stranger struct {
	d                 *desk
	asker, token, key string
}

func (d *desk) stranger() *stranger {
	return &stranger{d: d, asker: seats.NewSecret(), token: NewConnectionToken()}
}

func (s *stranger) knock(k Knock) (*Welcome, error) {
	next := seats.NewSecret()
	k.Connection, k.ID, k.Asker, k.Worktree, k.From = s.token, seats.NewID(), s.asker, "/src", "192.0.2.1"
	k.Standing, k.Filed, k.NextKey = []string{s.key}, true, seats.Hash(next)
	w, err := s.d.Knock(s.d.t.Context(), k)
	if err == nil && w.Key != "" {
		s.key = next
	}
	return w, err
}

func (s *stranger) leave() {
	s.d.t.Helper()
	g := must(s.d.Admit(s.d.t.Context(), s.token, Visit{}))(s.d.t)
	must(0, g.Leave(s.d.t.Context(), false))(s.d.t)
	s.token = NewConnectionToken()
}

func (d *desk) paired(grant InviteRequest) *stranger {
	d.t.Helper()
	s := d.stranger()
	must(s.knock(Knock{Code: must(d.owner.Invite(d.t.Context(), grant))(d.t).Code}))(d.t)
	return s
}

func TestTheDoorTellsAStrangerNothingOfHandles(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		d.seat("local")
		d.paired(InviteRequest{Handle: "api", Custody: rules.CustodyUnattended})
		d.paired(InviteRequest{Handle: "once"}).leave()
		d.paired(InviteRequest{Handle: "web", Custody: rules.CustodyCheckedIn}).leave()
		d.paired(InviteRequest{Handle: "gone", Custody: rules.CustodyUnattended})
		must(d.owner.Revoke(t.Context(), "gone"))(t)
		must(d.owner.Invite(t.Context(), InviteRequest{Handle: "lead", Person: true}))(t)
		posts, answers := d.posts(), map[string]bool{}
		for _, handle := range []string{"absent", "local", "api", "once", "web", "gone", "lead"} {
			for _, k := range []Knock{{}, {Resume: true}, {Way: rules.WayLaunch}, {Way: rules.WayIdle}} {
				k.Handle = handle
				_, err := d.stranger().knock(k)
				refused(0, err)(t, rules.Pending)
				_, id, _ := strings.Cut(err.Error(), "approve "+handle+" ")
				answers[strings.NewReplacer(id[:10], "ID", " "+handle, " H", `"`+handle, `"H`).Replace(err.Error())] = true
			}
		}
		equal(t, fmt.Sprint("the number of different answers in ", answers), len(answers), 1)
		equal(t, "the number of posts", d.posts(), posts)

		for range 2 * maxAskers {
			_, _ = d.stranger().knock(Knock{Handle: "web"})
		}
		equal(t, "the requests that wait for one seat", len(must(d.Waiting(t.Context(), Owner))(t).Returns), maxAskers+8) // and four each for local and api
	})
}

func TestAnApprovalServesOnlyItsAskerAndOnlyOnce(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		s := d.paired(InviteRequest{Handle: "api", Custody: rules.CustodyCheckedIn})
		equal(t, "a checked-in seat's standing key", s.key, "")
		s.leave()
		_, err := s.knock(Knock{Handle: "api"})
		id := must(d.Waiting(t.Context(), Owner))(t).Returns[0].ID
		refused(0, err)(t, rules.Pending, "approve api "+id)
		must(d.owner.Approve(t.Context(), ApproveRequest{Handle: "api", Request: id}))(t)

		refused(d.stranger().knock(Knock{Handle: "api"}))(t, rules.Pending)
		equal(t, "the way", must(s.knock(Knock{Handle: "api"}))(t).Way, rules.WayApproval)
		s.leave()
		refused(s.knock(Knock{Handle: "api"}))(t, rules.Pending)
		must(d.Verify(t.Context()))(t)
	})
}

func TestWrongCodesCountAgainstTheAddress(t *testing.T) {
	d := newDesk(t)
	code := must(d.owner.Invite(t.Context(), InviteRequest{Handle: "api"}))(t).Code
	for range maxGuesses {
		refused(d.stranger().knock(Knock{Code: seats.NewCode()}))(t, rules.Unseated, "not valid")
	}
	refused(d.stranger().knock(Knock{Code: code}))(t, rules.Forbidden, "Too many")
}

func TestRemoteSessionsGoIdle(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, week := t.Context(), Span(7*24*time.Hour)
		night, day := d.paired(InviteRequest{Handle: "night", Custody: rules.CustodyUnattended, For: week}), d.paired(InviteRequest{Handle: "day", For: week})
		token, oldKey := d.tokenFor("ci"), night.key
		first := d.remote(token).sessionID()
		for range 3 {
			d.pass(7 * time.Hour) // calls keep a session open
			for _, credential := range []string{night.token, day.token, token} {
				must(d.remote(credential).Ledger(ctx, LedgerRequest{}))(t)
			}
		}
		equal(t, "the token's session", d.remote(token).sessionID(), first)

		d.pass(9 * time.Hour)
		if d.remote(token).sessionID() == first {
			t.Error("an idle token kept its session")
		}
		g := must(d.Admit(ctx, night.token, Visit{}))(t)
		refused(g.Conn(ctx))(t, rules.Unseated, "idle")
		refused(g.Reader(""))(t, rules.Unseated, "idle")
		equal(t, "the way back", must(night.knock(*g.Wants()))(t).Way, rules.WayIdle)
		must(d.remote(night.token).Status(ctx, StatusRequest{Doing: "back"}))(t)
		refused(d.Admit(ctx, StandingCredential("night", oldKey), Visit{}))(t, rules.Unseated)

		refused(day.knock(*must(d.Admit(ctx, day.token, Visit{}))(t).Wants()))(t, rules.Unseated, "idle", "new code")
		refused(must(d.Admit(ctx, day.token, Visit{}))(t).Conn(ctx))(t, rules.Unseated, "has ended")
		must(d.Verify(ctx))(t)
	})
}

func TestRequestsAtOnceOpenOneSessionForAToken(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		token, other := d.tokenFor("ci"), d.reopen(t.TempDir())
		early, late := must(d.Admit(t.Context(), token, Visit{}))(t), must(other.Admit(t.Context(), token, Visit{}))(t)
		posts := d.posts()
		a, b := must(early.Conn(t.Context()))(t).held()[0], must(late.Conn(t.Context()))(t).held()[0]
		equal(t, "the second session", b.sessionID(), a.sessionID())
		equal(t, "the number of posts", d.posts(), posts+1)
	})
}

func TestANamedRequestPostsOnceWhateverCameBetween(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, token, rival := t.Context(), d.tokenFor("api"), d.seat("web")
		post := func() *Receipt {
			_, c := d.visit(token, Visit{Once: "one"})
			return must(c.Need(ctx, NeedRequest{Title: new("Add a limiter")}))(t)
		}
		first := post()
		d.claim(rival, N(first.Post.Seq))
		must(d.remote(token).Status(ctx, StatusRequest{Doing: "something else"}))(t)
		posts := d.posts()
		equal(t, "the retry's post", post().Post.Seq, first.Post.Seq)
		equal(t, "the number of posts", d.posts(), posts)

		d.pass(retryWindow + time.Second)
		must(0, d.view(ctx, func(t *tx) error {
			equal(d.t, "the names kept after the window", len(t.raw.Asides(asideOnce, "", 0)), 0)
			return nil
		}))(t)
	})
}

func TestAKeptPageIsConfirmedOnlyIfItWasSent(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, token := t.Context(), d.tokenFor("api")
		read := func(call string, again, send bool) int {
			g := must(d.AdmitHost(ctx, token))(t)
			c := must(must(g.Conn(ctx))(t).As(ctx, ""))(t)
			must(0, g.ResumePages(ctx, again))(t)
			n := len(d.read(c))
			if sent := g.KeepPages(ctx, call); sent != nil && send {
				sent()
			}
			d.pass(2 * sendingTime)
			return n
		}
		must(d.owner.Post(ctx, PostRequest{Text: "Look", To: "api"}))(t)
		equal(t, "the first read", read("1", false, false), 1)
		equal(t, "a read after the server died with the answer", read("2", false, true), 1)
		must(0, must(d.Admit(ctx, token, Visit{}))(t).Cancel(ctx, "2"))(t)
		d.pass(time.Second)
		equal(t, "a read after a cancel", read("2", false, true), 1)
		equal(t, "a read after a join", read("3", true, true), 1)
		equal(t, "a read after one that arrived", read("4", false, true), 0)
		equal(t, "a read after that was confirmed", read("5", true, true), 0)
	})
}

func FuzzAdmit(f *testing.F) {
	d := newDesk(f)
	d.tokenFor("api")
	d.paired(InviteRequest{Handle: "web", Custody: rules.CustodyUnattended})
	for _, credential := range []string{"", "dr_api_", "dr__", StandingCredential("web", ""), "drk_web", "drk_owner_0", NewConnectionToken()} {
		f.Add(credential)
	}
	f.Fuzz(func(t *testing.T, credential string) {
		refused(d.Admit(t.Context(), credential, Visit{}))(t, rules.Unseated)
	})
}

func TestADatabaseThatFailsInMidLookIsUnavailable(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		d.tokenFor("api")
		err := d.view(t.Context(), func(t *tx) error {
			_ = t.raw.Fail(errors.New("the connection was lost"))
			return errors.New(t.Seat("api").Handle) // nil, since the lookup failed
		})
		refused(0, err)(t, rules.Unavailable, "the connection was lost")
	})
}
