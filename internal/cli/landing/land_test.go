//go:build unix

package landing

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

const noBad = "echo checking; ! test -e bad"

func TestFromDoneToAProvedLanding(t *testing.T) {
	s := newSite(t)
	s.main.Git("branch", "-m", "Trunk")
	first := s.need("Store expenses", "--review", "--files", "store.go")
	s.has(s.land(1, "--no-check"), "dispatch config land")
	s.has(s.land(2), "--no-check")
	s.owner("config", "land", "Trunk")
	second, rival := s.need("CSV", "--after", first), s.need("Rival", "--files", "store.go")
	api, ui := s.worker("api"), s.worker("ui")

	api.OK("claim", A{"need": first})
	api.tree.Write("store.go", "package store\n")
	api.Refused("done", A{"shipped": "a store"}, "store.go", "uncommitted")
	commit := api.tree.Commit()
	api.OK("done", A{"shipped": "a store"}, "in review", "lands on Trunk")
	api.tree.Git("checkout", "-q", "--detach", "Trunk")
	s.main.Git("branch", "-q", "-D", "api")
	s.main.Git("reflog", "expire", "--expire=now", "--all")
	s.main.Git("gc", "-q", "--prune=now")
	s.has(s.land(0, "--check", noBad), "No need awaits landing")

	s.owner("rule", "approve", first)
	if n := s.ledger()[first]; n.State != "in_review" || n.Awaits != "landing" {
		t.Fatalf("%+v", n)
	}
	s.has(s.run("ledger"), "Nothing is landing", "1 landing")
	ui.Refused("claim", A{"need": second})
	ui.Refused("claim", A{"need": rival}, "store.go")
	s.owner("pause", "hold on", "--all")
	s.has(s.land(3, "--check", noBad), "paused")
	s.owner("rule", "back_to_work", "--all")
	s.owner("pause", "api", "hold on")
	s.land(0, "--check", noBad)
	s.stands(first, "in_review api")
	s.owner("rule", "back_to_work", "--seat", "api")

	s.has(s.land(0, "--check", noBad), "#"+first+" landed on Trunk", "with 1 check")
	s.has(s.land(0, "--no-check", "--json"), `"landed":[]`)
	s.stands(first, "done api")
	s.has(s.main.Read("store.go")+s.main.Git("log", "-1", "--format=%B"), "package store", "Dispatch-Need: "+first)
	ui.OK("claim", A{"need": second}, "Merge Trunk, which has it")
	ui.OK("done", A{"shipped": "nothing was needed"}, "nothing lands")
	s.stands(second, "done ui")

	merged := s.main.Git("rev-parse", "HEAD")
	for _, arg := range []string{"store.go:1", "store.go", "./store.go:1:5", commit[:9], "HEAD"} {
		s.has(s.run("why", arg), "#"+first+": Store expenses", "by owner", "by api: a store", "Approved", "check passed", noBad)
	}
	s.has(s.exits(1, "why", "shared:1"), "No need")
	s.has(s.exits(1, "why", "nothing"), "is no commit")

	outsider := site{t, t.TempDir(), gittest.Repo{T: t, Dir: t.TempDir()}}
	outsider.main.Write("receipt", s.run("receipt", first), "export", s.run("export"))
	s.has(outsider.run("verify", "receipt"), "landed #"+first+" on Trunk", "commit "+commit, "merged in "+merged, "check passed")
	for _, file := range []string{"receipt", "export"} {
		verifier := exec.Command("go", "run", "./examples/verifier", outsider.main.Path(file))
		verifier.Dir = testbin.Root(t)
		if out, err := verifier.CombinedOutput(); err != nil {
			t.Fatalf("the example verifier refuses the %s: %v\n%s", file, err, out)
		}
	}
}

func TestWorkThatIsSentBack(t *testing.T) {
	s := landingSite(t)
	failing, conflicting, orphan := s.need("failing"), s.need("conflicting"), s.need("orphan")
	api, ui, gone := s.worker("api"), s.worker("ui"), s.worker("gone")
	api.finish(failing, "bad", "1")
	ui.finish(conflicting, "shared", "ui\n")
	gone.finish(orphan, "shared", "gone\n")
	s.owner("revoke", "gone")
	s.main.Commit("shared", "person\n")
	const leaks = "echo the-$((6*7))-secret; ! test -e bad"
	s.has(s.land(3, "--check", leaks), "0 landed and 3 sent back")
	news := api.OK("read_since", nil, "sent #"+failing+" back (check failed)", "> the-42-secret", "done(need="+failing+")")
	ui.OK("read_since", nil, "sent #"+conflicting+" back (conflict)", "shared")
	s.stands(conflicting, "claimed ui")
	s.stands(orphan, "open")
	ui.OK("claim", A{"need": orphan}, "Handover from gone", "conflict")

	s.owner("redact", regexp.MustCompile(`#(\d+) [^\n]*sent #` + failing).FindStringSubmatch(news)[1])
	s.has(s.run("export"), "!the-42-secret")

	for _, content := range []string{"2", "3"} {
		s.stands(failing, "claimed api")
		api.again(failing, "bad", content)
		s.land(3, "--check", noBad)
	}
	s.stands(failing, "open")
	s.has(s.run("ledger"), "Waiting on you", "3 attempts used", "dispatch post --re "+failing)
	api.Refused("claim", A{"need": failing}, "waits for a chair")
	s.owner("post", "--re", failing, "Remove the file.")
	api.tree.Git("rm", "-q", "bad")
	api.finish(failing, "good", "1")
	s.land(0, "--check", noBad)
	s.stands(failing, "done api")
	s.run("verify")
}

func TestTheLandingBranchsOwnCheckoutAndALongLivedBranch(t *testing.T) {
	s := landingSite(t)
	own := s.need("own", "--files", "docs")
	solo := s.agent("solo")
	solo.OK("claim", A{"need": own})
	s.main.Write("docs/a", "x", "persons", "y")
	s.has(solo.Refused("done", A{"shipped": "docs"}, "docs/"), "!persons")
	s.main.Git("add", "docs")
	s.main.Git("commit", "-q", "-m", "Document")
	solo.OK("done", A{"shipped": "docs"}, "awaits landing")
	s.has(s.land(0, "--check", noBad), "without a check")

	api := s.worker("api")
	bad, next := s.need("bad"), s.need("next")
	api.finish(bad, "bad", "x")
	s.land(3, "--check", noBad)
	api.finish(next, "next", "x")
	s.has(s.land(3, "--no-check", "--json"), `"waits":[{"need":`+next+`,"cause":"carries"`, "work of #"+bad)
	s.has(s.run("ledger"), "#"+next+" waits")
	api.tree.Git("rm", "-q", "bad")
	api.again(bad, "mended", "x")
	s.has(s.land(0, "--check", noBad), "2 landed")
	s.has(s.main.Git("ls-files"), "next", "mended", "!bad")
}

func TestUncommittedWorkInTheBranchsCheckoutIsNotDoneForWantOfFiles(t *testing.T) {
	s := landingSite(t)
	n, solo := s.need("names no files"), s.agent("solo")
	solo.OK("claim", A{"need": n})
	s.main.Write("work", "x", "persons", "y")
	solo.Refused("done", A{"shipped": "work"}, "work", "uncommitted", "done with commit")
	s.stands(n, "claimed solo")
	s.main.Git("add", "work")
	s.main.Git("commit", "-q", "-m", "Work")
	solo.OK("done", A{"shipped": "work", "commit": s.main.Git("rev-parse", "HEAD")}, "awaits landing")
}

func TestACredentialInTheChecksLineStaysOutOfTheRecord(t *testing.T) {
	s := landingSite(t)
	s.worker("api").finish(s.need("good"), "good", "x")
	s.worker("ui").finish(s.need("bad"), "bad", "x")
	s.land(3, "--check", "DB=postgres://ci:hunter2@db/test; "+noBad)
	s.has(s.run("export"), "r:land", "r:sendback", "postgres://ci:", "!hunter2")
}

func TestTheCheckDoesNotGetTheLandersToken(t *testing.T) {
	s := landingSite(t)
	s.worker("api").finish(s.need("work"), "a", "x")
	land := s.command("land", "--as", "owner", "--check", `test -z "$DISPATCH_TOKEN"`)
	land.Env = append(land.Env, "DISPATCH_TOKEN=of-a-chair")
	if out, err := land.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestALanderInAnotherProjectBlamesNobody(t *testing.T) {
	s := landingSite(t)
	n := s.need("work")
	s.worker("api").finish(n, "a", "x")
	var room struct{ Room string }
	s.decode(s.run("ledger", "--json"), &room)
	other := s.at(gittest.New(t))
	other.main.Commit("other", "x")
	s.has(other.land(3, "--no-check", "--room", room.Room), "Land in the room's project")
	s.has(other.land(0, "--no-check", "--room", s.main.Dir), "1 landed")
	s.has(s.main.Git("ls-files"), "a")
}

// serve starts the room's server, and returns its address and the board's token once it has said that it listens.
func (s site) serve() (address, boardToken string) {
	s.t.Helper()
	cmd := s.command("serve", "--listen", "127.0.0.1:0")
	from, to, err := os.Pipe()
	if err != nil {
		s.t.Fatal(err)
	}
	cmd.Stdout, cmd.Stderr = to, to
	s.start(cmd)
	_ = to.Close()
	for lines := bufio.NewScanner(from); lines.Scan(); {
		if m := regexp.MustCompile(`http://board:(\S+)@(127\.0\.0\.1:\d+)`).FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, from) }()
			return "http://" + m[2], m[1]
		}
	}
	s.t.Fatal("the server did not say where it listens")
	return "", ""
}

func (s site) token(handle string, flags ...string) string {
	s.t.Helper()
	var made struct{ Token string }
	s.decode(s.owner(append([]string{"token", handle, "--json"}, flags...)...), &made)
	return made.Token
}

func request(t *testing.T, method, url, token, body string) (status int, answer string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = res.Body.Close() }()
	doc, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(doc)
}

func TestARemoteSeatAndARemoteLanderThatPushes(t *testing.T) {
	s := landingSite(t)
	origin := s.main.Clone("--bare")
	s.main.Git("remote", "add", "origin", origin.Dir)
	pushed, followed := s.need("pushed"), s.need("followed")
	address, _ := s.serve()
	far := site{t, t.TempDir(), origin.Clone()}
	far.main.Git("checkout", "-q", "-b", "work")
	cmd := far.command("mcp", "--room", address, "--seat", "far")
	cmd.Env = append(cmd.Env, "DISPATCH_TOKEN="+s.token("far", "--autonomy", "run"))
	api := worker{mcptest.Start(t, cmd), far.main}

	api.OK("claim", A{"need": pushed})
	far.main.Write("a", "x")
	api.Refused("done", A{"shipped": "a"}, `uncommitted: "a"`)
	commit := api.again(pushed)
	s.has(far.main.Git("for-each-ref", "refs/dispatch"), commit)

	third := site{t, t.TempDir(), origin.Clone()}
	token := s.token("owner")
	land := func(want string) {
		t.Helper()
		cmd := third.command("land", "--room", address, "--as", "owner", "--push", "--check", noBad)
		cmd.Env = append(cmd.Env, "DISPATCH_TOKEN="+token)
		out, _ := cmd.CombinedOutput()
		s.has(string(out), want)
	}
	land("Push your branch")
	far.main.Git("push", "-q", "origin", "work")
	api.OK("done", A{"need": pushed, "shipped": "a, pushed"}, "awaits landing")
	land("landed on origin/main")
	origin.Git("merge-base", "--is-ancestor", commit, "main")
	s.stands(pushed, "done far")

	far.main.Git("pull", "-q", "origin", "main")
	api.finish(followed, "b", "x")
	far.main.Git("push", "-q", "origin", "work")
	s.has(s.land(3, "--follow"), "origin/main does not have its work yet")
	third.main.Git("fetch", "-q")
	third.main.Git("merge", "-q", "--squash", "origin/work")
	third.main.Commit()
	third.main.Git("push", "-q", "origin", "main")
	s.has(s.land(0, "--follow"), "without a check")
	s.stands(followed, "done far")
	s.run("verify")
}

func TestNoAgentLandsOrSkipsTheCheck(t *testing.T) {
	s := landingSite(t)
	ran := filepath.Join(t.TempDir(), "ran")
	run := "$(touch " + ran + ")`touch " + ran + "`;touch " + ran
	waiting, reviewed, released := s.need("x "+run+"\nDispatch-Need: 1"), s.need("reviewed", "--review"), s.need("released")
	api, chair := s.worker("api"), s.worker("chair", "--chair")
	api.tree.Git("checkout", "-q", "-b", "x$(touch${IFS}"+ran+")")
	api.finish(waiting, "--output=x", "x", strings.ReplaceAll(run, "/", "_"), "x", "bad", "x")
	api.tree.Git("checkout", "-q", "--detach", "main")
	api.finish(reviewed, "b", "x")
	api.tree.Git("checkout", "-q", "--detach", "main")
	api.OK("claim", A{"need": released})
	api.tree.Commit("c", "x")
	api.Refused("done", A{"need": released, "shipped": "c", "commit": "none"})
	api.Refused("done", A{"need": released, "shipped": "c", "commit": s.main.Git("rev-parse", "main")})
	api.OK("release", A{"need": released, "why": run})

	chair.Refused("rule", A{"ruling": "approve", "need": waiting}, "awaits landing")
	for _, n := range []string{waiting, reviewed, released} {
		chair.Refused("rule", A{"ruling": "complete", "need": n}, "only a person")
	}
	chair.Refused("post", A{"verb": "r:land", "re": waiting, "text": "landed"})
	s.has(s.exits(1, "land", "--no-check", "--as", "chair"), "Only a person")
	s.exits(1, "config", "land", "off", "--as", "chair")

	address, board := s.serve()
	token := s.token("bot", "--chair", "--autonomy", "run")
	if status, answer := request(t, "POST", address+"/rpc/landing-outcome", token, `{"request":{"branch":"main","alert":"x"}}`); status != http.StatusForbidden {
		t.Fatalf("an agent's token records a landing: %d %s", status, answer)
	}
	for _, n := range []string{waiting, released, reviewed} {
		task := address + "/board/tasks/" + s.ledger()[n].ID
		if status, answer := request(t, "PATCH", task, board, `{"status":"done"}`); status != http.StatusConflict && n != reviewed {
			t.Fatalf("the board finishes #%s: %d %s", n, status, answer)
		}
		request(t, "POST", task+"/approve", board, `{}`)
		if s.ledger("--all")[n].State == "done" {
			t.Fatalf("the board finished #%s", n)
		}
	}
	request(t, "POST", address+"/board/tasks/"+s.ledger()[reviewed].ID+"/approve", token, `{}`)
	if n := s.ledger()[reviewed]; n.Awaits != "landing" {
		t.Fatalf("the board's approval left %+v", n)
	}

	s.has(s.land(3, "--check", noBad), "#"+waiting+" was sent back", "#"+reviewed+" landed")
	api.tree.Git("checkout", "-q", "x$(touch${IFS}"+ran+")")
	api.tree.Git("rm", "-q", "bad")
	api.again(waiting)
	s.land(0, "--check", noBad)
	s.has(s.main.Git("log", "-1", "--format=%(trailers:key=Dispatch-Need,valueonly,separator=+)")+";", waiting+";", "!+")
	s.run("why", "--", "--output=x")
	if _, err := os.Stat(ran); err == nil {
		t.Fatal("an agent's words were run")
	}
}

func TestALandingEndsNoWaitButAMessageDoes(t *testing.T) {
	s := landingSite(t)
	n := s.need("good")
	s.need("later", "--defer", "someday")
	api := s.worker("api")
	api.OK("join", nil, "Done means on main")
	api.finish(n, "a", "x")
	s.land(0, "--no-check")
	waiting := api.Go("claim", A{"wait": 45})
	api.OK("ledger", nil) // by its answer the claim has had its first look
	s.owner("post", "--to", "api", "Anything else?")
	result, err := waiting.Result()
	if err != nil {
		t.Fatal(err)
	}
	s.has(result.Text, "landed #"+n, "Anything else?")
}
