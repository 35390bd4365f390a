package session

import (
	"cmp"
	"context"

	"dispatchroom/internal/engine"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Cursor is how far a reader has been shown the log. Whoever delivers a page keeps it: the process of
// a local agent, the client of a remote one. The room stores it at the reader's next call, so that a
// page which was lost on its way is read again. The zero Cursor is the stored one.
type Cursor struct {
	Position int64 `json:"position"`
	Unsaved  bool  `json:"unsaved,omitzero"`
}

// A cursor whose page told nothing is worth saving only once it has moved this far.
const cursorSlack = 256

// Pass returns the cursor after a page, which began after one post and went through another.
// A page that was read from further ahead than the cursor moves nothing.
func (c Cursor) Pass(from, through int64, told bool) Cursor {
	if from > c.Position || through <= c.Position {
		return c
	}
	return Cursor{through, c.Unsaved || told || through-c.Position >= cursorSlack}
}

// TakeBack returns the cursor without the pages since an earlier one.
func (c Cursor) TakeBack(earlier Cursor) Cursor {
	if earlier.Position >= c.Position {
		return c
	}
	return Cursor{earlier.Position, true}
}

// Cursor returns the caller's, which is zero until a call has looked at it.
func (c *Caller) Cursor() Cursor {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cursor == nil {
		return Cursor{}
	}
	return *c.cursor
}

// MoveCursor changes the caller's cursor, and returns it as it was.
func (c *Caller) MoveCursor(move func(Cursor) Cursor) (before Cursor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cursor != nil {
		before = *c.cursor
	}
	c.cursor = nil
	if after := move(before); after != (Cursor{}) {
		c.cursor = &after
	}
	return before
}

// Position returns how far the caller has read. One without a session takes the stored cursor each time.
func (c *Caller) Position(t *engine.Tx) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cursor != nil && (c.conn != nil || c.cursor.Unsaved) {
		return c.cursor.Position
	}
	stored := cmp.Or(store.Cursors.Get(t, c.handle), &store.Cursor{})
	if t.Err() == nil {
		c.cursor = &Cursor{Position: stored.Position}
	}
	return stored.Position
}

// Confirm saves the cursor now. A session's next call and its clean exit do so by themselves.
func (c *Caller) Confirm(ctx context.Context) error {
	p := progress{caller: c, cursor: c.Cursor()}
	if !p.cursor.Unsaved {
		return nil
	}
	err := c.engine.Save(ctx, p.save)
	if err == nil {
		p.saved()
	}
	return err
}

// Feed returns what concerns a seat after an entry. Of what came before
// it joined, a seat gets only what was addressed to its handle.
func Feed(t *engine.Tx, me *rules.Seat, after int64, least rules.Volume) store.Feed {
	f := store.Feed{Audiences: me.Audiences(), After: after, Joined: me.Joined, NotBy: me.Handle, Least: least, Most: rules.Normal}
	if t.Charter().LastPanic > after {
		f.Most = rules.Loud
	}
	return f
}
