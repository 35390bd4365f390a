package mcp_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room"
)

func TestModernEraNeedsNoHandshake(t *testing.T) {
	c, err := mcptest.Spawn(newProject(t).server("--seat", "api"))
	must(t, err)
	hello, err := c.Discover()
	if err != nil || !strings.Contains(string(hello), "2026-07-28") || !strings.Contains(string(hello), "You owe your human") {
		t.Fatalf("%s, %v", hello, err)
	}
	if got := answer(t, c.Go("need", A{"title": "t"})); !strings.Contains(got, "You are api in room shop") {
		t.Errorf("the first result does not name the room: %s", got)
	}
	lacks(t, answer(t, c.Go("claim", nil)), "You are api")
	must(t, c.Close())
}

func TestArgumentsAsHostsSendThem(t *testing.T) {
	a := newProject(t).seat("api")
	first := mcptest.Seq(a.OK("need", A{"title": "first", "for": "", "to": "null", "after": nil, "priority": "", "edit": ""}, "ready: first"))
	second := mcptest.Seq(a.OK("need", A{"title": "second", "priority": "0", "review": "true", "after": "[" + first[1:] + "]", "files": "a.go, b/", "Tags": `["x"]`},
		"p0, waits on "+first))
	a.OK("ledger", A{"need": second}, "to be reviewed", "Files: a.go, b", "Tags: x")
	a.OK("need", A{"edit": second, "after": []any{}, "title": ""}, "ready, p0: second")
	a.Refused("need", A{"title": "t", "description": "d"}, "Did you mean `text`?")
	a.Refused("done", A{"where": "w"}, "`shipped` is required")
	a.Refused("need", A{"TITLE": strings.Repeat("x", 501)}, "the limit is 500")
	a.OK("claim", A{"need": json.Number(first[1:]), "wait": "1e9"}, "claimed "+first)
	a.Refused("done", A{"shipped": "s"}, "where") // outside git it has no default
}

func TestNullIsAWordWhereItCanBeMeant(t *testing.T) {
	a := newProject(t).seat("api")
	need := mcptest.Seq(a.OK("need", A{"title": "Handle a null pointer", "tags": []string{"null"}}))
	a.OK("need", A{"title": "Unrelated"})
	for _, filter := range []string{"query", "tag"} {
		lacks(t, a.OK("ledger", A{filter: "null"}, "null pointer"), "Unrelated")
		a.OK("ledger", A{filter: "null", "state": "ready", "page": "null"}, "null pointer", "Unrelated")
	}
	a.OK("post", A{"text": "null", "re": need})
	a.OK("need", A{"edit": need, "title": "null", "priority": 0}, "Handle a null pointer")
	a.OK("ledger", A{"need": need}, "> null")
	a.Refused("ledger", A{"holder": []string{"a", "b"}}, "`holder` takes one value")
}

func TestTenWaitingCallsDoNotDelayAnEleventh(t *testing.T) {
	p := newProject(t)
	a, chair := p.seat("api"), p.seat("lead", "--chair")
	var waits []*mcptest.Pending
	for range 5 {
		waits = append(waits, a.Go("read_since", A{"wait": 45}), a.Go("claim", A{"wait": 45}))
	}
	a.OK("status", A{"doing": "the eleventh"})
	if slices.ContainsFunc(waits, (*mcptest.Pending).Answered) {
		t.Fatal("a wait ended before the eleventh call was answered")
	}
	chair.OK("need", A{"title": "wake up"})
	// A host may have given up on any of the claims, so each hears of the need at once.
	start := time.Now()
	for i := 1; i < len(waits); i += 2 {
		if got := answer(t, waits[i]); !strings.Contains(got, "wake up") || time.Since(start) > room.MaxWait/2 {
			t.Fatalf("after %v a claim got:\n%s", time.Since(start), got)
		}
	}
	must(t, a.Close())
	for i := 0; i < len(waits); i += 2 {
		answer(t, waits[i])
	}
}

func TestPipedCallsRunInOrderAndAreAllAnswered(t *testing.T) {
	cmd := newProject(t).server("--seat", "api", "--autonomy", "run")
	input := "\uFEFF"
	for i, call := range []string{
		`"read_since","arguments":{"wait":45}`, `"need","arguments":{"title":"t"}`, `"claim","arguments":{"wait":45}`,
		`"post","arguments":{"text":"` + strings.Repeat("x", 2<<20) + `"}`, `"done","arguments":{"shipped":"s","where":"w"}`, `"claim","arguments":{"wait":45}`,
	} {
		input += fmt.Sprintf("\r\n"+`{"method":"tools/call","params":{"name":%s},"jsonrpc":"2.0","id":%d}`+"\r\n", call, i)
	}
	cmd.Stdin = strings.NewReader(strings.TrimSpace(input))
	out, err := cmd.Output()
	must(t, err)
	answers := slices.Sorted(strings.Lines(string(out))) // by id
	for i, want := range []string{"Status table", "#4 posted", "#5 claimed #4", "1 MiB", "#6 done #4", "Nothing to claim"} {
		if len(answers) != 6 || !strings.Contains(answers[i], want) {
			t.Fatalf("answer %d lacks %q:\n%s", i, want, out)
		}
	}
}

func TestRetryReturnsTheFirstReceipt(t *testing.T) {
	a := newProject(t).seat("api")
	a.OK("need", A{"title": "other", "priority": 4})
	for _, call := range []struct {
		tool string
		args A
	}{{"need", A{"title": "t"}}, {"claim", nil}, {"status", A{"doing": "d"}}, {"done", A{"shipped": "s", "where": "w"}}} {
		first := mcptest.Seq(a.OK(call.tool, call.args))
		begins(t, a.OK(call.tool, call.args, "nothing new was posted"), first+" ")
	}
}

func TestCancelledReadPassesNoPost(t *testing.T) {
	p := newProject(t)
	a, web := p.seat("api"), p.seat("web")
	waiting := a.Go("read_since", A{"wait": 45})
	must(t, waiting.Cancel())
	a.OK("ledger", nil)
	web.OK("post", A{"text": "first", "to": "api"})

	crossed := a.Go("read_since", nil) // the host gave up on it, but its answer was already on the way
	if got := answer(t, crossed); !strings.Contains(got, "> first") {
		t.Fatal(got)
	}
	a.OK("ledger", nil) // even a later call, which confirms the page, does not make it stick
	must(t, crossed.Cancel())
	a.OK("read_since", nil, "> first")
	a.OK("read_since", nil, "No news")

	must(t, a.Close())
	if _, err := waiting.Raw(); !errors.Is(err, mcptest.ErrClosed) {
		t.Errorf("the cancelled wait was answered: %v", err)
	}
}

func TestLastPageIsReadAgainOnlyAfterADeath(t *testing.T) {
	p := newProject(t)
	a := p.seat("api")
	p.seat("web").OK("post", A{"text": "the page", "to": "api"})
	a.OK("read_since", nil, "> the page")
	a.Kill()
	a = p.seat("api")
	a.OK("read_since", nil, "> the page")
	must(t, a.Close())
	p.seat("api").OK("read_since", nil, "No news")
}

func TestServerStartsWithoutAProjectAndNamesTheFix(t *testing.T) {
	p := newProject(t)
	for _, dir := range []string{p.home, filepath.VolumeName(p.home) + string(filepath.Separator)} {
		a := project{t, p.home, dir}.start("--seat", "api")
		for tool := range contract {
			a.Refused(tool, nil, "no project", "--room")
		}
		must(t, a.Close())
	}
	if made, _ := os.ReadDir(p.home); len(made) > 0 {
		t.Errorf("it made %v", made)
	}

	cmd := project{t, p.home, p.home}.server("--seat", "api")
	cmd.Env = append(cmd.Env, "CLAUDE_PROJECT_DIR="+p.dir)
	mcptest.Start(t, cmd).OK("need", A{"title": "found it"}, "room shop")
	p.start().OK("ledger", nil, "found it", "call join")
}

func TestServerStartsWithARefusedSeatAndNamesTheFix(t *testing.T) {
	p := newProject(t)
	must(t, p.seat("api").Close())
	_, err := p.owner().Revoke(t.Context(), "api")
	must(t, err)
	a := p.start("--seat", "api")
	a.Refused("claim", nil, "revoked", "your human")
	a.Refused("ledger", nil, "revoked")
	a.Refused("join", A{"handle": "api2"}, "revoked")
	a.OK("join", nil, "revoked")
	p.start("--seat", room.Owner).Refused("need", A{"title": "t"}, "reserved")
}

func TestSecondLaunchIsToldOfTheFirst(t *testing.T) {
	p := newProject(t)
	p.seat("api")
	p.start("--seat", "api").OK("read_since", nil, "session")
}
