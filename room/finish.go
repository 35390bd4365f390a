package room

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/git"
	"dispatchroom/internal/spelling"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Done finishes a need. It goes into review instead if it was posted so, or if its work has to land first.
func (c *Caller) Done(ctx context.Context, req DoneRequest) (r *Receipt, err error) {
	if err := c.commitLeftovers(ctx, req.Need, req.Shipped); err != nil {
		return nil, err
	}
	w := c.checkout()
	if err := w.name(req.Commit); err != nil {
		return nil, err
	}
	w.askBranches(ctx, c)
	post := record.Post{Verb: record.Done, Args: w.stamp}
	words := record.Words{Shipped: strings.TrimSpace(req.Shipped), Where: cmp.Or(strings.TrimSpace(req.Where), submit.DefaultWhere(&post.Args))}
	compose := func(t *engine.Tx, me *Seat) (submit.Call, error) {
		call, err := c.report(t, req.Need, post, words, req.Reviewed)
		call.ThenClaims = req.Claim
		call.Complete = func() (bool, error) { return true, cmp.Or(c.checkWorktree(t, me, call.Entry), w.judge(t, call.Entry)) }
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
	return w.remark(r, err)
}

// Release gives a need back, or the review of one.
func (c *Caller) Release(ctx context.Context, req ReleaseRequest) (*Receipt, error) {
	_ = c.commitLeftovers(ctx, req.Need, "Unfinished: "+req.Why) // what cannot be committed is counted as uncommitted
	w := c.checkout()
	return w.remark(c.followUp(ctx, func(t *engine.Tx, me *Seat) (call submit.Call, err error) {
		post := record.Post{Verb: record.Release, Args: w.stamp}
		if post.Args.After, err = resolveNeeds(t, req.After); err != nil {
			return call, err
		}
		call, err = c.report(t, req.Need, post, record.Words{Text: strings.TrimSpace(req.Why)}, req.Reviewed)
		call.Complete = func() (bool, error) {
			if call.Entry.About() == me.Reviews {
				call.Entry.Post.Args.Way, w.uncommitted = rules.WayReview, nil
			}
			call.Entry.Post.Args.Uncommitted = len(w.uncommitted)
			return true, nil
		}
		return call, err
	}))
}

// A checkout is what git says of the caller's worktree. It is asked before the transaction, so that nobody waits for git.
type checkout struct {
	stamp       record.Args
	uncommitted []string
	failure     error           // why those are not known
	landed      map[string]bool // by branch, whether it has the commit already
	named       bool            // the caller has said that the commit is all of its work
}

func (c *Caller) checkout() *checkout {
	w := &checkout{stamp: c.stamp()}
	if w.stamp.Branch+w.stamp.Commit != "" {
		w.uncommitted, w.failure = c.session().Client().Git.Uncommitted()
	}
	return w
}

// name takes the commit that a caller without a worktree names. No other may stand in for a worktree's.
func (w *checkout) name(commit string) error {
	commit = spelling.Word(commit)
	switch w.named = commit != ""; {
	case commit == "" || len(commit) >= 4 && strings.HasPrefix(w.stamp.Commit, commit):
	case commit == "none" && w.stamp.Commit == "":
		w.stamp.Way = rules.WayNothing
	case w.stamp.Branch+w.stamp.Commit != "":
		return rules.Refuse(rules.Invalid, "Your work is what your worktree has checked out, and that is not %.70q.", commit).
			Then("Leave out commit. If your work is in another worktree, run `dispatch done` there.")
	case !git.IsID(commit):
		return rules.Refuse(rules.Invalid, "%.70q is not the full name of a commit.", commit).Then("Give what `git rev-parse HEAD` prints, or none.")
	default:
		w.stamp.Commit = commit
	}
	return nil
}

// askBranches finds out, for the held needs that have gained no commit, whether their branch has the one that they are at.
func (w *checkout) askBranches(ctx context.Context, c *Caller) {
	repo := c.session().Client().Git
	if repo == nil || w.stamp.Commit == "" {
		return
	}
	w.landed = map[string]bool{}
	// If the room cannot be read, the call that follows says so.
	_ = c.session().Engine().Peek(ctx, func(t *engine.Tx) error {
		for _, n := range t.Needs(cmp.Or(t.Seat(c.Handle()), &Seat{}).Holds) {
			if branch := n.LandsOn(t.Settings()); branch != "" && n.Start == w.stamp.Commit {
				w.landed[branch] = false
			}
		}
		return nil
	})
	for branch := range w.landed {
		_, has := repo.BranchHas(branch, []string{w.stamp.Commit})
		w.landed[branch] = has[w.stamp.Commit]
	}
}

// judge has a done say how many paths are uncommitted and whether there is anything to land, and refuses work that could not land whole.
func (w *checkout) judge(t *engine.Tx, e *record.Entry) error {
	a, n := &e.Post.Args, t.Need(e.About())
	branch := n.LandsOn(t.Settings())
	// Others work in the landing branch's checkout too. Without files, only the holder knows which edits there are the need's.
	shared := branch == a.Branch && branch != ""
	unsure := shared && len(n.Paths()) == 0 && !w.named
	if shared && !unsure {
		its := rules.TerritoryOf([]rules.Reservation{{Need: n.N, Paths: n.Paths()}})
		w.uncommitted = slices.DeleteFunc(w.uncommitted, func(path string) bool { return its.Clear([]string{path}) })
	}
	a.Uncommitted = len(w.uncommitted)
	unborn := a.Branch != "" && a.Commit == ""
	switch {
	case branch == "" || !n.HeldBy(e.Seat) || n.State == rules.Paused: // the rules say what is wrong with the last two
	case w.failure != nil:
		return rules.Refuse(rules.Conflict, "git could not say whether your work is committed: %v.", w.failure).Then("Mend that, and call done again.")
	case a.Uncommitted > 0:
		refusal := rules.Refuse(rules.Conflict, "#%d is done only once it is on %s, and these paths are uncommitted: %s.", n.N, branch, git.List(w.uncommitted))
		if unsure {
			return refusal.Then("Commit those that are its work, and leave the others alone. Then call done with commit: what `git rev-parse HEAD` prints, or none before the first commit.")
		}
		return refusal.Then("Commit them, or remove or ignore those that are no part of the work, and call done again.")
	case !n.Unlanded() && a.Commit == n.Start && (unborn || w.landed[branch]):
		a.Way = rules.WayNothing
	}
	return nil
}

func (w *checkout) remark(r *Receipt, err error) (*Receipt, error) {
	const named = 10
	if err == nil && (r.Draft != nil || r.Post.Post.Args.Uncommitted > 0) {
		r.Uncommitted = w.uncommitted[:min(len(w.uncommitted), named)]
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
