package desk

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"dispatchroom/room"
	"dispatchroom/room/rules"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of every page, light, dark and at a phone's width")

// busy plays a morning's work, and returns the address of every page, by name.
func (s *stage) busy() map[string]string {
	t, ctx := s.t, s.t.Context()
	later := func(minutes int) { s.pass(time.Duration(minutes) * time.Minute) }
	chair := s.launch(room.Launch{Seat: "chair", Chair: true, Autonomy: rules.AutonomyRun})
	api, web, tests := s.agent("api", "backend"), s.agent("web", "frontend"), s.agent("tests", "qa")
	docs := s.launch(room.Launch{Seat: "docs", Roles: []string{"writing"}})
	need := func(title, role string, priority *int, after ...room.Ref) room.Ref {
		return s.post(room.NeedRequest{Title: &title, For: &role, Priority: priority, After: &after})
	}
	schema := need("Add the orders and payments tables", "backend", nil)
	cart := need("Keep the cart across sign-in", "frontend", nil)
	flaky := need("Fix the flaky inventory test", "qa", nil)
	limiter := s.post(room.NeedRequest{
		Title: new("Rate-limit the checkout endpoint"), For: new("backend"), Review: new(true), After: &[]room.Ref{schema},
		Files: &[]string{"api/checkout", "api/limits.go"}, Tags: &[]string{"launch"}, Item: new("SHOP-214"),
		Text: new("A retry storm from one client must not starve the others.\n\nAllow 10 requests a minute per account, and answer 429 with Retry-After."),
	})
	hooks := need("Verify payment webhooks", "backend", new(1), schema)
	form := need("Build the address form", "frontend", nil, cart)
	guide := need("Write the refunds guide", "writing", nil)
	load := need("Load-test checkout at 500 orders a minute", "qa", nil)
	receipts := need("Email a receipt after payment", "backend", nil, hooks)
	whole := need("End-to-end test of a purchase", "qa", nil, form, receipts, limiter)
	need("Release 1.4", "", new(0), whole, load, guide)
	need("Compress product images", "frontend", nil)

	s.claim(api, schema)
	later(6)
	s.claim(web, cart)
	later(14)
	s.claim(tests, flaky)
	later(35)
	s.done(api, "Tables and a reversible migration", "branch api/orders")
	s.claim(api, limiter)
	later(21)
	s.status(api, "finding", "The proxy hides client addresses, so the limit is per account")
	s.done(tests, "The test no longer depends on map order", "branch tests/inventory")
	later(9)
	s.claim(tests, load)
	s.status(tests, "blocker", "Staging has no payment sandbox")
	later(16)
	must(s.owner.Post(ctx, room.PostRequest{Re: load, Text: "The sandbox keys are in the vault now."}))(t)
	must(chair.Post(ctx, room.PostRequest{Re: limiter, Text: "Per account is right. Keep the window in config."}))(t)
	s.done(web, "The guest cart merges on sign-in", "branch web/cart")
	s.claim(web, form)
	s.claim(docs, guide)
	later(18)
	s.status(tests, "", "Sandbox is up, ramping to 200 orders a minute")
	later(24)
	s.done(api, "Token bucket per account, with Retry-After", "https://git.example.com/shop/pull/88")
	s.claim(api, hooks)
	later(11)
	must(web.Pause(ctx, room.PauseRequest{Direction: "Hold on, the design for this form changed this morning."}))(t)
	must(chair.Post(ctx, room.PostRequest{Text: "Payments first today: #" + string(hooks) + " holds up the release."}))(t)
	later(8)
	s.status(docs, "", "Proofreading the partial refunds section")
	s.done(docs, "Refunds guide, with three worked examples", "docs/refunds.md")
	later(4)
	s.status(api, "", "Checking signatures against the sandbox's test events")
	later(2)
	s.status(tests, "", "p99 is 180 ms at 500 orders a minute")
	return map[string]string{
		"desk": "/", "waiting": "/waiting", "needs": "/needs", "new": "/needs/new", "thread": "/n/" + string(limiter), "post": "/n/1",
		"stream": "/stream", "search": "/search?q=account", "timeline": "/timeline", "graph": "/graph", "around": "/graph?need=" + string(hooks),
		"seats": "/seats", "seat": "/seats/api", "consent": "/seats/docs/consent", "invite": "/invite",
		"edit": "/n/" + string(limiter) + "/edit", "review": "/n/" + string(limiter) + "/review", "log": "/n/" + string(limiter) + "/log", "plan": "/plan", "team": "/team",
	}
}

// Every page fits a desktop and a phone without sideways scrolling, and names each of its controls.
// With -screenshots it also takes the pictures, of which docs/desk.png is team-desk-light.png.
func TestEveryPageFits(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	shoot := func(name string) {
		if *screenshots != "" {
			check(t, os.WriteFile(filepath.Join(*screenshots, name+".png"), must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))(t), 0o644))
		}
	}
	b.follow(s.url)
	shoot("door")
	b.signIn(s.link(room.Owner))
	screens := []struct {
		name, scheme  string
		width, height int64
	}{{"phone", "light", 375, 1500}, {"light", "light", 1440, 1080}, {"dark", "dark", 1440, 1080}}
	if *screenshots == "" {
		screens = screens[:2]
	}
	look := func(scene string, pages map[string]string) {
		for name, path := range pages {
			b.visit(path)
			equal(t, path+": controls without a name", b.eval(`[...document.querySelectorAll("a, button, summary, input:not([type=hidden], :disabled), select, textarea")]
				.filter((c) => !(c.ariaLabel || c.labels?.length || c.textContent.trim())).map((c) => c.outerHTML)`), "")
			slices.Reverse(screens) // which spares one change of size
			for _, view := range screens {
				b.do(chromedp.EmulateViewport(view.width, view.height))
				if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
					t.Errorf("%s scrolls sideways on %s", path, view.name)
				}
				equal(t, path+": boxes too narrow to write in on "+view.name,
					b.eval(`[...document.querySelectorAll("textarea")].filter((box) => box.checkVisibility() && box.offsetWidth < 80).map((box) => box.ariaLabel)`), "")
				b.prefer(view.scheme)
				shoot(scene + "-" + name + "-" + view.name)
			}
		}
	}
	look("empty", map[string]string{"desk": "/", "needs": "/needs", "team": "/team", "timeline": "/timeline", "graph": "/graph"})
	look("busy", s.busy())
	request := s.returning("a-seat-with-a-very-long-handle-that-has-to-wrap-somewhere")
	s.everyMatter("Loremipsumdolorsitametconsecteturadipiscingelitseddoeiusmodtemporincididuntutlabore")
	must(s.owner.Approve(t.Context(), room.ApproveRequest{Handle: "back", Request: s.returning("back")}))(t)
	must(s.owner.Invite(t.Context(), room.InviteRequest{Handle: "a-newcomer-with-a-handle-that-is-nearly-as-long", Roles: []string{"qa"}, Chair: true}))(t)
	look("crowded", map[string]string{"waiting": "/waiting", "seats": "/seats", "team": "/team", "seat": "/seats/a-seat-with-a-very-long-handle-that-has-to-wrap-somewhere"})
	must(s.owner.Pause(t.Context(), room.PauseRequest{All: true, Direction: "Stop: main is broken."}))(t)
	look("paused", map[string]string{
		"desk": "/", "return": "/seats/a-seat-with-a-very-long-handle-that-has-to-wrap-somewhere/consent?return=" + request,
	})
	b.visit("/seats/api")
	b.click("#code button")
	b.sees("#secret", "with the code")
	shoot("code")

	team := newTeam(t)
	pages := team.afternoon()
	b.enter(team.stage, "/")
	if *screenshots != "" {
		look("away", map[string]string{"desk": "/"})
	}
	b.click("#away header a")
	b.gone("#away")
	for name, path := range pages {
		team.checks("checkout/address")
		look("team", map[string]string{name: path})
	}
	b.visit(pages["tree"])
	b.click("#tick-all")
	b.write("#do", "Defer\t3d")
	team.post(room.NeedRequest{Edit: "checkout/images", Priority: new(1)})
	b.click("#bulk button")
	b.sees(".refusal", "Priority: P1")
	shoot("stale")
	b.visit("/plan")
	b.eval(fmt.Sprintf(`document.querySelector("#plan").value = %q`, checkoutPlan+"  - {key: audit, title: Audit the payment logs, for: security, after: [pay]}\n"))
	b.click("#show-preview")
	b.sees("#preview", "1 new")
	shoot("preview")

	s = newStage(t)
	pages = s.backlog(200)
	b.enter(s, "/")
	look("backlog", pages)
}

// everyMatter leaves one of each thing that can wait on a person, but a return, with words in every field.
func (s *stage) everyMatter(words string) (needs []room.Ref) {
	t, ctx := s.t, s.t.Context()
	need := func(review bool, after ...room.Ref) room.Ref {
		title := words + string(rune('a'+len(needs)))
		needs = append(needs, s.post(room.NeedRequest{Title: &title, Text: &words, Detail: &words, Tags: &[]string{words[:40]}, Item: new(words[:40]), Review: &review, After: &after}))
		return needs[len(needs)-1]
	}
	inv := must(s.owner.Invite(ctx, room.InviteRequest{Handle: "brief", For: room.Span(10 * time.Hour)}))(t)
	must(s.connect().Join(ctx, room.JoinRequest{Code: inv.Code}))(t)
	s.pass(9 * time.Hour)
	one, two, held := s.agent("one"), s.agent("two"), s.launch(room.Launch{Seat: "held", Autonomy: rules.AutonomyReview})
	s.claim(one, need(true))
	s.done(one, words, words)
	s.claim(one, need(false))
	s.status(one, "blocker", words)
	s.status(two, "question", words)
	s.claim(two, need(false))
	must(s.owner.Pause(ctx, room.PauseRequest{Seat: "two", Direction: words}))(t)
	dropped := need(false)
	need(false, dropped)
	must(s.owner.Rule(ctx, room.RuleRequest{Ruling: rules.Invalidated, Need: dropped, Text: words}))(t)
	must(held.Need(ctx, room.NeedRequest{Title: &words, Text: &words, Detail: &words, Files: &[]string{words}}))(t)
	must(one.Post(ctx, room.PostRequest{Text: words, For: rules.ChairRole}))(t)
	must(one.Post(ctx, room.PostRequest{Text: words, Summary: words, Panic: true}))(t)
	return needs
}
