//go:build unix

package hosttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// What each of the model's replies reports as its usage.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// A Model answers hosts in their own wire protocols, with the steps that a test gives it.
// It tells conversations apart by a mark in each reply, which the hosts send back.
type Model struct {
	URL string
	// Begun delivers each conversation as its first request arrives. A subagent's is one of its own.
	Begun <-chan *Conversation

	t     *testing.T
	begun chan *Conversation

	refusal atomic.Int32 // an HTTP status, or 0

	mu            sync.Mutex
	conversations map[string]*Conversation // by id
}

var markPattern = regexp.MustCompile(`scripted_(\d+)_\d+`)

func newModel(t *testing.T) *Model {
	m := &Model{t: t, begun: make(chan *Conversation, 1000), conversations: map[string]*Conversation{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /{host}/{path...}", m.serve)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	m.URL, m.Begun = server.URL, m.begun
	return m
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	host := Host(r.PathValue("host"))
	body, err := io.ReadAll(r.Body)
	write := wireAt(r.PathValue("path"))
	var req request
	if err != nil || write == nil || json.Unmarshal(body, &req) != nil {
		http.NotFound(w, r)
		return
	}
	if status := m.refusal.Load(); status != 0 {
		writeError(w, int(status))
		return
	}
	if !req.offersTools() { // such as for a conversation's title
		write(w, reply{Mark: "aside", Text: "Scripted"})
		return
	}
	c := m.conversation(host, body)
	select {
	case c.requests <- &req:
	case <-m.t.Context().Done():
		return
	}
	select {
	case next := <-c.replies:
		if next.Status != 0 {
			writeError(w, next.Status)
			return
		}
		write(w, next)
	case <-r.Context().Done():
	case <-m.t.Context().Done():
	}
}

// Refuse answers every request from now on with an HTTP error, or after 0 as usual again.
func (m *Model) Refuse(status int32) { m.refusal.Store(status) }

func (m *Model) conversation(host Host, body []byte) *Conversation {
	m.mu.Lock()
	defer m.mu.Unlock()
	if mark := markPattern.FindSubmatch(body); mark != nil && m.conversations[string(mark[1])] != nil {
		return m.conversations[string(mark[1])]
	}
	c := &Conversation{
		Host: host, renamed: bytes.Contains(body, []byte(geminiRunPrefix)), t: m.t, id: fmt.Sprint(len(m.conversations)),
		requests: make(chan *request, 1), replies: make(chan reply, 1),
	}
	m.conversations[c.id] = c
	m.begun <- c
	return c
}

// Next waits for the next conversation to begin.
func (m *Model) Next() *Conversation {
	m.t.Helper()
	select {
	case c := <-m.Begun:
		c.Listen()
		return c
	case <-time.After(patience):
		m.t.Fatal("no host has asked the model anything")
		return nil
	}
}

// A Conversation is one agent, whose model the test plays. It is for one goroutine.
type Conversation struct {
	Host Host

	renamed  bool // the room's tools have geminiRunPrefix
	t        *testing.T
	id       string
	steps    int
	last     *request
	requests chan *request
	replies  chan reply
}

// Do takes a step, and returns what the host then tells the model, which must hold each of want.
func (c *Conversation) Do(step Step, want ...string) string {
	c.t.Helper()
	c.Send(step)
	heard := c.Listen()
	for _, words := range want {
		if !strings.Contains(heard, words) {
			c.t.Fatalf("after %+v the model was not told %q, but:\n%s", step(c.Host), words, heard)
		}
	}
	return heard
}

// Send takes a step and does not wait for what follows, as for one that ends the turn.
func (c *Conversation) Send(step Step) {
	c.steps++
	next := step(c.Host)
	if own, ok := strings.CutPrefix(next.Tool, roomPrefixes[Gemini]); ok && c.renamed {
		next.Tool = geminiRunPrefix + own
	}
	next.Mark = fmt.Sprintf("scripted_%s_%d", c.id, c.steps)
	c.replies <- next
}

// Listen waits for the host's next request, and returns what it adds to the model's last step.
func (c *Conversation) Listen() string {
	c.t.Helper()
	heard, ok := c.TryListen(patience)
	if !ok {
		c.t.Fatalf("the host has not come back to the model after step %d", c.steps)
	}
	return heard
}

// TryListen is [Conversation.Listen] for a host that may have ended. It never fails the test.
func (c *Conversation) TryListen(wait time.Duration) (heard string, ok bool) {
	select {
	case c.last = <-c.requests:
	case <-time.After(wait):
		return "", false
	case <-c.t.Context().Done():
		return "", false
	}
	turns := c.last.turns()
	start := len(turns)
	for start > 0 && !turns[start-1].byModel() {
		start--
	}
	return textOf(turns[start:]), true
}

// Told returns all that the host has told the model in this conversation, its prompt included.
func (c *Conversation) Told() string {
	return textOf(slices.DeleteFunc(c.last.turns(), turn.byModel))
}

// Offers reports whether the host's last request describes a tool to the model, with no search.
func (c *Conversation) Offers(tool string) bool {
	return slices.ContainsFunc(c.last.Tools, func(t offeredTool) bool { return t.Name == tool && !t.Deferred })
}
