package stdio

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const (
	// rootsTimeout is how long a host may take to list its roots.
	rootsTimeout = 5 * time.Second
	// rootsID starts the id of each request for them.
	rootsID = "dispatch-roots-"
)

// session is the least that mcp-go needs to refuse a request id that is in use,
// to acknowledge a subscription and to ask the host for its roots.
type session struct {
	loop  *loop
	notes chan mcp.JSONRPCNotification

	requests atomic.Int64
	awaited  sync.Map // the channel for each request's answer, by its id

	mu           sync.Mutex
	capabilities mcp.ClientCapabilities
}

var (
	_ server.SessionWithClientInfo = (*session)(nil)
	_ server.SessionWithRoots      = (*session)(nil)
)

func newSession(l *loop) *session {
	return &session{loop: l, notes: make(chan mcp.JSONRPCNotification, 4)}
}

func (*session) SessionID() string                 { return "stdio" }
func (*session) Initialize()                       {}
func (*session) Initialized() bool                 { return true }
func (*session) GetClientInfo() mcp.Implementation { return mcp.Implementation{} }
func (*session) SetClientInfo(mcp.Implementation)  {}

func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notes }

func (s *session) GetClientCapabilities() mcp.ClientCapabilities {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.capabilities
}

func (s *session) SetClientCapabilities(capabilities mcp.ClientCapabilities) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capabilities = capabilities
}

// ListRoots asks the host. One that answers with an error, or not at all, has no roots.
func (s *session) ListRoots(ctx context.Context, _ mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	id := fmt.Sprint(rootsID, s.requests.Add(1))
	answer := make(chan *mcp.ListRootsResult, 1)
	s.awaited.Store(id, answer)
	defer s.awaited.Delete(id)
	s.loop.write(mcp.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(id), Request: mcp.Request{Method: string(mcp.MethodListRoots)}})
	select {
	case roots := <-answer:
		return roots, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.loop.input.Done():
	case <-time.After(rootsTimeout):
	}
	if len(answer) > 0 {
		return <-answer, nil // it was the host's last line
	}
	return &mcp.ListRootsResult{}, nil
}

// receive reports whether a message answers a request of ours, and passes it to whoever still waits for it.
func (s *session) receive(message []byte) bool {
	if !bytes.Contains(message, []byte(rootsID)) {
		return false
	}
	var response struct {
		ID, Method string
		Result     mcp.ListRootsResult
	}
	if json.Unmarshal(message, &response) != nil || response.Method != "" {
		return false
	}
	answer, awaited := s.awaited.LoadAndDelete(response.ID)
	if awaited {
		answer.(chan *mcp.ListRootsResult) <- &response.Result
	}
	return true
}

// withRootsParams gives empty params to a result's request for roots. mcp-go
// leaves them out, as the protocol allows, and the official Go client cannot read that.
func withRootsParams(answer mcp.JSONRPCMessage) mcp.JSONRPCMessage {
	response, _ := answer.(mcp.JSONRPCResponse)
	result, _ := response.Result.(*mcp.CallToolResult)
	if !result.NeedsInput() {
		return answer
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return answer
	}
	response.Result = json.RawMessage(bytes.ReplaceAll(encoded, []byte(`{"method":"roots/list"}`), []byte(`{"method":"roots/list","params":{}}`)))
	return response
}
