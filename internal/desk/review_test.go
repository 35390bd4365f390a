package desk

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/gittest"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestAReviewShowsTheChangeAndTheCheck(t *testing.T) {
	t.Parallel()
	const markup = `</td></pre><x-bad id=x>`
	b, m := openTab(t), newTeam(t)
	need := m.post(room.NeedRequest{Title: new("Add a limiter"), Review: new(true)})
	m.start("agent-1", need)
	m.finish(need, "First try", "api/limit.js", limiter)
	m.rule(rules.Approve, need)
	m.sendBack(need, "\x1b[31m1 failing\x1b[0m "+markup)
	m.repo.Commit("elsewhere.txt", "Another need's work\n")
	m.finish(need, "Second try "+markup, "<x-bad id=x>.js", markup+"\u202e\n", "logo.png", "\x00\x01", "README.md", "# Store\n")
	m.prints(need, "\x1b[1mreading\x1b[0m "+markup+"\n")

	b.enter(m.stage, "/")
	b.click(".matter.review .change")
	b.sees("#verdict", "Second try "+markup)
	equal(t, "the files", b.text(".file summary"), "<x-bad id=x>.jsnew+1 −0|README.md+1 −1|api/limit.jsnew+10 −0|logo.pngnewbinary or huge, not shown")
	equal(t, "the first lines", b.text(".file:nth-of-type(-n+2) :is(.add, .del) td:last-child"), markup+"⟨U+202E⟩|# Shop|# Store")
	b.sees("#checks", "npm test")
	equal(t, "the check's output", b.text("#checks .output"), "1 failing "+markup)
	equal(t, "whether the buttons are beside the change", b.eval(`document.querySelector("#verdict .primary").getBoundingClientRect().left > document.querySelector("#diff").getBoundingClientRect().right`), "true")
	b.gone("x-bad")
	b.click("#verdict [value=approve]")
	b.sees(".lead", "Nothing is landing it")
	b.gone("#verdict [value=approve]")

	// Once it has landed, the change is still its own.
	m.land(need)
	b.sees("#checks", "check passed")
	b.sees("#totals", "4 files")
	b.visit("/n/" + string(need) + "/log")
	equal(t, "the log", b.text("#log"), "reading "+markup)
	b.gone("x-bad")
}

func TestTheChangeAndTheLogAreOnlyTheNeeds(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	need, other := m.need("Add a limiter"), m.need("Something else")
	page, c := "/n/"+string(need), m.signIn(room.Owner)
	c.get(page+"/review").is(t, http.StatusOK, "No commit was reported")
	m.start("agent-1", need)
	c.get(page+"/review").is(t, http.StatusOK, "No commit of this need&#39;s own")
	m.finish(need, "It", "a.txt", strings.Repeat("a long file\n", 2000), "b.txt", "the end\n")
	m.prints(other, "the other's output\n")
	c.get(page+"/review").is(t, http.StatusOK, "The rest is left out", "file=a.txt", "the end")
	equal(t, "the lines of one file alone", strings.Count(c.get(page+"/review?file=a.txt").lacks(t, "the end").body, "a long file"), 2000)
	for _, file := range []string{"README.md", "../README.md", "*", "."} {
		c.get(page+"/review?file="+file).is(t, http.StatusOK, "no part of this change").lacks(t, "# Shop", "the end")
	}
	c.get(page+"/log?from=../"+string(other)).is(t, http.StatusOK, "No log here")
	c.get("/n/1/log").is(t, http.StatusNotFound, "not a need")

	m.start("agent-2", other)
	for _, commit := range []string{"main", strings.Repeat("a", 40)} {
		m.as("agent-2", record.Status, other, record.Args{Commit: commit}, record.Words{Doing: "at " + commit})
		c.get("/n/"+string(other)+"/review").is(t, http.StatusOK, "does not have this commit")
	}

	// A long log comes in stretches, which together are all of it.
	var output strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&output, "line %05d.\n", i)
	}
	m.prints(need, output.String())
	c.get(page+"/log").is(t, http.StatusOK, "line 19999.", "Earlier").lacks(t, "line 00000.")
	equal(t, "the lines of all stretches", len(c.follow(page+"/log?from=0", `line \d{5}\.`)), 20_000)

	// Another person sees the change, and no log of the owner's agents.
	must(m.owner.Invite(t.Context(), room.InviteRequest{Handle: "ops", Person: true, Chair: true}))(t)
	ops := m.signIn("ops")
	ops.get(page+"/review").is(t, http.StatusOK, "the end")
	ops.get(page+"/log").is(t, http.StatusForbidden).lacks(t, "line 19999")
	c.get("/team").is(t, http.StatusOK, "the other&#39;s output")
	ops.get("/team").is(t, http.StatusOK, "Something else").lacks(t, "s output")

	opts := m.opts
	opts.Dir = t.TempDir()
	elsewhere := must(room.Open(opts))(t)
	t.Cleanup(func() { check(t, elsewhere.Close()) })
	c.url = m.serve(elsewhere)
	c.get(page+"/review").is(t, http.StatusOK, "This server has no repository")
}

func TestWhatKeepsWorkFromLandingWaitsOnYou(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	need, c := m.need("Add a limiter"), m.signIn(room.Owner)
	m.start("agent-1", need)
	for i := range rules.DefaultAttempts {
		m.finish(need, fmt.Sprint("Try ", i), "limit.js", fmt.Sprint(i))
		c.get("/").is(t, http.StatusOK, "1 need waiting to land, and nothing is landing it", `class="tag landing"`)
		m.sendBack(need, failingTest)
	}
	for _, path := range []string{"/", "/n/" + string(need)} {
		c.get(path).is(t, http.StatusOK, "has used its 3 attempts", "expected 200 to equal 429", "Try again")
	}
	c.submit("/post", "re", string(need), "text", "Count from zero").is(t, http.StatusOK, "Nothing waits on you")
	equal(t, "whether it is ready again", m.get(need).Need.Ready(), true)

	api, loose := m.agent("api"), m.post(room.NeedRequest{Title: new("Loose ends"), Review: new(true)})
	m.claim(api, loose)
	m.repo.Write("forgotten.txt", "x")
	m.done(api, "It", "")
	for _, path := range []string{"/", "/n/" + string(loose), "/n/" + string(loose) + "/review"} {
		c.get(path).is(t, http.StatusOK, "left 1 path uncommitted")
	}
}

func TestTheReportComesFirstAfterTimeAway(t *testing.T) {
	t.Parallel()
	b, m := openTab(t), newTeam(t)
	b.enter(m.stage, "/")
	b.gone("#away")
	m.afternoon()
	m.ran("agent-1", "checkout/schema", 1, -1)
	// The page has stayed open, and its updates are no sign of anybody.
	b.sees("#home section:first-child", "While you were away")
	b.sees("#away .spent", "$7.52 spent, and 1 run of unknown cost")
	b.sees("#away dl", "Keep the cart across sign-in")
	m.checks("checkout/address")
	b.visit("/team")
	b.sees("#agent-agent-3", "12 of 14 events verified")
	b.sees("#queue", "Build the address formIts check is running.")
	b.visit("/")
	b.click("#away header a")
	b.gone("#away")
	b.visit("/")
	b.gone("#away")

	m.pass(2 * time.Hour)
	m.land("checkout/address")
	b.sees("#away .figures", "1 landed")
}

// The agent prints as the test lets it, by making files.
const slowAgent = `await() { until [ -e "$1" ]; do sleep 0.1; done; }
echo "first line"; await "$1/go-on"
echo "second line"; await "$1/finish"
echo limited >limit.txt
"$2" done --shipped "A limiter" --as "$DISPATCH_SEAT"`

func TestARealRunIsWatched(t *testing.T) {
	t.Parallel()
	b, repo, signals := openTab(t), gittest.New(t), t.TempDir()
	repo.Commit("README.md", "# Shop\n")
	p := project{t, t.TempDir(), repo.Dir}
	p.owner("need", "Add a limiter")
	b.signIn(p.serve("127.0.0.1:0").Desk)
	b.visit("/team")
	b.sees("#agents", "No agent is at work")

	run := p.command("run", "--as", "owner", "--yes", "--agents", "1", "--check", "test -e limit.txt", "--", "sh", "-c", slowAgent, "sh", signals, p.command().Path)
	run.Stdout, run.Stderr = t.Output(), t.Output()
	check(t, run.Start())
	t.Cleanup(func() { _ = run.Process.Kill() }) // it has ended, unless the test failed
	b.sees(".agent", "Add a limiter")
	b.sees(".agent .tail", "first line")
	b.click(".agent .tail")
	b.sees("#log", "first line")
	check(t, os.WriteFile(filepath.Join(signals, "go-on"), nil, 0o600))
	b.sees("#log", "second line")
	check(t, os.WriteFile(filepath.Join(signals, "finish"), nil, 0o600))
	check(t, run.Wait())
	b.visit("/team")
	b.sees("#report", "1 landed")
	b.sees("#report .spent", "Unknown cost")
	b.click(`#report [href$="/review"]`)
	b.sees("#diff .add", "limited")
	b.sees("#checks", "test -e limit.txt")
}
