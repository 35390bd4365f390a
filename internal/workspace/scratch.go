package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dispatchroom/internal/git"
)

// scratchName is the name of a scratch worktree's folder, and so of its entry in the repository.
const scratchName = "dispatch-scratch"

// A Scratch is a detached worktree that holds nobody's work, and is overwritten without a
// look. A repository has one at a time, so its users must take turns.
type Scratch struct{ *Workspace }

// ScratchIn returns the scratch worktree in a folder. It is made by the first [Scratch.Reset].
func ScratchIn(repo git.Repo, folder string) (Scratch, error) {
	w, err := At(repo, filepath.Join(folder, scratchName))
	return Scratch{w}, err
}

// Reset leaves exactly a commit's files, with submodules empty or as they were. Ignored files go too,
// since one that another commit built could make this one pass. A worktree that is damaged is made anew.
func (s Scratch) Reset(ctx context.Context, commit string) error {
	if s.Confirm(ctx) == nil && s.isRegistered(ctx) && s.overwrite(ctx, commit) == nil {
		return nil
	}
	worktrees, err := s.owner.LockWorktrees(ctx)
	if err != nil {
		return err
	}
	defer worktrees.Unlock()
	if err := s.discard(ctx); err != nil {
		return err
	}
	return worktrees.Add(ctx, s.Dir, "", commit)
}

// isRegistered reports whether the repository's entry is still for this folder, and not for a later one elsewhere.
func (s Scratch) isRegistered(ctx context.Context) bool {
	gitDir, err := s.GitDir(ctx)
	if err != nil {
		return false
	}
	link, _ := os.ReadFile(filepath.Join(gitDir, "gitdir")) // without it, it is made anew
	return filepath.Dir(strings.TrimSpace(string(link))) == s.Dir
}

func (s Scratch) overwrite(ctx context.Context, commit string) error {
	// A check may have left HEAD on a branch, which a reset would move.
	err := s.Command("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules").Names(commit).Slow().Run(ctx)
	if err != nil {
		return err
	}
	return s.Command("clean", "--quiet", "-ffdx").Slow().Run(ctx)
}

// SyncSubmodules leaves exactly the files that HEAD asks of each submodule.
func (s Scratch) SyncSubmodules(ctx context.Context) error {
	if !exists(filepath.Join(s.Dir, ".gitmodules")) {
		return nil
	}
	if err := s.Command("submodule", "--quiet", "update", "--init", "--recursive", "--force", "--checkout").Slow().Run(ctx); err != nil {
		return err
	}
	return s.Command("submodule", "--quiet", "foreach", "--recursive", "git clean --quiet -ffdx").Slow().Run(ctx)
}

// Discard removes the worktree, if there is one.
func (s Scratch) Discard(ctx context.Context) error {
	worktrees, err := s.owner.LockWorktrees(ctx)
	if err != nil {
		return err
	}
	defer worktrees.Unlock()
	return s.discard(ctx)
}

// discard does not ask git, which cannot remove a worktree that it was killed while making.
// Nor does it prune, which would forget the person's worktrees on a disk that is not mounted.
func (s Scratch) discard(ctx context.Context) error {
	common, err := s.owner.CommonDir(ctx)
	if err != nil {
		return err
	}
	// A check may leave folders that cannot be written, as Go's module cache has.
	_ = filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what stays
		}
		return nil
	})
	return errors.Join(os.RemoveAll(s.Dir), os.RemoveAll(filepath.Join(common, "worktrees", scratchName)))
}
