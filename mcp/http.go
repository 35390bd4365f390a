package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strconv"
	"sync"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"dispatchroom/mcp/stdio"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// HTTP is the streamable HTTP transport, in both protocol eras. It gives out no
// session ids and keeps nothing between requests: the bearer token is the
// connection, and the room holds its state, so any replica can take any request.
type HTTP struct {
	transport *server.StreamableHTTPServer
	marking   sync.WaitGroup

	mu      sync.Mutex
	running map[callID]*exchange
}

// A Guest is the host that makes one request, whose connection the room holds.
type Guest interface {
	// Handle returns the seat of its token.
	Handle() string
	// Resume returns its connection, whose seats read on from the pages that were sent to them or, with again, read those once more.
	Resume(ctx context.Context, again bool) (*room.Conn, error)
	// KeepPages stores the pages that a call has passed. Call sent, unless it is nil, once its answer has gone out.
	KeepPages(ctx context.Context, call string) (sent func())
	// Cancel notes that the host has given up a call, whichever server has it.
	Cancel(ctx context.Context, call string) error
}

type callID struct{ seat, id string }

// An exchange is one request that calls a tool.
type exchange struct {
	guest Guest
	id    string
	ctx   context.Context
	end   context.CancelCauseFunc
	sent  func()
}

type exchangeKey struct{}

// NewHTTP returns the transport for an offer.
func NewHTTP(version string, offer Offer, log *slog.Logger) *HTTP {
	// The room has no logs, resources or completions to offer. A client that asks gets an empty answer in place of an error.
	srv := NewServer(version, offer, runOverHTTP, server.WithLogging(), server.WithResourceCapabilities(false, false), server.WithCompletions())
	return &HTTP{
		running: map[callID]*exchange{},
		transport: server.NewStreamableHTTPServer(srv, server.WithStateLess(true),
			server.WithDisableStreaming(true), server.WithDisableLocalhostProtection(true), server.WithStreamableHTTPLogger(log)),
	}
}

// Serve answers a request whose credential, Host, Origin and size the caller has checked. body is its whole body.
func (h *HTTP) Serve(w http.ResponseWriter, r *http.Request, guest Guest, body []byte) {
	var message struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
		Params struct {
			Cancelled json.RawMessage `json:"requestId"`
		} `json:"params"`
	}
	_ = json.Unmarshal(body, &message) // the library says what is wrong with it
	r.Header.Del(server.HeaderKeySessionID)
	switch {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "this server has no streams or sessions; POST each message", http.StatusMethodNotAllowed)
	case message.Method == string(wire.MethodNotificationCancelled):
		// Without sessions the library would cancel any seat's call that has the id.
		h.cancel(r.Context(), guest, string(message.Params.Cancelled))
		w.WriteHeader(http.StatusAccepted)
	case message.Method == string(wire.MethodToolsCall):
		h.call(w, r, &exchange{guest: guest, id: string(message.ID)})
	default:
		h.transport.ServeHTTP(w, r)
	}
}

func (h *HTTP) call(w http.ResponseWriter, r *http.Request, x *exchange) {
	// When the server stops, a wait ends as it does at the end of stdio's input: with an answer.
	lasting := context.WithoutCancel(r.Context())
	x.ctx, x.end = context.WithCancelCause(lasting)
	defer x.end(nil)
	defer context.AfterFunc(r.Context(), func() { x.end(stdio.ErrInputEnded) })()
	defer h.track(x)()

	out := &buffered{header: w.Header()}
	h.transport.ServeHTTP(out, r.WithContext(context.WithValue(lasting, exchangeKey{}, x)))
	w.Header().Set("Content-Length", strconv.Itoa(out.Len()))
	w.WriteHeader(cmp.Or(out.status, http.StatusOK))
	_, err := out.WriteTo(w)
	if x.sent != nil && err == nil && x.ctx.Err() == nil && http.NewResponseController(w).Flush() == nil {
		h.marking.Go(x.sent)
	}
}

func (h *HTTP) track(x *exchange) (untrack func()) {
	id := callID{x.guest.Handle(), x.id}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running[id] = x
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.running[id] == x {
			delete(h.running, id)
		}
	}
}

func (h *HTTP) cancel(ctx context.Context, guest Guest, id string) {
	h.mu.Lock()
	x := h.running[callID{guest.Handle(), id}]
	h.mu.Unlock()
	if x != nil {
		x.end(stdio.ErrInputEnded)
	}
	_ = guest.Cancel(ctx, id) // a notification has no answer
}

// Close waits for what the last requests left to do. Call it before closing the room.
func (h *HTTP) Close() { h.marking.Wait() }

var errCutShort = rules.Refuse(rules.Unavailable, "The call was cut short, perhaps because the server is restarting.").Then("The same call is safe to repeat.")

func runOverHTTP(ctx context.Context, tool Tool, arguments json.RawMessage) Result {
	x, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		return Refuse(rules.Refuse(rules.Invalid, "That call is malformed.").Then("Send it as one JSON-RPC request."))
	}
	// An agent that joins has started afresh or lost its context, and may not know its last page.
	seats, err := x.guest.Resume(x.ctx, tool.Name == "join")
	var result Result
	if err != nil {
		result = Refuse(err)
	} else {
		result = tool.Run(x.ctx, &Connection{Seats: seats}, arguments)
	}
	switch {
	case x.ctx.Err() != nil && result.Refused:
		return Refuse(errCutShort)
	case x.ctx.Err() == nil && err == nil:
		x.sent = x.guest.KeepPages(x.ctx, x.id)
	}
	return result
}

// buffered holds an answer back, so that it goes out whole and its sending can be seen to succeed.
type buffered struct {
	bytes.Buffer
	header http.Header
	status int
}

func (b *buffered) Header() http.Header    { return b.header }
func (b *buffered) WriteHeader(status int) { b.status = status }
