package move

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"dispatchroom/internal/git"
)

// A checkout is the worktree in which a step's branch is checked out.
type checkout struct {
	git.Repo
	mover   Mover
	gitDir  string
	journal journal
	changes []git.Change // of files; a submodule's folder is left as it is, as by a merge
	changed map[string]bool
}

func (m Mover) newCheckout(ctx context.Context, dir string, step Step) (*checkout, error) {
	c := &checkout{Repo: m.Repo.At(dir), mover: m, journal: journal{Step: step, Dir: dir}, changed: map[string]bool{}}
	var err error
	if c.gitDir, err = c.GitDir(ctx); err != nil {
		return nil, err
	}
	if c.changes, err = c.Diff(ctx, step.From, step.To); err != nil {
		return nil, err
	}
	for _, change := range c.changes {
		c.changed[change.Path] = change.Old.Mode != git.ModeSubmodule || change.New.Mode != git.ModeSubmodule
	}
	return c, nil
}

func (c *checkout) full(path string) string { return filepath.Join(c.Dir, filepath.FromSlash(path)) }

// own returns the path of one of this package's files in the worktree's git directory.
func (c *checkout) own(name string) string { return filepath.Join(c.gitDir, "dispatch-move", name) }

// check names what the person has begun or edited that is in the way.
func (c *checkout) check(ctx context.Context) error {
	if err := c.confirm(ctx); err != nil {
		return err
	}
	uncommitted, err := c.Uncommitted(ctx)
	if err != nil {
		return err
	}
	ignored, err := c.untrackedInTheWay(ctx)
	if err != nil {
		return err
	}
	edited := slices.DeleteFunc(uncommitted, func(path string) bool { return !c.changed[path] })
	if len(edited)+len(ignored) == 0 {
		return nil
	}
	// What a commit of the person's has changed meanwhile is not in the way: the step is out of date.
	if now, err := c.Resolve(ctx, c.journal.ref()); err == nil && now != c.journal.From {
		return git.ErrRefMoved
	}
	return c.inTheWay(append(edited, ignored...))
}

func (c *checkout) inTheWay(paths []string) error {
	slices.Sort(paths)
	return &Blocked{Cause: "edits in " + c.Dir + " are in the way; commit, stash or move", Paths: slices.Compact(paths)}
}

// confirm checks that HEAD is on the branch, with nothing half done.
func (c *checkout) confirm(ctx context.Context) error {
	branch, err := c.Branch(ctx)
	if err != nil {
		return err
	}
	if operation := git.Operation(c.gitDir); operation != "" {
		return &Blocked{Cause: fmt.Sprintf("a %s is unfinished in %s; finish or abort it", operation, c.Dir), brief: true}
	}
	if branch != c.journal.Branch {
		return &Blocked{Cause: c.Dir + " is switching branches", brief: true}
	}
	return nil
}

// untrackedInTheWay returns the untracked files where the step adds a path. Git would overwrite the ignored ones.
func (c *checkout) untrackedInTheWay(ctx context.Context) ([]string, error) {
	var suspects, found []string
	for _, change := range c.changes {
		if !c.changed[change.Path] || change.New.Mode == git.ModeAbsent || change.Old.Mode != git.ModeAbsent && change.Old.Mode != git.ModeSubmodule {
			continue
		}
		if above := c.fileAbove(change.Path); above != "" {
			suspects = append(suspects, above)
		} else if lstat(c.full(change.Path)) != nil {
			suspects = append(suspects, change.Path)
		}
	}
	for chunk := range slices.Chunk(suspects, 100) {
		// On a file system that ignores case, the file may be spelled otherwise.
		command := c.Command("ls-files", "-z", "--others")
		for _, suspect := range chunk {
			command.Names(":(literal,icase)" + printablePrefix(suspect))
		}
		paths, err := command.Records(ctx)
		if err != nil {
			return nil, err
		}
		found = append(found, paths...)
	}
	return found, nil
}

// printablePrefix returns a path, or if it has control characters the folder before the first.
func printablePrefix(file string) string {
	if i := strings.IndexFunc(file, func(r rune) bool { return !strconv.IsPrint(r) }); i >= 0 {
		return path.Dir(file[:i] + "x")
	}
	return file
}

// fileAbove returns the first of a path's folders that is a file or a link in the worktree, or "".
func (c *checkout) fileAbove(file string) string {
	for i, char := range file {
		if char != '/' {
			continue
		}
		if info := lstat(c.full(file[:i])); info != nil && !info.IsDir() {
			return file[:i]
		}
	}
	return ""
}

// move updates the files and the index, and moves the ref from where it is.
func (c *checkout) move(ctx context.Context, refAt string) error {
	if err := c.mover.write(&c.journal); err != nil {
		return err
	}
	if err := c.lockIndex(); err != nil {
		return errors.Join(err, c.finish())
	}
	err := c.MoveRef(ctx, c.journal.ref(), refAt, c.journal.To, reflogReason, func() error { return c.update(ctx) })
	if err != nil && c.journal.Begun {
		if errBack := c.rollBack(ctx); errBack != nil {
			return fmt.Errorf("%v, and taking the move back failed: %w", err, errors.Join(errBack, c.unlockIndex())) // the journal stays
		}
	}
	return errors.Join(err, c.finish())
}

// finish leaves no trace of the move.
func (c *checkout) finish() error {
	if err := os.RemoveAll(c.own("")); err != nil { // first, which tells a recovery that nothing is left to take back
		return err
	}
	if err := c.unlockIndex(); err != nil {
		return err
	}
	return c.mover.clear()
}

// update runs with the index, the ref and HEAD locked.
func (c *checkout) update(ctx context.Context) error {
	if err := c.confirm(ctx); err != nil {
		return err
	}
	c.linkFiles()
	return c.editIndex(func(env string) error {
		// A file that was only touched would pass for an edit.
		if err := c.Command("update-index", "-q", "--refresh").Env(env).Slow().Run(ctx); git.KindOf(err) != git.Failed && err != nil {
			return err
		}
		readTree := func(options ...string) error {
			args := append([]string{"read-tree", "-m", "-u", "--no-recurse-submodules"}, options...)
			return c.Command(args...).Names(c.journal.From, c.journal.To).Env(env).Slow().Run(ctx)
		}
		if err := readTree("--dry-run"); err != nil {
			return c.refused(ctx, err)
		}
		untracked, err := c.untrackedInTheWay(ctx)
		if err != nil {
			return err
		}
		if untracked != nil {
			return c.inTheWay(untracked)
		}
		c.journal.Begun = true
		if err := c.mover.write(&c.journal); err != nil {
			return err
		}
		if err := readTree(); err != nil {
			return &Blocked{Cause: fmt.Sprintf("the files in %s could not be updated: %v", c.Dir, err), brief: true}
		}
		if late := c.editedSinceLinked(); late != nil {
			return c.inTheWay(late)
		}
		return c.confirm(ctx)
	})
}

// refused explains why read-tree would not begin.
func (c *checkout) refused(ctx context.Context, err error) error {
	if named := c.check(ctx); named != nil {
		return named
	}
	return &Blocked{Cause: fmt.Sprintf("something in %s is in the way: %v", c.Dir, err), brief: true}
}

// editIndex lets commands change a copy of the index, and then puts that in its place. The index must be locked.
func (c *checkout) editIndex(edit func(env string) error) error {
	if err := git.CopyIndex(c.gitDir, c.own("index")); err != nil {
		return err
	}
	if err := edit("GIT_INDEX_FILE=" + c.own("index")); err != nil {
		return err
	}
	return os.Rename(c.own("index"), filepath.Join(c.gitDir, "index"))
}

const (
	indexLock = "index.lock"
	// lockText is in the lock file from its first moment, so that one left by a crash is known for ours.
	lockText = "dispatch is moving this branch. If it was killed, `dispatch land` puts things right.\n"
)

func (c *checkout) lockIndex() error {
	lock := filepath.Join(c.gitDir, indexLock)
	if err := os.MkdirAll(c.own(""), 0o777); err != nil {
		return err
	}
	if holds(lock, lockText) {
		return nil
	}
	if err := atomicwriter.WriteFile(c.own("lock"), []byte(lockText), 0o644); err != nil {
		return err
	}
	err := os.Link(c.own("lock"), lock)
	if errors.Is(err, fs.ErrExist) {
		return &Blocked{Cause: "another git command holds " + lock + "; let it finish, or remove that file if none is running", brief: true}
	}
	return err
}

func (c *checkout) unlockIndex() error {
	if lock := filepath.Join(c.gitDir, indexLock); holds(lock, lockText) {
		return os.Remove(lock)
	}
	return nil
}
