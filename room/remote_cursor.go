package room

import (
	"context"
	"slices"
	"time"

	"dispatchroom/seats"
)

// A Bookmark is how far a session has been shown. A client that sends its own
// with each request loses no page, whichever answers go astray.
type Bookmark struct {
	Read   int64 `json:"read"`
	Clear  int64 `json:"clear,omitzero"`
	Passed int64 `json:"passed,omitzero"`
	// Back says that a page was taken back, perhaps after it was confirmed.
	Back bool `json:"back,omitzero"`
}

// Bookmark returns the caller's place, once a call has looked at it.
func (c *Caller) Bookmark() Bookmark {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Bookmark{Read: c.reading.shown.Read, Clear: c.reading.shown.Clear, Passed: c.reading.passed}
}

// Pass is [Caller.Pass] for a client.
func (b Bookmark) Pass(news *News, shown int) Bookmark {
	c := &Caller{reading: reading{shown: cursor{b.Read, b.Clear}, passed: b.Passed}}
	c.Pass(news, shown)
	b.Read, b.Passed = c.reading.shown.Read, c.reading.passed
	return b
}

// openAt has a restored caller read on from a bookmark, which its next call confirms.
func (c *Caller) openAt(t *tx, mark Bookmark) {
	stored := c.cursor(t)
	r := &c.reading
	r.shown, r.passed = cursor{min(max(mark.Read, 0), t.seq), min(mark.Clear, t.seq)}, mark.Passed
	if r.shown.Read >= stored.Read {
		r.shown.Clear = max(r.shown.Clear, stored.Clear)
	} else if !mark.Back {
		r.saved = r.shown // another session of the seat is ahead, and stays so
	}
}

// Finish ends a request. A cursor that has only skipped other seats' posts is saved once that spares real work.
func (g *Guest) Finish(ctx context.Context) {
	for _, c := range g.conn.held() {
		if r := &c.reading; r.loaded && r.passed <= r.saved.Read && r.shown.position() >= r.saved.position()+cursorSlack {
			_ = c.Confirm(ctx) // a cursor that could not be saved errs behind
		}
	}
}

// A keptPage is the bookmark of a host that sends none. It is stored before the
// answer is sent and marked after, so one that a server died with is never confirmed.
type keptPage struct {
	Bookmark
	Before  Bookmark `json:"before"`
	Session string   `json:"session"`
	Call    string   `json:"call"`  // the hash of the host's id for the call
	Asked   Time     `json:"asked"` // when that began
	Kept    Time     `json:"kept"`
	Sent    bool     `json:"sent,omitzero"`
}

type cancelledCall struct {
	Call string `json:"call"`
	At   Time   `json:"at"`
}

const (
	sendingTime  = time.Second // how long the next call waits to learn that a page was sent
	maxCancelled = 16
)

func callName(id string) string { return seats.Hash(id)[:16] }

// ResumePages has a bearer token's seats read on from the pages that were sent
// to them, which their calls then confirm. With again they read those pages once more.
func (g *Guest) ResumePages(ctx context.Context, again bool) error {
	r := g.conn.room
	if again && len(g.pages) > 0 {
		for c := range g.resumed {
			c.reading = reading{}
		}
		clear(g.resumed)
		return r.jot(ctx, func(t *tx) {
			for _, name := range g.pages {
				t.raw.DropAside(asidePage, name)
			}
		})
	}
	for pause := time.Millisecond; g.sending && pause < 2*sendingTime; pause *= 2 {
		time.Sleep(pause)
		if err := r.peek(ctx, func(t *tx) error { g.resumePages(t); return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guest) pageName(c *Caller) string { return g.seat.Handle + " " + c.handle }

func (g *Guest) resumePages(t *tx) {
	g.began, g.pages, g.sending = t.now, nil, false
	for _, c := range g.conn.held() {
		page := aside[keptPage](t, asidePage, g.pageName(c))
		if page != nil && page.Session == c.sessionID() {
			g.pages = append(g.pages, g.pageName(c))
			g.sending = g.sending || !page.Sent && t.now.Sub(page.Kept).Abs() < sendingTime
			g.resumePage(t, c, page)
		}
	}
}

func (g *Guest) resumePage(t *tx, c *Caller, page *keptPage) {
	c.reading = reading{}
	mark, stored := page.Bookmark, c.cursor(t)
	cancelled := func(call cancelledCall) bool { return call.Call == page.Call && call.At >= page.Asked }
	if mark.Read > stored.Read && (!page.Sent || slices.ContainsFunc(value(aside[[]cancelledCall](t, asideCancelled, g.seat.Handle)), cancelled)) {
		mark = page.Before
	}
	if mark.Read > stored.Read {
		c.openAt(t, mark)
	}
	g.resumed[c] = c.Bookmark()
}

// KeepPages stores the pages that a call has passed. Call sent, unless it is nil, once its answer has gone out.
func (g *Guest) KeepPages(ctx context.Context, call string) (sent func()) {
	pages, shown := map[string]*keptPage{}, false
	for _, c := range g.conn.held() {
		if mark, before := c.Bookmark(), g.resumed[c]; mark.Read > max(before.Read, c.reading.saved.Read) {
			page := &keptPage{Bookmark: mark, Before: before, Session: c.sessionID(), Call: callName(call), Asked: g.began, Sent: mark.Passed == before.Passed}
			pages[g.pageName(c)], shown = page, shown || !page.Sent
		}
	}
	r := g.conn.room
	// A page that could not be kept is read again.
	if len(pages) == 0 || r.jot(ctx, func(t *tx) {
		for name, page := range pages {
			page.Kept = t.now
			t.putAside(asidePage, name, page, 0)
		}
	}) != nil || !shown {
		return nil
	}
	return func() {
		_ = r.jot(ctx, func(t *tx) {
			for name, page := range pages {
				if kept := aside[keptPage](t, asidePage, name); kept != nil && *kept == *page {
					kept.Sent = true
					t.putAside(asidePage, name, kept, 0)
				}
			}
		})
	}
}

// Cancel notes that the host has given up a call, whichever server has it, so that its page is read again.
func (g *Guest) Cancel(ctx context.Context, call string) error {
	return g.conn.room.jot(ctx, func(t *tx) {
		calls := append(value(aside[[]cancelledCall](t, asideCancelled, g.seat.Handle)), cancelledCall{callName(call), t.now})
		t.putAside(asideCancelled, g.seat.Handle, calls[max(0, len(calls)-maxCancelled):], 0)
	})
}
