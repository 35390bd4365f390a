package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"dispatchroom/internal/git"
	"dispatchroom/internal/run/roster"
	"dispatchroom/internal/workspace"
	"dispatchroom/room/worktree"
)

// A place is a worktree that is ready for an agent, with what the agent should know of it.
type place struct {
	*workspace.Workspace
	first     bool // no agent has worked on the need before
	earlier   bool // it has the work of one that has
	conflicts []string
	unmerged  error              // why the landing branch could not be merged in
	setup     *workspace.Outcome // if that has failed
}

// repoUnder returns the repository for commands that are to hold a need's lock, should they outlast this process.
func (r *Run) repoUnder(held *lock) git.Repo {
	repo := r.repo
	repo.Keep = held.file
	return repo
}

// prepare makes the job's worktree or takes up the one that is there, and brings it up to date.
func (j *job) prepare(ctx context.Context, log io.Writer) (p place, err error) {
	n, dir := j.need, j.folder.worktree(j.need.N, j.claim.Review)
	branch, start := j.branchOf(n.N), j.tip
	if j.claim.Review {
		branch, start = "", n.Commit
	}
	fresh := !exists(dir)
	p.first = fresh && !j.claim.Review && !n.Held() && !n.Worked && n.Prior.Seat == ""
	running := note{Seat: j.seat.handle, Host: j.hostName()}
	if fresh {
		if err := j.folder.setNote(n.N, note{running.Seat, running.Host, dir}, false); err != nil {
			return p, err
		}
	}
	if p.Workspace, err = workspace.Open(ctx, j.repoUnder(j.lock), dir, branch, start); err != nil {
		return p, err
	}
	err = errors.Join(j.folder.setNote(n.N, running, fresh), p.SetLabel(ctx, workspace.Label{Room: j.roster.Room, Need: n.N, Hooks: j.repo.Hooks}))
	if err != nil {
		return p, err
	}
	switch _, head := headOf(dir); {
	case j.claim.Review && head != start:
		return p, fmt.Errorf("an earlier review has left files in %s; remove that worktree", dir)
	case !j.claim.Review && (!fresh || head != j.tip || n.Worked):
		j.catchUp(ctx, &p)
	}
	if j.Land.Setup == "" {
		return p, nil
	}
	outcome, err := p.Shell(j.ctx, j.Land.Setup, j.Land.Timeout)
	if err == nil && !outcome.OK() { // the need may be the very one that mends it
		p.setup = &outcome
		_, _ = fmt.Fprintf(log, "%s\n=== the set-up %s\n", outcome.Output, outcome)
		j.tell(Event{Kind: Notice, Need: n.N}, "The set-up for #%d %s. Its agent starts all the same, and is told.", n.N, outcome)
	}
	return p, err
}

// headOf reads what a worktree has checked out, without starting git.
func headOf(dir string) (branch, commit string) {
	if tree, err := worktree.Find(dir); err == nil {
		return tree.Head()
	}
	return "", ""
}

// catchUp merges what the need's last holder has handed over, if this repository has it, and then the landing branch.
func (j *job) catchUp(ctx context.Context, p *place) {
	p.unmerged = j.leaveLandingBranch(ctx, p.Workspace, j.need.N)
	if handed := cmp.Or(j.need.Commit, j.need.Prior.Commit); j.need.Worked && handed != "" && p.unmerged == nil {
		if known, _ := p.Resolve(ctx, handed); known != "" { // the prompt names one that is not
			p.conflicts, p.unmerged = p.MergeIn(ctx, handed, fmt.Sprintf("Take up the work on #%d", j.need.N))
		}
	}
	if p.conflicts == nil && p.unmerged == nil {
		p.conflicts, p.unmerged = p.MergeIn(ctx, j.tip, fmt.Sprintf("Merge %s into the work on #%d", j.Land.Branch, j.need.N))
	}
	_, head := headOf(p.Dir)
	p.earlier = head != j.tip || p.unmerged != nil
}

// leaveLandingBranch readies a worktree in which an agent has been for a commit, which must not go on the landing branch.
func (r *Run) leaveLandingBranch(ctx context.Context, w *workspace.Workspace, need int64) error {
	if err := w.ClearLocks(ctx, r.branchOf(need)); err != nil {
		return err
	}
	if branch, _ := headOf(w.Dir); branch != r.Land.Branch {
		return nil
	}
	return w.Command("checkout", "--quiet", "--detach").Slow().Run(ctx)
}

// save commits what an agent has left, and has the ending say where that is.
// What cannot be committed stays in the worktree, and is put under a ref too if that is possible.
func (r *Run) save(ctx context.Context, need int64, held *lock, end *roster.Ending) {
	w, err := workspace.At(r.repoUnder(held), r.folder.worktree(need, false))
	if err == nil {
		err = w.Confirm(ctx)
	}
	if err == nil {
		if err = r.leaveLandingBranch(ctx, w, need); err == nil {
			_, err = w.CommitAll(ctx, fmt.Sprintf("Save unfinished work on #%d", need))
		}
		if err != nil {
			_, _ = w.Save(ctx) // the worktree is not removed until this has succeeded
		}
		end.Branch, end.Commit = headOf(w.Dir)
		if end.Branch = strings.ToValidUTF8(end.Branch, "\uFFFD"); end.Commit == "" {
			end.Branch = ""
		}
	}
	if err != nil {
		end.Unsaved = fmt.Sprintf("Its work stays uncommitted in %s: %v.", r.folder.worktree(need, false), err)
	}
}
