package room

import (
	"cmp"
	"context"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Claim takes a need: the one named, or the best that is ready for the caller.
// With Wait it blocks until it can, or until a panic comes. If nothing was
// ready, the receipt has no post.
//
// A claim without a need that directly follows another is taken for its retry.
func (c *Caller) Claim(ctx context.Context, req ClaimRequest) (*Receipt, error) {
	files, err := c.paths(req.Files)
	if err != nil {
		return nil, err
	}
	cl := &claiming{Caller: c, req: req, files: files}
	var r *Receipt
	var refusal error
	tried := false
	err = c.session().Engine().Await(ctx, capWait(req.Wait), func(last bool) (bool, error) {
		// Look first, so that many waiting seats do not queue for the write lock at each post.
		if tried && !last {
			if wait, err := cl.mustWait(ctx); wait || engine.Transient(err) {
				return false, err
			}
		}
		r, refusal = cl.try(ctx)
		if engine.Transient(refusal) {
			return false, refusal
		}
		tried = true
		return !cl.waits(refusal, r != nil && r.Post == nil && r.Draft == nil && len(r.Panics) == 0), nil
	})
	return result(r, cmp.Or(err, refusal))
}

// claiming is one call of [Caller.Claim].
type claiming struct {
	*Caller
	req   ClaimRequest
	files []string

	mayCome bool  // by the last look, what it asks for may yet be free
	last    int64 // the seat's last post at the last try
}

// waits reports whether the outcome of a try is one to wait out.
func (cl *claiming) waits(err error, nothing bool) bool {
	return cl.mayCome && (CodeOf(err) == rules.Conflict || err == nil && nothing)
}

func (cl *claiming) try(ctx context.Context) (*Receipt, error) {
	post := record.Post{Verb: record.Claim, Args: cl.stamp()}
	var passed []Passed
	r, err := cl.followUp(ctx, func(t *engine.Tx, me *Seat) (submit.Call, error) {
		cl.last = me.Last
		call, err := cl.compose(t, me, post)
		pick := call.Complete
		call.Complete = func() (bool, error) {
			found, err := pick()
			if !found && err == nil {
				passed = passedOver(t, me, cl.files)
			}
			return found, err
		}
		return call, err
	})
	if err == nil && r.Post == nil {
		r.Passed = passed
	}
	return r, err
}

func (cl *claiming) mustWait(ctx context.Context) (bool, error) {
	var found, panics, posted bool
	err := cl.session().View(ctx, func(t *engine.Tx, me *Seat) error {
		posted = me.Last != cl.last // perhaps the same claim, sent twice
		position := cl.session().Position(t)
		panics = t.Charter().LastPanic > position && t.Count(session.Feed(t, me, position, rules.Loud), 1) > 0
		call, err := cl.compose(t, me, record.Post{Verb: record.Claim})
		if err == nil {
			found, err = call.Complete()
		}
		if found {
			_, err = t.Check(call.Entry)
		}
		return err
	})
	return cl.waits(err, !found && !panics && !posted), err
}

// compose returns the call, whose Complete picks the need if none is named.
func (cl *claiming) compose(t *engine.Tx, me *Seat, post record.Post) (submit.Call, error) {
	post.Args.Files, post.Args.Picked = cl.files, cl.req.Need == ""
	call, err := cl.report(t, cl.req.Need, post, record.Words{}, cl.req.Reviewed)
	e, pause := call.Entry, t.PauseOf(me)
	named := t.Need(e.About())
	cl.mayCome = err == nil && pause == 0 && (named == nil || named.Live() && named.Holder != me.Handle)
	if named == nil && err == nil && pause != 0 {
		return call, rules.RefusePaused(me, pause, t.Charter())
	}
	call.Complete = func() (bool, error) {
		if e.Post.Re == "" {
			for _, n := range claimable(t, me, cl.files, 1) {
				e.Post.Re = n.ID
			}
		}
		return e.Post.Re != "", nil
	}
	return call, err
}
