// Package move moves a branch forward under a person who may be working on it.
//
// Where the branch is checked out, its files move with it, and nothing is reset, forced or
// stashed. The steps are: take the index's lock, lock the ref and HEAD, confirm HEAD, update a
// copy of the index and the files with read-tree, put the copy in place, and move the ref. The
// person's own git commands fail or wait meanwhile, as beside any other. A journal lets
// [Mover.Recover] take back a move that was killed before its last step.
package move

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dispatchroom/internal/git"
)

// A Mover moves branches of one repository. Those that share a Folder must take turns.
type Mover struct {
	Repo git.Repo
	// Folder holds the journal. It is in the repository's common directory.
	Folder string
}

// A Step is one move of a branch, from a commit to a descendant.
type Step struct {
	Branch string `json:"branch"`
	From   string `json:"from"`
	To     string `json:"to"`
}

func (s Step) ref() string { return git.BranchPrefix + s.Branch }

// A Blocked is a move that must wait for the person. Nothing has changed.
type Blocked struct {
	Cause string   // with what to do about it
	Paths []string // the edits in the way, if that is the cause
	brief bool     // it may well pass in a moment
}

func (b *Blocked) Error() string {
	if len(b.Paths) == 0 {
		return b.Cause
	}
	return b.Cause + ": " + git.List(b.Paths)
}

// patience is how long a move waits for the person's git to finish a command.
var patience = 2 * time.Second

// Check returns a [*Blocked] if the move could not be made now. It takes none of git's locks.
func (m Mover) Check(ctx context.Context, step Step) error {
	return m.patiently(ctx, func(worktrees *git.Worktrees) error {
		c, err := m.checkoutOf(ctx, worktrees, step)
		if err != nil {
			return err
		}
		if c == nil {
			return m.checkUnused(ctx, worktrees, step)
		}
		return c.check(ctx)
	})
}

// Move makes the step, or returns [git.ErrRefMoved] or a [*Blocked]. Once begun, it is not stopped by the context.
func (m Mover) Move(ctx context.Context, step Step) error {
	return m.patiently(ctx, func(worktrees *git.Worktrees) error {
		ctx := context.WithoutCancel(ctx)
		c, err := m.checkoutOf(ctx, worktrees, step)
		if err != nil {
			return err
		}
		if c == nil {
			return m.moveUnused(ctx, worktrees, step)
		}
		if err := c.check(ctx); err != nil {
			return err
		}
		return c.move(ctx, step.From)
	})
}

// patiently calls try under the lock on worktrees, and again for a while as long as the person's git is in its way.
func (m Mover) patiently(ctx context.Context, try func(*git.Worktrees) error) error {
	for began := time.Now(); ; time.Sleep(25 * time.Millisecond) {
		worktrees, err := m.Repo.LockWorktrees(ctx)
		if err != nil {
			return err
		}
		err = try(worktrees)
		worktrees.Unlock()
		if git.KindOf(err) == git.Locked {
			err = &Blocked{Cause: err.Error(), brief: true}
		}
		if blocked, ok := errors.AsType[*Blocked](err); !ok || !blocked.brief || time.Since(began) > patience {
			return err
		}
	}
}

// checkoutOf returns the worktree that has the step's branch checked out, or nil.
func (m Mover) checkoutOf(ctx context.Context, worktrees *git.Worktrees, step Step) (*checkout, error) {
	all, err := worktrees.List(ctx)
	all = slices.DeleteFunc(all, func(w git.Worktree) bool { return w.Branch != step.Branch })
	switch {
	case len(all) == 0:
		return nil, err
	case len(all) > 1:
		return nil, &Blocked{Cause: fmt.Sprintf("%s is checked out in both %s and %s; leave it in one", step.Branch, all[0].Dir, all[1].Dir)}
	}
	c, err := m.newCheckout(ctx, all[0].Dir, step)
	if git.KindOf(err) == git.Failed {
		return nil, &Blocked{Cause: fmt.Sprintf("%s is checked out in %s, which cannot be read; put that back, or run `git worktree prune`", step.Branch, all[0].Dir)}
	}
	return c, err
}

// checkUnused refuses a branch that only looks checked out nowhere.
func (m Mover) checkUnused(ctx context.Context, worktrees *git.Worktrees, step Step) error {
	inUse, err := worktrees.InUse(ctx, step.Branch)
	if err != nil {
		return err
	}
	// A rebase that ends puts HEAD back on the branch before it removes its own traces, so this order misses neither.
	c, err := m.checkoutOf(ctx, worktrees, step)
	if inUse || c != nil {
		return &Blocked{Cause: step.Branch + " is being rebased or bisected; finish or abort that", brief: true}
	}
	return err
}

// moveUnused moves a branch that is checked out nowhere.
func (m Mover) moveUnused(ctx context.Context, worktrees *git.Worktrees, step Step) error {
	if err := m.write(&journal{Step: step}); err != nil {
		return err
	}
	err := m.Repo.MoveRef(ctx, step.ref(), step.From, step.To, reflogReason, func() error { return m.checkUnused(ctx, worktrees, step) })
	if err := errors.Join(err, m.clear()); err != nil {
		return err
	}
	// The branch has moved, whatever comes of this. If it fails, git shows the person the difference as staged.
	_ = m.catchUp(ctx, worktrees, step)
	return nil
}

const reflogReason = "dispatch: land"

// catchUp moves the files of a worktree that was switching to the branch as it moved. Git
// locks no branch while it switches, so such a worktree has the new HEAD over the old files.
func (m Mover) catchUp(ctx context.Context, worktrees *git.Worktrees, step Step) error {
	common, err := m.Repo.CommonDir(ctx)
	if err != nil {
		return err
	}
	const pause, longestSwitch = 20 * time.Millisecond, 5 * time.Second
	for began, calm := time.Now(), 0; calm < 2 && time.Since(began) < longestSwitch; time.Sleep(pause) {
		calm++
		if anyIndexLocked(common) {
			calm = 0
		}
	}
	c, err := m.checkoutOf(ctx, worktrees, step)
	if c == nil {
		return err
	}
	staged, err := c.Staged(ctx, step.From)
	if err != nil || slices.ContainsFunc(staged, func(change git.Change) bool { return c.changed[change.Path] }) {
		return err // it has the new files, or the person's own
	}
	return c.move(ctx, step.To)
}

func anyIndexLocked(common string) bool {
	gitDirs := []string{common}
	linked, _ := os.ReadDir(filepath.Join(common, "worktrees")) // there may be none
	for _, entry := range linked {
		gitDirs = append(gitDirs, filepath.Join(common, "worktrees", entry.Name()))
	}
	return slices.ContainsFunc(gitDirs, func(gitDir string) bool { return lstat(filepath.Join(gitDir, indexLock)) != nil })
}

// lstat returns nil for a path that cannot be looked at.
func lstat(path string) os.FileInfo {
	info, _ := os.Lstat(path)
	return info
}
