package git

import (
	"context"
	"slices"
	"strconv"
)

// A work is the commits from a merge base with head to a tip that head's history lacks.
type work struct {
	base, tip Node
	// last is the tree before the tip's own change, if other commits of the work come before that.
	last  string
	paths []string
	// candidates are the commits of head's history that are yet to be tried, the likeliest first.
	candidates []Node
	// cutOff is set if the search does not reach back to the base.
	cutOff bool
}

// findSquashes answers for commits that are no ancestors of head.
func (s *search) findSquashes(ctx context.Context, works []*work) error {
	if len(works) == 0 {
		return nil
	}
	if err := s.describe(ctx, works); err != nil {
		return err
	}
	if err := s.nominate(ctx, works); err != nil {
		return err
	}
	open := s.dropExhausted(works)
	if len(open) == 0 {
		return nil
	}
	box, err := s.repo.newSandbox(ctx, s.head.ID)
	if err != nil {
		return err
	}
	defer box.remove()
	for size := 2; len(open) > 0; size *= 4 {
		if err := s.tryCandidates(ctx, box, open, size); err != nil {
			return err
		}
		open = s.dropExhausted(open)
	}
	return nil
}

// describe reads each work's trees and the paths that it changes.
func (s *search) describe(ctx context.Context, works []*work) error {
	var ids, pairs []string
	for _, w := range works {
		ids = append(append(ids, w.base.ID), w.tip.Parents...)
		pairs = append(pairs, w.tip.ID+" "+w.base.ID)
	}
	nodes, err := s.repo.LookUp(ctx, ids)
	if err != nil {
		return err
	}
	paths, err := s.repo.changedPaths(ctx, pairs)
	if err != nil {
		return err
	}
	for i, w := range works {
		w.base, w.paths = nodes[w.base.ID], paths[i]
		if len(w.tip.Parents) == 1 && w.tip.Parents[0] != w.base.ID {
			w.last = nodes[w.tip.Parents[0]].Tree
		}
	}
	return nil
}

// nominate gives each work its candidates: the commits since its base that touch
// its paths, from the first by which all of them have been touched.
func (s *search) nominate(ctx context.Context, works []*work) error {
	history, err := s.historySince(ctx, works)
	if err != nil {
		return err
	}
	graph := GraphOf(history)
	var pairs []string
	for _, node := range history {
		if len(node.Parents) == 0 {
			pairs = append(pairs, node.ID)
		} else {
			pairs = append(pairs, node.ID+" "+node.Parents[0])
		}
	}
	touching := map[string][]int{} // by path, places in history
	if len(pairs) > 0 {
		changed, err := s.repo.changedPaths(ctx, pairs)
		if err != nil {
			return err
		}
		for i, paths := range changed {
			for _, path := range paths {
				touching[path] = append(touching[path], i)
			}
		}
	}

	for _, w := range works {
		before := graph.Ancestry(w.base.ID)
		w.cutOff = len(history) == MaxSearch && len(before) == 0
		for _, i := range placesTouching(w.paths, touching, func(i int) bool { return before[history[i].ID] }) {
			w.candidates = append(w.candidates, history[i])
		}
		switch {
		case s.tryHead && len(w.candidates) > 1: // most squashed work is still in head as it came
			w.candidates = slices.Insert(w.candidates, 0, s.head)
		case w.cutOff, len(w.paths) == 0 && w.last != "": // work that comes to nothing may yet undo something there
			w.candidates = append(w.candidates, s.head)
		}
	}
	return nil
}

// placesTouching returns, in order, the places that touch any of the paths and are not
// to be skipped, from the first by which all have been touched.
func placesTouching(paths []string, touching map[string][]int, skip func(int) bool) []int {
	var all []int
	first := 0
	for _, path := range paths {
		places := slices.DeleteFunc(slices.Clone(touching[path]), skip)
		if len(places) == 0 {
			return nil
		}
		all, first = append(all, places...), max(first, places[0])
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(i int) bool { return i < first })
}

// historySince returns head's commits that some work's base lacks, parents first.
func (s *search) historySince(ctx context.Context, works []*work) ([]Node, error) {
	var bases []string
	for _, w := range works {
		bases = append(bases, w.base.ID)
	}
	slices.Sort(bases)
	var oldest []string
	for chunk := range slices.Chunk(slices.Compact(bases), 200) {
		if oldest = append(oldest, chunk...); len(oldest) == 1 {
			continue
		}
		common, err := s.repo.Command("merge-base", "--octopus").Names(oldest...).Lines(ctx)
		if err != nil && !saidNo(err) {
			return nil, err
		}
		if oldest = common; oldest == nil {
			break
		}
	}
	revisions := []string{s.head.ID}
	for _, base := range oldest {
		revisions = append(revisions, "^"+base)
	}
	return s.repo.nodes(ctx, revisions, "--topo-order", "--reverse", "--max-count="+strconv.Itoa(MaxSearch))
}

// dropExhausted answers for the works that have no candidate left, and returns the rest.
func (s *search) dropExhausted(works []*work) (open []*work) {
	for _, w := range works {
		switch {
		case s.answers[w.tip.ID].State != Unknown:
		case len(w.candidates) > 0:
			open = append(open, w)
		case len(w.paths) == 0:
			s.answers[w.tip.ID] = Presence{State: Empty}
		case !w.cutOff:
			s.answers[w.tip.ID] = Presence{State: Lacking}
		}
	}
	return open
}

// whole tries all of the work on a commit.
func (w *work) whole(on Node) trial { return trial{w.base.Tree, w.tip.Tree, on.Tree} }

// lastStep tries the tip's own change. Where that takes back part of an earlier commit
// of the work, and only the earlier one was squashed, the whole seems to be there.
func (w *work) lastStep(on Node) trial { return trial{w.last, w.tip.Tree, on.Tree} }

// undo tries to take the work out of a commit, which changes nothing if none of it is there.
func (w *work) undo(on Node) trial { return trial{w.tip.Tree, w.base.Tree, on.Tree} }

// tryCandidates tries so many candidates of each work, and answers for the works that it finds.
func (s *search) tryCandidates(ctx context.Context, box *sandbox, works []*work, size int) error {
	var trials []trial
	for _, w := range works {
		trials = append(trials, w.undo(s.head))
		for _, candidate := range w.candidates[:min(size, len(w.candidates))] {
			trials = append(trials, w.whole(candidate))
			if w.last != "" {
				trials = append(trials, w.lastStep(candidate))
			}
		}
	}
	outcomes, err := box.try(ctx, trials)
	if err != nil {
		return err
	}
	for _, w := range works {
		tried := w.candidates[:min(size, len(w.candidates))]
		w.candidates = w.candidates[len(tried):]
		i := slices.IndexFunc(tried, func(candidate Node) bool {
			return outcomes[w.whole(candidate)] == unchanged && (w.last == "" || outcomes[w.lastStep(candidate)] != changed)
		})
		switch {
		case len(w.paths) == 0 && i >= 0:
			s.answers[w.tip.ID] = Presence{State: Empty}
		case len(w.paths) == 0, outcomes[w.undo(s.head)] == unchanged:
			s.answers[w.tip.ID] = Presence{State: Lacking}
		case i >= 0:
			s.answers[w.tip.ID] = Presence{State: Squashed, In: tried[i].ID}
		}
	}
	return nil
}
