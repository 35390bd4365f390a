package room

import (
	"cmp"
	"context"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Status reports what the caller is doing.
func (c *Caller) Status(ctx context.Context, req StatusRequest) (*Receipt, error) {
	post := record.Post{Verb: record.Status, Args: c.stamp()}
	post.Args.Note = token(req.Note)
	return c.submit(ctx, func(t *engine.Tx, _ *Seat) (submit.Call, error) {
		return c.report(t, req.Need, post, record.Words{Doing: strings.TrimSpace(req.Doing), Text: strings.TrimSpace(req.Text)}, req.Reviewed)
	})
}

// Done finishes a need, or puts it into review if it was posted so.
func (c *Caller) Done(ctx context.Context, req DoneRequest) (*Receipt, error) {
	post := record.Post{Verb: record.Done, Args: c.stamp()}
	words := record.Words{Shipped: strings.TrimSpace(req.Shipped), Where: cmp.Or(strings.TrimSpace(req.Where), submit.DefaultWhere(&post.Args))}
	compose := func(t *engine.Tx, _ *Seat) (submit.Call, error) {
		call, err := c.report(t, req.Need, post, words, req.Reviewed)
		call.ThenClaims = req.Claim
		return call, err
	}
	if !req.Claim {
		return c.followUp(ctx, compose)
	}
	return c.doneAndClaim(ctx, compose, &claiming{Caller: c, req: ClaimRequest{Wait: req.Wait, Reviewed: req.Reviewed, Brief: req.Brief}, follows: true})
}

// Release gives a need back, or the review of one.
func (c *Caller) Release(ctx context.Context, req ReleaseRequest) (*Receipt, error) {
	post := record.Post{Verb: record.Release, Args: c.stamp()}
	return c.followUp(ctx, func(t *engine.Tx, me *Seat) (call submit.Call, err error) {
		if post.Args.After, err = resolveNeeds(t, req.After); err != nil {
			return call, err
		}
		call, err = c.report(t, req.Need, post, record.Words{Text: strings.TrimSpace(req.Why)}, req.Reviewed)
		call.Complete = func() (bool, error) {
			if call.Entry.About() == me.Reviews {
				call.Entry.Post.Args.Way = rules.WayReview
			}
			return true, nil
		}
		return call, err
	})
}
