package desk

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func TestASecondClickApprovesNothingUnread(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	api, held := s.agent("api"), s.launch(room.Launch{Seat: "held", Autonomy: rules.AutonomyReview})
	b.enter(s, "/")
	for _, kind := range []string{"review", "draft"} {
		for i := range 3 {
			if kind == "review" {
				s.inReview(api, fmt.Sprint("Work ", i), fmt.Sprint("Part ", i))
			} else {
				must(held.Post(t.Context(), room.PostRequest{Text: fmt.Sprint("Draft ", i)}))(t)
			}
		}
		b.caughtUp(s)
		b.steady(".matter .primary")
		var x, y float64
		must(fmt.Sscan(b.eval(`(({ x, y }) => (x + 9) + " " + (y + 9))(document.querySelector(".matter .primary").getBoundingClientRect())`), &x, &y))(t)
		left := func(n int) { b.until(`document.querySelectorAll(".matter").length === %d`, n) }
		b.eval(`window.sent = 0, onsubmit = () => { sent++ }`)

		// The second half of a double click comes when the next card has long stood there.
		b.do(chromedp.MouseClickXY(x, y))
		left(2)
		b.steady(".matter .primary")
		equal(t, "what is under the pointer", b.eval(fmt.Sprintf("document.elementFromPoint(%f, %f).className", x, y)), "primary")
		b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
		equal(t, "the forms sent by a double click", b.eval("sent"), "1")

		// A single click comes just as the next card arrives. The page's clock stands still for that.
		b.eval("performance.now = ((now) => () => now)(performance.now())")
		b.do(chromedp.MouseClickXY(x, y))
		left(1)
		b.do(chromedp.MouseClickXY(x, y))
		b.sees("#toast", "only just moved")
		equal(t, "the forms sent", b.eval("sent"), "2")
		b.eval("delete performance.now")

		// Nor does the focus go on to the next card's button.
		b.steady(".matter .primary")
		b.press(".matter .primary", kb.Enter)
		left(0)
		equal(t, "the focus", b.eval("document.activeElement.id"), "waiting")
	}
}

func TestAnAnswerGoesToWhatWasRead(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	api, need := s.agent("api"), s.post(room.NeedRequest{Title: new("Clean up"), Review: new(true)})
	s.claim(api, need)
	s.status(api, "blocker", "May I drop the test table?")
	first := s.last().Seq
	b.enter(s, "/n/"+string(need))

	// A card answers its own question. A reply to the whole thread is held back by a new one.
	card := fmt.Sprint("#blocker-", first)
	b.write(card+" textarea", "Yes, go ahead")
	b.write("#reply textarea", "Do it")
	s.status(api, "blocker", "May I drop the production table?")
	b.caughtUp(s)
	b.click("#reply button")
	b.sees("#reply .refusal", "May I drop the production table?")
	equal(t, "the reply", b.value("#reply textarea"), "Do it")
	b.click(card + " .primary")
	b.gone(card)
	equal(t, "what was answered", s.last().Answers, first)

	// Work that is handed in anew is not approved on the strength of the old, with a note or without.
	s.done(api, "Dropped the test table", "main")
	b.visit("/")
	card = "#review-" + string(need)
	for i, note := range []string{"", "Looks good"} {
		b.write(card+" textarea", note)
		shipped := fmt.Sprint("Dropped every table, take ", i)
		b.eval("window.refreshing = refresh, refresh = () => {}") // as when both come between two updates
		s.rule(rules.Reject, need)
		s.done(api, shipped, "main")
		b.eval("refresh = refreshing, void refresh()")
		b.sees(card, shipped)
		b.click(card + " [value=approve]")
		b.sees(card+" .refusal", "api finished #"+string(need)+": "+shipped)
		equal(t, "the need's state", s.get(need).Need.State, rules.InReview)
		equal(t, "the note", b.value(card+" textarea"), note)
		b.steady(card + " button")
	}
	// So is a warning that the card does not show. Once it is read, the same press goes through.
	must(s.agent("qa").Post(ctx, room.PostRequest{Re: need, Text: "This breaks the backups"}))(t)
	b.click(card + " [value=approve]")
	b.sees(card+" .refusal", "qa wrote: This breaks the backups")
	b.click(card + " [value=approve]")
	b.sees("#toast", "You approved #"+string(need))
	equal(t, "the note", s.last().Words.Text, "Looks good")
}

func TestAStaleEditKeepsWhatWasTypedAndUndoesNothing(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	api, need := s.agent("api"), s.need("Add a limitr")
	s.claim(api, need)
	b.enter(s, "/n/"+string(need)+"/edit")
	b.replace("[name=title]", "Add a limiter")
	must(api.Need(ctx, room.NeedRequest{Edit: need, Priority: new(0), Text: new("Ten a minute")}))(t)
	b.click("#need-form .primary")
	b.sees(".refusal", "api edited #"+string(need)+": Description: rewritten; Priority: P0")
	b.until(`document.querySelector("main [name=text]").value === "Ten a minute"`)
	equal(t, "the form", b.value("[name=title]")+b.value("[name=priority]"), "Add a limiter0")

	s.status(api, "", "A report of progress changes nothing that the form shows")
	b.click("#need-form .primary")
	b.sees("h1", "Add a limiter")
	equal(t, "what the edit set", fmt.Sprint(s.last().Post.Args.Set), "[title]")
}

func TestBackKeepsAHalfWrittenNeed(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	b.enter(s, "/")
	b.visit("/needs/new")
	b.write("[name=title]", "Add a limiter\tTen a minute")
	b.click("[name=review]")
	typed := func() string {
		return b.value("[name=title]") + "," + b.value("main [name=text]") + "," + b.eval(`document.querySelector("[name=review]").checked`)
	}
	for _, leave := range []string{"history.back()", `location.assign("/seats")`} {
		b.eval("void setTimeout(() => " + leave + ")")
		b.gone("#need-form")
		if leave == "history.back()" {
			b.click("#new")
		} else {
			b.eval("void setTimeout(() => history.back())")
		}
		b.until(`document.querySelector("#need-form")`)
		equal(t, "the form after "+leave, typed(), "Add a limiter,Ten a minute,true")
	}
	b.click("#need-form .primary")
	b.sees("#description", "Ten a minute")
	b.visit("/needs/new")
	equal(t, "the next form", typed(), ",,false")
}

// A shownForm is a form as a page had it.
type shownForm struct {
	action string
	fields url.Values // the hidden ones
}

func (a answer) forms() (all []shownForm) {
	for _, form := range regexp.MustCompile(`(?s)method="post" action="([^"]*)"(.*?)</form>`).FindAllStringSubmatch(a.body, -1) {
		f := shownForm{form[1], url.Values{}}
		for _, hidden := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(form[2], -1) {
			f.fields.Add(hidden[1], html.UnescapeString(hidden[2]))
		}
		all = append(all, f)
	}
	return all
}

func TestEveryFormAboutAThingCarriesItsVersion(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	pages := s.busy()
	pages["ready"] = "/n/" + string(s.need("Ready"))
	pages["stuck"] = "/n/" + string(s.everyMatter(strings.Repeat("word ", 10))[4])
	s.returning("back")
	must(s.owner.Invite(t.Context(), room.InviteRequest{Handle: "new"}))(t)
	// These make something new, or are about what cannot change.
	free := []string{"/needs", "/plan", "/invite", "/people", "/signout", "/seats/extend", "/n/8/redact"}
	c, bound := s.signIn(room.Owner), map[string]bool{}
	for _, path := range pages {
		for _, f := range c.get(path).is(t, http.StatusOK).forms() {
			route, fields := routeOf(f.action), f.fields.Encode()
			switch {
			case strings.Contains(fields, "seen") || f.fields.Has("request"):
				bound[route] = true
			case route == "/post" && (!f.fields.Has("re") || f.fields.Has("verb")), slices.Contains(free, route):
			default:
				t.Errorf("on %s, the form for %s has no version: %s", path, f.action, fields)
			}
		}
	}
	equal(t, "the number of kinds of form with one", len(bound), 14)
}

// Without a script too, each kind of thing is checked, and the refusal has the change and the typed words.
func TestAStaleFormIsRefusedWithTheChange(t *testing.T) {
	t.Parallel()
	s, ctx := newStage(t), t.Context()
	api, web, need, other, c := s.agent("api"), s.agent("web"), s.need("Ship it"), s.need("Test it"), s.signIn(room.Owner)
	pause := func(req room.PauseRequest, words string) {
		req.Direction = words
		must(s.owner.Pause(ctx, req))(t)
	}
	repause := func(seat string) {
		must(s.owner.Rule(ctx, room.RuleRequest{Ruling: rules.BackToWork, Seat: seat, All: seat == ""}))(t)
		pause(room.PauseRequest{Seat: seat, All: seat == ""}, "Second")
	}
	invite := func() { must(s.owner.Invite(ctx, room.InviteRequest{Handle: "new"}))(t) }
	s.status(web, "question", "Which port?")
	asked := room.N(s.last().Seq)
	invite()
	pause(room.PauseRequest{Seat: "web"}, "First")
	for _, step := range []struct {
		page, action, fields string
		change               func()
		want                 string
	}{
		{"/n/" + string(need), "/rule", "ruling=complete", func() { s.claim(api, need) }, "api claimed #" + string(need)},
		{"/needs", "/needs/change", "do=complete&need=" + string(need) + "&need=" + string(other), func() { s.post(room.NeedRequest{Edit: other, Title: new("Test all")}) }, "Title: Test all"},
		{"/", "/answer", "", func() { must(api.Post(ctx, room.PostRequest{Text: "Other"}))(t); s.rule(rules.Dismiss, asked) }, "owner dismissed #" + string(asked)},
		{"/seats/api", "/seats/api/revoke", "", func() { s.claim(api, other) }, "api claimed #" + string(other)},
		{"/seats/api", "/seats/api/code", "", func() { must(s.owner.Grant(ctx, room.GrantRequest{Handle: "api", Chair: new(true)}))(t) }, "chair true"},
		{"/seats", "/seats/new/withdraw", "", func() { s.pass(1e9); invite() }, "The invitation of new"},
		{"/seats/web", "/rule", "ruling=stand_down", func() { repause("web") }, "owner paused web: Second"},
		{"/", "/pause", "", func() { pause(room.PauseRequest{All: true}, "First") }, "owner paused the room: First"},
		{"/", "/rule", "ruling=stand_down", func() { repause("") }, "owner paused the room: Second"},
	} {
		forms := c.get(step.page).forms()
		form := forms[slices.IndexFunc(forms, func(f shownForm) bool { return f.action == step.action })]
		step.change()
		before := s.last().Seq
		c.do(http.MethodPost, step.action, form.fields.Encode()+"&text=my+words&"+step.fields).is(t, http.StatusConflict, "changed since you saw it", step.want, "my words</textarea>")
		equal(t, "the newest post after "+step.action, s.last().Seq, before)
	}
}
