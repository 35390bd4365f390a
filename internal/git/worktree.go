package git

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A Worktree is one that the repository has registered. Its folder may be gone.
type Worktree struct {
	Dir string
	// Branch is empty on a detached HEAD, and so during a rebase.
	Branch string
	Head   string
}

// Worktrees is the lock under which worktrees are listed, added and removed. Git takes
// none, and its commands fail on a worktree that another is in the middle of making.
type Worktrees struct {
	repo Repo
	lock *flock.Flock
}

// LockWorktrees waits for that lock, which all processes share and which ends with its holder.
func (r Repo) LockWorktrees(ctx context.Context) (*Worktrees, error) {
	common, err := r.CommonDir(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, slowLimit)
	defer cancel()
	lock := flock.New(filepath.Join(common, "dispatch-worktrees"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for the process that has %s locked: %w", lock.Path(), err)
	}
	return &Worktrees{r, lock}, nil
}

// Unlock ends the lock.
func (w *Worktrees) Unlock() { _ = w.lock.Close() } // it ends with its descriptor in any case

// List returns the worktrees, the first one first. A bare repository is none.
func (w *Worktrees) List(ctx context.Context) ([]Worktree, error) {
	out, err := w.repo.Command("worktree", "list", "--porcelain", "-z").Output(ctx)
	if err != nil {
		return nil, err
	}
	var all []Worktree
	for _, block := range split(out, "\x00\x00") {
		fields := map[string]string{}
		for line := range strings.SplitSeq(block, "\x00") {
			name, value, _ := strings.Cut(line, " ")
			fields[name] = value
		}
		if _, bare := fields["bare"]; !bare {
			all = append(all, Worktree{filepath.FromSlash(fields["worktree"]), strings.TrimPrefix(fields["branch"], BranchPrefix), fields["HEAD"]})
		}
	}
	return all, nil
}

// Add makes a worktree at an absolute path. With only a branch, it checks that out. With only
// a start, HEAD is detached there. With both, it makes the branch, which tracks nothing.
func (w *Worktrees) Add(ctx context.Context, dir, branch, start string) error {
	var command *Command
	switch {
	case start == "":
		command = w.repo.Command("worktree", "add", "--quiet").Names(dir, branch)
	case branch == "":
		command = w.repo.Command("worktree", "add", "--quiet", "--detach").Names(dir, start)
	default:
		command = w.repo.Command("worktree", "add", "--quiet", "--no-track", "-b").Names(branch, dir, start)
	}
	return command.Slow().Run(ctx)
}

// Remove removes a worktree with all that it holds, unless someone has locked it with git.
func (w *Worktrees) Remove(ctx context.Context, dir string) error {
	return w.repo.Command("worktree", "remove", "--force").Names(dir).Slow().Run(ctx)
}

// InUse reports whether any worktree has a branch checked out, or is rebasing or bisecting it.
func (w *Worktrees) InUse(ctx context.Context, branch string) (bool, error) {
	// Only a fetch into the branch asks about all three.
	err := w.repo.Command("fetch", "--dry-run", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance").
		Config("protocol.file.allow=always").Names(".", BranchPrefix+branch+":"+BranchPrefix+branch).Run(ctx)
	if says(err, "refusing to fetch into") {
		return true, nil
	}
	return false, err
}
