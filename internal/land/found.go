package land

import (
	"context"
	"slices"

	"dispatchroom/internal/git"
)

// recordFound records the waiting needs whose work the base has already, and takes them out of the batch.
func (b *batch) recordFound(ctx context.Context) error {
	answers, err := b.repo.HasSince(ctx, b.base, commitsOf(b.queue.Waiting)...)
	if err != nil {
		return err
	}
	var found []Landing
	for _, need := range slices.Clone(b.queue.Waiting) {
		landing := Landing{Need: need.N, Commit: need.Commit, Start: b.queue.startOf(need.N), Branch: b.Branch, Way: Found}
		switch answer := answers[need.Commit]; {
		case answer.State == git.Empty, answer.State != git.Unknown && !answer.Lacks() && need.Commit == landing.Start:
			landing.Way, landing.Merged = Nothing, b.base
		case answer.State == git.Squashed:
			landing.Merged = answer.In
			landing.Before, err = b.repo.MergeBase(ctx, answer.In, need.Commit)
		case answer.State == git.Ancestor:
			err = b.findMerge(ctx, &landing)
		default:
			continue
		}
		if err != nil {
			return err
		}
		b.drop(need.N)
		found = append(found, landing)
	}
	if found == nil {
		return nil
	}
	j := b.newJournal(b.base, found)
	if b.Follow {
		return b.record(ctx, j.Landings)
	}
	if err := b.publish(ctx, j); err != nil {
		return err
	}
	return b.chooseBaseAgain(ctx)
}

// chooseBaseAgain reads the tips anew after the batch has itself brought them to its base.
func (b *batch) chooseBaseAgain(ctx context.Context) error {
	base := b.base
	if err := b.chooseBase(ctx); err != nil || b.base == base {
		return err
	}
	return errStale
}

// findMerge fills in where the base's own line of history took in a commit.
func (b *batch) findMerge(ctx context.Context, landing *Landing) error {
	later, err := b.repo.Since(ctx, landing.Commit, b.base)
	if err != nil {
		return err
	}
	graph, has := git.GraphOf(later), git.Descendants(later, landing.Commit)
	for landing.Merged = b.base; landing.Merged != landing.Commit; {
		parents := graph[landing.Merged].Parents
		if len(parents) == 0 {
			return nil
		}
		if !has[parents[0]] {
			landing.Before = parents[0]
			return nil
		}
		landing.Merged = parents[0]
	}
	// The branch went forward to it, so only the claim says where its commits begin.
	landing.Before = landing.Start
	if landing.Before == "" {
		landing.Before, err = b.repo.Resolve(ctx, landing.Commit+"^")
	}
	return err
}
