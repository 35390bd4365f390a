package room

import (
	"cmp"
	"context"
	"strings"

	"dispatchroom/internal/checkout"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Done finishes a need. It goes into review instead if it was posted so, or if its work has to land first.
func (c *Caller) Done(ctx context.Context, req DoneRequest) (r *Receipt, err error) {
	if err := checkout.CommitLeftovers(ctx, c.session(), string(req.Need), req.Shipped); err != nil {
		return nil, err
	}
	w := checkout.Of(c.session())
	if err := w.Name(req.Commit); err != nil {
		return nil, err
	}
	w.AskBranches(ctx, c.session())
	post := record.Post{Verb: record.Done, Args: w.Stamp}
	words := record.Words{Shipped: strings.TrimSpace(req.Shipped), Where: cmp.Or(strings.TrimSpace(req.Where), submit.DefaultWhere(&post.Args))}
	compose := func(t *engine.Tx, me *Seat) (submit.Call, error) {
		call, err := c.report(t, req.Need, post, words, req.Reviewed)
		call.ThenClaims = req.Claim
		call.Complete = func() (bool, error) {
			return true, cmp.Or(checkout.CheckWorktree(t, c.session(), me, call.Entry), w.Judge(t, call.Entry))
		}
		return call, err
	}
	if req.Claim {
		r, err = c.doneAndClaim(ctx, compose, &claiming{Caller: c, req: ClaimRequest{Wait: req.Wait, Reviewed: req.Reviewed, Brief: req.Brief}, follows: true})
	} else {
		r, err = c.followUp(ctx, compose)
	}
	if err == nil && !req.Claim {
		r.Pin(c.session().Client().Git)
	}
	return withUncommitted(r, w, err)
}

// Release gives a need back, or the review of one.
func (c *Caller) Release(ctx context.Context, req ReleaseRequest) (*Receipt, error) {
	_ = checkout.CommitLeftovers(ctx, c.session(), string(req.Need), "Unfinished: "+req.Why) // what cannot be committed is counted as uncommitted
	w := checkout.Of(c.session())
	r, err := c.followUp(ctx, func(t *engine.Tx, me *Seat) (call submit.Call, err error) {
		post := record.Post{Verb: record.Release, Args: w.Stamp}
		if post.Args.After, err = resolveNeeds(t, req.After); err != nil {
			return call, err
		}
		call, err = c.report(t, req.Need, post, record.Words{Text: strings.TrimSpace(req.Why)}, req.Reviewed)
		call.Complete = func() (bool, error) {
			if call.Entry.About() == me.Reviews {
				call.Entry.Post.Args.Way, w.Uncommitted = rules.WayReview, nil
			}
			call.Entry.Post.Args.Uncommitted = len(w.Uncommitted)
			return true, nil
		}
		return call, err
	})
	return withUncommitted(r, w, err)
}

func withUncommitted(r *Receipt, w *checkout.State, err error) (*Receipt, error) {
	const named = 10
	if err == nil && (r.Draft != nil || r.Post.Post.Args.Uncommitted > 0) {
		r.Uncommitted = w.Uncommitted[:min(len(w.Uncommitted), named)]
	}
	return r, err
}

// Pin keeps, in the repository where it was made, the commit of a done that is to land. So a deleted branch loses nothing.
func (r *Receipt) Pin(repo Git) {
	var done *record.Entry
	switch {
	case repo == nil || r.LandsOn == "":
		return
	case r.Draft != nil:
		done = &r.Draft.Entry
	default:
		done = &r.Post.Entry
	}
	if a := done.Post.Args; done.Post.Verb != record.Done || a.Commit == "" || a.Way == rules.WayNothing {
		return
	}
	if err := repo.Pin(r.Need.N, done.Post.Args.Commit); err != nil {
		r.Caution = "Keep your branch until this has landed: its commit could not be pinned (" + err.Error() + ")."
	}
}

// CheckMerged marks the earlier work whose commits a HEAD lacks. It reads git, so it runs outside the write lock.
func (w *Work) CheckMerged(repo Git) {
	var earlier []*Before
	var commits []string
	for _, list := range [][]Before{w.After, w.Nearby} {
		for i, before := range list {
			if before.Need.Commit != "" && before.Need.Satisfies() {
				earlier, commits = append(earlier, &list[i]), append(commits, before.Need.Commit)
			}
		}
	}
	if repo == nil || commits == nil || w.Need.State == rules.InReview { // a reviewer builds on nothing
		return
	}
	lacked, byBranch := repo.Lacks(commits), map[string][]string{}
	for _, before := range earlier {
		if n := before.Need; lacked[n.Commit] {
			before.Lacking, byBranch[n.Land] = true, append(byBranch[n.Land], n.Commit)
		}
	}
	for branch, commits := range byBranch {
		name, has := repo.BranchHas(branch, commits)
		for _, before := range earlier {
			if before.Lacking && before.Need.Land == branch && (has[before.Need.Commit] || before.Need.Landed.Entry != 0) {
				before.Merge = name
			}
		}
	}
}
