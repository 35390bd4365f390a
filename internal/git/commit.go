package git

import (
	"context"
	"slices"
)

// quiet keeps a commit from starting maintenance, which would outlive it and lock refs.
var quiet = []string{"gc.auto=0", "maintenance.auto=false"}

// Commit commits what is staged, with the person's identity, signing and hooks. It concludes a merge.
func (r Repo) Commit(ctx context.Context, message string) error {
	return r.Command("commit", "--quiet", "--cleanup=whitespace", "--file=-").Config(quiet...).Input(message).Slow().Run(ctx)
}

// Merge merges a commit into HEAD, always by a merge commit, with the person's
// identity, signing and hooks. No setting makes it stash, squash or reuse an
// earlier resolution. A merge that fails is left as git leaves it.
func (r Repo) Merge(ctx context.Context, commit, message string) error {
	settings := append([]string{"rerere.enabled=false"}, quiet...)
	err := r.Command("merge", "--quiet", "--no-ff", "--no-squash", "--commit", "--no-edit", "--no-log", "--no-autostash", "--no-overwrite-ignore",
		"--cleanup=whitespace", "--message="+message).Config(settings...).Names(commit).Slow().Run(ctx)
	if KindOf(err) != Failed {
		return err
	}
	if paths, _ := r.Unmerged(ctx); paths != nil { // if they cannot be read, the merge's own error says more
		return &Error{Kind: Conflict, Command: "merge", Paths: paths}
	}
	return err
}

// Unmerged returns the paths that have conflicts in the index.
func (r Repo) Unmerged(ctx context.Context) ([]string, error) {
	entries, err := r.Command("ls-files", "-z", "--unmerged").Records(ctx)
	var paths []string
	for _, entry := range entries {
		paths = append(paths, afterTab(entry))
	}
	return slices.Compact(paths), err
}
