package room

import (
	"context"
	"slices"
	"time"

	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A cursor is how far a seat has read.
type cursor struct {
	Read int64 `json:"read"`
	// Clear says that nothing between Read and it concerns the seat, which
	// saves looking again without hiding those posts from a read of all.
	Clear int64 `json:"clear,omitzero"`
}

func (c cursor) position() int64 { return max(c.Read, c.Clear) }

// reading is a session's place in the log. Its cursor runs a page ahead of the
// stored one, which the next call catches up, so a death in between loses nothing.
type reading struct {
	loaded bool
	shown  cursor
	saved  cursor
	passed int64 // the last post that a page showed
}

// An inbox holds the first unread posts of a seat. Keeping it between calls
// means that each entry is looked at once, however far behind the cursor is.
type inbox struct {
	routes   []string
	after    int64 // the cursor that it starts from
	scanned  int64 // unread is complete through here
	panicked int64 // and panics through here
	struck   int64 // how many posts the room had struck by then
	unread   []store.Hit
	panics   []store.Hit
}

const maxPanics = 3

// The store files panics apart by their volume.
var _ = [1]struct{}{}[rules.Loud-store.Loud]

func (b *inbox) count() (n int) {
	for _, hit := range b.unread {
		if hit.Volume > rules.Quiet {
			n++
		}
	}
	return n
}

// feeds returns a seat's routes from after a seq. Of what came before it
// joined, a seat gets only what was addressed to its handle.
func feeds(routes []string, after, joined int64) []store.Feed {
	all := make([]store.Feed, len(routes))
	for i, route := range routes {
		all[i] = store.Feed{Route: route, After: max(after, joined)}
	}
	all[0].After = after
	return all
}

// startCursor puts a new seat's cursor before the first post that was addressed to it.
func (t *tx) startCursor(handle string) {
	start := cursor{Read: t.seq}
	for _, hit := range t.db().Routed([]store.Feed{{Route: rules.SeatRoute(handle)}}, handle, rules.Quiet, 1) {
		start.Read = hit.Seq - 1
	}
	t.putAside(asideCursor, handle, start, 0)
}

// cursor returns the caller's place. One without a session takes the stored one each time.
func (c *Caller) cursor(t *tx) cursor {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := &c.reading; !r.loaded || c.conn == nil && r.shown.Read == r.saved.Read {
		if stored := aside[cursor](t, asideCursor, c.handle); stored != nil {
			r.shown, r.saved = *stored, *stored
		}
		r.loaded = t.raw.Err() == nil
	}
	return c.reading.shown
}

// inbox returns a copy of the caller's inbox, brought up to date.
func (c *Caller) inbox(t *tx, me *Seat) *inbox {
	after, routes := c.cursor(t).position(), me.Audiences()
	box := inbox{routes: routes, struck: t.head.Tally.Struck}
	c.room.mu.Lock()
	if kept := c.room.inboxes[c.handle]; kept != nil && kept.after <= after && kept.scanned <= t.seq && kept.struck == box.struck && slices.Equal(kept.routes, routes) {
		box = *kept
	}
	c.room.mu.Unlock()
	box.after = after
	box.unread, box.scanned = t.refill(box.unread, box.scanned, &box, me, rules.Quiet, MaxUnread)
	box.panics, box.panicked = t.refill(box.panics, box.panicked, &box, me, rules.Loud, maxPanics)
	return &box
}

// refill drops the hits that have been read, and adds later ones up to a limit.
func (t *tx) refill(hits []store.Hit, scanned int64, box *inbox, me *Seat, volume, limit int) ([]store.Hit, int64) {
	for len(hits) > 0 && hits[0].Seq <= box.after {
		hits = hits[1:]
	}
	scanned = max(scanned, box.after)
	if len(hits) == limit || scanned >= t.seq {
		return hits, scanned
	}
	if volume == rules.Loud && t.head.Tally.Panic <= scanned {
		return hits, t.seq
	}
	for hits = slices.Clip(hits); len(hits) < limit; {
		want := limit - len(hits)
		more := t.db().Routed(feeds(box.routes, scanned, me.Joined), me.Handle, volume, want)
		for _, hit := range more {
			if scanned = hit.Seq; !t.struck(hit.Seq) {
				hits = append(hits, hit)
			}
		}
		if len(more) < want {
			return hits, t.seq
		}
	}
	return hits, scanned
}

// unread counts the posts that should wake a seat, also those behind an inbox that scratch has filled.
func (t *tx) unread(box *inbox, me *Seat) int {
	n := box.count()
	if n == 0 && len(box.unread) == MaxUnread {
		behind, _ := t.refill(nil, box.scanned, box, me, rules.Normal, MaxUnread)
		return len(behind)
	}
	return n
}

// keep stores an inbox once the transaction that filled it has committed.
func (c *Caller) keep(box *inbox) {
	if box == nil {
		return
	}
	c.room.keepInbox(c.handle, box)
	c.mu.Lock()
	defer c.mu.Unlock()
	if shown := &c.reading.shown; len(box.unread) == 0 && shown.position() == box.after {
		shown.Clear = box.scanned
	}
}

func (r *Room) keepInbox(handle string, box *inbox) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.inboxes) > 2*rules.MaxSeats {
		clear(r.inboxes)
	}
	r.inboxes[handle] = box
}

// shown returns the cursor that a call which starts now confirms, or nil if none was loaded.
func (c *Caller) shown() *cursor {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reading.loaded {
		return nil
	}
	return new(c.reading.shown)
}

// Pass moves the cursor past the first posts of a page, those that a result
// showed. A page that was read from further ahead than the cursor moves
// nothing. rewind takes the page back, for a call that was cancelled after all.
func (c *Caller) Pass(news *News, shown int) (rewind func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &c.reading
	before := r.shown
	if news.From > before.position() || news.Cursor(shown) <= before.Read {
		return func() {}
	}
	r.shown.Read = news.Cursor(shown)
	if shown = min(shown, len(news.Posts)); shown > 0 {
		r.passed = news.Posts[shown-1].Seq
	}
	return func() {
		c.mu.Lock()
		r.shown = cursor{Read: min(r.shown.Read, before.Read)}
		confirmed := r.saved.position() > before.position()
		c.mu.Unlock()
		if confirmed {
			_ = c.Confirm(context.Background()) // failing that, the next call saves it
		}
	}
}

// Confirm saves the cursor now. A session's next call and its clean exit do so
// by themselves; a caller without a session calls this after [Caller.Pass].
func (c *Caller) Confirm(ctx context.Context) error {
	todo := &chores{caller: c, cursor: c.shown()}
	if todo.cursor == nil {
		return nil
	}
	err := c.room.jot(ctx, todo.do)
	if err == nil {
		todo.done()
	}
	return err
}

// chores are what a call saves on the side. Nil is none.
type chores struct {
	caller *Caller
	cursor *cursor
	seen   Time
}

// A cursor that passed no post is saved only once it has moved this far.
const cursorSlack = 256

func (c *Caller) chores(t *tx, page *cursor) *chores {
	if c.conn == nil {
		return nil
	}
	todo := chores{caller: c}
	c.mu.Lock()
	if r := &c.reading; page != nil && page.Read <= r.shown.Read && r.worthSaving(*page) {
		todo.cursor = page
	}
	c.mu.Unlock()
	a := c.attachment()
	a.mu.Lock()
	if t.now.Sub(a.seen).Abs() > min(time.Duration(t.settings().Idle)/16, time.Minute) {
		todo.seen = t.now
	}
	a.mu.Unlock()
	if todo.cursor == nil && todo.seen == 0 {
		return nil
	}
	return &todo
}

func (r *reading) worthSaving(page cursor) bool {
	passedPosts := page.Read > r.saved.Read && r.passed > r.saved.Read
	return passedPosts || page.Read < r.saved.Read || page.position() >= r.saved.position()+cursorSlack
}

func (todo *chores) do(t *tx) {
	if todo == nil {
		return
	}
	c := todo.caller
	if todo.cursor != nil {
		t.putAside(asideCursor, c.handle, todo.cursor, 0)
	}
	if todo.seen != 0 {
		c.conn.markPresent(t, c.sessionID())
	}
}

func (todo *chores) done() {
	c, a := todo.caller, todo.caller.attachment()
	if todo.cursor != nil {
		c.mu.Lock()
		c.reading.saved = *todo.cursor
		c.mu.Unlock()
	}
	if todo.seen != 0 {
		a.mu.Lock()
		a.seen = todo.seen
		a.mu.Unlock()
	}
}
