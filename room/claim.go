package room

import (
	"cmp"
	"context"
	"slices"

	"dispatchroom/internal/checkout"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/pick"
	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Claim takes a need: the one named, or the best that is ready for the caller. A reviewer gets
// the review of one. With Wait it blocks until it can, until a panic comes, or until the last live
// need ends. If nothing was ready, the receipt has no post.
//
// A claim without a need that directly follows another is taken for its retry.
func (c *Caller) Claim(ctx context.Context, req ClaimRequest) (*Receipt, error) {
	files, err := c.paths(req.Files)
	if err != nil {
		return nil, err
	}
	req.Files = files
	return (&claiming{Caller: c, req: req}).await(ctx)
}

// claiming is one call of [Caller.Claim].
type claiming struct {
	*Caller
	req     ClaimRequest
	follows bool // it is the second half of a done

	began   int64 // the newest entry when it first looked
	last    int64 // the seat's last post at the last try
	mayCome bool  // by the last look, what it asks for may yet be free

	repeated *submit.Outcome // the session's earlier claim or done that this repeats, whose answer may have been lost
}

func (cl *claiming) await(ctx context.Context) (*Receipt, error) {
	var r *Receipt
	var refusal error
	tried := false
	err := cl.session().Engine().Await(ctx, capWait(cl.req.Wait), func(last bool) (bool, error) {
		// Look first, so that many waiting seats do not queue for the write lock at each post.
		if tried && !last {
			if wait, err := cl.mustWait(ctx); wait || engine.Transient(err) {
				return false, err
			}
		}
		stamp := checkout.Stamp(cl.session())
		refusal = cl.session().Amend(ctx, func(t *engine.Tx, me *Seat) (err error) {
			r, err = cl.try(t, me, stamp)
			return err
		})
		if engine.Transient(refusal) {
			return false, refusal
		}
		tried = true
		return !cl.waits(refusal, refusal == nil && r.Empty()), nil
	})
	if err = cmp.Or(err, refusal); err != nil {
		return nil, err
	}
	cl.checkMerged(r.Work)
	return r, nil
}

// Empty reports whether the receipt is that of a claim which took nothing, and has nothing to tell that waiting would put off.
func (r *Receipt) Empty() bool { return r.Post == nil && r.Draft == nil && !r.Interrupted }

// waits reports whether the outcome of a try is one to wait out.
func (cl *claiming) waits(err error, nothing bool) bool {
	return cl.mayCome && (CodeOf(err) == rules.Conflict || err == nil && nothing)
}

func (cl *claiming) try(t *engine.Tx, me *Seat, stamp record.Args) (*Receipt, error) {
	cl.last = me.Last
	if err := reapReviewers(t, me); err != nil {
		return nil, err
	}
	call, choice, err := cl.compose(t, me, record.Post{Verb: record.Claim, Args: stamp})
	if err != nil {
		return nil, err
	}
	out, err := submit.Post(t, cl.session(), me, call)
	if err != nil {
		return nil, err
	}
	r := cl.brief(t, out)
	if r.Post == nil && r.Draft == nil {
		r.Passed, r.Interrupted = passedOver(t, me, choice), cl.interrupted(t, me)
		r.Interrupted = r.Interrupted || cl.repeated != nil && r.News != nil && len(r.News.Posts) > 0
	}
	return r, nil
}

// brief returns a claim's receipt.
func (cl *claiming) brief(t *engine.Tx, out *submit.Outcome) *Receipt {
	r, me := cl.receipt(t, out), t.Seat(cl.Handle())
	r.Finished = r.Tally.Live() == 0 && r.Tally.Total() > 0
	cl.noteRepeat(out)
	read, canonSeen := cl.session().Position(t), cl.req.CanonSeen
	if cl.repeated != nil {
		read, canonSeen = min(read, cl.repeated.Cursor), 0
	}
	if r.Work != nil {
		r.Work.Canon = slices.DeleteFunc(orientation(t).Canon, func(p *Post) bool { return p.Seq <= canonSeen || !me.HasRole(p.Post.For) })
	}
	if cl.req.News {
		r.News = cl.news(t, me, read)
	}
	return r
}

func (cl *claiming) noteRepeat(out *submit.Outcome) {
	if cl.repeated == nil && out.Repeat && out.Entry.Session != "" && out.Entry.Session == cl.session().Session() {
		cl.repeated = out
	}
}

// interrupted reports whether the seat has something to hear that ends its wait.
func (cl *claiming) interrupted(t *engine.Tx, me *Seat) bool {
	position := cl.session().Position(t)
	if cl.req.News {
		return finishedSince(t, position) || asksSomething(t, t.Read(session.Feed(t, me, position, rules.Normal), newsPage))
	}
	return finishedSince(t, cl.began) || t.Charter().LastPanic > position && t.Count(session.Feed(t, me, position, rules.Loud), 1) > 0
}

// asksSomething reports whether news is worth a model's turn now. That work was finished or has landed can wait, until there is a page of it.
func asksSomething(t *engine.Tx, news []store.Hit) bool {
	return len(news) == newsPage || slices.ContainsFunc(posts(t, seqsOf(news)), func(p *Post) bool {
		verb := p.Post.Verb
		return verb != record.Land && verb != record.Complete && (verb != record.Done || p.State == rules.InReview && !p.Landing)
	})
}

func (cl *claiming) mustWait(ctx context.Context) (bool, error) {
	var found, interrupted bool
	err := cl.session().View(ctx, func(t *engine.Tx, me *Seat) error {
		interrupted = cl.interrupted(t, me) || me.Last != cl.last // perhaps by the same claim, sent twice
		call, _, err := cl.compose(t, me, record.Post{Verb: record.Claim})
		if err == nil {
			found, err = call.Complete()
		}
		if found {
			_, err = t.Check(call.Entry)
		}
		found = found || abandonedReview(t, me) != nil
		return err
	})
	return !interrupted && cl.waits(err, !found), err
}

// compose returns the call, whose Complete picks the need if none is named, and what it picks from.
func (cl *claiming) compose(t *engine.Tx, me *Seat, post record.Post) (submit.Call, pick.Choice, error) {
	cl.began = cmp.Or(cl.began, t.Seq)
	post.Args.Files, post.Args.Picked = cl.req.Files, cl.req.Need == ""
	call, err := cl.report(t, cl.req.Need, post, record.Words{}, cl.req.Reviewed)
	among := pick.Choice{Files: cl.req.Files, Filter: store.Filter{Tags: spelling.List(cl.req.Tags, spelling.Word)}}
	if err == nil && cl.req.Parent != "" {
		among.Filter.Below, err = resolveNeed(t, cl.req.Parent)
	}
	err = cmp.Or(err, rules.CheckCount("tags", len(cl.req.Tags)))
	e, pause := call.Entry, t.PauseOf(me)
	named := t.Need(e.About())
	cl.mayCome = err == nil && pause == 0 && (named == nil || named.Live() && !named.Epic && named.Holder != me.Handle && !cl.interrupted(t, me))
	if named == nil && err == nil && pause != 0 {
		return call, among, rules.RefusePaused(me, pause, t.Charter())
	}
	call.Follows, call.Among = cl.follows, among.Filter
	call.Complete = func() (bool, error) {
		if e.Post.Re == "" {
			for _, n := range pick.Claimable(t, me, among, 1) {
				e.Post.Re = n.ID
			}
		}
		if n := t.Need(e.About()); n != nil && n.Awaits() == rules.AwaitsReview && me.Reviewer {
			e.Post.Args = record.Args{Way: rules.WayReview, Picked: e.Post.Args.Picked}
		}
		return e.Post.Re != "", nil
	}
	return call, among, err
}

// reapReviewers frees, for a reviewer, the reviews that seats have died with.
func reapReviewers(t *engine.Tx, me *Seat) (err error) {
	if !me.Reviewer {
		return nil
	}
	for _, n := range t.First(MaxWaiting, rules.Stage(rules.InReview)) {
		if n.Reviewer != "" && err == nil {
			err = session.Reap(t, t.Seat(n.Reviewer))
		}
	}
	return err
}

// abandonedReview returns a review that a claim of the seat's would free and could take, or nil.
func abandonedReview(t *engine.Tx, me *Seat) *Need {
	if !me.Reviewer {
		return nil
	}
	for _, n := range t.First(MaxWaiting, rules.Stage(rules.InReview)) {
		freed := *n
		freed.Reviewer = ""
		if n.ReviewSession != "" && session.PresenceOf(t, n.ReviewSession) == session.Gone &&
			rules.CheckReview(&freed, me, t.Seat) == nil && !slices.Contains(n.Declined, me.Handle) {
			return n
		}
	}
	return nil
}

// after claims once a done has been posted. The retry of one gets the claim that followed it.
func (cl *claiming) after(t *engine.Tx, done *submit.Outcome, stamp record.Args) (*Receipt, error) {
	me := t.Seat(cl.Handle())
	if done.Entry == nil || t.PauseOf(me) != 0 || me.Managed {
		return nil, nil
	}
	cl.noteRepeat(done)
	if done.Entry.Seq <= cl.began {
		if again := submit.ClaimAfter(t, me, done.Entry.Seq); again != nil {
			again.Repeat = done.Repeat
			return cl.brief(t, again), nil
		}
	}
	return cl.try(t, me, stamp)
}

// doneAndClaim makes both in one transaction, and waits only if that claims nothing.
func (c *Caller) doneAndClaim(ctx context.Context, compose composer, cl *claiming) (r *Receipt, err error) {
	stamp := checkout.Stamp(c.session())
	err = c.session().Amend(ctx, func(t *engine.Tx, me *Seat) error {
		call, err := compose(t, me)
		if err != nil {
			return err
		}
		cl.began = t.Seq
		out, err := submit.Post(t, c.session(), me, call)
		if err != nil {
			return err
		}
		next, err := cl.after(t, out, stamp)
		r = c.receipt(t, out)
		r.Next = next
		return err
	})
	if err != nil {
		return nil, err
	}
	r.Pin(c.session().Client().Git)
	switch {
	case r.Next == nil:
	case r.Next.Empty() && cl.req.Wait > 0:
		// The done stands, whatever becomes of the wait.
		if later, err := cl.await(ctx); err == nil {
			r.Next, r.Notices = later, later.Notices
		} else if notices, err := c.Notices(ctx); err == nil {
			r.Next.Notices, r.Notices = notices, notices
		}
	default:
		c.checkMerged(r.Next.Work)
	}
	return r, nil
}
