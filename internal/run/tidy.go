package run

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"dispatchroom/internal/git"
	"dispatchroom/internal/run/logs"
	"dispatchroom/internal/run/roster"
	"dispatchroom/internal/workspace"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

const (
	tidyInterval = 10 * time.Second
	// dyingLimit is how long the agents of a run that was killed may take to go.
	dyingLimit = 15 * time.Second
)

// A tidier finishes what killed runs have left, and removes the worktrees and branches that nobody needs.
type tidier struct {
	*Run
	wake func()
	// kept has, by need, the entry as of which something could not be removed. It is tried again once the need has changed.
	kept sync.Map
}

// recover waits until the agents that a killed run had on some seats are gone, and then tidies.
func (t *tidier) recover(ctx context.Context, seats []string) {
	deadline := time.Now().Add(dyingLimit)
	for _, need := range t.folder.needs() {
		for slices.Contains(seats, t.folder.note(need).Seat) && time.Now().Before(deadline) && ctx.Err() == nil {
			if held, err := t.folder.lockNeed(need); held != nil || err != nil {
				t.tidyAndRelease(context.WithoutCancel(ctx), need, held)
				break
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func (t *tidier) keepTidy(ctx context.Context) {
	for {
		t.pass(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(tidyInterval):
		}
	}
}

// pass tidies each need that calls for it, and that nothing else is working on.
func (t *tidier) pass(ctx context.Context) {
	for _, need := range t.folder.needs() {
		n, err := t.roster.Need(ctx, need)
		if err != nil {
			return
		}
		if last, _ := t.kept.Load(need); n == nil || last == n.Last {
			continue
		}
		if t.folder.note(need).Seat != "" || !n.Live() || len(t.needless(n)) > 0 {
			held, _ := t.folder.lockNeed(need) // a start says what is wrong with the folder
			t.tidyAndRelease(context.WithoutCancel(ctx), need, held)
		}
	}
}

// needless returns a need's worktrees that no agent is about to use. One that stays keeps what git ignores, such as dependencies.
func (t *tidier) needless(n *rules.Need) []string {
	dirs := []string{t.folder.worktree(n.N, true)}
	if resumes := n.Held() && t.folder.hasSeat(n.Holder) || n.Ready() && n.Worked; !resumes {
		dirs = append(dirs, t.folder.worktree(n.N, false))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !exists(dir) })
}

// tidyAndRelease tidies one need, whose lock the caller has, if any.
func (t *tidier) tidyAndRelease(ctx context.Context, need int64, held *lock) {
	if held == nil {
		return
	}
	defer t.wake()
	defer held.release()
	if err := t.finishKilled(ctx, need, held); err != nil {
		if _, told := t.kept.Swap(need, int64(0)); !told {
			t.tell(Event{Kind: Notice, Need: need}, "The last run on #%d cannot be recorded yet: %v", need, err)
		}
		return
	}
	n, _ := t.roster.Need(ctx, need) // the next pass asks again
	if n == nil {
		return
	}
	if err := t.remove(ctx, n, held); err != nil {
		if last, _ := t.kept.Swap(need, n.Last); last != n.Last {
			t.tell(Event{Kind: Notice, Need: need}, "What #%d has in %s stays: %v", need, t.folder.worktree(need, false), err)
		}
	}
}

// finishKilled saves the work of a run whose end has not been recorded, and records it. That uses no attempt.
func (t *tidier) finishKilled(ctx context.Context, need int64, held *lock) error {
	left := t.folder.note(need)
	if left.Seat == "" {
		return nil
	}
	if left.Making != "" {
		if w, err := workspace.At(t.repoUnder(held), left.Making); err == nil {
			_ = w.Abandon(ctx) // if it stays, the next start names it
		}
	}
	claim, at, err := t.roster.Unrecorded(ctx, need, left.Seat)
	if err != nil {
		return err
	}
	if claim.Entry != 0 {
		end := roster.Ending{Way: rules.RanInterrupted, Run: record.Run{Host: left.Host}}
		end.Run.Millis = max(0, logs.Of(t.Home, t.roster.Room, need).Modified().Sub(at.Time()).Milliseconds())
		if left.Making != "" { // no agent had been started
			end.Run.MicroUSD = new(int64(0))
		}
		peek, err := t.roster.Outcome(ctx, claim, end)
		if err != nil {
			return err
		}
		if peek.Way != rules.RanDone && !claim.Review && exists(t.folder.worktree(need, false)) {
			t.save(ctx, need, held, &end)
		}
		outcome, err := t.roster.Record(ctx, claim, end)
		if err != nil {
			return err
		}
		t.tellEnd(claim, outcome, end.Run)
	}
	return t.folder.setNote(need, note{}, false)
}

// remove removes a need's needless worktrees and, once it is finished, all else that is here of it.
func (t *tidier) remove(ctx context.Context, n *rules.Need, held *lock) error {
	repo := t.repoUnder(held)
	for _, dir := range t.needless(n) {
		w, err := workspace.At(repo, dir)
		if err != nil {
			return err
		}
		if n.Live() && n.State != rules.InReview && dir == t.folder.worktree(n.N, false) {
			if uncommitted, err := w.Uncommitted(ctx); uncommitted != nil || err != nil { // the next agent would not get it from the branch
				t.kept.Store(n.N, n.Last)
				return err
			}
		}
		kept, err := w.Remove(ctx)
		if err != nil {
			return err
		}
		if kept != "" {
			t.tell(Event{Kind: Notice, Need: n.N}, "What was left in the worktree of #%d is kept as %s.", n.N, kept)
		}
	}
	if n.Live() {
		return nil
	}
	if err := t.deleteBranch(ctx, repo, n); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(t.folder.scratch(n.N)), os.RemoveAll(t.folder.path(n.N, ".json")))
}

// deleteBranch deletes a finished need's branch if all that it has is landed.
func (t *tidier) deleteBranch(ctx context.Context, repo git.Repo, n *rules.Need) error {
	branch := t.branchOf(n.N)
	commit, err := repo.Resolve(ctx, git.BranchPrefix+branch)
	if commit == "" {
		return err
	}
	if commit != n.Landed.Commit { // which is pinned
		tip, err := t.tip(ctx)
		if err != nil {
			return err
		}
		if landed, err := repo.Contains(ctx, tip, commit); !landed {
			return err
		}
	}
	worktrees, err := repo.LockWorktrees(ctx)
	if err != nil {
		return err
	}
	defer worktrees.Unlock()
	_ = repo.Command("branch", "--quiet", "--delete", "--force").Names(branch).Slow().Run(ctx) // one that the person has checked out stays
	return nil
}
