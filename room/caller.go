package room

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

// A Caller acts as one seat. It is safe for concurrent use.
type Caller struct {
	room   *Room
	conn   *Conn // nil for a caller without a session
	handle string
	via    record.Via
	parent *Caller // whose session a child shares
	git    Git
	guest  *Guest // nil unless the caller is on another machine

	mu       sync.Mutex
	session  string
	lastCall Time
	seen     Time // the last call that other processes know of
	reading  reading
}

// Git is the state of the repository in which a caller works.
type Git interface {
	// Head returns the branch and commit that are checked out.
	Head() (branch, commit string)
	// Lacks returns those of some commits whose work HEAD is known to lack.
	Lacks(commits []string) map[string]bool
}

func gitOf(tree *worktree.Tree) Git {
	if tree == nil {
		return nil
	}
	return tree
}

// Owner is the handle of the person who made the room.
const Owner = rules.Owner

// As returns a caller that acts as a seat without a session, for a front that
// has made sure who is calling. The owner's first write makes the room.
func (r *Room) As(handle string, via record.Via) *Caller {
	c := &Caller{room: r, handle: rules.Name(handle), via: via}
	if via == record.ViaCLI {
		c.git = gitOf(r.tree)
	}
	return c
}

// Handle returns the caller's seat.
func (c *Caller) Handle() string { return c.handle }

// attachment returns the caller that owns this one's session.
func (c *Caller) attachment() *Caller {
	if c.parent != nil {
		return c.parent
	}
	return c
}

func (c *Caller) sessionID() string {
	c = c.attachment()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

// entry starts a post of the caller's.
func (c *Caller) entry(post record.Post, words record.Words) *record.Entry {
	return &record.Entry{Record: record.Record{Seat: c.handle, Session: c.sessionID(), Via: c.via, Post: post}, Words: words}
}

var errIdle = rules.Refuse(rules.Unseated, "This session was idle for too long, and has ended.").Then("Call join.")

// me returns the caller's seat, if it and its session still hold.
func (c *Caller) me(t *tx) (*Seat, error) {
	seat := t.Seat(c.handle)
	if err := rules.CheckAlive(seat, c.handle, t.now); err != nil || c.conn == nil {
		return seat, err
	}
	a := c.attachment()
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(seat.Sessions, a.session) {
		return nil, rules.Refuse(rules.Unseated, "This session of %s has ended, or another took the seat over.", c.handle).
			Then("If the seat is still yours, call join(handle=%q).", a.handle)
	}
	if t.now.Sub(a.lastCall) > time.Duration(t.settings().Idle) {
		return nil, errIdle
	}
	a.lastCall = t.now
	return seat, nil
}

// call runs one call of the seat's, and fills in the notices for its result.
// Being the session's next call, it also confirms the page that was read last.
func (c *Caller) call(ctx context.Context, write bool, notices *Notices, fn func(t *tx, me *Seat) error) error {
	page := c.shown()
	var chores *chores
	var box *inbox
	run := func(t *tx) error {
		me, err := c.me(t)
		if err != nil {
			return err
		}
		if c.guest != nil && !write {
			c.guest.seen = t.glance(me)
		}
		// Count before writing: the caller's own entries then need no reading back.
		if box, t.box = nil, nil; c.conn != nil || !write {
			box = c.inbox(t, me)
			t.box, *notices = box, t.notices(me, box)
		}
		before := t.seq
		if err := fn(t, me); err != nil {
			return err
		}
		if box != nil && t.seq == before+1 && box.scanned == before {
			box.scanned = t.seq
		}
		if chores = c.chores(t, page); write {
			notices.Room, notices.Now, notices.Seat, notices.Pause = t.room.Name(), t.now, c.handle, t.pauseOf(t.Seat(c.handle))
			chores.do(t)
		}
		return nil
	}
	attempt := func() error {
		if write {
			return c.room.write(ctx, c.handle == Owner, run)
		}
		return c.room.view(ctx, run)
	}
	err := attempt()
	if errors.Is(err, errIdle) {
		if err = c.conn.endIdle(ctx, c.attachment()); err == nil {
			err = attempt()
		}
	}
	if err != nil {
		return err
	}
	c.keep(box)
	// A cursor that could not be saved errs behind, which is safe.
	if chores != nil && (write || c.room.jot(ctx, chores.do) == nil) {
		chores.done()
	}
	return nil
}

// pauseOf returns the post that holds a seat paused, or nil.
func (t *tx) pauseOf(seat *Seat) *Post {
	return t.post(rules.PauseOf(seat, t.Seat, t.head.Charter))
}

// Notices returns what stands first and last in each of the caller's results,
// for a front to show with a refusal. It confirms no page.
func (c *Caller) Notices(ctx context.Context) (n Notices, err error) {
	err = c.room.view(ctx, func(t *tx) error {
		me := t.Seat(c.handle)
		if err := rules.CheckAlive(me, c.handle, t.now); err != nil {
			return err
		}
		box := c.inbox(t, me)
		if n = t.notices(me, box); t.raw.Err() == nil {
			c.room.keepInbox(c.handle, box)
		}
		return nil
	})
	return n, err
}

func (t *tx) notices(me *Seat, box *inbox) Notices {
	n := Notices{Room: t.room.Name(), Now: t.now}
	if me == nil {
		return n
	}
	n.Seat, n.Pause, n.Unread = me.Handle, t.pauseOf(me), t.unread(box, me)
	if ruled := rules.RulingOf(me, t.head.Charter); ruled > box.after {
		n.Ruling = t.post(ruled)
	}
	for _, hit := range box.panics {
		if post := t.post(hit.Seq); post != nil && !post.Struck {
			n.Panics = append(n.Panics, post)
		}
	}
	return n
}
