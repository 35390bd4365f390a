package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

// lockRoom takes the room's write lock, as a long import would.
func (p project) lockRoom() *flock.Flock {
	p.t.Helper()
	files, err := filepath.Glob(filepath.Join(p.home, ".dispatch", "rooms", "*", "write.lock"))
	must(p.t, err)
	lock := flock.New(files[0])
	must(p.t, lock.Lock())
	return lock
}

func TestWriteThatWaitsForTheLockHoldsUpNoReadAndCanBeCancelled(t *testing.T) {
	p := newProject(t)
	a := p.seat("api")
	p.run("post", "the news", "--to", "api", "--as", "owner")
	lock := p.lockRoom()
	unwanted := a.Go("need", A{"title": "unwanted"})
	first, second := a.Go("need", A{"title": "first"}), a.Go("need", A{"title": "second"})

	_, err := a.Request("tools/list", nil).Raw()
	must(t, err)
	a.OK("ledger", nil)
	a.OK("read_since", nil, "> the news")
	must(t, unwanted.Cancel())
	_, err = a.Request("ping", nil).Raw()
	must(t, err)
	if unwanted.Answered() || first.Answered() {
		t.Fatal("the other calls were answered only after a write had given up")
	}

	must(t, lock.Unlock())
	begins(t, answer(t, first), "#5 posted")
	begins(t, answer(t, second), "#6 posted")
	lacks(t, p.run("log"), "unwanted")
}

// cancelling makes a call as OpenCode does, which cancels each one after reading its answer.
func cancelling(t *testing.T, a *mcptest.Agent, tool string, args A) string {
	t.Helper()
	call := a.Go(tool, args)
	result := answer(t, call)
	must(t, call.Cancel())
	return result
}

func TestHostThatCancelsEveryAnsweredCall(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	a := p.start("--seat", "api")
	cancelling(t, a, "join", nil)
	for _, words := range []string{"one", "two", "three"} {
		p.run("post", words, "--to", "api", "--as", "owner")
		if page := cancelling(t, a, "read_since", nil); strings.Count(page, "\n> ") != 1 || !strings.Contains(page, "> "+words) {
			t.Fatalf("after %q:\n%s", words, page)
		}
	}
	start := time.Now()
	if page := cancelling(t, a, "read_since", A{"wait": 1}); !strings.Contains(page, "No news") || time.Since(start) < time.Second {
		t.Errorf("a wait returned after %v:\n%s", time.Since(start), page)
	}
}

func TestBatchOfProtocol20250326(t *testing.T) {
	cmd := newProject(t).server("--seat", "api")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
[{"jsonrpc":"2.0","method":"notifications/initialized"},` +
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"need","arguments":{"title":"In a batch"}}},` +
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"claim"}}]`)
	out, err := cmd.Output()
	must(t, err)
	hello, batch, _ := strings.Cut(string(out), "\n")
	var answers []mcptest.Message
	must(t, json.Unmarshal([]byte(batch), &answers))
	if !strings.Contains(hello, "2025-03-26") || len(answers) != 2 || !strings.Contains(string(answers[1].Result), "claimed #4 In a batch") {
		t.Errorf("%s", out)
	}
}

func fileURI(dir string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
	return uri.String()
}

func rootsOf(dirs ...string) A {
	roots := []A{}
	for _, dir := range dirs {
		roots = append(roots, A{"uri": fileURI(dir)})
	}
	return A{"roots": roots}
}

// A rootsHost has started the server outside any project, and offers roots.
type rootsHost struct {
	*mcptest.Client
	t      *testing.T
	modern bool
}

func (p project) rootsHost(modern bool) rootsHost {
	c, err := mcptest.Spawn(project{p.t, p.home, p.home}.server("--seat", "api", "--autonomy", "run"))
	must(p.t, err)
	p.t.Cleanup(c.Kill)
	if !modern {
		_, err = c.Request("initialize", A{"protocolVersion": "2025-11-25", "capabilities": A{"roots": A{}}, "clientInfo": A{"name": "test", "version": "1"}}).Raw()
		must(p.t, err)
	}
	return rootsHost{c, p.t, modern}
}

func (h rootsHost) params(tool string, args A) A {
	params := A{"name": tool, "arguments": args}
	if h.modern {
		params["_meta"] = A{"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": A{"roots": A{}}}
	}
	return params
}

// call makes a call that must ask for the roots, and answers that in the way of the host's era.
func (h rootsHost) call(tool string, args, roots A) mcptest.Result {
	h.t.Helper()
	params := h.params(tool, args)
	pending := h.Request("tools/call", params)
	if h.modern {
		raw, err := pending.Raw()
		must(h.t, err)
		var asked struct {
			InputRequests map[string]struct{ Method string }
		}
		must(h.t, json.Unmarshal(raw, &asked))
		if asked.InputRequests["roots"].Method != "roots/list" {
			h.t.Fatalf("the roots were not asked for: %s", raw)
		}
		params["inputResponses"] = A{"roots": roots}
		pending = h.Request("tools/call", params)
	} else {
		h.reply("result", roots)
	}
	result, err := pending.Result()
	must(h.t, err)
	return result
}

func (h rootsHost) reply(member string, value A) {
	h.t.Helper()
	select {
	case request := <-h.Stray:
		if request.Method != "roots/list" {
			h.t.Fatalf("the server sent %+v", request)
		}
		must(h.t, json.NewEncoder(h).Encode(A{"jsonrpc": "2.0", "id": request.ID, member: value}))
	case <-time.After(mcptest.Patience):
		h.t.Fatal("the roots were not asked for")
	}
}

func TestProjectIsFoundAmongTheHostsRoots(t *testing.T) {
	testbin.Slow(t)
	for _, modern := range []bool{false, true} {
		t.Run(fmt.Sprint("modern=", modern), func(t *testing.T) {
			p := newProject(t)
			tree := p.worktree("café#1")
			inner := filepath.Join(tree.dir, "my src")
			must(t, os.Mkdir(inner, 0o777))
			h := p.rootsHost(modern)

			for want, roots := range map[string]A{
				"no project": rootsOf(),
				"--room":     {"roots": []A{{"uri": "https://example.com" + p.dir}, {"uri": "file://elsewhere" + p.dir}, {"uri": "file://"}}},
				"has 2 open": rootsOf(p.dir, t.TempDir()),
			} {
				if got := h.call("need", A{"title": "lost"}, roots); !got.IsError || !strings.Contains(got.Text, want) {
					t.Errorf("with the roots %v: %s", roots, got.Text)
				}
			}
			if made, _ := os.ReadDir(p.home); len(made) > 0 {
				t.Errorf("it made %v", made)
			}

			found := h.call("need", A{"title": "found it"}, rootsOf(p.home, inner, tree.dir, filepath.Join(p.dir, "gone")))
			if !strings.Contains(found.Text, "You are api in room shop") {
				t.Fatal(found.Text)
			}
			answer(t, h.Request("tools/call", h.params("claim", A{}))) // and it asks no more
			if log := p.run("export"); !strings.Contains(log, "found it") || !strings.Contains(log, "café#1") {
				t.Errorf("the project's room lacks the need, or its branch:\n%s", log)
			}
		})
	}
}

func TestHostThatFailsToListItsRootsGetsTheUsualRefusal(t *testing.T) {
	h := newProject(t).rootsHost(false)
	call := h.Go("ledger", nil)
	h.reply("error", A{"code": -32601, "message": "Method not found"})
	got, err := call.Result()
	if err != nil || !got.IsError || !strings.Contains(got.Text, "no project") || len(h.Stray) > 0 {
		t.Errorf("%+v, %v, and %d other lines", got, err, len(h.Stray))
	}
}
