package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Uncommitted returns, in order, the paths of the worktree that differ from
// HEAD: staged, changed, deleted or untracked, but not ignored. Both ends of a
// rename count. Another worktree of the repository that lies inside this one does not.
func (r Repo) Uncommitted(ctx context.Context) ([]string, error) {
	entries, err := r.Command("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all").Records(ctx)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		path, isRepository := strings.CutSuffix(entry[len("XY "):], "/")
		if !isRepository || !r.IsOwnWorktree(ctx, path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// IsOwnWorktree reports whether a path is the top of another worktree of this repository.
func (r Repo) IsOwnWorktree(ctx context.Context, path string) bool {
	ours, _ := r.CommonDir(ctx) // what cannot be read is the same as nothing
	theirs, _ := r.At(filepath.Join(r.Dir, path)).CommonDir(ctx)
	return sameFile(ours, theirs)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// GitDir returns the folder of this worktree's own HEAD and index.
func (r Repo) GitDir(ctx context.Context) (string, error) { return r.path(ctx, "--git-dir") }

// HooksDir returns the folder whose hooks run in this worktree.
func (r Repo) HooksDir(ctx context.Context) (string, error) {
	return r.path(ctx, "--git-path", "hooks")
}

// Operation returns what has been begun and not finished in the worktree whose git
// directory is given: "rebase", "merge", "cherry-pick", "revert", "bisect" or "".
func Operation(gitDir string) string {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"}, {"BISECT_LOG", "bisect"},
	} {
		if _, err := os.Stat(filepath.Join(gitDir, sign[0])); err == nil {
			return sign[1]
		}
	}
	return ""
}

// path returns a path that rev-parse gives, made absolute.
func (r Repo) path(ctx context.Context, options ...string) (string, error) {
	path, err := r.Command(append([]string{"rev-parse", "--path-format=absolute"}, options...)...).Line(ctx)
	return filepath.FromSlash(path), err
}

// CopyIndex copies a worktree's index, for commands to change by GIT_INDEX_FILE. The copy
// has the original's time, by which git knows which files it must read to tell a change.
func CopyIndex(gitDir, to string) error {
	index := filepath.Join(gitDir, "index")
	info, err := os.Stat(index)
	if errors.Is(err, fs.ErrNotExist) { // nothing has ever been staged, and git takes no index for an empty one
		return os.RemoveAll(to)
	}
	if err != nil {
		return err
	}
	content, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	_ = os.Remove(to + ".lock") // of a git that was killed, if any
	if err := os.WriteFile(to, content, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
