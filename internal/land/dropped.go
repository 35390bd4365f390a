package land

import (
	"context"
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

// checkNotDropped tells the person, once, if the branch has lost the last batch's work. A rebase
// that had read the branch just before it moved fails at its end, and aborting that puts the
// branch back. No lock prevents it. But so does a reset that was meant, so nothing is merged again.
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
	lost := slices.DeleteFunc(last.Landings, func(l Landing) bool { return answers[l.Commit].State != git.Lacking })
	if len(lost) == 0 {
		return nil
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
