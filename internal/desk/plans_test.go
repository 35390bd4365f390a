package desk

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dispatchroom/internal/desk/views"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// choose returns the keys that pick one of the changes to several needs.
func choose(name string) string {
	return kb.Home + strings.Repeat(kb.ArrowDown, 1+slices.IndexFunc(changesOfSeveral, func(c change) bool { return c.Name == name }))
}

func TestAChairWorksByKeyboardAtPhoneWidth(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	s.agent("api", "backend")
	first, epic, need := s.need("First"), s.need("Payments"), s.need("Add a limitr")
	b.phone()
	b.inZone("Asia/Tokyo")
	b.enter(s, "/")
	page := "/n/" + string(need)
	b.visit(page)

	b.do(chromedp.KeyEvent("e"))
	b.until(`document.activeElement.name === "title"`)
	b.do(chromedp.KeyEvent(kb.End + kb.Backspace + "er\tTen a *minute*\tbackend\tapi\tP0\t" + string(first) + "\t" + string(epic) + "\t\tlaunch, api\tSHOP-1\tapi/limits.go\t "))
	b.press("#need-form summary", kb.Enter+"\tAll of it")
	b.press("#need-form .primary", kb.Enter)
	b.sees("#description em", "minute")
	w := s.get(need)
	n := w.Need
	equal(t, "the need", fmt.Sprintln(n.Title, n.For, n.To, n.Priority, n.After, n.Parent, n.Tags, n.Item, n.Files, n.Review, w.Detail),
		fmt.Sprintln("Add a limiter backend api 0", "["+first+"]", epic, "[launch api] SHOP-1 [api/limits.go] true All of it"))

	act := func(fold, keys, toast string) {
		t.Helper()
		b.press(fold+" summary", kb.Enter+"\t"+keys)
		b.sees("#toast", toast)
		b.caughtUp(s)
		equal(t, "whether the page scrolls sideways", b.eval("document.documentElement.scrollWidth > innerWidth"), "false")
	}
	year := time.Now().Year() + 1
	act("#defer", fmt.Sprint(year, "-03-01", kb.Enter), "You edited")
	equal(t, "the deferral", s.get(need).Need.Defer.String()[11:], "15:00:00.000Z")
	b.sees(".lead", fmt.Sprint("until Mar 1, ", year, ", 12:00"))
	act("#defer", "now"+kb.Enter, "You edited")
	b.sees(".lead .tag", "waiting")
	act("#ruling-complete", "\t"+kb.Enter, "You closed")
	act("#ruling-reopen", "\t"+kb.Enter, "You reopened")

	b.visit("/n/" + string(first))
	act("#ruling-assign", "api"+kb.Enter, "You assigned #"+string(first)+" to api")
	act("#ruling-release", "\t"+kb.Enter, "You released")
	act("#work", kb.Enter, "You claimed")
	act("#work", "Did it\tmain\t\t"+kb.Enter, "You finished")
	act("#ruling-dispute", "\tIt is wrong\t"+kb.Enter, "You disputed")

	// From the list.
	b.visit("/needs?parent=" + string(epic))
	b.press("#row-"+string(need)+" input", " c"+choose("add-tags")+"\turgent"+kb.Enter)
	b.sees("#toast", "You edited")
	equal(t, "the tags", fmt.Sprint(s.get(need).Need.Tags), "[launch api urgent]")

	b.visit("/seats/api")
	b.press("#pause-words", "Wait\t"+kb.Enter)
	b.press("#pause-api summary", kb.Enter+"\t"+kb.Enter)
	b.sees("#toast", "You stood api down")
	b.press("#token summary", kb.Enter+"\t"+kb.Enter)
	b.sees("h1", "The token for api")
	equal(t, "whose the token is", must(s.Authenticate(t.Context(), b.text("#secret")))(t).Handle, "api")
	b.visit("/seats/api")
	act("#revoke", kb.Enter, "You revoked api")
}

func TestDoneWorkIsRelabelledAndItsDisputeEdited(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	api, c := s.agent("api"), s.signIn(room.Owner)
	need := s.post(room.NeedRequest{Title: new("Add a limiter"), Text: new("Ten a minute"), Tags: &[]string{"api"}})
	s.claim(api, need)
	s.done(api, "It", "main")
	edit := "/n/" + string(need) + "/edit"
	c.get(edit).is(t, http.StatusOK, `name="tags"`, `name="item"`).lacks(t, `name="title"`)
	c.submit(edit, "tags", " api ", "item", "SHOP-1").is(t, http.StatusOK)
	equal(t, "what the edit set", fmt.Sprint(s.last().Post.Args.Set), "[item]")
	c.submit(edit, "title", "Another").is(t, http.StatusConflict, "is done, and that is final. You can dispute it")

	c.submit("/rule", "ruling", rules.Dispute, "need", string(need), "text", "It lets eleven through").is(t, http.StatusOK)
	edit = "/n/" + string(room.N(s.last().Seq)) + "/edit"
	c.get(edit).is(t, http.StatusOK, "through</textarea>").lacks(t, "Ten a minute")
}

func TestPostsAreAddressedStruckAndRedacted(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.agent("api")
	c := s.signIn(room.Owner)
	c.submit("/post", "text", "Every change has a test", "to", "canon").is(t, http.StatusOK)
	equal(t, "the canon", len(must(s.Orientation(t.Context()))(t).Canon), 1)
	c.submit("/post", "text", "The password is hunter2", "to", "api", "kind", "whisper", "panic", "1").is(t, http.StatusOK)
	whisper := s.last()
	equal(t, "the post", fmt.Sprintln(whisper.Post.Kind, whisper.Post.To, whisper.Post.Panic), "whisper api true\n")
	page := "/n/" + string(room.N(whisper.Seq))
	c.get(page).is(t, http.StatusOK, `value="strike"`, page+"/redact")
	c.submit("/post", "re", string(room.N(whisper.Seq)), "verb", "strike").is(t, http.StatusOK)
	c.submit(page+"/redact").is(t, http.StatusOK)
	c.get(page).is(t, http.StatusOK, "signed, redacted").lacks(t, "hunter2", `value="strike"`, page+"/redact")
	c.submit("/seats/extend", "ends", "365d").is(t, http.StatusOK)
	equal(t, "whether api was extended", s.seat("api").Ends.Sub(s.Now()) > 364*day, true)
	c.submit("/seats/nobody/token").is(t, http.StatusNotFound)
}

func TestClosingWhatOthersWaitForWarnsAndCanBeMended(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	s.agent("api")
	old, fresh := s.need("The old schema"), s.need("The new schema")
	one, two := s.need("Orders", old), s.need("Payments", old)
	c := s.signIn(room.Owner)
	c.submit("/needs/change", "need", string(old), "do", rules.Invalidated).is(t, http.StatusConflict, fmt.Sprintf("would leave #%s, #%s stuck", one, two))

	b.enter(s, "/n/"+string(old))
	b.click("#ruling-invalidated summary")
	equal(t, "the warning", b.text("#ruling-invalidated .caution li"), fmt.Sprintf("#%s Orders|#%s Payments", one, two))
	b.click("#ruling-invalidated [name=strand]")
	b.click("#ruling-invalidated button")
	b.sees(".lead", "as invalidated")

	b.visit("/n/" + string(one))
	b.gone("#ruling-assign")
	b.click(".matter.stuck .primary")
	b.sees(".lead .tag", "ready")
	b.visit("/needs?state=stuck")
	b.click("#tick-all")
	b.write("#do", "Assign\tapi"+kb.Enter)
	b.sees("#toast", "Still stuck: #"+string(two))
	b.visit("/")
	b.write("#stuck-"+string(two)+" [name=instead]", string(fresh)+kb.Enter)
	b.sees("#waiting", "Nothing waits on you")
	equal(t, "what it waits for", fmt.Sprint(s.get(two).Need.Waits), "["+string(fresh)+"]")
}

func TestTheGraphShowsWhatHoldsANeedUp(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	first := s.need("A")
	second := s.need("B", first)
	s.need("C", first, second)
	b.enter(s, "/")
	edges := func(want string) {
		t.Helper()
		b.until(`[...document.querySelectorAll(".graph path")].map((p) => p.id.slice(5) + (getComputedStyle(p).strokeDasharray === "none" ? "" : " dashed")).join() === %q`, want)
	}
	b.visit("/graph")
	edges("3-4,4-5")
	s.rule(rules.Complete, second)
	edges("3-4 dashed,3-5,4-5 dashed")

	must(s.owner.Plan(t.Context(), room.PlanRequest{Plan: checkoutPlan}))(t)
	for query, want := range map[string]int{"plan=checkout": 13, "parent=checkout/pay": 4, "tag=WEB": 4, "tag=web&parent=checkout/cart": 3} {
		b.visit("/graph?" + query)
		equal(t, "the needs of "+query, b.eval(`document.querySelectorAll(".graph .card").length`), fmt.Sprint(want))
	}
	// A child waits for what its epic does.
	g := must(views.ReadGraph(t.Context(), s.Room, views.Scope{Plan: "checkout"}))(t)
	equal(t, "the links of a child", fmt.Sprint(g.Links[s.get("checkout/limit").Need.N]), fmt.Sprintf("[{%d unmet}]", s.get("checkout/schema").Need.N))
}

func TestAnImportedBacklog(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	pages := s.backlog(1700)
	s.pass(8 * day)
	fresh := s.post(room.NeedRequest{Title: new("New work"), Text: new("Like #275"), After: &[]room.Ref{s.need("Groundwork")}})
	b.enter(s, pages["thread"])
	b.sees("#description", "#275")
	equal(t, "the links in imported words", b.text("#description a, #posts .words a"), "")
	equal(t, "its Markdown", b.text("#description h4, #description strong"), "Steps|Settings")
	b.visit("/n/" + string(fresh))
	equal(t, "the links in the room's own words", b.text("#description a"), "#275")
	b.visit("/graph")
	b.sees("#node-"+string(fresh)+`[y="6"]`, "New work")

	// Each count is the length of the list that it leads to.
	listed := func(req room.LedgerRequest) string {
		req.PageSize = -1
		return count(len(must(s.Ledger(t.Context(), req))(t).Needs))
	}
	b.visit("/needs")
	equal(t, "the count of aging needs", b.text(`[href*="state=aging"] .count`), listed(room.LedgerRequest{State: "aging"}))
	b.click("#filter-1 summary")
	equal(t, "the count of a tag", b.text(`[href$="tag=billing"] .count`), listed(room.LedgerRequest{Tag: "billing"}))
	b.click(`[href$="tag=billing"]`)
	b.sees("#filter-1 summary", "Tag: billing")
	equal(t, "the count of ready ones", b.text(`[href*="state=ready"] .count`), listed(room.LedgerRequest{Tag: "billing", State: "ready"}))
	equal(t, "the count of a priority", b.text(`[href*="priority=0"] .count`), listed(room.LedgerRequest{Tag: "billing", Priority: new(0)}))

	b.visit("/needs?view=tree&state=all")
	equal(t, "the looks of P0, P1, P3 and P4", b.eval(`new Set([0, 1, 3, 4].map((p) => getComputedStyle(document.querySelector(".p" + p))).map((c) => c.color + c.boxShadow)).size`), "4")
	equal(t, "the first epic", b.text(".rows li:first-child .need bdi, .rows li:first-child .progress"), "Release 2.0|1 of 9")
	equal(t, "its child", b.eval(`document.querySelector(".rows li:nth-child(2)").className`), "depth1")

	// Fifty at once, all or none.
	b.visit("/needs?state=ready&tag=ops")
	b.do(chromedp.KeyEvent("ac" + choose("defer") + "\tlater" + kb.Enter))
	b.sees(".refusal", "no date or duration")
	b.sees("#ticked", "50 ticked")
	b.replace("[name=value]", "someday"+kb.Enter)
	b.sees("#toast", "You changed 50 needs")
	b.sees(`[href*="state=deferred"]`, "50")
	b.gone("[name=need]:checked")
}

func TestAPlanIsPostedAsPreviewed(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	b.enter(s, "/")
	paste := func(plan string) {
		b.eval(fmt.Sprintf(`document.querySelector("#plan").select(), document.execCommand("insertText", false, %q)`, plan))
	}
	b.visit("/plan")
	paste("name: shop\nneeds:\n  - {key: a, title: A, after: [z]}\n")
	b.click("#show-preview")
	b.sees(".refusal", "Line 3 of the plan")
	paste("\n" + checkoutPlan)
	b.click("#show-preview")
	b.sees("#preview", "13 new")
	b.sees("#preview dl", "schema → hooks → receipts → e2e")

	// Neither other words nor another room than those of the preview are posted.
	paste(strings.Replace(checkoutPlan, "Payments", "Paying", 1))
	b.click("#post-plan")
	b.sees("#preview .refusal", "You have changed the plan")
	equal(t, "the number of needs", must(s.Info(t.Context()))(t).Tally.Total(), 0)
	must(s.owner.Plan(t.Context(), room.PlanRequest{Plan: checkoutPlan}))(t)
	b.click("#post-plan")
	b.sees("#preview .refusal", "The plan checkout has changed")
	b.sees("#preview", "1 changed")
	b.click("#post-plan")
	b.sees("#toast", "You posted the plan checkout")
	equal(t, "the epics", b.text(".parent .need bdi, .parent .progress"), "The cart|0 of 3|Paying|0 of 4")
	b.visit("/plan")
	equal(t, "the next form", b.value("#plan"), "")
}

func TestANeedThatNobodyCanClaimHasACaution(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	s.agent("api", "backend")
	s.agent("web", "frontend")
	b.enter(s, "/")
	for keys, want := range map[string]string{
		"One\t\tfrontend\tapi": "api lacks the role frontend, so nobody can claim it until its seat or its role is changed.",
		"Two\t\t\tapii":        "No seat apii has joined",
	} {
		b.visit("/needs/new")
		b.write("[name=title]", keys+kb.Enter)
		b.sees("#caution", want)
		b.sees("#toast", want)
	}
}

func TestASearchHitLeadsToItsPost(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	need, api := s.need("The long thread"), s.agent("api")
	for i := range 130 {
		must(api.Post(t.Context(), room.PostRequest{Re: need, Text: fmt.Sprint("Remark ", i, map[int]string{45: " on the needle"}[i])}))(t)
	}
	b.enter(s, "/")
	b.do(chromedp.KeyEvent("/needle" + kb.Enter))
	b.click("#hits .need")
	b.sees(".post.found", "Remark 45 on the needle")
	b.until(`(({ top, bottom }) => top > 50 && bottom < innerHeight)(document.querySelector(".found").getBoundingClientRect())`)
	b.click("#on")
	b.sees("#posts", "Remark 0")
}
