package land

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dispatchroom/internal/git"
)

// ErrUncommitted is returned for a line that no commit has.
var ErrUncommitted = errors.New("that line has not been committed")

// Blame returns the commit that last changed a line of a file, counted from 1 as the file is in the worktree now.
func Blame(ctx context.Context, repo git.Repo, path string, line int) (string, error) {
	if line < 1 {
		return "", fmt.Errorf("there is no line %d", line)
	}
	out, err := repo.Command("blame", "--porcelain", fmt.Sprintf("-L%d,%d", line, line)).Paths(path).Output(ctx)
	if err != nil {
		return "", err
	}
	commit, _, _ := strings.Cut(out, " ")
	if strings.Trim(commit, "0") == "" {
		return "", ErrUncommitted
	}
	return commit, nil
}

// Changes returns up to so many of HEAD's commits that changed a file or folder, the newest first.
func Changes(ctx context.Context, repo git.Repo, path string, most int) ([]string, error) {
	return repo.Command("rev-list", fmt.Sprint("--max-count=", most)).Names("HEAD").Paths(path).Lines(ctx)
}

// Why returns, for each of some commits, the landings whose work it is or whose work it merged or
// squashed. A copy that a rebase has made counts as its original. The landings are all of the room's, the oldest first.
func Why(ctx context.Context, repo git.Repo, landings []Landing, commits ...string) (map[string][]Landing, error) {
	landings = slices.DeleteFunc(slices.Clone(landings), func(l Landing) bool { return l.Way == Nothing })
	reasons := map[string][]Landing{}
	if len(landings) == 0 {
		return reasons, nil
	}
	tips := slices.Clone(commits)
	for _, l := range landings {
		tips = append(tips, l.Commit, l.Merged, l.Before)
	}
	// No landing's work is in what the first of them was new to.
	nodes, err := repo.Since(ctx, landings[0].Before, tips...)
	if err != nil {
		return nil, err
	}
	originals, err := repo.Originals(ctx, nodes)
	if err != nil {
		return nil, err
	}
	later := git.GraphOf(nodes)
	for _, commit := range commits {
		if later[commit].ID == "" {
			continue
		}
		same := []string{commit}
		for other, original := range originals {
			if original == originals[commit] {
				same = append(same, other)
			}
		}
		has := git.Descendants(nodes, same...)
		var found, own []Landing
		for _, l := range landings {
			if !slices.Contains(same, l.Merged) && (!has[l.Commit] || has[l.Before]) {
				continue
			}
			found = append(found, l)
			if !has[l.Start] {
				own = append(own, l)
			}
		}
		// Needs that came in together are told apart by what each had when it was claimed.
		if reasons[commit] = own; own == nil {
			reasons[commit] = found
		}
	}
	return reasons, nil
}
