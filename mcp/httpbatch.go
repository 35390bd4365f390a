package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"dispatchroom/room"
)

// waitsEndKey holds the time by which all of a batch's waits are over, since hosts give up on a request after a minute.
type waitsEndKey struct{}

// serveBatch runs messages one after another, and answers with one array. Each
// is admitted afresh, since it must see what those before it did to the connection.
func (h *HTTP) serveBatch(w http.ResponseWriter, r *http.Request, messages []json.RawMessage, first Guest, admit Admit) {
	r = r.WithContext(context.WithValue(r.Context(), waitsEndKey{}, time.Now().Add(room.MaxWait)))
	r.Header.Del(server.HeaderKeyProtocolVersion) // a later one has streams, which no array can hold
	batch, untrack := make([]*exchange, len(messages)), make([]func(), len(messages))
	for i, message := range messages {
		batch[i] = newExchange(message)
		untrack[i] = h.track(r, first.Handle(), batch[i])
	}
	var answers []any
	for i, x := range batch {
		x.guest = first
		if i > 0 {
			x.guest = admit(&x.answer)
		}
		if x.guest != nil {
			h.run(r, x)
		}
		if answer := x.inBatch(); answer != nil {
			answers = append(answers, answer)
		}
	}
	for _, stop := range untrack {
		stop()
	}
	if len(answers) == 0 {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	h.deliver(w, r, jsonAnswer(http.StatusOK, answers), batch...)
}

// inBatch returns an exchange's answer as a JSON-RPC message, or nil if it gets none.
func (x *exchange) inBatch() any {
	var said struct{ JSONRPC, Error string }
	_ = json.Unmarshal(x.answer.Bytes(), &said) // a refusal by HTTP alone may be plain text
	switch {
	case said.JSONRPC != "":
		return json.RawMessage(x.answer.Bytes())
	case x.message.ID == nil && x.message.Method != "", x.answer.Len() == 0:
		return nil
	}
	return rpcError(x.message.ID, cmp.Or(said.Error, strings.TrimSpace(x.answer.String())))
}

func rpcError(id json.RawMessage, why string) wire.JSONRPCError {
	var request wire.RequestId
	_ = json.Unmarshal(id, &request) // without one, the error's id is null
	return wire.NewJSONRPCError(request, wire.INVALID_REQUEST, why, nil)
}

func jsonAnswer(status int, message any) *buffered {
	answer := &buffered{header: http.Header{"Content-Type": {"application/json"}}, status: status}
	_ = json.NewEncoder(answer).Encode(message) // its parts are JSON already
	return answer
}
