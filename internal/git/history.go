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
	// authorship is when and by whom it was written, with its subject. A rebase keeps that.
	authorship string
}

// A Graph is commits by their names.
type Graph map[string]Node

// GraphOf returns the graph of some commits.
func GraphOf(nodes []Node) Graph {
	graph := Graph{}
	for _, node := range nodes {
		graph[node.ID] = node
	}
	return graph
}

// nodes runs rev-list over revisions, which are full names with or without a leading ^.
func (r Repo) nodes(ctx context.Context, revisions []string, options ...string) ([]Node, error) {
	args := slices.Concat([]string{"rev-list", "--format=%H %T %P%x09%at %ae %f"}, options, []string{"--stdin"})
	out, err := r.Command(args...).Env(offline...).Input(lines(revisions)).Lines(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []Node
	for _, line := range out {
		place, authorship, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(place); len(fields) >= 2 && fields[0] != "commit" {
			nodes = append(nodes, Node{fields[0], fields[1], fields[2:], authorship})
		}
	}
	return nodes, nil
}

// offline keeps a partial clone from fetching what it is asked about.
var offline = []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"}

// LookUp returns those of some commits that the repository has.
func (r Repo) LookUp(ctx context.Context, ids []string) (Graph, error) {
	nodes, err := r.nodes(ctx, onlyIDs(ids), "--no-walk", "--ignore-missing")
	return GraphOf(nodes), err
}

// Since returns the commits that tips have and base lacks, parents first. It passes
// over a base or tip that is not the full name of a commit in the repository.
func (r Repo) Since(ctx context.Context, base string, tips ...string) ([]Node, error) {
	revisions := onlyIDs(tips)
	if IsID(base) {
		revisions = append(revisions, "^"+base)
	}
	return r.nodes(ctx, revisions, "--topo-order", "--reverse", "--ignore-missing")
}

func onlyIDs(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !IsID(name) })
}

// MergeBase returns the best common ancestor of two commits, or "" if they have none.
func (r Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	bases, err := r.mergeBases(ctx, a, []string{b})
	return bases[b], err
}

// Contains reports whether a commit is in head's history. One that the repository lacks is not.
func (r Repo) Contains(ctx context.Context, head, commit string) (bool, error) {
	known, err := r.LookUp(ctx, []string{head, commit})
	if err != nil || known[head].ID == "" || known[commit].ID == "" {
		return false, err
	}
	return r.Command("merge-base", "--is-ancestor").Names(commit, head).Test(ctx)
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

// Descendants returns those of some commits, given parents first, that have any of the others, which are included.
func Descendants(nodes []Node, of ...string) map[string]bool {
	found := map[string]bool{}
	for _, commit := range of {
		found[commit] = true
	}
	for _, node := range nodes {
		if slices.ContainsFunc(node.Parents, func(parent string) bool { return found[parent] }) {
			found[node.ID] = true
		}
	}
	return found
}

// Ancestry returns the commits of the graph that a commit has, itself included.
func (graph Graph) Ancestry(commit string) map[string]bool {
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
