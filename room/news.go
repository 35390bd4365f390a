package room

import (
	"context"
	"time"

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
func (c *Caller) Read(ctx context.Context, req ReadRequest) (*News, error) {
	var news *News
	err := c.await(ctx, capWait(req.Wait), interest{news: true, all: req.All}, func(last bool) (woken bool, err error) {
		news = &News{}
		err = c.call(ctx, false, &news.Notices, func(t *tx, me *Seat) error {
			hits, err := c.nextPage(t, me, req, news)
			for _, hit := range hits {
				woken = woken || hit.Volume > rules.Quiet
			}
			if woken = woken || len(hits) > newsPage; woken || last {
				t.fillPage(news, hits)
			}
			return err
		})
		return woken, err
	})
	if err != nil {
		return nil, err
	}
	return news, nil
}

func capWait(wait Span) time.Duration { return min(time.Duration(wait), MaxWait) }

// nextPage returns the posts from where a read starts, one more than a page if there are that many.
func (c *Caller) nextPage(t *tx, me *Seat, req ReadRequest, news *News) (hits []store.Hit, err error) {
	news.From = c.cursor(t).Read
	if req.Cursor != "" {
		if news.From, err = t.resolveCursor(req.Cursor); err != nil {
			return nil, err
		}
	}
	switch {
	case req.All:
		for seq := news.From + 1; seq <= min(t.seq, news.From+newsPage+1); seq++ {
			hits = append(hits, store.Hit{Seq: seq, Volume: rules.Normal})
		}
		return hits, nil
	case req.Cursor != "":
		return t.db().Routed(feeds(me.Audiences(), news.From, 0), me.Handle, rules.Quiet, newsPage+1), nil
	}
	return t.box.unread, nil
}

func (t *tx) fillPage(news *News, hits []store.Hit) {
	news.Through = t.seq
	var seqs []int64
	for _, hit := range hits[:min(len(hits), newsPage+1)] {
		seqs = append(seqs, hit.Seq)
	}
	taken, size := 0, 0
	for row := range t.rowsOf(seqs) {
		if taken++; taken > newsPage || size > newsBytes {
			news.Through, news.More = row.Seq-1, true
			break
		}
		if post := t.show(t.decodeEntry(row)); !post.Struck {
			w := &post.Words
			size += len(w.Title) + len(w.Text) + len(w.Doing) + len(w.Shipped) + len(w.Detail)/16
			news.Posts = append(news.Posts, post)
		}
	}
	news.Table = t.table()
}

func (t *tx) table() Table {
	rows := decodeAll[Seat](t, t.db().TopSeats(tableRows))
	return Table{Rows: rows, More: int(t.head.Tally.Seats) - len(rows)}
}

// Inbox says whether the seat has a reason to wake, waiting up to wait for one. It moves no cursor.
func (c *Caller) Inbox(ctx context.Context, wait time.Duration) (*Inbox, error) {
	var in *Inbox
	err := c.await(ctx, wait, interest{news: true, work: true}, func(bool) (bool, error) {
		in = &Inbox{}
		err := c.call(ctx, false, &in.Notices, func(t *tx, me *Seat) error {
			in.Cursor, in.Last, in.Head = c.cursor(t).Read, me.Row, t.seq
			for _, hit := range t.box.unread {
				in.Newest = hit.Seq
			}
			for _, need := range t.claimable(me, nil, 1) {
				in.Ready = need
			}
			return nil
		})
		return in.Due(), err
	})
	if err != nil {
		return nil, err
	}
	return in, nil
}
