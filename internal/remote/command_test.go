package remote_test

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// follow starts a command, and returns a function that waits for a line of its output.
func follow(t *testing.T, cmd *exec.Cmd) func(want string) {
	lines := bufio.NewScanner(must(cmd.StdoutPipe())(t))
	cmd.Stderr = cmd.Stdout
	must(0, cmd.Start())(t)
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	return func(want string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), want) {
				return
			}
		}
		t.Fatalf("%v ended without %q", cmd.Args, want)
	}
}

func TestEverydayCommandsAgainstAURL(t *testing.T) {
	testbin.Slow(t)
	s := newSite(t, "test")
	server := s.serve()
	laptop, box := newMachine(t, server.url+"/"), newMachine(t, server.url)
	has(t, laptop.run(1, "ledger"), "no credential", "DISPATCH_TOKEN")
	has(t, laptop.run(0, "doctor"), "its server answers")
	laptop.env, box.env = []string{"DISPATCH_TOKEN=" + s.token("owner")}, []string{"DISPATCH_TOKEN=" + s.token("api") + "\r\n"}
	watch := follow(t, box.command("watch"))

	has(t, box.run(3, "inbox", "--seat", "api"), "nothing new")
	n := mcptest.Seq(laptop.run(0, "need", "Add a limiter", "--as", "owner"))
	watch("Add a limiter")
	box.run(0, "inbox", "--seat", "api", "--wait", "1m")
	has(t, box.run(0, "claim", "--as", "api"), "claimed "+n)
	box.run(0, "release", "--why", "Not yet", "--as", "api")
	box.run(0, "claim", n, "--as", "api")
	box.run(0, "status", "Which store?", "--note", "question", "--as", "api")
	has(t, laptop.run(0, "ledger"), "Which store?", "Add a limiter")
	laptop.run(0, "pause", "api", "Hold on", "--as", "owner")
	has(t, box.run(1, "done", "--shipped", "it", "--where", "here", "--as", "api"), "paused")
	box.run(1, "rule", "back_to_work", "--seat", "api", "--as", "api")
	has(t, box.run(1, "rule", "back_to_work", "--seat", "api", "--as", "owner"), "that of api")
	has(t, laptop.run(1, "post", "Forged", "--as", "api"), "that of owner")
	laptop.run(0, "rule", "back_to_work", "--seat", "api", "--as", "owner")
	box.run(0, "done", "--shipped", "A bucket", "--where", "limit.go", "--as", "api")
	has(t, laptop.run(1, "export"), "dispatch serve")
	for _, p := range s.posts() {
		if p.Seat == "api" && p.Via != record.ViaCLI {
			t.Errorf("#%d came via %s", p.Seq, p.Via)
		}
	}
	for _, args := range [][]string{{"log", "--json"}, {"show", n, "--json"}, {"search", "bucket"}} {
		here := must(testbin.Command(t, s.home, s.home, append(args, "--room", "test")...).Output())(t)
		_, want, _ := strings.Cut(string(here), `"work"`) // what comes before has the time of asking
		if there := laptop.run(0, args...); !strings.HasSuffix(there, want) || want == "" && there != string(here) {
			t.Errorf("%v differs:\n%s\n%s", args, here, there)
		}
	}

	server.kill()
	s.serve("--listen", strings.TrimPrefix(server.url, "http://"))
	s.say("all", "After the restart")
	watch("After the restart")
	laptop.run(0, "revoke", "api", "--as", "owner")
	watch("was revoked")
	box.run(1, "inbox", "--seat", "api")
}

func TestAStewardGovernsFromAnotherMachine(t *testing.T) {
	s := newSite(t, "test")
	url := s.serve().url
	laptop, box := newMachine(t, url), newMachine(t, url)
	must(s.owner.Invite(t.Context(), room.InviteRequest{Handle: "lead", Person: true}))(t)
	laptop.env = []string{"DISPATCH_TOKEN=" + s.token("lead")}
	code := regexp.MustCompile(`\w{4}-\w{4}-\w{4}`).FindString(laptop.run(0, "invite", "web", "--as", "lead"))
	a := box.agent()
	a.OK("join", A{"code": code})
	box.run(1, "extend", "web", "--as", "web")
	box.run(1, "invite", "friend", "--as", "web")
	must(0, a.Close())(t)

	laptop.run(0, "custody", "web", "checked-in", "--as", "lead")
	laptop.run(0, "extend", "web", "--for", "3d", "--as", "lead")
	a = box.agent()
	a.Refused("join", A{"handle": "web"})
	has(t, laptop.run(0, "ledger"), "dispatch approve web", "127.0.0.1")
	laptop.run(0, "approve", "web", "--as", "lead")
	a.OK("join", A{"handle": "web"}, "checked-in")
	s.token("api")
	laptop.run(1, "revoke", "api", "--as", "lead")
}

func TestWakeAndHooksUseTheStandingKey(t *testing.T) {
	testbin.Slow(t)
	s := newSite(t, "test")
	m := newMachine(t, s.serve().url)
	hook := func() string {
		cmd := m.command("hook", "claude-code", "start")
		cmd.Stdin = strings.NewReader("{}")
		return string(must(cmd.Output())(t))
	}
	if out := hook(); out != "" {
		t.Errorf("with no seat the hook says %q", out)
	}
	a := m.agent()
	a.OK("join", A{"code": s.code("api", "unattended")})
	must(0, a.Close())(t)
	has(t, hook(), "api")
	has(t, m.run(1, "post", "Hello", "--as", "api"), "only reads")

	await := follow(t, m.command("wake", "--seat", "api", "--", testbin.Path(t), "ledger"))
	await("waiting for news")
	a = m.agent("--seat", "api")
	a.OK("join", nil) // which replaces the key under it
	must(0, a.Close())(t)
	s.need("Add a limiter")
	await("Add a limiter")
}

func TestAddressesThatWouldLeakAreRefused(t *testing.T) {
	reached := false
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true }))
	defer elsewhere.Close()
	redirects := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirects.Close()
	for url, want := range map[string]string{
		redirects.URL: "no room's server",
		strings.Replace(redirects.URL, "http://", "https://", 1):            "plain http",
		strings.Replace(redirects.URL, "http://", "http://api:hunter2@", 1): "DISPATCH_TOKEN",
		redirects.URL + "?token=hunter2":                                    "malformed",
	} {
		m := newMachine(t, url)
		m.env = []string{"DISPATCH_TOKEN=dr_api_hunter2"}
		if out := m.run(1, "ledger"); !strings.Contains(out, want) || strings.Contains(out, "hunter2") {
			t.Errorf("%s: %s", url, out)
		}
	}
	if reached {
		t.Error("a redirect was followed")
	}
}
