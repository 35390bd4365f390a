package remote

import (
	"cmp"
	"context"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// A host on /mcp keeps no cursor, so the server keeps each page for it: see [store.Page]. Here a guest is an [mcp.Guest].

const (
	sendingTime  = time.Second // how long the next call waits to learn that a page was sent
	maxCancelled = 16
	cancelLife   = 24 * time.Hour
)

func callName(id string) string { return seats.Hash(id)[:16] }

// resumePages has the guest's seats read on from the pages that were sent to them, which their calls then confirm.
func (g *guest) resumePages(t *engine.Tx) {
	g.began, g.sending, g.resumed = t.Now, false, map[*session.Caller]session.Cursor{}
	for _, page := range store.Pages.List(t, g.seat.Handle) {
		c := g.conn.Holding(page.Reader)
		if c == nil || page.Session != c.Session() || page.Position <= c.Position(t) {
			continue
		}
		g.sending = g.sending || !page.Sent && t.Now.Sub(page.Kept).Abs() < sendingTime
		if page.Sent {
			g.resumed[c] = session.Cursor{Position: page.Position, Unsaved: true}
			c.MoveCursor(func(session.Cursor) session.Cursor { return g.resumed[c] })
		}
	}
}

func (g *guest) Session() string {
	if c := g.conn.Holding(g.seat.Handle); c != nil {
		return c.Session()
	}
	return ""
}

func (g *guest) Resume(ctx context.Context, again bool) (*room.Conn, error) {
	conn, err := g.agent(ctx)
	if err == nil && again && (g.sending || len(g.resumed) > 0) {
		for c := range g.resumed {
			c.MoveCursor(func(session.Cursor) session.Cursor { return session.Cursor{} })
		}
		clear(g.resumed)
		return conn, g.engine.Save(ctx, func(t *engine.Tx) { store.Pages.Delete(t, g.seat.Handle) })
	}
	for pause := time.Millisecond; err == nil && g.sending && pause < 2*sendingTime; pause *= 2 {
		time.Sleep(pause)
		err = g.engine.Peek(ctx, func(t *engine.Tx) error {
			g.resumePages(t)
			return nil
		})
	}
	return conn, err
}

func (g *guest) KeepPages(ctx context.Context, call string) (sent func()) {
	var pages []store.Page
	for _, c := range g.conn.Callers() {
		if cursor := c.Cursor(); cursor.Unsaved && cursor != g.resumed[c] {
			pages = append(pages, store.Page{Host: g.seat.Handle, Reader: c.Handle(), Session: c.Session(), Call: callName(call), Position: cursor.Position})
		}
	}
	keep := func(t *engine.Tx) {
		if cancelled := store.CancelledCalls.Get(t, g.seat.Handle, callName(call)); cancelled != nil && cancelled.At >= g.began {
			return
		}
		for i := range pages {
			if last := store.Pages.Get(t, pages[i].Host, pages[i].Reader); last != nil && last.Sent && last.Call != "" {
				g.forgetCancels(t) // this host does not cancel every call
			}
			pages[i].Kept = t.Now
			store.Pages.Put(t, pages[i])
		}
	}
	// A page that could not be kept is read again.
	if len(pages) == 0 || g.engine.Save(ctx, keep) != nil {
		return nil
	}
	return func() {
		_ = g.engine.Save(ctx, func(t *engine.Tx) {
			for _, page := range pages {
				if kept := store.Pages.Get(t, page.Host, page.Reader); kept != nil && *kept == page {
					kept.Sent = true
					store.Pages.Put(t, *kept)
				}
			}
		})
	}
}

// forgetCancels drops the host's cancels from before this call.
func (g *guest) forgetCancels(t *engine.Tx) {
	for _, cancelled := range store.CancelledCalls.List(t, g.seat.Handle) {
		if cancelled.At < g.began {
			store.CancelledCalls.Delete(t, cancelled.Host, cancelled.Call)
		}
	}
}

// Cancel has the call's page read again, since a cancel that follows the answer may have crossed it. But some hosts send one
// after every answer that they have read. So it does that only for the first cancel of a day, or since a page that had none.
func (g *guest) Cancel(ctx context.Context, call string) error {
	host, call := g.seat.Handle, callName(call)
	return g.engine.Save(ctx, func(t *engine.Tx) {
		earlier := store.CancelledCalls.List(t, host)
		if len(earlier) >= maxCancelled {
			store.CancelledCalls.Delete(t, host, slices.MinFunc(earlier, func(a, b store.CancelledCall) int { return cmp.Compare(a.At, b.At) }).Call)
		}
		store.CancelledCalls.Put(t, store.CancelledCall{Host: host, Call: call, At: t.Now, Expires: t.Now.Add(cancelLife)})
		for _, page := range store.Pages.List(t, host) {
			switch {
			case page.Call != call:
			case len(earlier) == 0:
				store.Pages.Delete(t, host, page.Reader)
			default:
				page.Call, page.Sent = "", true
				store.Pages.Put(t, page)
			}
		}
	})
}
