// Package session seats agents, and keeps what lasts between their calls: their
// sessions, whether those are alive, and how far each seat has read.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
	"dispatchroom/store"
)

// A Caller acts as one seat. It is safe for concurrent use.
type Caller struct {
	engine *engine.Engine
	conn   *Conn // nil for a caller without a session
	handle string
	via    record.Via
	parent *Caller // whose session a child shares
	client Client

	mu       sync.Mutex
	session  string
	lastCall record.Time
	seen     record.Time // the last call that other processes know of
	cursor   *Cursor     // nil until a call has looked at it
}

// A Client is the program on the other side of a front, and what only it knows.
type Client struct {
	// Git is the repository in which it works, or nil.
	Git Git
	// Origin is what its files are relative to. One on another machine has none: it has looked at its own files.
	Origin worktree.Origin
	// Key, if set, names the present request, so that it is carried out once however often it is sent.
	Key string
	// Require, if set, runs first in the transaction of each call that may post, and refuses the call by its error.
	Require func(*engine.Tx) error
}

// Git is the state of the repository in which a caller works.
type Git interface {
	// Head returns the branch and commit that are checked out.
	Head() (branch, commit string)
	// Lacks returns those of some commits whose work HEAD is known to lack.
	Lacks(commits []string) map[string]bool
	// BranchHas returns those whose work a branch is known to have, and its name. The empty one stands for the main branch.
	BranchHas(branch string, commits []string) (name string, has map[string]bool)
	// Uncommitted returns the paths that differ from HEAD.
	Uncommitted() ([]string, error)
	// Pin keeps a need's commit under a ref of its own.
	Pin(need int64, commit string) error
}

// LocalClient returns the client of a front in this process.
func LocalClient(e *engine.Engine, via record.Via) Client {
	return clientAt(e.Origin(), via)
}

func clientAt(origin worktree.Origin, via record.Via) Client {
	client := Client{Origin: origin}
	if via != record.ViaCLI {
		client.Origin.Dir = "" // only a command is typed in a folder
	}
	if tree := client.Origin.Tree; tree != nil && (via == record.ViaCLI || via == record.ViaMCP) {
		client.Git = tree
	}
	return client
}

// As returns a caller that acts as a seat without a session, for a front that has made sure who is calling.
func As(e *engine.Engine, handle string, via record.Via, client Client) *Caller {
	return &Caller{engine: e, handle: rules.Name(handle), via: via, client: client}
}

// Engine returns the caller's room.
func (c *Caller) Engine() *engine.Engine { return c.engine }

// Conn returns its connection, or nil if it has no session.
func (c *Caller) Conn() *Conn { return c.conn }

// Handle returns its seat.
func (c *Caller) Handle() string { return c.handle }

// Via returns the front through which it calls.
func (c *Caller) Via() record.Via { return c.via }

// Client returns what its front knows. That of an agent on this machine is of the
// worktree in which it works at this moment, and finding that reads files.
func (c *Caller) Client() Client {
	if c.conn == nil || c.client.Origin.Tree == nil {
		return c.client
	}
	return clientAt(c.engine.OriginOf(c.handle), c.via)
}

// RequestKey returns its client's Key.
func (c *Caller) RequestKey() string { return c.client.Key }

// Root returns the caller that owns this one's session: itself, or a child's parent.
func (c *Caller) Root() *Caller { return cmp.Or(c.parent, c) }

// Session returns the id of its session, or "".
func (c *Caller) Session() string {
	root := c.Root()
	root.mu.Lock()
	defer root.mu.Unlock()
	return root.session
}

// Entry starts a post of the caller's.
func (c *Caller) Entry(post record.Post, words record.Words) *record.Entry {
	post.Kind = cmp.Or(post.Kind, record.Message)
	return &record.Entry{Record: record.Record{Seat: c.handle, Session: c.Session(), Via: c.via, Post: post}, Words: words}
}

// ErrIdle refuses a call in a session that has been silent for the setting idle.
var ErrIdle = rules.Refuse(rules.Unseated, "This session was idle for too long, and has ended.").Then("Call join.")

// Seat returns the caller's seat, if it and its session still hold.
func (c *Caller) Seat(t *engine.Tx) (*rules.Seat, error) {
	seat := t.Seat(c.handle)
	if err := rules.CheckAlive(seat, c.handle, t.Now); err != nil || c.conn == nil {
		return seat, err
	}
	root := c.Root()
	root.mu.Lock()
	defer root.mu.Unlock()
	if !slices.Contains(seat.Sessions, root.session) {
		why := "or another took the seat over"
		if t.Charter().Rewound > seat.Last {
			why = fmt.Sprintf("since the room's database went back and lost posts (#%d), or another took the seat over", t.Charter().Rewound)
		}
		return nil, rules.Refuse(rules.Unseated, "This session of %s has ended, %s.", c.handle, why).
			Then("If the seat is still yours, call join(handle=%q).", root.handle)
	}
	if t.Now.Sub(root.lastCall) > time.Duration(t.Settings().Idle) {
		return nil, ErrIdle
	}
	root.lastCall = t.Now
	return seat, nil
}

// Write runs a call of the seat's that may post. The owner's makes the room if there is none.
func (c *Caller) Write(ctx context.Context, fn func(t *engine.Tx, me *rules.Seat) error) error {
	if c.handle == rules.Owner {
		return c.call(ctx, c.engine.Create, true, fn)
	}
	return c.Amend(ctx, fn)
}

// Amend is [Caller.Write] for a call about what is in a room already, and so makes none.
func (c *Caller) Amend(ctx context.Context, fn func(t *engine.Tx, me *rules.Seat) error) error {
	return c.call(ctx, c.engine.Write, true, fn)
}

// View runs a call of the seat's that only reads.
func (c *Caller) View(ctx context.Context, fn func(t *engine.Tx, me *rules.Seat) error) error {
	return c.call(ctx, c.engine.View, false, fn)
}

// call runs one call. Being the session's next, it also confirms the page that was read last.
func (c *Caller) call(ctx context.Context, transact func(context.Context, func(*engine.Tx) error) error, writes bool, fn func(*engine.Tx, *rules.Seat) error) error {
	var p progress
	shown := c.Cursor()
	run := func(t *engine.Tx) error {
		me, err := c.Seat(t)
		if err == nil && writes && c.client.Require != nil {
			err = c.client.Require(t)
		}
		if err != nil {
			return err
		}
		if err := fn(t, me); err != nil {
			return err
		}
		p = c.progress(t, shown)
		if writes {
			p.save(t)
		}
		return nil
	}
	err := transact(ctx, run)
	if errors.Is(err, ErrIdle) {
		if err = c.conn.EndIdle(ctx, c.Root()); err == nil {
			shown = c.Cursor()
			err = transact(ctx, run)
		}
	}
	if err != nil || p.caller == nil {
		return err
	}
	// A cursor that could not be saved errs behind, which is safe.
	if writes || c.engine.Save(ctx, p.save) == nil {
		p.saved()
	}
	return nil
}

// progress is what a call saves on the side. Without a caller there is none.
type progress struct {
	caller *Caller
	cursor Cursor
	seen   record.Time
}

func (c *Caller) progress(t *engine.Tx, shown Cursor) (p progress) {
	if c.conn == nil {
		return p
	}
	// A page that was taken back since the call began is not confirmed.
	if shown.Unsaved && shown.Position <= c.Cursor().Position {
		p.caller, p.cursor = c, shown
	}
	root := c.Root()
	root.mu.Lock()
	defer root.mu.Unlock()
	if t.Now.Sub(root.seen).Abs() > min(time.Duration(t.Settings().Idle)/16, time.Minute) {
		p.caller, p.seen = c, t.Now
	}
	return p
}

func (p progress) save(t *engine.Tx) {
	if p.cursor.Unsaved {
		store.Cursors.Put(t, store.Cursor{Handle: p.caller.handle, Position: p.cursor.Position})
	}
	if p.seen != 0 {
		p.caller.conn.markPresent(t, p.caller.Session())
	}
}

func (p progress) saved() {
	c, root := p.caller, p.caller.Root()
	c.mu.Lock()
	if c.cursor != nil && *c.cursor == p.cursor {
		c.cursor.Unsaved = false
	}
	c.mu.Unlock()
	root.mu.Lock()
	root.seen = cmp.Or(p.seen, root.seen)
	root.mu.Unlock()
}

// Open reports whether the caller's session has not ended.
func (c *Caller) Open(t *engine.Tx) bool {
	seat := t.Seat(c.handle)
	return seat != nil && slices.Contains(seat.Sessions, c.Session())
}

// NamedSeat returns the seat that a caller names.
func NamedSeat(t *engine.Tx, handle string) (*rules.Seat, error) {
	seat := t.Seat(rules.Name(handle))
	if seat == nil {
		return nil, rules.Refuse(rules.NotFound, "There is no seat %.70q in this room.", handle).Then("See the roster.").OrRun("roster")
	}
	return seat, nil
}
