package room_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "dispatchroom/room"

	"dispatchroom/internal/locate"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestAStruckPostIsNotUnreadAndWakesNobody(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api")
		post := func(text string) Ref {
			return N(must(d.owner.Post(ctx, PostRequest{Text: text, To: "api", Panic: true}))(t).Post.Seq)
		}
		var slips []Ref
		for i := range 3 + 1 {
			slips = append(slips, post(fmt.Sprint("a slip ", i)))
		}
		equal(t, "unread", must(api.Inbox(ctx, 0))(t).Unread, len(slips))
		for _, slip := range slips {
			must(d.owner.Post(ctx, PostRequest{Verb: "strike", Re: slip}))(t)
		}
		equal(t, "the session is due", must(api.Inbox(ctx, 0))(t).Due(), false)
		equal(t, "the scheduler is due", must(d.As("api", record.ViaCLI).Inbox(ctx, 0))(t).Due(), false)

		post("meant")
		in := must(api.Inbox(ctx, 0))(t)
		equal(t, "unread", in.Unread, 1)
		equal(t, "panics", len(in.Panics), 1)
	})
}

func TestScratchCannotHideNews(t *testing.T) {
	d := newDesk(t)
	ctx, api := t.Context(), d.seat("api")
	for i := range MaxUnread {
		must(d.owner.Post(ctx, PostRequest{Text: fmt.Sprint("musing ", i), Kind: "scratch"}))(t)
	}
	equal(t, "due", must(api.Inbox(ctx, 0))(t).Due(), false)
	must(d.owner.Post(ctx, PostRequest{Text: "news"}))(t)
	equal(t, "unread", must(api.Inbox(ctx, 0))(t).Unread, 1)
}

func TestABareDoneNeverFinishesANeedThatTheSeatHasNotHeardOf(t *testing.T) {
	for name, lose := range map[string]func(*desk, *Caller, Ref){
		"a late done": func(d *desk, _ *Caller, old Ref) { d.rule(d.owner, RuleRequest{Ruling: "release", Need: old}) },
		"a retry":     func(d *desk, api *Caller, _ Ref) { d.done(api, "") },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			api, old, handed := d.seat("api"), d.need("old"), d.need("handed")
			d.claim(api, old)
			lose(d, api, old)
			d.rule(d.owner, RuleRequest{Ruling: "assign", Need: handed, Seat: "api"})
			refused(api.Done(t.Context(), DoneRequest{Shipped: "the work", Where: "main"}))(t, rules.Conflict, "#"+string(old), "#"+string(handed))
			refused(api.Release(t.Context(), ReleaseRequest{Why: "stuck"}))(t, rules.Conflict, "#"+string(old), "#"+string(handed))
			d.read(api)
			equal(t, "the need that is done", N(d.finish(api).Need.N), handed)
		})
	}
}

func TestARulingOnAPausedNeedIsSafeToRetry(t *testing.T) {
	for _, ruling := range []string{"back_to_work", "stand_down"} {
		d := newDesk(t)
		api, chair, need := d.seat("api"), d.chair("lead"), d.need("work")
		d.claim(api, need)
		must(api.Pause(t.Context(), PauseRequest{Direction: "stop"}))(t)
		first, again := d.rule(chair, RuleRequest{Ruling: ruling, Need: need}), d.rule(chair, RuleRequest{Ruling: ruling, Need: need})
		equal(t, "the retry of "+ruling, again.Repeat && again.Post.Seq == first.Post.Seq, true)
		refused(chair.Rule(t.Context(), RuleRequest{Ruling: ruling, Need: d.need("other")}))(t, rules.Conflict, "not paused")
	}
}

func TestADraftGoesOnceItIsPostedUnderALooserDial(t *testing.T) {
	d := newDesk(t)
	ctx, api := t.Context(), d.launch(Launch{Seat: "api", Autonomy: "review"})
	must(api.Need(ctx, NeedRequest{Title: new("posted later")}))(t)
	must(api.Need(ctx, NeedRequest{Title: new("still a draft")}))(t)
	must(d.owner.Grant(ctx, GrantRequest{Handle: "api", Autonomy: "run"}))(t)
	must(api.Need(ctx, NeedRequest{Title: new("posted later")}))(t)
	drafts := must(d.Waiting(ctx, Owner))(t).Drafts
	equal(t, "drafts", len(drafts), 1)
	equal(t, "the draft", drafts[0].Entry.Words.Title, "still a draft")
}

func TestTextThatIsNotUTF8IsRefusedAsSuch(t *testing.T) {
	d := newDesk(t)
	must(d.owner.Configure(t.Context(), "aging", "3d"))(t)
	refused(d.owner.Post(t.Context(), PostRequest{Text: "caf\xe9"}))(t, rules.Invalid, "UTF-8")
}

func TestAnAddressThatReachesNobodyIsPointedOut(t *testing.T) {
	d := newDesk(t)
	ctx := t.Context()
	d.seat("api", "backend")
	d.seat("gone")
	must(d.owner.Revoke(ctx, "gone"))(t)
	for to, want := range map[string]string{"apii": "No seat apii", "gone": "has ended", "api": "", "all": "", "chair": ""} {
		if got := must(d.owner.Post(ctx, PostRequest{Text: "hello", To: to}))(t).Caution; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("a post to %s: %q", to, got)
		}
	}
	for address, want := range map[[2]string]string{{"api", "frontend"}: "lacks the role", {"chair", ""}: "for=chair", {"api", "backend"}: ""} {
		if got := must(d.owner.Need(ctx, NeedRequest{Title: new(fmt.Sprint("work ", address)), To: &address[0], For: &address[1]}))(t).Caution; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("a need to %q: %q", address, got)
		}
	}
}

func TestASeatCalledChairDoesNotTakeTheChairsPosts(t *testing.T) {
	d := newDesk(t)
	lead := d.chair("lead")
	d.seat("chair")
	must(d.seat("api").Post(t.Context(), PostRequest{Text: "help", To: "chair"}))(t)
	equal(t, "the chair's posts", len(d.read(lead)), 1)
}

func TestACommandAboutWhatARoomHoldsMakesNone(t *testing.T) {
	d := newDesk(t)
	ctx := t.Context()
	for i, err := range []error{
		second(d.owner.Claim(ctx, ClaimRequest{})),
		second(d.owner.Done(ctx, DoneRequest{Shipped: "it", Where: "main"})),
		second(d.owner.Release(ctx, ReleaseRequest{Why: "no"})),
		second(d.owner.Rule(ctx, RuleRequest{Ruling: "complete", Need: "3"})),
		second(d.owner.Approve(ctx, ApproveRequest{Handle: "api"})),
		second(d.owner.Revoke(ctx, "api")),
		second(d.owner.Extend(ctx, ExtendRequest{All: true})),
		second(d.owner.Redact(ctx, "3")),
	} {
		if !errors.Is(err, ErrNoRoom) {
			t.Errorf("command %d: %v", i, err)
		}
	}
	equal(t, "rooms", len(must(locate.List(d.Home()))(t)), 0)
	must(d.owner.Configure(ctx, "door", "code"))(t)
}

func second[T any](_ T, err error) error { return err }

func TestATildeIsTheHomeFolder(t *testing.T) {
	home := must(filepath.EvalSymlinks(t.TempDir()))(t)
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	shop := filepath.Join(home, "shop")
	must(0, os.Mkdir(shop, 0o700))(t)
	r := must(Open(Options{Home: "~/rooms", Room: "~/shop", SealKey: "~/key", Dir: t.TempDir()}))(t)
	equal(t, "the paths", [2]string{r.Home(), r.Worktree()}, [2]string{filepath.Join(home, "rooms"), shop})
	must(r.As(Owner, record.ViaCLI).Post(t.Context(), PostRequest{Text: "hello"}))(t)
	must(0, r.Close())(t)
	must(os.Stat(filepath.Join(home, "key")))(t)
	equal(t, "a name that starts with one", locate.ExpandHome("~rooms"), "~rooms")
}

func TestCheckedInAsPeopleSpellIt(t *testing.T) {
	d := newDesk(t)
	for _, spelling := range []string{"checked-in", "Checked In", "checked_in", "checkedin"} {
		equal(t, spelling, must(d.owner.Invite(t.Context(), InviteRequest{Handle: "api", Custody: spelling}))(t).Grant.Custody, rules.CustodyCheckedIn)
	}
}

func TestANeedPostedAfterTheClockWasSetBackAges(t *testing.T) {
	d := newDesk(t)
	d.need("ahead")
	d.pass(-30 * 24 * time.Hour)
	d.need("behind")
	d.pass(7 * 24 * time.Hour)
	equal(t, "aging", must(d.Ledger(t.Context(), LedgerRequest{}))(t).Aging, 1)
	equal(t, "the last post", must(d.Log(t.Context(), LogRequest{After: -1}))(t)[0].Post.Verb, record.Digest)
}

func TestTheLedgerListsWhatASeatFinishedNewestFirst(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api, web := t.Context(), d.seat("api"), d.seat("web")
		var want []Ref
		for i := range 45 {
			need, seat := d.need(fmt.Sprint("work ", i), func(r *NeedRequest) { r.Review = new(i == 7) }), api
			if i%9 == 0 {
				seat = web
			}
			d.claim(seat, need)
			if d.done(seat, need); i == 7 {
				d.rule(d.owner, RuleRequest{Ruling: "approve", Need: need})
			}
			if seat == api {
				want = append([]Ref{need}, want...)
			}
		}
		held := d.need("held")
		d.claim(api, held)
		list := func(state string) string {
			var got []Ref
			for page, more := 1, true; more; page++ {
				l := must(d.Ledger(ctx, LedgerRequest{Holder: "api", State: state, Page: page}))(t)
				for _, n := range l.Needs {
					got = append(got, N(n.N))
				}
				more = l.More
			}
			return fmt.Sprint(got)
		}
		equal(t, "done", list("done"), fmt.Sprint(want))
		equal(t, "all", list("all"), fmt.Sprint(append([]Ref{held}, want...)))
		equal(t, "live", list(""), fmt.Sprint([]Ref{held}))
		must(d.Verify(ctx))(t)
	})
}

func TestAFoldersNameDoesNotStartASecondRoom(t *testing.T) {
	d := newDeskAt(t, "")
	d.need("in the folder's room")
	parent, folder := filepath.Split(d.opts.Dir)
	refused(Open(Options{Home: d.Home(), Dir: parent, Room: folder}))(t, rules.Invalid, "./"+folder)
	must(Open(Options{Home: d.Home(), Dir: parent, Room: "another"}))(t)
}

func TestARetriedCodeSaysThatTheSeatIsTaken(t *testing.T) {
	d := newDesk(t)
	must(d.owner.Configure(t.Context(), "door", "code"))(t)
	conn, code := d.connect(), must(d.owner.Invite(t.Context(), InviteRequest{Handle: "api"}))(t).Code
	equal(t, "a new seat needs a code", must(conn.Join(t.Context(), JoinRequest{}))(t).ByCode, true)
	must(conn.Join(t.Context(), JoinRequest{Code: code}))(t)
	refused(conn.Join(t.Context(), JoinRequest{Code: code}))(t, rules.Unseated, "not valid", "holds api")
}

func TestABlockerOutsideANeedOutlastsLaterReports(t *testing.T) {
	d := newDesk(t)
	api := d.seat("api")
	for i, step := range []struct {
		note  string
		waits int
	}{{"blocker", 1}, {"", 1}, {"blocker", 2}, {"question", 3}, {"", 3}} {
		must(api.Status(t.Context(), StatusRequest{Doing: fmt.Sprint("step ", i), Note: step.note}))(t)
		equal(t, fmt.Sprint("what waits after step ", i), len(must(d.Waiting(t.Context(), Owner))(t).Questions), step.waits)
	}
}

func TestALeaseLeavesWorkWhoseDraftWaitsForAPerson(t *testing.T) {
	d := newDesk(t)
	ctx := t.Context()
	must(d.owner.Configure(ctx, "lease", "1h"))(t)
	conn := d.connect()
	must(conn.Join(ctx, JoinRequest{Handle: "api"}))(t)
	api, finished, forgotten := must(conn.As(ctx, ""))(t), d.need("finished"), d.need("forgotten")
	d.claim(api, finished)
	d.claim(api, forgotten)
	equal(t, "the done is held", d.done(api, finished).Draft != nil, true)
	d.pass(3 * time.Hour)
	equal(t, "the forgotten need", d.get(forgotten).State, rules.Open)
	equal(t, "the approved need", must(d.owner.Approve(ctx, ApproveRequest{Handle: "api"}))(t).Need.State, rules.Done)
	must(d.Verify(ctx))(t)
}

func TestADraftThatAPersonPostedIsNotPostedAgainAsReviewed(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.launch(Launch{Seat: "api", Autonomy: "review"})
		req := NeedRequest{Title: new("Rotate the keys")}
		id := must(api.Need(ctx, req))(t).Draft.ID
		posted := must(d.owner.Approve(ctx, ApproveRequest{Handle: "api"}))(t).Post.Seq
		d.pass(time.Hour)
		reviewed := NeedRequest{Title: req.Title, Reviewed: true}
		again := must(api.Need(ctx, reviewed))(t)
		equal(t, "the repeat", again.Repeat && again.Post.Seq == posted, true)

		d.pass(time.Hour)
		equal(t, "a new draft of the same", must(api.Need(ctx, req))(t).Draft.ID, id)
		equal(t, "its posting is a repeat", must(api.Need(ctx, reviewed))(t).Repeat, false)

		elsewhere := newDesk(t).launch(Launch{Seat: "api", Autonomy: "review"})
		equal(t, "the id follows from the words alone", must(elsewhere.Need(ctx, req))(t).Draft.ID == id, false)
	})
}

func TestAFilterThatNoDatabaseCouldHoldMatchesNothing(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		d.need("tagged", func(r *NeedRequest) { r.Tags = &[]string{"a", strings.Repeat("\U0001F600", rules.MaxTitle)} })
		for _, odd := range []string{"zz\x00", "caf\xe9"} {
			for _, req := range []LedgerRequest{{Tag: odd}, {Holder: odd}, {Query: odd}} {
				equal(t, fmt.Sprintf("needs for %+q", []string{req.Tag, req.Holder, req.Query}), len(must(d.Ledger(t.Context(), req))(t).Needs), 0)
			}
		}
	})
}

func TestWhatAnotherSeatHasUndoneIsNoRetry(t *testing.T) {
	d := newDesk(t)
	ctx, lead := t.Context(), d.chair("lead")
	d.seat("api")
	must(d.owner.Invite(ctx, InviteRequest{Handle: "deputy", Person: true, Chair: true}))(t)
	deputy := d.As("deputy", record.ViaCLI)
	pause := func(c *Caller, req PauseRequest) func() (*Receipt, error) {
		return func() (*Receipt, error) { return c.Pause(ctx, req) }
	}
	rule := func(c *Caller, req RuleRequest) func() (*Receipt, error) {
		return func() (*Receipt, error) { return c.Rule(ctx, req) }
	}
	orient := func(c *Caller, section string) func() (*Receipt, error) {
		return func() (*Receipt, error) { return c.Orient(ctx, OrientRequest{Section: section, Text: c.Handle()}) }
	}
	canon := func(c *Caller) func() (*Receipt, error) {
		return func() (*Receipt, error) { return c.Post(ctx, PostRequest{To: "canon", Text: c.Handle()}) }
	}
	for name, turns := range map[string][2]func() (*Receipt, error){
		"a seat's pause":   {pause(d.owner, PauseRequest{Seat: "api", Direction: "stop"}), rule(lead, RuleRequest{Ruling: "back_to_work", Seat: "api"})},
		"the room's pause": {pause(d.owner, PauseRequest{All: true, Direction: "stop"}), rule(deputy, RuleRequest{Ruling: "back_to_work", All: true})},
		"the orientation":  {orient(d.owner, ""), orient(lead, "")},
		"a section":        {orient(d.owner, "backend"), orient(lead, "backend")},
		"canon":            {canon(d.owner), canon(lead)},
	} {
		for i := range 4 {
			equal(t, fmt.Sprintf("%s, turn %d, repeats", name, i), must(turns[i%2]())(t).Repeat, false)
			equal(t, fmt.Sprintf("%s, the retry of turn %d, repeats", name, i), must(turns[i%2]())(t).Repeat, true)
		}
	}
}

type atCommit string

func (c atCommit) Head() (branch, commit string)                      { return "main", string(c) }
func (atCommit) Uncommitted() ([]string, error)                       { return nil, nil }
func (atCommit) Pin(int64, string) error                              { return nil }
func (atCommit) BranchHas(string, []string) (string, map[string]bool) { return "", nil }
func (atCommit) Lacks([]string) map[string]bool                       { return nil }

func TestTheSameStatusRenewsALeaseAndStampsANewCommit(t *testing.T) {
	d := newDesk(t)
	ctx, api, need := t.Context(), d.seat("api"), d.need("work")
	status := func() *Receipt { return must(api.Status(ctx, StatusRequest{Doing: "working"}))(t) }
	d.claim(api, need)
	for _, commit := range []atCommit{"aaaa", "bbbb"} {
		api = (*Caller)(session.As(d.engine(), "api", record.ViaCLI, session.Client{Git: commit}))
		equal(t, "the commit", status().Need.Commit, string(commit))
		equal(t, "the retry repeats", status().Repeat, true)
	}
	must(d.owner.Configure(ctx, "lease", "5m"))(t)
	for range 10 {
		d.pass(time.Minute)
		status()
	}
	equal(t, "the holder", d.get(need).Holder, "api")
}
