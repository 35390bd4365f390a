package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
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
// session ids and needs nothing from earlier requests: the bearer token is the
// connection, and the room holds its state, so any replica can take any request.
type HTTP struct {
	transport *server.StreamableHTTPServer
	marking   sync.WaitGroup

	mu      sync.Mutex
	running map[callID]*exchange
	hosts   map[string]*hostMemory // by the seat of the token
}

// A Guest is the host that sends one message, whose connection the room holds.
type Guest interface {
	// Handle returns the seat of its token.
	Handle() string
	// Session returns that seat's session, once Resume has opened it.
	Session() string
	// Resume returns its connection, whose seats read on from the pages that were sent to them or, with again, read those once more.
	Resume(ctx context.Context, again bool) (*room.Conn, error)
	// KeepPages stores the pages that a call has passed. Call sent, unless it is nil, once its answer has gone out.
	KeepPages(ctx context.Context, call string) (sent func())
	// Cancel notes that the host has given up a call that has been answered, or that another server has.
	Cancel(ctx context.Context, call string) error
}

// Admit checks a request's credential and counts it against its seat's rate. If it returns nil it has answered.
type Admit func(http.ResponseWriter) Guest

// A hostMemory is what this server has shown one session of a token.
type hostMemory struct {
	memory
	session string
}

type callID struct{ seat, id string }

// An exchange is one message of a request, and its answer.
type exchange struct {
	body    []byte
	message struct {
		ID     json.RawMessage `json:"id"`
		Method wire.MCPMethod  `json:"method"`
		Params struct {
			Cancelled json.RawMessage `json:"requestId"`
		} `json:"params"`
	}
	answer buffered

	server  *HTTP
	guest   Guest
	resumed bool // its guest's seats may have passed pages
	ctx     context.Context
	end     context.CancelCauseFunc
}

func newExchange(body []byte) *exchange {
	x := &exchange{body: body, answer: buffered{header: http.Header{}}}
	_ = json.Unmarshal(body, &x.message) // the library says what is wrong with it
	return x
}

type exchangeKey struct{}

// NewHTTP returns the transport for an offer.
func NewHTTP(version string, offer Offer, log *slog.Logger) *HTTP {
	// The room has no logs, resources or completions to offer. A client that asks gets an empty answer in place of an error.
	srv := NewServer(version, offer, runOverHTTP, server.WithLogging(), server.WithResourceCapabilities(false, false), server.WithCompletions())
	return &HTTP{
		running: map[callID]*exchange{}, hosts: map[string]*hostMemory{},
		transport: server.NewStreamableHTTPServer(srv, server.WithStateLess(true),
			server.WithDisableStreaming(true), server.WithDisableLocalhostProtection(true), server.WithStreamableHTTPLogger(log)),
	}
}

// Serve answers a request whose Host, Origin and size the caller has checked. body is its whole body.
func (h *HTTP) Serve(w http.ResponseWriter, r *http.Request, body []byte, admit Admit) {
	guest := admit(w)
	if guest == nil {
		return
	}
	r.Header.Del(server.HeaderKeySessionID)
	batch, err := stdio.SplitBatch(body)
	switch x := newExchange(body); {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "this server has no streams or sessions; POST each message", http.StatusMethodNotAllowed)
	case err != nil:
		h.deliver(w, r, jsonAnswer(http.StatusBadRequest, rpcError(nil, err.Error())))
	case batch != nil:
		h.serveBatch(w, r, batch, guest, admit)
	case x.message.Method == wire.MethodToolsCall || x.message.Method == wire.MethodNotificationCancelled:
		x.guest = guest
		untrack := h.track(r, guest.Handle(), x)
		h.run(r, x)
		untrack()
		h.deliver(w, r, &x.answer, x)
	default:
		h.transport.ServeHTTP(w, r)
	}
}

// track lets a cancel reach an exchange. When the server stops, a wait ends as it does at the end of stdio's input: with an answer.
func (h *HTTP) track(r *http.Request, seat string, x *exchange) (untrack func()) {
	x.ctx, x.end = context.WithCancelCause(context.WithoutCancel(r.Context()))
	stop := context.AfterFunc(r.Context(), func() { x.end(stdio.ErrInputEnded) })
	id := callID{seat, string(x.message.ID)}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running[id] = x
	return func() {
		stop()
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.running[id] == x {
			delete(h.running, id)
		}
	}
}

// run gives an exchange its answer.
func (h *HTTP) run(r *http.Request, x *exchange) {
	ctx := r.Context()
	switch x.message.Method {
	case wire.MethodNotificationCancelled:
		// Without sessions the library would cancel any seat's call that has the id.
		h.cancel(ctx, x.guest, string(x.message.Params.Cancelled))
		x.answer.WriteHeader(http.StatusAccepted)
		return
	case wire.MethodToolsCall:
		x.server = h
		ctx = context.WithValue(context.WithoutCancel(ctx), exchangeKey{}, x)
	}
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(x.body))
	h.transport.ServeHTTP(&x.answer, r)
}

func (h *HTTP) cancel(ctx context.Context, guest Guest, id string) {
	h.mu.Lock()
	x := h.running[callID{guest.Handle(), id}]
	if x != nil {
		x.end(stdio.ErrInputEnded)
	}
	delete(h.hosts, guest.Handle())
	h.mu.Unlock()
	if x == nil {
		_ = guest.Cancel(ctx, id) // a notification has no answer
	}
}

// memoryOf returns what this server has shown a guest's session.
func (h *HTTP) memoryOf(guest Guest) *memory {
	h.mu.Lock()
	defer h.mu.Unlock()
	host := h.hosts[guest.Handle()]
	if host == nil || host.session != guest.Session() {
		host = &hostMemory{session: guest.Session()}
		h.hosts[guest.Handle()] = host
	}
	return &host.memory
}

// deliver sends an answer whole. The pages in it are stored before, and marked once it has gone out.
func (h *HTTP) deliver(w http.ResponseWriter, r *http.Request, answer *buffered, of ...*exchange) {
	var marks []func()
	for _, x := range of {
		if !x.resumed || x.ctx.Err() != nil {
			continue
		}
		if sent := x.guest.KeepPages(x.ctx, string(x.message.ID)); sent != nil {
			marks = append(marks, sent)
		}
	}
	listening := r.Context().Err() == nil // afterwards a host that has its answer may hang up
	maps.Copy(w.Header(), answer.header)
	w.Header().Set("Content-Length", strconv.Itoa(answer.Len()))
	w.WriteHeader(cmp.Or(answer.status, http.StatusOK))
	_, err := answer.WriteTo(w)
	if listening && err == nil && http.NewResponseController(w).Flush() == nil {
		for _, sent := range marks {
			h.marking.Go(sent)
		}
		return
	}
	for _, x := range of {
		if x.resumed {
			h.memoryOf(x.guest).forget()
		}
	}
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
		x.resumed = true
		result = tool.Run(x.ctx, &Connection{Seats: seats, kept: x.server.memoryOf(x.guest)}, arguments)
	}
	if x.ctx.Err() != nil && result.Refused {
		return Refuse(errCutShort)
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
