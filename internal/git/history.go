package git

import (
	"context"
	"slices"
	"strings"
)

// A Node is a commit's place in history.
type Node struct {
	ID, Tree string
	Parents  []string
}

// nodes runs rev-list over revisions, which are full names with or without a leading ^.
func (r Repo) nodes(ctx context.Context, revisions []string, options ...string) ([]Node, error) {
	args := slices.Concat([]string{"rev-list", "--format=%H %T %P"}, options, []string{"--stdin"})
	out, err := r.Command(args...).Env(offline...).Input(lines(revisions)).Lines(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []Node
	for _, line := range out {
		if fields := strings.Fields(line); fields[0] != "commit" {
			nodes = append(nodes, Node{fields[0], fields[1], fields[2:]})
		}
	}
	return nodes, nil
}

// offline keeps a partial clone from fetching what it is asked about.
var offline = []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"}

// lookUp returns those of some commits that the repository has.
func (r Repo) lookUp(ctx context.Context, ids []string) (map[string]Node, error) {
	nodes, err := r.nodes(ctx, ids, "--no-walk", "--ignore-missing")
	found := map[string]Node{}
	for _, node := range nodes {
		found[node.ID] = node
	}
	return found, err
}

// Since returns the commits that tips have and base lacks, parents first. All are full names.
func (r Repo) Since(ctx context.Context, base string, tips ...string) ([]Node, error) {
	return r.nodes(ctx, append([]string{"^" + base}, tips...), "--topo-order", "--reverse")
}

// mergeBases returns each commit's best common ancestor with head, if it has one.
func (r Repo) mergeBases(ctx context.Context, head string, commits []string) (map[string]string, error) {
	const perCommand = 200 // a command line on Windows holds 32,767 characters
	bases := map[string]string{}
	for chunk := range slices.Chunk(commits, perCommand) {
		command := r.Command("rev-parse").Env(offline...)
		for _, commit := range chunk {
			command.Names(head + "..." + commit)
		}
		out, err := command.Lines(ctx)
		if err != nil {
			return nil, err
		}
		// For each range come its two ends, then its merge bases, the newest first.
		for i := 0; i+2 < len(out); i++ {
			if base, ok := strings.CutPrefix(out[i+2], "^"); ok && out[i+1] == head {
				bases[out[i]] = base
			}
		}
	}
	return bases, nil
}

// changedPaths returns the paths that differ for each "COMMIT EARLIER", or in a root "COMMIT".
func (r Repo) changedPaths(ctx context.Context, pairs []string) ([][]string, error) {
	records, err := r.Command("diff-tree", "--stdin", "-r", "-z", "--root", "--always", "--no-renames", "--format=%H").
		Env(offline...).Input(lines(pairs)).Records(ctx)
	if err != nil {
		return nil, err
	}
	// Each pair has a record with its commit, and two for each path: ":MODES IDS STATUS", then the path.
	var changed [][]string
	for i := 0; i < len(records); i++ {
		if IsID(records[i]) {
			changed = append(changed, nil)
			continue
		}
		i++
		changed[len(changed)-1] = append(changed[len(changed)-1], records[i])
	}
	if len(changed) != len(pairs) {
		return nil, &Error{Kind: Failed, Command: "diff-tree", Detail: "some commits could not be read"}
	}
	return changed, nil
}

// ancestry returns the commits of a graph that a commit has, itself included.
func ancestry(graph map[string]Node, commit string) map[string]bool {
	seen := map[string]bool{}
	for stack := []string{commit}; len(stack) > 0; {
		id := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if node, ok := graph[id]; ok && !seen[id] {
			seen[id] = true
			stack = append(stack, node.Parents...)
		}
	}
	return seen
}
