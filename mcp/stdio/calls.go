package stdio

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// ErrInputEnded is the cause of a parked context that ended because the host
// closed its pipe. The call's answer is still wanted.
var ErrInputEnded = errors.New("the host closed the connection")

// remembered is how many answered tool calls can still be cancelled. A cancel
// crosses its answer in the pipe, so it is never far behind.
const remembered = 64

// stalledCall is how long a call may keep its turn before reads go ahead of it.
// It is longer than a write takes on a slow disk, so a read sees the writes that were sent before it.
const stalledCall = 500 * time.Millisecond

type callKey struct{}

type call struct {
	loop   *loop
	ctx    context.Context
	cancel context.CancelFunc
	turn   chan struct{} // closed once the call is first in the queue

	// These belong to the handler's goroutine.
	tool    bool
	wait    context.Context // set by Park
	release func() bool

	// Guarded by calls.mu.
	line      []byte // nil once the handler has returned
	id        mcp.RequestId
	handedOff bool // another goroutine reads on
	cancelled bool
	lost      []func()
}

// AwaitTurn returns once the calls before this one have finished or parked, or with an error once
// ctx has ended. A call that only reads also goes ahead when the one whose turn it is has stalled,
// as on a lock. Every tool's handler starts with it. Under another transport it returns at once.
func AwaitTurn(ctx context.Context, reads bool) error {
	c, ok := ctx.Value(callKey{}).(*call)
	if !ok {
		return nil
	}
	c.tool = true
	for {
		first, held := c.loop.calls.position(c)
		if first || reads && held >= stalledCall {
			return ctx.Err()
		}
		var stalled <-chan time.Time
		if reads {
			stalled = time.After(stalledCall - held)
		}
		select {
		case <-c.turn:
			return ctx.Err()
		case <-ctx.Done():
			return ctx.Err()
		case <-stalled:
		}
	}
}

// Park lets the calls behind this one go ahead, and returns the context to wait
// under. That context ends when the call is cancelled, when the server stops,
// and, with the cause [ErrInputEnded], when the input ends. Park must be called
// on the handler's goroutine. Under another transport it returns ctx.
func Park(ctx context.Context) context.Context {
	c, ok := ctx.Value(callKey{}).(*call)
	if !ok {
		return ctx
	}
	if c.wait == nil {
		var end context.CancelCauseFunc
		c.wait, end = context.WithCancelCause(ctx)
		c.release = context.AfterFunc(c.loop.input, func() { end(ErrInputEnded) })
		c.loop.calls.leave(c)
		c.readOn()
	}
	return c.wait
}

// InputEnded reports whether the host has closed its pipe, so that the process ends once its calls are answered.
func InputEnded(ctx context.Context) bool {
	c, ok := ctx.Value(callKey{}).(*call)
	return ok && c.loop.input.Err() != nil
}

// OnLost has undo called, once, if the agent will not see this call's answer:
// the call was cancelled, before or just after it was answered, or the answer
// could not be written. For a cancel that follows the answer, undo returns
// before the next line is read. OnLost reports whether the transport is this one.
func OnLost(ctx context.Context, undo func()) bool {
	c, ok := ctx.Value(callKey{}).(*call)
	if ok {
		c.loop.calls.mu.Lock()
		defer c.loop.calls.mu.Unlock()
		c.lost = append(c.lost, undo)
	}
	return ok
}

// readOn passes the reading to a new goroutine, unless it has been passed or the call has finished.
func (c *call) readOn() {
	s := &c.loop.calls
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.handedOff || c.line == nil {
		return
	}
	c.handedOff = true
	c.id = findID(c.line, c.line)
	s.slow[c] = true
	go c.loop.read()
}

// calls keeps the order of calls, and tracks what a cancel or a shutdown can still reach.
type calls struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup

	queue     []*call   // those that run and are not parked, in the order of their lines
	turnBegan time.Time // of the first of them

	slow     map[*call]bool // those that run while later lines are read
	answered []*call        // the last tool calls, oldest first

	answers, lateCancels int // of all tool calls so far
}

func (s *calls) begin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

func (s *calls) end() { s.running.Done() }

// close admits no more calls. The channel closes when the running ones are over.
func (s *calls) close() <-chan struct{} {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		s.running.Wait()
		close(idle)
	}()
	return idle
}

// start puts a new call at the end of the queue.
func (s *calls) start(l *loop, line []byte) *call {
	c := &call{loop: l, line: line, turn: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(l.ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, c)
	if len(s.queue) == 1 {
		s.beginTurn()
	}
	return c
}

func (s *calls) beginTurn() {
	s.turnBegan = time.Now()
	close(s.queue[0].turn)
}

// position reports whether c is first in the queue, and for how long the first has been so.
func (s *calls) position(c *call) (first bool, held time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Index(s.queue, c) <= 0, time.Since(s.turnBegan)
}

// leave takes c out of the queue, if it is still there.
func (s *calls) leave(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.queue, c)
	if i < 0 {
		return
	}
	s.queue = slices.Delete(s.queue, i, i+1)
	if i == 0 && len(s.queue) > 0 {
		s.beginTurn()
	}
}

// finish notes that c's handler has returned, and returns what to send.
func (s *calls) finish(c *call, answer mcp.JSONRPCMessage) reply {
	c.cancel()
	if c.release != nil {
		c.release()
	}
	s.mu.Lock()
	delete(s.slow, c)
	c.line = nil
	cancelled := c.cancelled
	response, succeeded := answer.(mcp.JSONRPCResponse)
	if c.tool && succeeded && !cancelled {
		c.id = response.ID
		s.answers++
		s.answered = append(s.answered[max(0, len(s.answered)+1-remembered):], c)
	}
	s.mu.Unlock()
	if cancelled {
		s.lose(c)
		return reply{}
	}
	return reply{c, answer}
}

func (s *calls) cancel(id mcp.RequestId) {
	crossed := s.markCancelled(id.String())
	if crossed != nil {
		s.lose(crossed)
	}
}

// markCancelled ends a running call. It returns an answered one if its answer is taken to be lost.
func (s *calls) markCancelled(id string) (crossed *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.slow {
		if c.id.String() == id {
			c.cancelled = true
			c.cancel()
			return nil
		}
	}
	for _, c := range slices.Backward(s.answered) {
		if c.id.String() != id {
			continue
		}
		if c.cancelled {
			return nil
		}
		c.cancelled = true
		s.lateCancels++
		// Some hosts cancel every call once they have read its answer, and their cancels mean nothing.
		if 2*s.lateCancels > s.answers {
			return nil
		}
		return c
	}
	return nil
}

// lose runs the hooks of c that have not run yet.
func (s *calls) lose(c *call) {
	s.mu.Lock()
	hooks := c.lost
	c.lost = nil
	s.mu.Unlock()
	for _, undo := range hooks {
		undo()
	}
}
