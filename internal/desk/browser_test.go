package desk

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A project is a folder in which the real binary runs.
type project struct {
	t         *testing.T
	home, dir string
}

func newProject(t *testing.T) project { return project{t, t.TempDir(), t.TempDir()} }

func (p project) command(args ...string) *exec.Cmd {
	return testbin.Command(p.t, p.home, p.dir, args...)
}

func (p project) owner(args ...string) string {
	p.t.Helper()
	return strings.TrimSpace(string(must(p.command(append(args, "--as", "owner")...).Output())(p.t)))
}

func (p project) agent(flags ...string) *mcptest.Agent {
	return mcptest.Start(p.t, p.command(append([]string{"mcp"}, flags...)...))
}

type served struct {
	URL  string `json:"url"`
	Desk string `json:"desk"`
	kill func()
}

func (p project) serve(address string) (s served) {
	p.t.Helper()
	cmd := p.command("serve", "--json", "--listen", address)
	out := must(cmd.StdoutPipe())(p.t)
	check(p.t, cmd.Start())
	s.kill = func() {
		_ = cmd.Process.Kill() // it may have been killed already
		_ = cmd.Wait()
	}
	p.t.Cleanup(s.kill)
	check(p.t, json.NewDecoder(out).Decode(&s))
	return s
}

func TestADayAtTheDesk(t *testing.T) {
	t.Parallel()
	b, p := openTab(t), newProject(t)
	server := p.serve("127.0.0.1:0")
	b.follow(server.URL)
	b.sees("main", "dispatch desk")
	b.follow(server.Desk)
	b.until(`document.activeElement.textContent === "Sign in as owner"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#no-agents", "No agent has a seat yet")
	equal(t, "the address", serve.PrivateHost.ReplaceAllString(b.eval("location.href"), "127.0.0.1"), server.URL+"/")

	// A need is posted by keyboard alone. Its refusal keeps what was typed.
	b.do(chromedp.KeyEvent("n"))
	b.until(`document.activeElement.name === "title"`)
	b.do(chromedp.KeyEvent("Add a limiter\tTen a minute\t\t\t\t77" + kb.Enter))
	b.sees(".refusal", "There is no need #77")
	b.do(chromedp.KeyEvent(kb.Backspace + kb.Backspace + kb.Enter))
	b.sees("#description", "Ten a minute")
	b.sees("#toast", "You posted #3.")

	// Other processes' posts appear without a reload.
	b.visit("/")
	b.eval("window.sameDocument = true")
	api := p.agent("--seat", "api")
	api.OK("claim", nil, "Add a limiter")
	api.OK("status", mcptest.Args{"doing": "reading the handler"})
	b.sees("#seat-api", "reading the handler")
	b.sees("#column-held", "Add a limiter")
	b.sees("#stream", "reading the handler")

	// The server dies and comes back, and the page catches up with what it missed.
	b.write("#say textarea", "half a thought")
	server.kill()
	b.sees("#live", "Reconnecting")
	b.click("#say button")
	b.sees("#say .refusal", "did not answer")
	api.OK("status", mcptest.Args{"doing": "working in the dark"})
	p.serve(strings.TrimPrefix(server.URL, "http://"))
	b.sees("#seat-api", "working in the dark")
	b.sees("#live", "Live")
	b.click("#say button")
	b.sees(".lines", "half a thought")
	api.OK("read_since", nil, "half a thought")
	equal(t, "whether the page is the same", b.eval("window.sameDocument"), "true")

	// A pause, and its ruling.
	b.click("#seat-api .act a")
	b.until(`document.activeElement.id === "pause-words"`)
	b.do(chromedp.KeyEvent("Wait for the spec"))
	b.click("#pause button")
	b.sees("#pause-api", "Wait for the spec")
	b.until(`document.title.startsWith("(1) ")`)
	api.Refused("release", mcptest.Args{"why": "bored"}, "Wait for the spec")
	b.write("#pause-api textarea", "Per account, please")
	b.click("#pause-api [value=redirect]")
	b.gone("#pause-api")
	api.OK("read_since", nil, "Per account, please")

	// The whole room.
	b.visit("/")
	b.click("#pause-room summary")
	b.write("#pause-room textarea", "Main is broken")
	b.click("#pause-room button")
	b.sees("#room-pause", "Main is broken")
	api.Refused("release", mcptest.Args{"why": "bored"}, "Main is broken")
	b.click("#room-pause [value=back_to_work]")
	b.gone("#room-pause")

	// A draft is no post, and still appears by itself.
	api.OK("done", mcptest.Args{"shipped": "a token bucket", "where": "main"}, "NOT POSTED")
	b.sees(".matter.draft", "a token bucket")
	b.click(".matter.draft .primary")
	b.sees("#column-done", "Add a limiter")
	b.click("#need-3")
	b.sees("#posts", "approved by its human")
	b.until(`document.querySelectorAll(".seal.good").length === document.querySelectorAll(".post").length`)

	b.do(chromedp.KeyEvent("/bucket" + kb.Enter))
	b.sees("#hits", "a token bucket")
	b.visit("/seats/api")
	b.click("#revoke summary")
	b.click("#revoke button")
	b.sees(".lead", "revoked")
	api.Refused("claim", nil, "revoked")

	// Signed out from the terminal, the page says so; a fresh link leads back in.
	p.owner("desk", "--sign-out")
	b.sees("#live", "Signed out")
	b.signIn(p.owner("desk"))
	check(t, p.command("verify").Run())
}

func TestConsentAndACheckedInReturn(t *testing.T) {
	t.Parallel()
	b, p := openTab(t), newProject(t)
	b.inZone("Asia/Tokyo")
	b.signIn(p.serve("127.0.0.1:0").Desk)
	r := must(room.Open(room.Options{Home: p.home + "/.dispatch", Dir: p.dir}))(t)
	t.Cleanup(func() { check(t, r.Close()) })
	grant := func() string {
		seat := must(r.Profile(t.Context(), "web"))(t)
		return fmt.Sprintf("%v %s %s %s %s", seat.Roles, seat.Custody, seat.Floor.Autonomy, seat.Dials.Cadence, time.Until(seat.Ends.Time()).Round(time.Hour))
	}

	b.visit("/invite")
	b.write("[name=handle]", "Web\tfrontend, css")
	b.click("[value=checked-in]")
	b.click("[value=interject]")
	b.click("[value=scheduler]")
	b.do(chromedp.SetValue(chromedp.CSS("[name=ends]"), "7d"))
	b.click("#consent .primary")
	b.sees(".refusal", "can only be human")
	b.click("[value=human]")
	b.click("#consent .primary")
	b.sees("#secret", "with the code")
	first := p.agent()
	first.OK("join", mcptest.Args{"code": regexp.MustCompile(`\w{4}-\w{4}-\w{4}`).FindString(b.eval("document.body.innerText"))})
	equal(t, "the grant", grant(), "[frontend css] checked-in interject human 168h0m0s")
	first.Kill()

	b.visit("/")
	second := p.agent()
	second.Refused("join", mcptest.Args{"handle": "web"}, "approval")
	b.click(".matter.return [name=deny]")
	b.gone(".matter.return")
	second.Refused("join", mcptest.Args{"handle": "web"}, "approval")
	b.click(".matter.return .primary")
	b.gone(".matter.return")
	second.OK("join", mcptest.Args{"handle": "web"})
	second.Kill()

	// The next return needs another approval, given with a tighter dial.
	third := p.agent()
	third.Refused("join", mcptest.Args{"handle": "web"}, "approval")
	b.click(".matter.return a.button")
	b.sees("h1", "web asks to return")
	b.click("[value=review]")
	b.click("#consent .primary")
	b.sees("#toast", "web may return")
	third.OK("join", mcptest.Args{"handle": "web"})
	third.OK("status", mcptest.Args{"doing": "back"}, "NOT POSTED")
	equal(t, "the grant", grant(), "[frontend css] checked-in review human 168h0m0s")

	// An existing seat's end date is read in the browser's zone.
	b.visit("/seats/web/consent")
	b.click("[value=unattended]")
	year := time.Now().Year() + 2
	b.do(chromedp.SetValue(chromedp.CSS("[name=ends]"), "date"), chromedp.SetValue(chromedp.CSS("[name=date]"), fmt.Sprint(year, "-03-01T18:00")))
	b.click("#consent .primary")
	b.sees("#grant", "unattended")
	equal(t, "the end date", must(r.Profile(t.Context(), "web"))(t).Ends.String(), fmt.Sprint(year, "-03-01T09:00:00.000Z"))
	third.Kill()
	p.agent().OK("join", mcptest.Args{"handle": "web"})
}

func TestUpdatesLeaveThePersonAlone(t *testing.T) {
	t.Parallel()
	b, s, ctx := openTab(t), newStage(t), t.Context()
	api, web, docs, need := s.agent("api"), s.agent("web"), s.agent("docs"), s.need("Move me")
	for _, agent := range []*room.Caller{api, web} {
		must(agent.Pause(ctx, room.PauseRequest{Direction: "Stop"}))(t)
		s.pass(time.Second)
	}
	b.enter(s, "/")
	b.eval(`addEventListener("focusout", () => window.blurs++)`)
	focus := func() string {
		return b.eval(`[document.activeElement.closest("[id]").id, document.activeElement.selectionStart, window.blurs]`)
	}

	// Matters come and go above the one that is being answered.
	b.click("#pause-room summary")
	b.write("#pause-web textarea", "Use the design"+strings.Repeat(kb.ArrowLeft, 6))
	b.eval("window.blurs = 0")
	must(s.owner.Rule(ctx, room.RuleRequest{Ruling: rules.BackToWork, Seat: "api"}))(t)
	must(docs.Post(ctx, room.PostRequest{Text: "The disk is full", Panic: true}))(t)
	b.sees(".matter:first-child", "The disk is full")
	b.gone("#pause-api")
	equal(t, "the focus", focus(), "pause-web,8,0")
	equal(t, "whether the menu is open", b.eval(`document.querySelector("#pause-room").open`), "true")
	b.do(chromedp.KeyEvent("new "))

	// Someone else settles it: the words stay until they are cleared.
	must(s.owner.Rule(ctx, room.RuleRequest{Ruling: rules.BackToWork, Seat: "web"}))(t)
	b.until(`document.querySelector("#pause-web.settled")`)
	equal(t, "what was typed", b.value("#pause-web textarea"), "Use the new design")
	equal(t, "the focus", focus(), "pause-web,12,0")
	b.eval("document.activeElement.select()")
	b.do(chromedp.KeyEvent(kb.Backspace + kb.Escape))
	b.gone("#pause-web")
	b.click(".matter.panic button")
	b.sees("#waiting", "Nothing waits on you")

	// Rows change places around the one with the focus.
	b.do(chromedp.Focus(chromedp.CSS("#seat-api .act a")))
	b.eval("window.blurs = 0")
	for _, agent := range []*room.Caller{api, web, docs} {
		s.status(agent, "", "busy")
		b.until(`document.querySelector(".seats tbody tr").id === "seat-%s"`, agent.Handle())
	}
	equal(t, "the order", b.eval(`[...document.querySelectorAll(".seats tbody tr")].map((row) => row.id)`), "seat-docs,seat-web,seat-api,seat-owner")
	equal(t, "the focus", focus(), "seat-api,,0")

	// A card takes the focus along to its next column.
	b.do(chromedp.Focus(chromedp.CSS("#need-" + need)))
	s.claim(api, need)
	b.until(`document.activeElement.matches("#column-held #need-%s")`, need)

	// An open ruling and a half-made choice outlast news too.
	b.visit("/n/" + string(need))
	b.click("#ruling-assign summary")
	b.write("#ruling-assign [name=seat]", "web")
	s.status(api, "blocker", "Cannot go on")
	b.sees("#posts", "Cannot go on")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#ruling-assign .refusal", "Cannot go on")
	b.caughtUp(s)
	b.steady("#ruling-assign button")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees(".lead", "web")
	b.visit("/seats/api/consent")
	b.click("[value=session]")
	must(s.owner.Grant(ctx, room.GrantRequest{Handle: "api", Custody: rules.CustodyCheckedIn}))(t)
	b.caughtUp(s)
	equal(t, "the choice", b.value("[name=custody]:checked"), "session")
}

func TestMarkupShowsAsText(t *testing.T) {
	t.Parallel()
	const markup = `'"></title></textarea></svg><x-bad id=x>` + "\u202e" + `<img src=x onerror=alert(1)>`
	b, s, ctx := openTab(t), newStage(t), t.Context()
	b.signIn(s.link(room.Owner))
	needs := s.everyMatter(markup)
	board := s.As(rules.Board, record.ViaBoard)
	made := must(tasks.Change(ctx, board, tasks.Request{Op: tasks.CreateTask, By: markup, Fields: tasks.Fields{Title: new(markup), Assignee: new(markup), Status: new("in_progress")}}))(t)
	task := room.N(made.N)
	must(tasks.Change(ctx, board, tasks.Request{Op: tasks.AddArtifacts, ID: s.get(task).Need.ID, By: markup, Artifacts: []tasks.Artifact{
		{Type: "url", URL: "javascript:alert(1)", Label: markup}, {Type: "url", URL: markup, Label: "odd"}, {Type: "url", URL: "https://example.com/pull/1", Label: "sound"},
	}}))(t)
	clean := func(path string) {
		t.Helper()
		b.until(`document.querySelector("main").textContent.includes("<x-bad id=x>")`)
		equal(t, "markup on "+path, b.eval(`document.querySelectorAll('x-bad, main img, [onerror], [href^="javascript" i], [href*="Zgotmpl"]').length`), "0")
		equal(t, "whether "+path+" reorders text", b.eval(`document.body.textContent.includes("\u202e")`), "false")
	}
	b.sees("#stream", "attached")
	clean("the patched desk")
	for _, path := range []string{"/waiting", "/needs?state=all", "/stream", "/search?q=onerror", "/search?q=%3Cx-bad+id=x%3E", "/needs?tag=%3Cx-bad+id=x%3E", "/needs?view=tree", "/team",
		"/timeline", "/graph", "/seats", "/seats/one", "/n/" + string(needs[0]), "/n/" + string(needs[2]),
		"/n/" + string(needs[0]) + "/review", "/n/" + string(needs[0]) + "/edit", "/n/" + string(task)} {
		b.visit(path)
		clean(path)
	}
	equal(t, "the artifacts' links", b.eval(`[...document.querySelectorAll(".artifact a")].map((a) => a.href)`), "https://example.com/pull/1")
	b.sees("#posts", "javascript:alert(1)")
}

func TestAnotherSitesFormIsRefused(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	b.signIn(s.link(room.Owner))
	// Here the page even knows the private name and the form's token.
	form := `<form method="post" action="` + b.eval("location.origin") + `/needs"><input name="title" value="Forged"><input name="csrf" value="` + b.value("[name=csrf]") + `"><button>Go</button></form>`
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprint(w, form) // the click fails if this did
	}))
	defer other.Close()
	b.do(chromedp.Navigate(other.URL))
	b.do(chromedp.Click(chromedp.CSS("button")))
	b.sees("body", "another site's pages are refused")
	equal(t, "the newest post", s.last().Post.Verb, record.Seat)
}

func TestOtherLocalServersNeverGetTheSignIn(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), newStage(t)
	b.signIn(s.link(room.Owner))
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "got [%s%s]", r.Header.Get("Cookie"), r.Referer()) // the test fails if this did
	}))
	defer other.Close()
	for _, address := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		b.do(chromedp.Navigate(address))
		equal(t, "what "+address+" was sent", b.eval("document.body.innerText"), "got []")
	}
	// The address that the server prints still leads to the desk.
	b.follow(s.url + "/seats")
	b.sees("#live", "Live")
	equal(t, "the page", b.eval("location.pathname"), "/seats")
}
