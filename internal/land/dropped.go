package land

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"dispatchroom/internal/git"
)

// noteLanded keeps the last batch that moved the local branch, for [batch.checkNotDropped].
func (b *batch) noteLanded(j *journal) error {
	if j.Upstream != nil {
		return nil
	}
	last := &journal{Branch: j.Branch, Commit: j.Commit}
	for _, landing := range j.Landings {
		if landing.Way != Nothing {
			last.Landings = append(last.Landings, Landing{Need: landing.Need, Commit: landing.Commit})
		}
	}
	return b.writeJournal(landed, last)
}

// checkNotDropped sees whether the branch has lost the last batch's work. A rebase that read the
// branch just before it moved fails at its end, and aborting it puts the branch back. No lock
// prevents that, so the work is merged again. Any other loss may be meant, and the person is told once.
func (b *batch) checkNotDropped(ctx context.Context) error {
	last, err := b.readJournal(landed)
	if last == nil {
		return err
	}
	tip, err := b.repo.Resolve(ctx, git.BranchPrefix+last.Branch)
	if err != nil || tip == last.Commit || tip == "" {
		return err
	}
	var commits []string
	for _, landing := range last.Landings {
		commits = append(commits, landing.Commit)
	}
	answers, err := b.repo.Has(ctx, tip, commits...)
	if err != nil {
		return err
	}
	lost := slices.DeleteFunc(slices.Clone(last.Landings), func(l Landing) bool { return answers[l.Commit].State != git.Lacking })
	if len(lost) == 0 {
		return nil
	}
	restored, err := b.restore(ctx, last)
	if restored || err != nil {
		return err
	}
	var needs []string
	for _, landing := range lost {
		needs = append(needs, fmt.Sprint("#", landing.Need))
	}
	text := fmt.Sprintf("%s has been reset or rebased, and has lost the work of %s. If that was not meant, `git merge %.12s` brings it back.", last.Branch, strings.Join(needs, ", "), last.Commit)
	if err := b.room.Tell(ctx, text); err != nil {
		return err
	}
	return os.Remove(b.journalPath(landed))
}

// restore merges a batch again that an aborted rebase has dropped, if it still fits and passes.
func (b *batch) restore(ctx context.Context, last *journal) (bool, error) {
	aborted, err := b.repo.AbortedAfter(ctx, last.Branch, last.Commit)
	if err != nil || !aborted || last.Branch != b.Branch || b.Follow {
		return false, err
	}
	if b.queue.Paused {
		return false, errPaused
	}
	if err := b.chooseBase(ctx); err != nil {
		return false, err
	}
	again, err := b.merge(ctx, nil, &unit{tips: []string{last.Commit}})
	if errors.As(err, new(*mismatch)) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := b.mover.Check(ctx, b.stepTo(again.merged)); err != nil {
		return false, err
	}
	if !b.NoCheck {
		check, err := b.checkTwice(ctx, stack{again})
		if err != nil || !check.OK() {
			return false, err
		}
	}
	last.Commit = again.merged
	if err := b.mover.Move(ctx, b.stepTo(last.Commit)); err != nil {
		return false, err
	}
	return true, b.writeJournal(landed, last)
}
