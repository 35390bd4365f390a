package remote_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/seats"
)

// statusOf posts an empty request with no credential.
func statusOf(t *testing.T, url string) int {
	res, err := http.Post(url, "application/json", strings.NewReader(`{"request":{}}`))
	must(0, err)(t)
	must(0, res.Body.Close())(t)
	return res.StatusCode
}

func TestOnlyAnAgentsTokenOpensMCP(t *testing.T) {
	s := newSite(t, "test")
	url, replaced := s.serve().url, s.token("api")
	api := &host{url: url, token: s.token("api")}
	for token, want := range map[string]int{
		"": 401, replaced: 401, "dr_api_0": 401, "dr_nobody_0": 401, "drc_" + seats.NewSecret(): 401, s.token("owner"): 403, api.token: 200,
	} {
		if status, body, err := (&host{url: url, token: token}).send(t.Context(), A{"id": 1, "method": "tools/list"}); status != want {
			t.Errorf("%.12s: status %d, want %d: %s %v", token, status, want, body, err)
		}
	}
	for _, path := range []string{"/rpc/ledger", "/rpc/log", "/rpc/leave", "/rpc/unknown"} {
		if status := statusOf(t, url+path); status != http.StatusUnauthorized {
			t.Errorf("%s without a credential: %d", path, status)
		}
	}
	_, board, _ := (&host{url: url, token: api.token, query: "?tools=board"}).send(t.Context(), A{"id": 1, "method": "tools/list"})
	has(t, string(board), "board_create_task")
	ok(t, api, "join", nil, "You are api")
	expect(t, true, api, "join", A{"handle": "owner"})
	expect(t, true, api, "join", A{"code": s.code("web", "")}, "cannot add another")
	expect(t, true, api, "status", A{"doing": "forged", "as": "owner"}, "does not hold")
	expect(t, true, api, "rule", A{"ruling": "complete", "need": s.need("Work")})
}

func TestATokensSessionLivesInTheRoom(t *testing.T) {
	s := newSite(t, "test")
	api := &host{url: balance(t, s.serve().url, s.serve().url).url, token: s.token("api")}
	again := 0 // a page whose sending a busy server could not note in time is shown again
	for i := range 20 {
		s.say("api", fmt.Sprintf("note-%d.", i))
		if page := ok(t, api, "read_since", nil, fmt.Sprintf("note-%d.", i)); strings.Contains(page, fmt.Sprintf("> note-%d.", i-1)) {
			again++
		}
	}
	if again > 10 {
		t.Fatalf("%d of 20 pages were shown again", again)
	}
	ok(t, api, "join", A{"handle": "tests"}, "child of api")
	expect(t, true, api, "claim", nil, "several seats")
	ok(t, api, "claim", A{"as": "tests", "need": s.need("Write the tests")})
	ok(t, api, "join", A{"handle": "api", "resume": true}, "You hold", "Write the tests")
	ok(t, api, "status", A{"doing": "alone again"})

	api.token = s.token("api")
	ok(t, api, "join", nil, "Write the tests")
	s.verify()
}

func TestACancelEndsOnlyItsOwnSeatsWait(t *testing.T) {
	s := newSite(t, "test")
	server := s.serve()
	api, web := &host{url: server.url, token: s.token("api")}, &host{url: server.url, token: s.token("web")}
	wait := func(h *host) chan mcptest.Result {
		answer := make(chan mcptest.Result, 1)
		before := len(s.posts())
		go func() {
			r, _ := h.Call("read_since", A{"wait": 45}) // with the id 1
			answer <- r
		}()
		eventually(t, "the call has opened its session", func() bool { return len(s.posts()) > before })
		return answer
	}
	first, second := wait(api), wait(web)
	if status, _, err := api.send(t.Context(), A{"method": "notifications/cancelled", "params": A{"requestId": 1}}); status != http.StatusAccepted {
		t.Fatal(status, err)
	}
	<-first
	s.say("web", "Still there?")
	has(t, (<-second).Text, "Still there?")

	if runtime.GOOS != "windows" {
		third := wait(&host{url: server.url, token: s.token("docs")})
		must(0, server.cmd.Process.Signal(os.Interrupt))(t)
		if r := <-third; !strings.Contains(r.Text, "No news") && !strings.Contains(r.Text, "safe to repeat") {
			t.Errorf("at shutdown a wait got %+v", r)
		}
		must(0, server.cmd.Wait())(t)
	}
}

func TestTheDoorIsRateLimited(t *testing.T) {
	url := newSite(t, "test").serve().url
	eventually(t, "the door answers 429", func() bool {
		for range 50 {
			if status := statusOf(t, url+"/join"); status != http.StatusBadRequest {
				return status == http.StatusTooManyRequests
			}
		}
		return false
	})
}

// withToken returns the address of /mcp behind a proxy that adds a seat's token, for clients that cannot.
func (s *site) withToken(handle string) string {
	b := balance(s.t, s.serve().url, s.serve().url)
	token := s.token(handle)
	b.set(func() { b.header = http.Header{"Authorization": {"Bearer " + token}} })
	return b.url + "/mcp"
}

func TestOfficialGoClientOverHTTP(t *testing.T) {
	s := newSite(t, "test")
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session := must(client.Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: s.withToken("api")}, nil))(t)
	has(t, session.InitializeResult().Instructions, "You owe your human")
	s.need("Add a limiter")
	result := must(session.CallTool(t.Context(), &sdk.CallToolParams{Name: "claim"}))(t)
	has(t, result.Content[0].(*sdk.TextContent).Text, "claimed", "Add a limiter")
	must(0, session.Close())(t)
}

func TestInspectorWithATokenInBothEras(t *testing.T) {
	testbin.Slow(t)
	inspector := testbin.NPM(t, testbin.Inspector, "mcp-inspector")
	s := newSite(t, "test")
	url, token := s.serve().url, s.token("api")
	for _, era := range []string{"legacy", "modern"} {
		inspect := func(args ...string) string {
			t.Helper()
			cmd := exec.CommandContext(t.Context(), inspector, append([]string{
				"--cli", url + "/mcp", "--transport", "http", "--header", "Authorization: Bearer " + token, "--protocol-era", era,
			}, args...)...)
			cmd.Dir, cmd.Env = s.home, testbin.Env(s.home)
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%s %v: %v\n%s", era, args, err, out)
			}
			return string(out)
		}
		has(t, inspect("--method", "tools/list", "--strict"), `"read_since"`)
		has(t, inspect("--method", "tools/call", "--tool-name", "need", "--tool-arg", "title=From "+era), "ready: From "+era)
	}
}

// newerNode returns Node.js 22 or later: the one on PATH, or else conda-forge's, installed once into the checkout.
func newerNode(t *testing.T) string {
	if node := testbin.Node(t); exec.Command(node, "-e", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)").Run() == nil {
		return node
	}
	dir := filepath.Join(testbin.Root(t), ".testbin", "node")
	node := filepath.Join(dir, "bin", "node")
	if exec.Command(node, "--version").Run() != nil {
		if out, err := exec.Command("micromamba", "create", "--yes", "--prefix", dir, "-c", "conda-forge", "nodejs>=22").CombinedOutput(); err != nil {
			testbin.Missing(t, "this test needs Node.js 22 or later on PATH, or micromamba to install it: %v\n%s", err, out)
		}
	}
	return node
}

// The other scenarios need the suite's fixtures, or check nothing on a server without sessions.
func TestOfficialConformanceScenarios(t *testing.T) {
	testbin.Slow(t)
	node, suite := newerNode(t), testbin.NPM(t, "@modelcontextprotocol/conformance@0.1.16", "conformance")
	s := newSite(t, "test")
	url := s.withToken("api")
	for _, scenario := range []string{
		"server-initialize", "ping", "logging-set-level", "completion-complete", "tools-list", "prompts-list", "resources-list", "dns-rebinding-protection",
	} {
		cmd := exec.CommandContext(t.Context(), node, suite, "server", "--url", url, "--scenario", scenario)
		cmd.Dir = t.TempDir()
		out, err := cmd.CombinedOutput()
		if err != nil || !regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`).Match(out) {
			t.Errorf("%s: %v\n%s", scenario, err, out)
		}
	}
}
