package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"dispatchroom/internal/git"
)

// KeptPrefix begins the refs that hold what was left in worktrees. Each ends in its commit's name.
const KeptPrefix = git.RefPrefix + "kept/"

// keeper signs what is only kept, so that keeping needs no identity and no signing key.
var keeper = []string{"GIT_AUTHOR_NAME=dispatch", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=dispatch", "GIT_COMMITTER_EMAIL="}

// Save puts under a ref all that only this worktree has, and changes nothing in it. It
// returns the ref, or "" if there is nothing of the kind. The ref's commit has the files as they
// are. Its parents are HEAD, what was staged, and the commits that were made here and are on no branch.
func (w *Workspace) Save(ctx context.Context) (ref string, err error) {
	if err := w.checkNewFiles(ctx); err != nil {
		return "", err
	}
	head, err := w.Resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	loose, err := w.looseCommits(ctx, head)
	if err != nil {
		return "", err
	}
	uncommitted, err := w.Uncommitted(ctx)
	if err != nil || loose == nil && uncommitted == nil {
		return "", err
	}
	staged, files, err := w.writeTrees(ctx)
	if err != nil {
		return "", err
	}
	parents := append([]string{head}, loose...)
	if staged != "" && staged != files {
		commit, err := w.commitTree(ctx, staged, "Keep what was staged", head)
		if err != nil {
			return "", err
		}
		parents = append(parents, commit)
	}
	commit, err := w.commitTree(ctx, files, "Keep what was left in "+filepath.Base(w.Dir), parents...)
	if err != nil {
		return "", err
	}
	return KeptPrefix + commit, w.SetRef(ctx, KeptPrefix+commit, commit)
}

// looseCommits returns the tips among the commits that HEAD has been at, and that no ref leads to.
func (w *Workspace) looseCommits(ctx context.Context, head string) ([]string, error) {
	if head == "" {
		return nil, &Refusal{Cause: "its branch has no commit yet; commit or remove its files"}
	}
	visited, err := w.Command("rev-list", "--walk-reflogs", "HEAD", "--").Output(ctx)
	if err != nil {
		return nil, err
	}
	unreached, err := w.Command("rev-list", "--stdin", "--not", "--branches", "--tags", "--remotes", "--glob="+git.RefPrefix+"*").Input(visited + head + "\n").Lines(ctx)
	if err != nil || unreached == nil {
		return nil, err
	}
	graph, err := w.LookUp(ctx, unreached)
	isParent := map[string]bool{}
	for _, node := range graph {
		for _, parent := range node.Parents {
			isParent[parent] = true
		}
	}
	return slices.DeleteFunc(unreached, func(commit string) bool { return isParent[commit] }), err
}

// writeTrees returns the trees of the index and of the files. An index with conflicts has none.
func (w *Workspace) writeTrees(ctx context.Context) (staged, files string, err error) {
	gitDir, err := w.GitDir(ctx)
	if err != nil {
		return "", "", err
	}
	private := filepath.Join(gitDir, "dispatch-index")
	if err := git.CopyIndex(gitDir, private); err != nil {
		return "", "", err
	}
	defer func() { _ = os.Remove(private) }()
	env := "GIT_INDEX_FILE=" + private
	staged, _ = w.Command("write-tree").Env(env).Line(ctx)
	if err := w.Command("add", "--all").Env(env).Slow().Run(ctx); err != nil {
		return "", "", err
	}
	files, err = w.Command("write-tree").Env(env).Line(ctx)
	return staged, files, err
}

func (w *Workspace) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign"}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return w.Command(args...).Names(tree).Env(keeper...).Input(message + "\n").Line(ctx)
}

// Remove keeps what is left, as [Workspace.Save] does, and then removes the worktree. Its branch
// stays. If anything cannot be kept, or git refuses, the folder stays as it is.
func (w *Workspace) Remove(ctx context.Context) (kept string, err error) {
	if exists(w.Dir) {
		if err := w.Confirm(ctx); err != nil {
			return "", err
		}
		if err := w.checkSubmodules(ctx); err != nil {
			return "", err
		}
		if kept, err = w.Save(ctx); err != nil {
			return "", err
		}
	}
	worktrees, err := w.owner.LockWorktrees(ctx)
	if err != nil {
		return kept, err
	}
	defer worktrees.Unlock()
	if !exists(w.Dir) {
		return w.forgetIfGone(ctx, worktrees)
	}
	return kept, worktrees.Remove(ctx, w.Dir)
}

// Abandon removes a worktree that git was killed while making, and that nobody has worked in. It keeps nothing.
func (w *Workspace) Abandon(ctx context.Context) error {
	worktrees, err := w.owner.LockWorktrees(ctx)
	if err != nil {
		return err
	}
	defer worktrees.Unlock()
	if os.Remove(w.Dir) == nil || !exists(w.Dir) { // it was empty
		return nil
	}
	return w.owner.Command("worktree", "remove", "--force", "--force").Names(w.Dir).Slow().Run(ctx)
}

// ClearLocks removes the lock files that a git command leaves when it is killed. Nothing may be running in the worktree.
func (w *Workspace) ClearLocks(ctx context.Context, branch string) error {
	gitDir, err := w.GitDir(ctx)
	if err != nil {
		return err
	}
	common := filepath.Dir(filepath.Dir(gitDir))
	for _, file := range []string{filepath.Join(gitDir, "index"), filepath.Join(gitDir, "HEAD"), filepath.Join(common, git.BranchPrefix+branch)} {
		_ = os.Remove(file + ".lock") // most often there is none, and git names one that stays
	}
	return nil
}

// checkSubmodules refuses work in a submodule, whose repository is removed with the worktree.
func (w *Workspace) checkSubmodules(ctx context.Context) error {
	paths, err := w.Submodules(ctx)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if !w.isFilled(path) {
			continue
		}
		inner := &Workspace{Repo: w.At(filepath.Join(w.Dir, path))}
		uncommitted, err := inner.Uncommitted(ctx)
		if err != nil {
			return err
		}
		unpushed, err := inner.Command("rev-list", "--max-count=1", "--all", "--reflog", "--not", "--remotes", "--tags").Line(ctx)
		if err != nil {
			return err
		}
		if uncommitted != nil || unpushed != "" {
			return &Refusal{"a submodule has work that only this worktree holds; commit and push it in", []string{inner.Dir}}
		}
		if err := inner.checkSubmodules(ctx); err != nil {
			return err
		}
	}
	return nil
}

// forgetIfGone unregisters the worktree, whose folder someone has deleted. A detached HEAD is kept first.
func (w *Workspace) forgetIfGone(ctx context.Context, worktrees *git.Worktrees) (kept string, err error) {
	all, err := worktrees.List(ctx)
	i := slices.IndexFunc(all, func(listed git.Worktree) bool { return listed.Dir == w.Dir })
	if i < 0 {
		return "", err
	}
	if all[i].Branch == "" {
		kept = KeptPrefix + all[i].Head
		if err := w.owner.SetRef(ctx, kept, all[i].Head); err != nil {
			return "", err
		}
	}
	return kept, worktrees.Remove(ctx, w.Dir)
}
