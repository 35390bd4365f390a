package git

import (
	"context"
	"slices"
	"strings"
)

// Originals maps each commit that a rebase or a cherry-pick has copied, or that is such
// a copy, to the first of them in nodes. Copies have one author, date, subject and patch.
func (r Repo) Originals(ctx context.Context, nodes []Node) (map[string]string, error) {
	count := map[string]int{}
	for _, node := range nodes {
		count[node.authorship]++
	}
	var suspects []string
	for _, node := range nodes {
		if count[node.authorship] > 1 && len(node.Parents) == 1 {
			suspects = append(suspects, node.ID)
		}
	}
	originals := map[string]string{}
	if len(suspects) == 0 {
		return originals, nil
	}
	patches, err := r.Command("diff-tree", "--stdin", "--patch", "--unified=0", "--full-index", "--no-renames").Input(lines(suspects)).Output(ctx)
	if err != nil {
		return nil, err
	}
	sums, err := r.Command("patch-id", "--stable").Input(patches).Lines(ctx)
	if err != nil {
		return nil, err
	}
	graph, first := GraphOf(nodes), map[string]string{}
	for _, line := range sums {
		sum, commit, _ := strings.Cut(line, " ")
		key := sum + " " + graph[commit].authorship
		if original, ok := first[key]; ok {
			originals[commit], originals[original] = original, original
		} else {
			first[key] = commit
		}
	}
	return originals, nil
}

// Reverted reports whether the change from one commit to a descendant has been taken
// back. It is judged at the last of the later commits where nothing else has changed the same lines.
func (r Repo) Reverted(ctx context.Context, from, to string, later []Node) (bool, error) {
	ends, err := r.LookUp(ctx, []string{from, to})
	if err != nil {
		return false, err
	}
	box, err := r.newSandbox(ctx, to)
	if err != nil {
		return false, err
	}
	defer box.remove()
	var undoings []trial
	for _, node := range slices.Backward(later) {
		undoings = append(undoings, trial{ends[to].Tree, ends[from].Tree, node.Tree})
	}
	outcomes, err := box.try(ctx, undoings)
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(undoings, func(t trial) bool { return outcomes[t] != conflicted })
	return i >= 0 && outcomes[undoings[i]] == unchanged, nil
}
