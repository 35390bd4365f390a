package ops

import (
	"context"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// The room ends each wait at [room.MaxWait]. These wait for any length of time.

// RetryEvery is how often a command that runs on asks again in an outage.
const RetryEvery = 5 * time.Second

// AwaitClaim claims, with a wait of any length.
func AwaitClaim(ctx context.Context, s Seat, req room.ClaimRequest) (*room.Receipt, error) {
	deadline := time.Now().Add(time.Duration(req.Wait))
	for {
		began := time.Now()
		receipt, err := Claim.On(ctx, s, req)
		ranOut := time.Since(began) >= room.MaxWait-time.Second &&
			(room.CodeOf(err) == rules.Conflict || err == nil && receipt.Post == nil && receipt.Draft == nil)
		req.Wait = room.Span(time.Until(deadline).Truncate(time.Millisecond))
		if !ranOut || req.Wait <= 0 {
			return receipt, err
		}
	}
}

// AwaitDone finishes a need and, if it goes on to claim, waits for any length of time.
func AwaitDone(ctx context.Context, s Seat, req room.DoneRequest) (*room.Receipt, error) {
	deadline := time.Now().Add(time.Duration(req.Wait))
	receipt, err := Done.On(ctx, s, req)
	left := time.Until(deadline).Truncate(time.Millisecond)
	if err != nil || receipt.Next == nil || !receipt.Next.Empty() || left <= 0 {
		return receipt, err
	}
	// The done stands, whatever becomes of the wait.
	if later, err := AwaitClaim(ctx, s, room.ClaimRequest{Wait: room.Span(left), Reviewed: req.Reviewed, Brief: req.Brief}); err == nil {
		receipt.Next, receipt.Notices = later, later.Notices
	}
	return receipt, nil
}

// AwaitInbox returns the inbox once it is due, or when the wait is over.
func AwaitInbox(ctx context.Context, s Seat, wait room.Span) (*room.Inbox, error) {
	deadline := time.Now().Add(time.Duration(wait))
	for {
		inbox, err := Inbox.On(ctx, s, room.Span(min(max(time.Until(deadline), 0), room.MaxWait)))
		if err != nil || inbox.Due() || !time.Now().Before(deadline) {
			return inbox, err
		}
	}
}

// Follow passes the log to each, a page at a time. With a wait it goes on for ever, and tells outage of each failure that it waits out.
func Follow(ctx context.Context, s Seat, req room.LogRequest, outage func(error), each func([]*room.Post) error) error {
	for {
		posts, err := Log.On(ctx, s, req)
		switch {
		case req.Wait > 0 && engine.Transient(err):
			outage(err)
			err = Sleep(ctx, RetryEvery)
		case len(posts) > 0:
			req.After, err = posts[len(posts)-1].Seq, each(posts)
		case req.Wait == 0:
			return err
		}
		if err != nil {
			return err
		}
	}
}

// Sleep waits for a while, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
