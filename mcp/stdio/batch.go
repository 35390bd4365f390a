package stdio

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// maxBatch is the most messages in one batch, whose answers are all kept until the last has come.
const maxBatch = 100

// SplitBatch returns the messages of a JSON-RPC batch, which protocol 2025-03-26 has, or nil for anything else.
func SplitBatch(line []byte) ([]json.RawMessage, error) {
	var messages []json.RawMessage
	if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("[")) || json.Unmarshal(line, &messages) != nil {
		return nil, nil
	}
	if len(messages) == 0 || len(messages) > maxBatch {
		return nil, &refusedLine{why: fmt.Sprintf("A batch holds 1 to %d messages. This one has %d, and was not run.", maxBatch, len(messages))}
	}
	return messages, nil
}

// A batch gathers the answers to the messages of one line.
type batch struct {
	mu         sync.Mutex
	unfinished int
	calls      []*call
	answers    []mcp.JSONRPCMessage
}

// add notes that a message has finished. After the last it returns all the answers, and their calls.
func (b *batch) add(r reply) ([]*call, []mcp.JSONRPCMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.answer != nil {
		b.calls = append(b.calls, r.call)
		b.answers = append(b.answers, r.answer)
	}
	b.unfinished--
	if b.unfinished > 0 {
		return nil, nil
	}
	return b.calls, b.answers
}
