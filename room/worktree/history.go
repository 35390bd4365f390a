package worktree

import (
	"context"
	"time"

	"dispatchroom/internal/git"
)

// askLimit bounds the questions to git that an agent's call waits for.
const askLimit = 10 * time.Second

// Lacks returns those of some commits, given by their full names, whose work HEAD
// is known to lack. Work that came in by a squash or a rebase is not lacked, and
// a commit that the repository does not have is. See [git.Repo.Has].
func (t *Tree) Lacks(commits []string) map[string]bool {
	lacked := map[string]bool{}
	branch, head := t.Head()
	if branch != "" && head == "" { // no commit yet
		for _, commit := range commits {
			lacked[commit] = git.IsID(commit)
		}
		return lacked
	}
	ctx, cancel := context.WithTimeout(context.Background(), askLimit)
	defer cancel()
	answers, _ := t.Repo().Has(ctx, head, commits...) // what git cannot tell draws no warning
	for commit, answer := range answers {
		lacked[commit] = answer.Lacks()
	}
	return lacked
}

// BranchHas returns those of some commits whose work a local branch has, and its name. The empty one stands for the main branch.
func (t *Tree) BranchHas(branch string, commits []string) (name string, has map[string]bool) {
	ctx, cancel := context.WithTimeout(context.Background(), askLimit)
	defer cancel()
	// What git cannot tell, the branch is not known to have.
	tip := git.Tip{Branch: branch}
	if branch == "" {
		tip, _ = t.Repo().MainBranch(ctx)
	} else {
		tip.Commit, _ = t.Repo().Resolve(ctx, git.BranchPrefix+branch)
	}
	answers, _ := t.Repo().Has(ctx, tip.Commit, commits...)
	has = map[string]bool{}
	for commit, answer := range answers {
		has[commit] = answer.State == git.Ancestor || answer.State == git.Squashed
	}
	return tip.Branch, has
}

// Uncommitted returns the paths that differ from HEAD, and are not ignored. Outside git there are none.
func (t *Tree) Uncommitted() ([]string, error) {
	if !t.InGit() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), askLimit)
	defer cancel()
	return t.Repo().Uncommitted(ctx)
}

// Pin is [git.Repo.Pin].
func (t *Tree) Pin(need int64, commit string) error {
	ctx, cancel := context.WithTimeout(context.Background(), askLimit)
	defer cancel()
	return t.Repo().Pin(ctx, need, commit)
}

// Repo returns the tree for asking git. Outside git, every question fails.
func (t *Tree) Repo() git.Repo { return git.Repo{Dir: t.Root} }
