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

// Repo returns the tree for asking git. Outside git, every question fails.
func (t *Tree) Repo() git.Repo { return git.Repo{Dir: t.Root} }
