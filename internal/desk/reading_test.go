package desk

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestADraftShowsAllOfItself(t *testing.T) {
	t.Parallel()
	b, m := openTab(t), newTeam(t)
	api := m.launch(room.Launch{Seat: "api"})
	m.claim(api, m.need("Add a limiter"))
	m.done(api, strings.Repeat("It works.\n", 18)+"But the tests are off.", "")
	b.enter(m.stage, "/")
	b.sees(".draft .head", "Add a limiter")
	b.sees(".draft", "main @ "+m.repo.Git("rev-parse", "--short=10", "HEAD"))
	b.sees(".draft", "But the tests are off.")
	equal(t, "what cuts it off", b.eval(`[...document.querySelectorAll(".draft, .draft *")].filter((e) => e.clientHeight && e.scrollHeight > e.clientHeight + 1).map((e) => e.className)`), "")

	must(m.launch(room.Launch{Seat: "held", Autonomy: rules.AutonomyReview}).Need(t.Context(), room.NeedRequest{Title: new("More"), Detail: new("a\nb\nc"), Defer: new("3d")}))(t)
	b.sees(".draft:last-child", "It goes on for 3 more lines")
	b.sees(".draft:last-child", "Deferral: 3d")
}

func TestATimelineOverDays(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	api, long := s.agent("api"), s.need("Migrate the database")
	s.claim(api, long)
	began := s.last().At
	for i := range 3 {
		s.pass(20 * time.Hour)
		web := s.agent(fmt.Sprint("web-", i))
		s.claim(web, s.need(fmt.Sprint("Day ", i)))
		s.pass(4 * time.Hour)
		s.done(web, "it", "main")
	}
	b.inZone("Asia/Kolkata")
	b.enter(s, "/timeline?span=8h")
	equal(t, "the bars", b.text(".stint text"), fmt.Sprintf("← #%s Migrate the database · 3d|#%d Day 2 · 4h", long, s.last().About()))
	b.sees("#track-api title", "claimed for 3d, from "+began.Time().In(time.FixedZone("", 19800)).Format("Jan 2, 2006, 3:04"))
	equal(t, "the ticks that are no clock times there", b.eval(`[...document.querySelectorAll("[data-at]")].map((tick) => tick.textContent).filter((at) => !/^\d+:30\s[AP]M$/.test(at))`), "")

	b.visit("/timeline?span=7d")
	equal(t, "the bars", b.eval(`[...document.querySelectorAll(".stint svg")].map((bar) => Math.round(parseFloat(bar.getAttribute("x"))) + "+" + Math.round(parseFloat(bar.getAttribute("width"))))`), "0+100,28+6,61+6,94+6")
	b.until(`/^\w{3} \d+, 5:30\s[AP]M$/.test(document.querySelector("[data-at]").textContent)`)
}

func TestPauseIsInReachAndStandingAllDownAsks(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	s.everyMatter(strings.Repeat("word ", 10))
	s.returning(strings.Repeat("long", 16))
	b.phone()
	b.enter(s, "/")
	for _, path := range []string{"/seats", "/waiting", "/"} {
		b.visit(path)
		equal(t, "whether Pause is on the first screen of "+path, b.eval(`document.querySelector("#pause-room").getBoundingClientRect().bottom < 100`), "true")
		equal(t, "the width of "+path, b.eval("document.documentElement.scrollWidth"), "375")
	}
	b.click("#pause-room summary")
	b.write("#pause-room textarea", "Stop\t"+kb.Enter)
	b.click("#stand-all-down summary")
	b.sees("#stand-all-down .sheet", "releases every claim")
	equal(t, "the newest post", s.last().Post.Verb, record.Pause)
	b.click("#stand-all-down button")
	b.sees("#toast", "You stood every seat down")
	equal(t, "what a seat still holds", len(s.seat("one").Holds), 0)
}

func TestASeatsPagesSayWhatItHas(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	request, need := s.returning("web"), s.need("Style the form")
	must(s.owner.Grant(ctx, room.GrantRequest{Handle: "web", Roles: &[]string{"frontend"}}))(t)
	must(s.owner.Rule(ctx, room.RuleRequest{Ruling: rules.Assign, Need: need, Seat: "web"}))(t)
	s.agent("api")
	b.enter(s, "/seats")
	equal(t, "its row", b.text("#seat-web .roles, #seat-web .holds"), "frontend Steward: owner|#"+string(need))
	b.visit("/seats/api")
	b.sees("#grant", "Cadencenot set")
	b.visit("/seats/web/consent?return=" + request)
	equal(t, "who asks", b.text("#asker dd"), "frontend|owner|#"+string(need)+" Style the form")
	equal(t, "the cadence", b.value("[name=cadence]:checked"), s.seat("web").Floor.Cadence)
	b.write("[name=reason]", "Not now\t"+kb.Enter)
	b.sees("#toast", "You denied a return of web")
	equal(t, "the reason", s.last().Words.Text, "Not now")
}

func TestThePageSpeaksInItsOwnWords(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	api, web := s.agent("api"), s.agent("web")
	need := s.inReview(api, "Add a limiter", "A bucket")
	must(web.Pause(ctx, room.PauseRequest{Direction: "Stop"}))(t)
	b.inZone("Asia/Tokyo")
	b.enter(s, "/")
	b.click("#pause-web [value=redirect]")
	b.sees("#pause-web .refusal", "Write the new direction")
	b.click("#review-" + string(need) + " [value=reject]")
	b.sees("#toast", "You sent #"+string(need)+" back.")
	b.sees("#seat-owner", "sent #"+string(need)+" back")

	ends := s.Now().Add(time.Hour)
	must(s.owner.Grant(ctx, room.GrantRequest{Handle: "api", Ends: ends}))(t)
	b.sees("#stream", "owner set the end of api to "+ends.Time().In(time.FixedZone("", 9*3600)).Format("Jan 2, 2006, 3:04"))
	s.pass(58 * time.Minute)
	check(t, s.Sweep(ctx))
	b.click("#closing-api .primary")
	b.sees("#toast", "api now ends")
	b.caughtUp(s)
	equal(t, "what is left of the record's words", b.eval(`document.body.innerText.match(/UTC|\dT\d\d:|ruled|extended|_/g)`), "null")

	b.visit("/needs/new?after=999")
	b.write("[name=title]", "Next"+kb.Enter)
	b.sees(".refusal", "no need")
	equal(t, "the refusal", b.text(".refusal"), "There is no need #999.")
}
