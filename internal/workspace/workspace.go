// Package workspace makes and removes the worktrees in which agents work and checks run.
//
// Nothing here destroys an agent's work: [Workspace.Remove] first puts all that a
// worktree holds under a ref, and refuses if it cannot. Only ignored files go.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dispatchroom/internal/git"
)

// A Workspace is a linked worktree. Stop whatever runs in it before you commit, merge or remove.
type Workspace struct {
	git.Repo
	owner git.Repo // the checkout from which it was made
}

// Open returns the worktree at dir, as it was left. If there is none it makes one on
// the branch, which begins at the commit start if it is new, or without a branch at that commit. Submodules are filled.
func Open(ctx context.Context, repo git.Repo, dir, branch, start string) (*Workspace, error) {
	if branch != "" && !repo.IsBranchName(ctx, branch) {
		return nil, fmt.Errorf("%.80q is no name for a branch", branch)
	}
	w, err := At(repo, dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(w.Dir); errors.Is(err, fs.ErrNotExist) {
		if err := w.add(ctx, branch, start); err != nil {
			return nil, err
		}
	}
	if err := w.Confirm(ctx); err != nil {
		return nil, err
	}
	if err := w.fillSubmodules(ctx); err != nil {
		return nil, err
	}
	return w, nil
}

// At returns the worktree at dir without looking at it, for one that an earlier process left.
func At(repo git.Repo, dir string) (*Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	above, err := filepath.EvalSymlinks(filepath.Dir(dir)) // as git lists it
	if err != nil {
		return nil, err
	}
	return &Workspace{Repo: repo.At(filepath.Join(above, filepath.Base(dir))), owner: repo}, nil
}

func (w *Workspace) add(ctx context.Context, branch, start string) error {
	worktrees, err := w.owner.LockWorktrees(ctx)
	if err != nil {
		return err
	}
	defer worktrees.Unlock()
	if _, err := w.forgetIfGone(ctx, worktrees); err != nil {
		return err
	}
	tip, err := w.owner.Resolve(ctx, git.BranchPrefix+branch)
	if err != nil {
		return err
	}
	if tip != "" {
		start = ""
	}
	return worktrees.Add(ctx, w.Dir, branch, start)
}

// Confirm checks that the folder is still a linked worktree of the repository. Call it before
// each start of an agent, whose git would otherwise find whatever repository lies above.
func (w *Workspace) Confirm(ctx context.Context) error {
	common, err := w.owner.CommonDir(ctx)
	if err != nil {
		return err
	}
	gitDir, err := w.GitDir(ctx)
	if git.KindOf(err) == git.Failed || err == nil && filepath.Dir(gitDir) != filepath.Join(common, "worktrees") {
		return fmt.Errorf("%s is no longer a worktree of %s; move it away, or mend it with `git worktree repair`", w.Dir, w.owner.Dir)
	}
	return err
}

// fillSubmodules checks out the submodules that are still empty, and leaves the others as they are.
func (w *Workspace) fillSubmodules(ctx context.Context) error {
	if !exists(filepath.Join(w.Dir, ".gitmodules")) {
		return nil
	}
	paths, err := w.Submodules(ctx)
	empty := slices.DeleteFunc(paths, w.isFilled)
	if err != nil || len(empty) == 0 {
		return err
	}
	return w.Command("submodule", "--quiet", "update", "--init", "--recursive").Paths(empty...).Slow().Run(ctx)
}

func (w *Workspace) isFilled(submodule string) bool {
	return exists(filepath.Join(w.Dir, submodule, ".git"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
