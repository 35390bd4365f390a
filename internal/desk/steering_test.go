package desk

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/desk/views"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// hears checks the newest post that an agent is given.
func (s *stage) hears(agent *room.Caller, want string) *room.Post {
	s.t.Helper()
	news := must(agent.Read(s.t.Context(), room.ReadRequest{}))(s.t)
	agent.Pass(news, len(news.Posts))
	if len(news.Posts) == 0 {
		s.t.Fatalf("%s heard nothing, want %q", agent.Handle(), want)
	}
	newest := news.Posts[len(news.Posts)-1]
	equal(s.t, "what "+agent.Handle()+" heard", newest.Summary(), want)
	return newest
}

// replace types over a field's text.
func (b *tab) replace(selector, words string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("document.querySelector(%q).select()", selector))
	b.write(selector, kb.Backspace+words)
}

// caughtUp waits until the page has been patched with all that the room has.
func (b *tab) caughtUp(s *stage) {
	b.t.Helper()
	b.until("document.body.dataset.mark === %q", must(views.Pulse(b.t.Context(), s.Room, "", 0))(b.t))
}

func TestEachQuestionIsAnsweredOrDismissedByItself(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	api, web, need := s.agent("api"), s.agent("web"), s.need("Add a limiter")
	s.claim(api, need)
	card := func(kind string) string { return fmt.Sprintf("#%s-%d", kind, s.last().Seq) }
	ask := func(agent *room.Caller, note, words string) string {
		s.status(agent, note, words)
		return card(note)
	}
	port, blocker, window := ask(api, "question", "Which port?"), ask(api, "blocker", "No credentials"), ask(api, "question", "Which window?")
	idle := ask(web, "blocker", "The disk is full")
	must(web.Post(ctx, room.PostRequest{To: room.Owner, Text: "May I upgrade the compiler?"}))(t)
	message := card("message")
	must(web.Post(ctx, room.PostRequest{Re: need, Text: "FYI"}))(t)

	b.enter(s, "/")
	b.until(`document.title.startsWith("(5) ")`)
	b.sees(message, "web wrote to you")
	b.sees(idle, "web is blocked")
	b.sees(blocker, "api reported a blocker on #"+string(need))

	b.write(window+" textarea", "A minute")
	b.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl)))
	b.gone(window)
	b.sees("#toast", "You answered #")
	equal(t, "what was answered", fmt.Sprint("#question-", s.hears(api, "A minute").Answers), window)

	b.click(idle + " [name=dismiss]")
	b.gone(idle)
	s.hears(web, "dismissed #"+strings.TrimPrefix(idle, "#blocker-"))
	b.write(message+" textarea", "Ask me after the release")
	b.click(message + " [name=dismiss]")
	b.gone(message)
	s.hears(web, "dismissed #"+strings.TrimPrefix(message, "#message-")+": Ask me after the release")

	// The others outlast a release, and stand on their need's page too.
	must(api.Release(ctx, room.ReleaseRequest{Why: "Stuck"}))(t)
	b.visit("/n/" + string(need))
	b.sees(port, "Which port?")
	b.write(blocker+" textarea", "They are in the vault")
	b.click(blocker + " .primary")
	b.gone(blocker)
	equal(t, "what was answered", fmt.Sprint("#blocker-", s.hears(api, "They are in the vault").Answers), blocker)
	b.until(`document.title.startsWith("(1) ")`)

	// So does a note from the board, however long.
	long := "Which of these? " + strings.Repeat("word ", 1000)
	must(tasks.Change(ctx, s.As(rules.Board, record.ViaBoard), tasks.Request{Op: tasks.AddNote, ID: string(need), By: "swarm", Type: "question", Text: long}))(t)
	b.sees(card("question"), "Which of these?")
}

func TestADiscardAndADenialGiveTheirReasons(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	api, need := s.launch(room.Launch{Seat: "api"}), s.need("Add a limiter")
	s.claim(api, need)
	s.done(api, "A token bucket", "main")
	s.returning("web")
	b.enter(s, "/")

	// A reason with the wrong button posts nothing.
	b.write(".matter.draft textarea", "It has no tests")
	b.click(".matter.draft .primary")
	b.sees(".matter.draft .refusal", "Clear it to approve")
	b.click(".matter.draft [name=deny]")
	b.gone(".matter.draft")
	s.hears(api, fmt.Sprintf("discarded a draft of api on #%s: It has no tests", need))
	equal(t, "the need's state", s.get(need).Need.State, rules.Claimed)

	b.write(".matter.return textarea", "Not from that folder")
	b.click(".matter.return [name=deny]")
	b.gone(".matter.return")
	b.sees("#stream", "Not from that folder")
	_, err := s.connect().Join(ctx, room.JoinRequest{Handle: "web"})
	equal(t, fmt.Sprintf("whether %q gives the reason", err), strings.Contains(fmt.Sprint(err), "Not from that folder"), true)
}

func TestInvitationsAndApprovalsAreListedAndWithdrawn(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	request := s.returning("web")
	b.enter(s, "/seats")

	// An invitation is no post, and still appears by itself.
	code := must(s.owner.Invite(ctx, room.InviteRequest{Handle: "docs", Roles: []string{"writing"}, Custody: rules.CustodyCheckedIn}))(t).Code
	b.sees("#invitation-docs", "Custody: checked-in. Roles: writing.")
	must(s.owner.Approve(ctx, room.ApproveRequest{Handle: "web"}))(t)
	b.sees("#approval-"+request, "web may return once")

	b.click("#invitation-docs button")
	b.sees("#toast", "The code for docs no longer works")
	b.gone("#invitation-docs")
	_, err := s.connect().Join(ctx, room.JoinRequest{Code: code})
	equal(t, "whether the code is refused", err != nil, true)

	b.visit("/seats/web")
	b.click("#approval-" + request + " button")
	b.gone("#outstanding")
	_, err = s.connect().Join(ctx, room.JoinRequest{Handle: "web"})
	equal(t, "the answer to its return", room.CodeOf(err), rules.Pending)
}

func TestASeatGetsOtherRolesAStewardAndTheChair(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	s.agent("api", "backend")
	must(s.owner.Invite(ctx, room.InviteRequest{Handle: "ops", Person: true}))(t)
	b.enter(s, "/")
	save := func(want string) {
		t.Helper()
		b.click("#consent .primary")
		b.until(`location.pathname === "/seats/api"`)
		equal(t, "what was posted", s.last().Act(), want)
		b.visit("/seats/api/consent")
	}

	b.visit("/seats/api/consent")
	b.write("[name=roles]", kb.End+", Code Review")
	b.click("[name=chair]")
	b.replace("[name=steward]", "nobody")
	b.click("#consent .primary")
	b.sees(".refusal", `There is no person "nobody"`)
	b.replace("[name=steward]", "ops")
	save("set roles backend,code-review steward ops chair true for api")

	// What the form only repeats is no change.
	b.click("[value=interject]")
	save("set autonomy interject for api")

	b.replace("[name=roles]", "")
	b.click("[name=chair]")
	b.click("[name=reviewer]")
	save("set no roles chair false reviewer true for api")
	seat := s.seat("api")
	equal(t, "the seat", fmt.Sprintln(seat.Roles, seat.Steward, seat.Chair), "[] ops false\n")
}

func TestAStaleConsentFormLoosensNothing(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	s.agent("api")
	s.agent("web")
	tighten := func(handle string) {
		must(s.owner.Grant(ctx, room.GrantRequest{Handle: handle, Custody: rules.CustodyCheckedIn, Autonomy: rules.AutonomyReview}))(t)
		b.caughtUp(s)
	}
	chooseDate := func() { b.write("[name=ends]", "In 30") }
	saved := func(handle string) {
		t.Helper()
		b.click("#consent .primary")
		b.sees("#toast", "is saved")
		seat := s.seat(handle)
		equal(t, "the grant", fmt.Sprint(s.last().Post.Verb, " ", seat.Custody, " ", seat.Dials.Autonomy), "r:extend checked-in review")
	}
	b.enter(s, "/")

	// A form that has been touched is refused, and then catches up around what was chosen.
	b.visit("/seats/api/consent")
	chooseDate()
	tighten("api")
	before := s.last().Seq
	b.click("#consent .primary")
	b.sees(".refusal", "set custody checked-in autonomy review")
	equal(t, "the newest post", s.last().Seq, before)
	b.until(`document.querySelector("[value=review]").checked && document.querySelector("[value=checked-in]").checked`)
	equal(t, "what was chosen", b.value("[name=ends]"), "30d")
	saved("api")

	// One that has not follows the grant.
	b.visit("/seats/web/consent")
	tighten("web")
	chooseDate()
	saved("web")
}

func TestRevokingAPausedSeatOffersToFreeItsClaims(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	first, second := s.need("Add a limiter"), s.need("Style the form")
	s.claim(s.agent("api"), first)
	s.claim(s.agent("web"), second)
	b.enter(s, "/")
	revoke := func(handle string, pause room.PauseRequest, warning string, need room.Ref) {
		t.Helper()
		b.visit("/seats/" + handle)
		b.sees("#revoke", "Its claims are released")
		must(s.owner.Pause(ctx, pause))(t)
		b.sees("#revoke", warning)
		b.click("#revoke summary")
		b.click("#revoke button")
		b.sees("#toast", "it keeps #"+string(need))
		b.gone("#revoke")
		equal(t, "the need's state", s.get(need).Need.State, rules.Paused)
	}

	revoke("api", room.PauseRequest{Seat: "api", Direction: "Stop"}, "stay held until a chair stands it down", first)
	b.sees("#pause-api", "was revoked while paused, and still holds #"+string(first))
	b.click("#free-api button")
	b.gone("#pause-api")
	equal(t, "whether the need is free", s.get(first).Need.Ready(), true)

	revoke("web", room.PauseRequest{All: true, Direction: "Stop"}, "stay held until that pause is lifted", second)
	b.click("#room-pause [value=back_to_work]")
	b.gone("#room-pause")
	equal(t, "whether the need is free", s.get(second).Need.Ready(), true)
}
