package mcp

import (
	"context"
	"errors"
	"slices"
	"time"

	"dispatchroom/internal/ops"
	"dispatchroom/mcp/stdio"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// The tools that can wait, and that bring news: claim, done and read_since.

// orWait tries a call at once, in its turn among the connection's calls. Only if
// that finds nothing does it step aside and try again with its wait.
func orWait[T any](ctx context.Context, seconds int, try func(context.Context, room.Span) (T, error), nothing func(T, error) bool) (T, error) {
	began := time.Now()
	first, firstErr := try(ctx, 0)
	wait := waitLeft(ctx, seconds, began)
	if wait <= 0 || !nothing(first, firstErr) {
		return first, firstErr
	}
	waiting := stdio.Park(ctx)
	later, err := try(waiting, wait)
	if err != nil && errors.Is(context.Cause(waiting), stdio.ErrInputEnded) {
		return first, firstErr
	}
	return later, err
}

// waitLeft returns what remains of a call's wait.
func waitLeft(ctx context.Context, seconds int, began time.Time) room.Span {
	wait := time.Duration(max(0, min(seconds, int(room.MaxWait.Seconds()))))*time.Second - time.Since(began).Truncate(time.Second)
	if end, ok := ctx.Value(waitsEndKey{}).(time.Time); ok {
		wait = min(wait, time.Until(end))
	}
	return room.Span(wait)
}

func claim(ctx context.Context, call *Call, a claimArgs) (string, error) {
	seat, err := call.actor(ctx)
	if err != nil {
		return "", err
	}
	req := room.ClaimRequest{Need: a.Need, Files: a.Files, Tags: a.Tag, Parent: a.Parent, Reviewed: a.Reviewed, Brief: call.brief(seat)}
	receipt, err := orWait(ctx, a.Wait, func(ctx context.Context, wait room.Span) (*room.Receipt, error) {
		req.Wait = wait
		return ops.Claim.On(ctx, seat, req)
	}, func(r *room.Receipt, err error) bool {
		// A room is unavailable also while an import holds its lock, which a wait sits out.
		return room.CodeOf(err) == rules.Conflict || room.CodeOf(err) == rules.Unavailable || err == nil && r.Empty()
	})
	if err != nil {
		return "", err
	}
	return call.answerClaim(ctx, seat, receipt, receipt), nil
}

// done sends the done and its claim in their turn. It waits, if it must, with a claim alone, so that the connection's other calls go on.
func done(ctx context.Context, call *Call, a doneArgs) (string, error) {
	seat, err := call.actor(ctx)
	if err != nil {
		return "", err
	}
	began, req := time.Now(), a.request()
	req.Brief = call.brief(seat)
	receipt, err := ops.Done.On(ctx, seat, req)
	if err != nil {
		return "", err
	}
	if receipt.Next == nil {
		return call.View.Receipt(receipt), nil
	}
	if wait := waitLeft(ctx, a.Wait, began); wait > 0 && receipt.Next.Empty() {
		awaitNext(ctx, seat, receipt, room.ClaimRequest{Wait: wait, Reviewed: req.Reviewed, Brief: req.Brief})
	}
	return call.answerClaim(ctx, seat, receipt, receipt.Next), nil
}

// awaitNext gives a done the claim that follows it after a wait. The done stands, whatever becomes of that.
func awaitNext(ctx context.Context, seat Actor, done *room.Receipt, req room.ClaimRequest) {
	waiting := stdio.Park(ctx)
	next, err := ops.Claim.On(waiting, seat, req)
	if err == nil {
		done.Next, done.Notices = next, next.Notices
		return
	}
	// It may have been refused for a pause, which the agent must hear of.
	if notices, err := ops.Notices.On(waiting, seat, ops.None{}); err == nil {
		done.Notices, done.Next.News = notices, nil
	}
}

// brief asks a claim for the seat's news, and for the canon that it has not been shown.
func (c *Call) brief(seat Actor) room.Brief {
	return room.Brief{News: true, CanonSeen: c.conn.memory().of(seat.Handle()).canon}
}

// answerClaim renders a receipt that is, or ends with, a claim's.
func (c *Call) answerClaim(ctx context.Context, seat Actor, whole, claim *room.Receipt) string {
	result, count := c.View.ReceiptWithNews(whole)
	if claim.News == nil {
		return result
	}
	c.pass(ctx, seat, claim.News, count)
	c.conn.memory().note(ctx, claim.Seat, func(s *shown) {
		if claim.Work != nil {
			s.sawAllCanon(claim.Work.Canon)
		}
		s.sawNews(claim.News.Posts[:count])
	})
	return result
}

// pass moves the seat's cursor over the posts that an answer shows, and back if that answer is lost.
func (c *Call) pass(ctx context.Context, seat Actor, news *room.News, count int) {
	if ctx.Err() == nil {
		rewind := seat.Pass(news, count)
		stdio.OnLost(ctx, rewind)
		c.conn.showed(seat, rewind)
	}
}

func readSince(ctx context.Context, call *Call, a readArgs) (string, error) {
	seat, err := call.actor(ctx)
	if err != nil {
		return "", err
	}
	req := room.ReadRequest{Cursor: a.Cursor, All: a.All}
	wakes := func(p *room.Post) bool { return a.All || rules.VolumeOf(&p.Post) > rules.Quiet }
	news, err := orWait(ctx, a.Wait, func(ctx context.Context, wait room.Span) (*room.News, error) {
		req.Wait = wait
		return ops.Read.On(ctx, seat, req)
	}, func(n *room.News, err error) bool {
		return err == nil && !n.More && !n.Finished && !slices.ContainsFunc(n.Posts, wakes)
	})
	if err != nil {
		return "", err
	}
	table := markOf(news.Table)
	if table == call.conn.memory().of(news.Seat).table {
		news.Table = room.Table{}
	}
	page, count := call.View.News(news, req)
	call.pass(ctx, seat, news, count)
	call.conn.memory().note(ctx, news.Seat, func(s *shown) {
		s.table = table
		if news.From <= news.Read {
			s.sawNews(news.Posts[:count])
		}
	})
	return page, nil
}
