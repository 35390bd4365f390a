package room

import (
	"context"
	"slices"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Claim takes a need: the one named, or the best that is ready for the caller.
// With Wait it blocks until it can, or until a panic comes. If nothing was
// ready, the receipt has no post.
//
// A claim without a need that directly follows another is taken for its retry.
func (c *Caller) Claim(ctx context.Context, req ClaimRequest) (r *Receipt, err error) {
	files, err := c.paths(req.Files)
	if err != nil {
		return nil, err
	}
	var worthWaiting, explaining bool
	var passed []Passed
	compose := func(t *tx, me *Seat) (*record.Entry, error) {
		n, err := t.choose(me, c.sessionID(), req.Need, files)
		worthWaiting = err == nil && rules.PauseOf(me, t.Seat, t.head.Charter) == 0 && (n == nil || n.Live() && n.Holder != me.Handle)
		if passed = nil; n == nil {
			if err == nil && explaining {
				passed = t.passedOver(me, files)
			}
			return nil, err
		}
		return c.entry(record.Post{Verb: record.Claim, Re: n.ID, Args: record.Args{Files: files, Picked: req.Need == ""}}, record.Words{}), nil
	}
	notYet := func(err error, nothing bool) bool {
		return worthWaiting && (CodeOf(err) == rules.Conflict || err == nil && nothing)
	}
	attempt := func() bool {
		explaining = true // the looks of a wait are many, and show nobody anything
		if r, err = c.followUp(ctx, req.Reviewed, c.stamped(compose)); err == nil && r.Post == nil {
			r.Passed = passed
		}
		explaining = false
		return !notYet(err, r != nil && r.Post == nil && r.Draft == nil && len(r.Panics) == 0)
	}
	start := time.Now()
	if attempt() || req.Wait <= 0 {
		return r, err
	}
	// Look first, so that many waiting seats do not queue for the write lock at each post.
	want := interest{work: true, takes: true, need: req.Need, files: files}
	waitErr := c.await(ctx, capWait(req.Wait)-time.Since(start), want, func(last bool) (bool, error) {
		var notices Notices
		var e *record.Entry
		lookErr := c.call(ctx, false, &notices, func(t *tx, me *Seat) (err error) {
			if e, err = compose(t, me); e != nil {
				_, err = t.check(e)
			}
			return err
		})
		return (last || !notYet(lookErr, e == nil && len(notices.Panics) == 0)) && attempt(), nil
	})
	if waitErr != nil {
		return nil, waitErr
	}
	return r, err
}

// choose returns the need that a claim is for, or nil if none is ready.
func (t *tx) choose(me *Seat, session string, ref Ref, files []string) (*Need, error) {
	if ref != "" {
		return t.resolveNeed(ref)
	}
	if pause := rules.PauseOf(me, t.Seat, t.head.Charter); pause != 0 {
		return nil, rules.RefusePaused(me, pause, t.head.Charter)
	}
	// A host that timed out may send the call again, and must not end up with a need that its agent never saw.
	if len(me.Holds) > 0 {
		last := t.lastPost(me)
		if last != nil && last.Post.Args.Picked && slices.Equal(last.Post.Args.Files, files) && retriedBy(last, session) {
			return t.Need(last.About()), nil
		}
	}
	for _, n := range t.claimable(me, files, 1) {
		return n, nil
	}
	return nil, nil
}

// retriedBy reports whether a session may take a claim for its own: it made it, or its human posted its draft.
func retriedBy(claim *record.Entry, session string) bool {
	return claim.Session == session || claim.Post.Args.Reviewed == rules.ReviewedByHuman
}
