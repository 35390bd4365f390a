package git

import (
	"context"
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
		if !isRepository || !r.isOwnWorktree(ctx, path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// isOwnWorktree reports whether a path is the top of another worktree of this repository.
func (r Repo) isOwnWorktree(ctx context.Context, path string) bool {
	ours, _ := r.CommonDir(ctx) // what cannot be read is the same as nothing
	theirs, _ := Repo{filepath.Join(r.Dir, path)}.CommonDir(ctx)
	return sameFile(ours, theirs)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// path returns a path that rev-parse gives, made absolute.
func (r Repo) path(ctx context.Context, options ...string) (string, error) {
	path, err := r.Command(append([]string{"rev-parse", "--path-format=absolute"}, options...)...).Line(ctx)
	return filepath.FromSlash(path), err
}
