package land

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"dispatchroom/internal/git"
)

// owners says whose work each commit is that the base lacks.
type owners struct {
	nodes     []git.Node // parents first
	graph     git.Graph
	originals map[string]string
	needs     map[string]int64 // by original
}

func (b *batch) findOwners(ctx context.Context, q Queue) (*owners, error) {
	stamps := slices.Clone(q.Stamps)
	for _, need := range q.Waiting {
		stamps = append(stamps, Stamp{Need: need.N, Commit: need.Commit})
	}
	for _, need := range slices.Sorted(maps.Keys(q.Branches)) {
		if branch := q.Branches[need]; branch != b.Branch && b.repo.IsBranchName(ctx, branch) {
			tip, err := b.repo.Resolve(ctx, git.BranchPrefix+branch)
			if err != nil {
				return nil, err
			}
			stamps = append(stamps, Stamp{Need: need, Commit: tip})
		}
	}
	// What the remote's branch has is nobody's, though an agent had it before the local branch did.
	var published string
	var err error
	if b.upstream != nil {
		if published, err = b.repo.Tracking(ctx, *b.upstream); err != nil {
			return nil, err
		}
	}
	tips := []string{published}
	for _, stamp := range stamps {
		tips = append(tips, stamp.Commit)
	}
	o := &owners{needs: map[string]int64{}}
	if o.nodes, err = b.repo.Since(ctx, b.base, tips...); err != nil {
		return nil, err
	}
	o.graph = git.GraphOf(o.nodes)
	if o.originals, err = b.repo.Originals(ctx, o.nodes); err != nil {
		return nil, err
	}

	type had struct {
		need   int64
		commit string
	}
	atClaim, nobodys := map[had]bool{}, o.graph.Ancestry(published)
	for _, stamp := range stamps {
		for commit := range o.graph.Ancestry(stamp.Commit) {
			key := had{stamp.Need, o.original(commit)}
			switch {
			case stamp.Claim:
				atClaim[key] = true
			case !atClaim[key] && !nobodys[commit] && o.needs[key.commit] == 0:
				o.needs[key.commit] = stamp.Need
			}
		}
	}
	return o, nil
}

// original is the same for a commit and the copies that a rebase has made of it.
func (o *owners) original(commit string) string { return cmp.Or(o.originals[commit], commit) }

// A cargo is the commits of one other need that a need's commit would bring along.
type cargo struct {
	owner   int64
	commits []git.Node // parents first
}

func (o *owners) carriedBy(need Need) []cargo {
	var all []cargo
	history := o.graph.Ancestry(need.Commit)
	places := map[int64]int{}
	for _, node := range o.nodes {
		owner := o.needs[o.original(node.ID)]
		if !history[node.ID] || owner == 0 || owner == need.N {
			continue
		}
		if _, known := places[owner]; !known {
			places[owner] = len(all)
			all = append(all, cargo{owner: owner})
		}
		all[places[owner]].commits = append(all[places[owner]].commits, node)
	}
	return all
}

func (c cargo) newest() string { return c.commits[len(c.commits)-1].ID }

// within reports whether a commit has all of a cargo, or copies of it.
func (o *owners) within(c cargo, commit string) bool {
	has := map[string]bool{}
	for id := range o.graph.Ancestry(commit) {
		has[o.original(id)] = true
	}
	// A rebase drops merges, which are no work of their own.
	return !slices.ContainsFunc(c.commits, func(node git.Node) bool { return len(node.Parents) < 2 && !has[o.original(node.ID)] })
}

// unreverted returns the commits of a cargo whose changes a need's commit still has.
func (b *batch) unreverted(ctx context.Context, o *owners, c cargo, need Need) ([]string, error) {
	// Commits that follow each other are judged as one, since a later one may have rewritten an earlier one's lines.
	var runs [][]string
	for _, node := range c.commits {
		last := len(runs) - 1
		switch {
		case len(node.Parents) > 1:
		case len(node.Parents) == 1 && last >= 0 && runs[last][len(runs[last])-1] == node.Parents[0]:
			runs[last] = append(runs[last], node.ID)
		default:
			runs = append(runs, []string{node.ID})
		}
	}
	var kept []string
	history := o.graph.Ancestry(need.Commit)
	for _, run := range runs {
		parents, newest := o.graph[run[0]].Parents, run[len(run)-1]
		since := git.Descendants(o.nodes, newest)
		later := slices.DeleteFunc(slices.Clone(o.nodes), func(node git.Node) bool { return !since[node.ID] || !history[node.ID] })
		reverted := false
		if len(parents) > 0 {
			var err error
			if reverted, err = b.repo.Reverted(ctx, parents[0], newest, later); err != nil {
				return nil, err
			}
		}
		if !reverted {
			kept = append(kept, run...)
		}
	}
	return kept, nil
}
