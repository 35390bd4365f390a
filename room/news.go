package room

import (
	"context"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/pick"
	"dispatchroom/internal/session"
	"dispatchroom/internal/submit"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A page of news has at most this many posts, and ends early once their words would fill a result.
const (
	newsPage  = 25
	newsBytes = 8000
	tableRows = 8
)

// Read returns what concerns the caller since its cursor: posts to it, to all,
// for its roles and on its threads, and for a chair also pauses, blockers,
// receipts and digests. With Wait it blocks until there is such a post; scratch wakes nobody.
// The end of the last live need also ends the wait, once.
func (c *Caller) Read(ctx context.Context, req ReadRequest) (*News, error) {
	news := &News{}
	err := c.session().Engine().Await(ctx, capWait(req.Wait), func(last bool) (woken bool, err error) {
		err = c.session().View(ctx, func(t *engine.Tx, me *Seat) error {
			*news = News{}
			hits, err := c.nextPage(t, me, req, news)
			woken = len(hits) > newsPage || slices.ContainsFunc(hits, func(hit store.Hit) bool { return hit.Volume != rules.Quiet }) || finishedSince(t, news.From)
			if err == nil && (woken || last) {
				news.Notices, news.Table = c.notices(t, me), table(t)
				fillPage(t, news, hits)
			}
			return err
		})
		return woken, err
	})
	return result(news, err)
}

func capWait(wait Span) time.Duration { return min(time.Duration(wait), MaxWait) }

// nextPage returns the posts from where a read starts, one more than a page if there are that many.
func (c *Caller) nextPage(t *engine.Tx, me *Seat, req ReadRequest, news *News) (hits []store.Hit, err error) {
	news.Read = c.session().Position(t)
	news.From = news.Read
	if req.Cursor != "" {
		if news.From, err = t.ResolveCursor(string(req.Cursor)); err != nil {
			return nil, err
		}
	}
	if req.All {
		for seq := news.From + 1; seq <= min(t.Seq, news.From+newsPage+1); seq++ {
			hits = append(hits, store.Hit{Seq: seq, Volume: rules.Normal})
		}
		return hits, nil
	}
	feed := session.Feed(t, me, news.From, rules.Routine)
	if req.Cursor != "" {
		feed.Joined = 0
	}
	return t.Read(feed, newsPage+1), nil
}

func fillPage(t *engine.Tx, news *News, hits []store.Hit) {
	news.Through = t.Seq
	size := 0
	for i, row := range entriesAt(t, seqsOf(hits)) {
		if i == newsPage || size > newsBytes {
			news.Through, news.More = row.Seq-1, true
			return
		}
		if !row.Struck {
			p := show(t, t.Decode(row.Signed), row)
			w := &p.Words
			size += len(w.Title) + len(w.Text) + len(w.Doing) + len(w.Shipped) + len(w.Detail)/16
			news.Posts = append(news.Posts, p)
		}
	}
	news.Finished = finishedSince(t, news.From)
}

// finishedSince reports whether no need is live, and the last ended after an entry.
func finishedSince(t *engine.Tx, seq int64) bool {
	return t.Head.Tally.Live() == 0 && t.Charter().Finished > seq
}

// news returns the page that a claim brings.
func (c *Caller) news(t *engine.Tx, me *Seat, from int64) *News {
	news := &News{Read: c.session().Position(t), From: from}
	news.Room, news.Now, news.Seat = t.Engine.Name(), t.Now, me.Handle
	fillPage(t, news, t.Read(session.Feed(t, me, from, rules.Quiet), newsPage+1))
	return news
}

func table(t *engine.Tx) Table {
	rows := current(t, t.TopSeats(0, tableRows))
	return Table{Rows: rows, More: int(t.Head.Tally.Seats) - len(rows)}
}

// current returns seats whose rows no longer describe work on a need that has ended since.
func current(t *engine.Tx, seats []*Seat) []*Seat {
	about := make([]int64, len(seats))
	for i, seat := range seats {
		if !slices.Contains(seat.Holds, seat.About) {
			about[i] = seat.About
		}
	}
	ended := t.Endings(about)
	for i, seat := range seats {
		if ended[seat.About] > seat.Row {
			row := *seat
			row.Doing, seats[i] = "was on "+rules.Number(seat.About)+", which has ended", &row
		}
	}
	return seats
}

// Pass moves the cursor past the first posts of a page, those that a result
// showed. A page that was read from further ahead than the cursor moves
// nothing. rewind takes the page back, for a call that was cancelled after all.
func (c *Caller) Pass(news *News, shown int) (rewind func()) {
	me := c.session()
	before := me.MoveCursor(func(at session.Cursor) session.Cursor {
		return at.Pass(news.From, news.Cursor(shown), news.Tells(shown))
	})
	return func() {
		after := me.MoveCursor(func(at session.Cursor) session.Cursor { return at.TakeBack(before) })
		if !after.Unsaved {
			_ = me.Confirm(context.Background()) // a later call has stored the page; if this fails, the next call tries again
		}
	}
}

// Confirm saves the cursor now. A session's next call and its clean exit do so
// by themselves; a caller without a session calls this after [Caller.Pass].
func (c *Caller) Confirm(ctx context.Context) error { return c.session().Confirm(ctx) }

// Inbox says whether the seat has a reason to wake, waiting up to wait for one. It moves no cursor.
func (c *Caller) Inbox(ctx context.Context, wait time.Duration) (*Inbox, error) {
	in := &Inbox{}
	err := c.session().Engine().Await(ctx, wait, func(bool) (bool, error) {
		*in = Inbox{}
		err := c.view(ctx, &in.Notices, func(t *engine.Tx, me *Seat) error {
			in.Cursor, in.Last, in.Head = c.session().Position(t), me.Row, t.Seq
			if in.Unread > 0 {
				in.Newest = slices.Max(append(seqsOf(t.Read(session.Feed(t, me, in.Cursor, rules.Normal), MaxUnread)), 0))
			}
			in.InHand, in.Awaiting = inHand(t, me)
			in.Ready = abandonedReview(t, me)
			for _, need := range pick.Claimable(t, me, pick.Choice{}, 1) {
				in.Ready = need
			}
			return nil
		})
		return in.Due(), err
	})
	return result(in, err)
}

func inHand(t *engine.Tx, me *Seat) (needs []int64, awaiting bool) {
	awaiting = t.PauseOf(me) != 0 || me.Asked != 0 || len(submit.Drafts(t, me.Handle)) > 0
	for _, n := range t.Needs(me.Holds) {
		if n.State != rules.InReview {
			needs, awaiting = append(needs, n.N), awaiting || n.Asked != 0 || n.State == rules.Blocked
		}
	}
	if n := t.Need(me.Reviews); n != nil {
		needs, awaiting = append(needs, n.N), awaiting || n.Asked != 0
	}
	return needs, awaiting
}
