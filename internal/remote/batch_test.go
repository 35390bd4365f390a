package remote_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

func toolCall(id any, tool string, args A) A {
	return A{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": A{"name": tool, "arguments": args}}
}

func cancelOf(id any) A {
	return A{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": A{"requestId": id}}
}

// batch sends messages as one array, and checks that the answers come in their order, each with its id and words.
func (h *host) batch(t *testing.T, messages []any, want ...string) {
	t.Helper()
	status, body, err := h.post(t.Context(), messages)
	var answers []mcptest.Message
	if err != nil || status != http.StatusOK || json.Unmarshal(body, &answers) != nil || len(answers) != len(want) {
		t.Errorf("status %d, %v, want %d answers:\n%s", status, err, len(want), body)
		return
	}
	for i, answer := range answers {
		id, words, _ := strings.Cut(want[i], " ")
		if got := fmt.Sprint(string(answer.Result), answer.Error); string(answer.ID) != id || !strings.Contains(got, words) {
			t.Errorf("answer %d lacks %s: %s %s", i, want[i], answer.ID, got)
		}
	}
}

func TestBatchesOfProtocol20250326(t *testing.T) {
	s := newSite(t, "test")
	api := &host{url: s.serve().url, token: s.token("api")}
	initialized := A{"jsonrpc": "2.0", "method": "notifications/initialized"}
	s.say("api", "Start here")
	api.batch(t, []any{
		initialized,
		toolCall(1, "read_since", nil),
		toolCall("two", "need", A{"title": "In a batch"}),
		A{"jsonrpc": "2.0", "id": 3, "method": "ping"},
		7,
		A{"jsonrpc": "2.0", "id": 4, "method": "unknown"},
		toolCall(5, "join", A{"handle": "tests"}),
		toolCall(6, "claim", A{"as": "tests"}),
	}, "1 Start here", `"two" ready: In a batch`, "3 {}", "null JSON-RPC error", "4 not found", "5 child of api", "6 claimed")
	ok(t, api, "read_since", A{"as": "api"}, "claimed")
	if page := ok(t, api, "read_since", A{"as": "api"}); strings.Contains(page, "> Start here") {
		t.Errorf("the batch's page was not confirmed:\n%s", page)
	}

	posts := len(s.posts())
	for want, batch := range map[int][]any{
		http.StatusAccepted:   {initialized},
		http.StatusBadRequest: slices.Repeat([]any{toolCall(1, "need", A{"title": "One too many", "as": "api"})}, 101),
	} {
		if status, body, err := api.post(t.Context(), batch); status != want {
			t.Errorf("a batch of %d: status %d, want %d: %s %v", len(batch), status, want, body, err)
		}
	}
	if status, _, err := (&host{url: api.url}).post(t.Context(), []any{toolCall(1, "ledger", nil)}); status != http.StatusUnauthorized || len(s.posts()) != posts {
		t.Errorf("without a token: status %d, %v; and refused batches made %d posts", status, err, len(s.posts())-posts)
	}
}

func TestEachMessageOfABatchIsAdmittedByItself(t *testing.T) {
	s := newSite(t, "test")
	api := &host{url: s.serve().url, token: s.token("api")}
	posts, answered := len(s.posts()), make(chan bool)
	go func() {
		defer close(answered)
		api.batch(t, []any{toolCall(1, "read_since", A{"wait": 45}), toolCall(2, "need", A{"title": "Too late"})}, "1 Your token is replaced", "2 not valid")
	}()
	eventually(t, "the batch has opened its session", func() bool { return len(s.posts()) > posts })
	s.token("api")
	s.say("api", "Your token is replaced")
	<-answered

	slow := &host{url: s.serve("--seat-rate", "0.01").url, token: s.token("web")}
	slow.batch(t, []any{toolCall(1, "ledger", nil), toolCall(2, "ledger", nil)}, "1 Room", "2 over its limit")
}

func TestThePageOfABatchThatWasNeverAnsweredIsReadAgain(t *testing.T) {
	s := newSite(t, "test")
	server := s.serve()
	api, ended := &host{url: server.url, token: s.token("api")}, make(chan bool)
	s.say("api", "Do not miss this")
	endless := toolCall(3, "read_since", A{"cursor": len(s.posts()), "wait": 45})
	go func() {
		defer close(ended)
		_, _, _ = api.post(t.Context(), []any{toolCall(1, "read_since", nil), toolCall(2, "post", A{"text": "Half way"}), endless})
	}()
	eventually(t, "the batch is half way", func() bool {
		posts := s.posts()
		return posts[len(posts)-1].Words.Text == "Half way"
	})
	server.kill()
	<-ended
	ok(t, &host{url: s.serve().url, token: api.token}, "read_since", nil, "> Do not miss this")
}

func TestAHostOnHTTPThatCancelsEveryAnsweredCall(t *testing.T) {
	testbin.Slow(t)
	s := newSite(t, "test")
	api := &host{url: balance(t, s.serve().url, s.serve().url).url, token: s.token("api")}
	cancelling := func(tool string, args A) string {
		t.Helper()
		result := ok(t, api, tool, args)
		if status, _, err := api.post(t.Context(), cancelOf(api.ids.Load())); status != http.StatusAccepted {
			t.Fatal(status, err)
		}
		return result
	}
	cancelling("join", nil)
	for _, words := range []string{"one", "two", "three"} {
		s.say("api", words)
		if page := cancelling("read_since", nil); strings.Count(page, "\n> ") != 1 || !strings.Contains(page, "> "+words) {
			t.Fatalf("after %q:\n%s", words, page)
		}
	}
	start := time.Now()
	if page := cancelling("read_since", A{"wait": 1}); !strings.Contains(page, "No news") || time.Since(start) < time.Second {
		t.Errorf("a wait returned after %v:\n%s", time.Since(start), page)
	}
	// So `dispatch wake` lets the host rest.
	(&machine{t: t, home: s.home, dir: s.home, url: s.address}).run(3, "inbox", "--seat", "api")
}

func TestACancelThatCrossesItsAnswerOnHTTPHasThePageReadAgain(t *testing.T) {
	s := newSite(t, "test")
	api := &host{url: s.serve().url, token: s.token("api")}
	s.say("api", "Do not miss this")
	ok(t, api, "read_since", nil, "> Do not miss this")
	api.batch(t, []any{cancelOf(api.ids.Load()), toolCall(9, "read_since", nil)}, "9 Do not miss this")
}
