// Package stdio serves an MCP server over a pair of pipes, one JSON-RPC message
// or batch a line. The protocol itself is left to mcp-go's HandleMessage.
//
// The goroutine that reads a line also runs it, so an ordinary call costs no
// hand-off. If a call is slow, a new goroutine reads on, so that pings and cancels
// get through. Tool calls still take effect in the order of their lines, because
// each starts with [AwaitTurn]. A handler that is about to wait for news calls
// [Park], which gives up its turn; any number of calls may be parked at once.
//
// A cancelled call gets no answer. A handler that must know whether its answer
// reached the agent calls [OnLost].
package stdio

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// grace is how long running calls may take to finish once the server is told
// to stop. It bounds the exit when the host no longer reads our output.
const grace = 2 * time.Second

// slowCall is how long a call may run before the next line is read.
const slowCall = 25 * time.Millisecond

// Serve answers the messages of in on out. At the end of in it ends all waits,
// answers every call and returns nil. When ctx ends, or a pipe fails, it
// cancels the running calls and returns the cause.
func Serve(ctx context.Context, srv *server.MCPServer, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	l := &loop{srv: srv, lines: newLineReader(in), out: out, stop: stop, calls: calls{slow: map[*call]bool{}}}
	l.session = newSession(l)
	l.ctx = srv.WithContext(ctx, l.session)
	l.input, l.endInput = context.WithCancel(context.Background())
	defer l.endInput()
	go l.read()

	select {
	case <-l.input.Done():
	case <-ctx.Done():
	}
	idle := l.calls.close()
	select {
	case <-idle:
	case <-ctx.Done():
		select {
		case <-idle:
		case <-time.After(grace):
		}
	}
	return context.Cause(ctx)
}

type loop struct {
	srv      *server.MCPServer
	session  *session
	ctx      context.Context
	stop     context.CancelCauseFunc
	input    context.Context // ends with the input
	endInput context.CancelFunc
	calls    calls

	// These belong to the one goroutine that is reading.
	lines   *lineReader
	batch   *batch
	batched []json.RawMessage // its messages that have yet to run

	writing sync.Mutex
	out     io.Writer
	buf     bytes.Buffer
}

// read handles messages until the input ends or another goroutine takes over.
func (l *loop) read() {
	for {
		message, batch, err := l.next()
		var refused *refusedLine
		switch {
		case errors.As(err, &refused):
			l.write(mcp.NewJSONRPCError(refused.id, mcp.INVALID_REQUEST, refused.why, nil))
		case errors.Is(err, io.EOF):
			l.endInput()
			return
		case err != nil:
			l.stop(fmt.Errorf("reading from the host: %w", err))
			return
		default:
			if !l.run(message, batch) {
				return
			}
		}
	}
}

// next returns the next message, and its batch if it came in one.
func (l *loop) next() ([]byte, *batch, error) {
	if len(l.batched) == 0 {
		line, err := l.lines.next()
		if err != nil {
			return nil, nil, err
		}
		l.batched, err = SplitBatch(line)
		if l.batched == nil {
			return line, nil, err
		}
		l.batch = &batch{unfinished: len(l.batched)}
	}
	message := l.batched[0]
	l.batched = l.batched[1:]
	return message, l.batch, nil
}

// run handles one message and reports whether this goroutine should read on.
func (l *loop) run(message []byte, batch *batch) bool {
	if l.ctx.Err() != nil || !l.calls.begin() {
		return false
	}
	defer l.calls.end()
	if id, ok := cancelledID(message); ok {
		l.calls.cancel(id)
		l.send(reply{}, batch)
		return true
	}
	if l.session.receive(message) {
		l.send(reply{}, batch)
		return true
	}

	c := l.calls.start(l, message)
	slow := time.AfterFunc(slowCall, c.readOn)
	answer := l.handle(c)
	slow.Stop()
	l.writeNotes()
	l.send(l.calls.finish(c, answer), batch)
	l.calls.leave(c)
	return !c.handedOff
}

func (l *loop) writeNotes() {
	for len(l.session.notes) > 0 {
		select {
		case note := <-l.session.notes:
			l.write(note)
		default:
		}
	}
}

// A reply is a call's answer. The zero reply is that of a message which gets none.
type reply struct {
	call   *call
	answer mcp.JSONRPCMessage
}

// send writes a reply, or keeps it until the rest of its batch has finished.
func (l *loop) send(r reply, batch *batch) {
	if batch == nil {
		if r.answer != nil && !l.deliver(r.answer) {
			l.calls.lose(r.call)
		}
		return
	}
	calls, answers := batch.add(r)
	if len(answers) > 0 && !l.deliver(answers) {
		for _, c := range calls {
			l.calls.lose(c)
		}
	}
}

// deliver writes an answer, unless the server is stopping.
func (l *loop) deliver(answer any) bool { return l.ctx.Err() == nil && l.write(answer) }

func (l *loop) handle(c *call) (answer mcp.JSONRPCMessage) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		// The panic's value may hold a caller's words or a key: log its type alone.
		slog.Error("a call panicked", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
		l.calls.lose(c)
		if id := findID(c.line, c.line); !id.IsNil() {
			answer = mcp.NewJSONRPCError(id, mcp.INTERNAL_ERROR,
				"Internal error in dispatch. Check with ledger whether the call took effect, and tell your human.", nil)
		}
	}()
	return withRootsParams(l.srv.HandleMessage(context.WithValue(c.ctx, callKey{}, c), c.line))
}

// write sends one message in one write. A failure stops the server.
func (l *loop) write(message any) bool {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.buf.Reset()
	err := json.NewEncoder(&l.buf).Encode(message)
	if err == nil {
		_, err = l.out.Write(l.buf.Bytes())
	}
	if err != nil {
		l.stop(fmt.Errorf("writing to the host: %w", err))
	}
	return err == nil
}
