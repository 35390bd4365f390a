package land

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dispatchroom/internal/git"
	"dispatchroom/internal/land/move"
	"dispatchroom/internal/workspace"
)

// errStale ends a batch that was built on a branch or a queue that has changed since.
var errStale = git.ErrRefMoved

var errPaused = &Wait{Cause: Paused, Text: "The room is paused."}

// A batch is the state of one call of [Lander.Batch].
type batch struct {
	*Lander
	repo    git.Repo // the lander's, whose commands keep the turn
	mover   move.Mover
	scratch workspace.Scratch
	// scratchAt is the commit that the scratch worktree is known to hold and nothing more, or "".
	scratchAt string
	queue     Queue
	tips      tips
	// base is what the batch builds on: the later of the two tips.
	base   string
	result Result
}

// tips are the commits that the branch and, if it matters, the remote's branch are at.
type tips struct{ local, remote string }

func (l *Lander) newBatch(t *turn) (*batch, error) {
	b := &batch{Lander: l, repo: l.repo}
	b.repo.Keep = t.children
	b.mover = move.Mover{Repo: b.repo, Folder: l.state}
	var err error
	b.scratch, err = workspace.ScratchIn(b.repo, l.Folder)
	return b, err
}

func (b *batch) run(ctx context.Context) (err error) {
	if err := b.mover.Recover(ctx); err != nil {
		return err
	}
	if err := b.recoverJournal(ctx); err != nil {
		return err
	}
	if b.queue, err = b.room.Queue(ctx); err != nil {
		return err
	}
	if err := b.checkNotDropped(ctx); err != nil || len(b.queue.Waiting) == 0 {
		return err
	}
	if b.queue.Paused {
		return errPaused
	}
	if err := b.chooseBase(ctx); err != nil {
		return err
	}
	if err := b.gatherCommits(ctx); err != nil {
		return err
	}
	if err := b.recordFound(ctx); err != nil || len(b.queue.Waiting) == 0 {
		return err
	}
	if b.Follow {
		for _, need := range b.queue.Waiting {
			b.wait(Wait{Need: need.N, Cause: Unmerged, Text: fmt.Sprintf("%s does not have its work yet.", b.upstream)})
		}
		return nil
	}
	plan, err := b.plan(ctx, b.queue)
	if err != nil {
		return err
	}
	b.wait(plan.waits...)
	if err := b.sendBack(ctx, plan.returns...); err != nil {
		return err
	}
	merged, err := b.mergeAll(ctx, plan.units)
	if err != nil || len(merged) == 0 {
		return err
	}
	if err := b.mover.Check(ctx, b.stepTo(merged.tip())); err != nil { // no check is run in vain
		return err
	}
	return b.judge(ctx, merged)
}

func (b *batch) wait(waits ...Wait) { b.result.Waits = append(b.result.Waits, waits...) }

// noteWait takes an error that only the person can mend for a wait of the whole queue, and returns any other.
func (b *batch) noteWait(err error) error {
	if wait, ok := errors.AsType[*Wait](err); ok {
		b.wait(*wait)
		return nil
	}
	if blocked, ok := errors.AsType[*move.Blocked](err); ok {
		b.wait(Wait{Cause: InTheWay, Text: fmt.Sprintf("%s cannot move: %v.", b.Branch, blocked), Paths: blocked.Paths})
		return nil
	}
	if git.KindOf(err) != "" {
		b.wait(Wait{Cause: GitFailed, Text: fmt.Sprintf("Nothing can land: %v", err)})
		return nil
	}
	return err
}

func (b *batch) stepTo(commit string) move.Step {
	return move.Step{Branch: b.Branch, From: b.tips.local, To: commit}
}

func (b *batch) readTips(ctx context.Context) (t tips, err error) {
	if b.Push || b.Follow {
		if t.remote, err = b.repo.Fetch(ctx, *b.upstream); err != nil {
			return t, err
		}
	}
	if !b.Follow {
		t.local, err = b.repo.Resolve(ctx, git.BranchPrefix+b.Branch)
	}
	return t, err
}

func (b *batch) chooseBase(ctx context.Context) (err error) {
	if b.tips, err = b.readTips(ctx); err != nil {
		return err
	}
	local, remote := b.tips.local, b.tips.remote
	switch {
	case b.Follow && remote == "":
		return &Wait{Cause: GitFailed, Text: fmt.Sprintf("There is no branch %s.", b.upstream)}
	case b.Follow:
		b.base = remote
		return nil
	case local == "":
		return &Wait{Cause: GitFailed, Text: fmt.Sprintf("There is no branch %s with a commit to land on.", b.Branch)}
	case remote == "":
		b.base = local
		return nil
	}
	common, err := b.repo.MergeBase(ctx, local, remote)
	switch {
	case err != nil:
		return err
	case common == local:
		b.base = remote
	case common == remote:
		b.base = local
	default:
		return &Wait{Cause: Diverged, Text: fmt.Sprintf("%s and %s each have commits that the other lacks. Merge or rebase %[1]s.", b.Branch, b.upstream)}
	}
	return nil
}

// checkTips returns [errStale] if either branch has moved since the batch began.
func (b *batch) checkTips(ctx context.Context) error {
	now, err := b.readTips(ctx)
	if err == nil && now != b.tips {
		return errStale
	}
	return err
}

// gatherCommits pins the waiting needs' commits, after fetching those that were made in another clone.
func (b *batch) gatherCommits(ctx context.Context) error {
	commits := commitsOf(b.queue.Waiting)
	present, err := b.repo.LookUp(ctx, commits)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return present[commit].ID != "" })
	var errFetch error
	if len(missing) > 0 && b.upstream != nil {
		errFetch = b.repo.FetchCommits(ctx, b.upstream.Remote, missing)
		if present, err = b.repo.LookUp(ctx, commits); err != nil {
			return err
		}
	}
	if len(present) == 0 {
		if err := b.checkRepository(ctx); err != nil {
			return err
		}
	}
	pins, err := b.repo.Command("for-each-ref", "--format=%(refname)", git.PinPrefix).Lines(ctx)
	if err != nil {
		return err
	}
	for _, need := range slices.Clone(b.queue.Waiting) {
		switch {
		case present[need.Commit].ID == "" && errFetch != nil:
			b.drop(need.N)
			b.wait(Wait{Need: need.N, Cause: GitFailed, Text: fmt.Sprintf("Its commit could not be fetched: %v", errFetch)})
		case present[need.Commit].ID == "":
			b.drop(need.N)
			err = b.sendBack(ctx, Return{Need: need.N, Commit: need.Commit, Cause: NotFetched, Attempt: need.Excused,
				Text: fmt.Sprintf("The commit %.12q is neither where landing runs nor on its remote. Push your branch, then finish the need again.", need.Commit)})
		case !slices.Contains(pins, git.PinRef(need.N, need.Commit)):
			err = b.repo.Pin(ctx, need.N, need.Commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRepository keeps a lander that was started in another project from sending every need back.
func (b *batch) checkRepository(ctx context.Context) error {
	var starts []string
	for _, stamp := range b.queue.Stamps {
		if stamp.Claim {
			starts = append(starts, stamp.Commit)
		}
	}
	known, err := b.repo.LookUp(ctx, starts)
	if err != nil || len(starts) == 0 || len(known) > 0 {
		return err
	}
	return &Wait{Cause: GitFailed, Text: "This repository has neither the needs' commits nor those that they began from. Land in the room's project, or fetch first."}
}

// drop takes a need out of this batch.
func (b *batch) drop(n int64) {
	b.queue.Waiting = slices.DeleteFunc(slices.Clone(b.queue.Waiting), func(need Need) bool { return need.N == n })
}

// sendBack blames needs, unless the branch that they were judged against has moved.
func (b *batch) sendBack(ctx context.Context, returns ...Return) error {
	if len(returns) == 0 {
		return nil
	}
	if err := b.checkTips(ctx); err != nil {
		return err
	}
	now, err := b.room.Queue(ctx)
	if err != nil {
		return err
	}
	for _, r := range returns {
		if now.Paused || !now.waits(r.Need, r.Commit) {
			return errStale
		}
		if err := b.room.SendBack(ctx, r); err != nil {
			return err
		}
		b.result.SentBack = append(b.result.SentBack, r)
	}
	return nil
}

func (q Queue) waits(n int64, commit string) bool {
	return slices.ContainsFunc(q.Waiting, func(need Need) bool { return need.N == n && need.Commit == commit })
}

// startOf returns the commit at which a need was first claimed, or "".
func (q Queue) startOf(n int64) string {
	if i := slices.IndexFunc(q.Stamps, func(s Stamp) bool { return s.Need == n && s.Claim }); i >= 0 {
		return q.Stamps[i].Commit
	}
	return ""
}

func commitsOf(needs []Need) []string {
	commits := make([]string, len(needs))
	for i, need := range needs {
		commits[i] = need.Commit
	}
	return commits
}

func short(commits []string) string {
	const most = 10
	var names []string
	for _, commit := range commits[:min(len(commits), most)] {
		names = append(names, commit[:12])
	}
	if len(commits) > most {
		names = append(names, fmt.Sprintf("and %d more", len(commits)-most))
	}
	return strings.Join(names, ", ")
}
