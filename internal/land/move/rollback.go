package move

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dispatchroom/internal/git"
)

// A stamp tells whether a file has been written.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// linkName names a path's link and its stamp. Unlike a path, it is always valid in JSON.
func linkName(path string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(path))) }

// linkFiles gives each file that the step replaces a second name. Git looks at a
// file and removes it a moment later, and so would lose what is written in between.
func (c *checkout) linkFiles() {
	c.journal.Stamps = map[string]stamp{}
	for _, change := range c.changes {
		info := lstat(c.full(change.Path))
		if change.Old.Mode == git.ModeAbsent || info == nil || info.IsDir() {
			continue
		}
		c.journal.Stamps[linkName(change.Path)] = stampOf(info)
		if info.Mode().IsRegular() {
			_ = os.Link(c.full(change.Path), c.own(linkName(change.Path))) // across file systems there is only git's own care
		}
	}
}

// editedSinceLinked returns the paths whose old files have been written since they were linked.
func (c *checkout) editedSinceLinked() (paths []string) {
	for _, change := range c.changes {
		if c.wasEdited(change.Path) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

func (c *checkout) wasEdited(path string) bool {
	link := lstat(c.own(linkName(path)))
	return link != nil && stampOf(link) != c.journal.Stamps[linkName(path)]
}

// rollBack takes back what a move wrote, with the index locked. The person may have
// worked since, so it leaves each path that HEAD has changed, and each file that is not as the move wrote it.
func (c *checkout) rollBack(ctx context.Context) error {
	since, err := c.Diff(ctx, c.journal.From, "HEAD")
	if err != nil {
		return err
	}
	staged, err := c.Staged(ctx, "HEAD")
	if err != nil {
		return err
	}
	committed, inIndex := map[string]bool{}, map[string]git.Entry{}
	for _, change := range since {
		committed[change.Path] = true
	}
	for _, change := range staged {
		inIndex[change.Path] = change.New
	}
	changes := slices.DeleteFunc(slices.Clone(c.changes), func(change git.Change) bool { return committed[change.Path] })

	var unstage, checkOut []string
	for _, change := range changes {
		if inIndex[change.Path] == change.New {
			unstage = append(unstage, change.Path)
		}
		if err := c.removeWritten(ctx, change); err != nil {
			return err
		}
	}
	for _, change := range changes {
		missing, err := c.putBack(change.Path)
		if err != nil {
			return err
		}
		if missing {
			checkOut = append(checkOut, change.Path)
		}
	}
	return c.editIndex(func(env string) error {
		if unstage != nil {
			reset := c.Command("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul").Env(env, "GIT_LITERAL_PATHSPECS=1")
			if err := reset.Input(git.Terminated(unstage)).Slow().Run(ctx); err != nil {
				return err
			}
		}
		if checkOut == nil {
			return nil
		}
		return c.Command("checkout-index", "--index", "--quiet", "-z", "--stdin").Env(env).Input(git.Terminated(checkOut)).Slow().Run(ctx)
	})
}

// removeWritten removes a file that the move wrote, whole or in part, with the folders that this empties.
func (c *checkout) removeWritten(ctx context.Context, change git.Change) error {
	file := c.full(change.Path)
	info := lstat(file)
	if info == nil || c.fileAbove(change.Path) != "" || change.New.Mode == git.ModeAbsent || change.New.Mode == git.ModeSubmodule {
		return nil
	}
	link := lstat(c.own(linkName(change.Path)))
	if info.IsDir() || link != nil && os.SameFile(link, info) || stampOf(info) == c.journal.Stamps[linkName(change.Path)] {
		return nil // git had not come to it
	}
	var present string
	var err error
	if info.Mode().IsRegular() {
		var content []byte
		content, err = os.ReadFile(file)
		present = string(content)
	} else {
		present, err = os.Readlink(file)
	}
	if err != nil {
		return err
	}
	written, err := c.Command("cat-file", "blob").Names(change.New.ID).Output(ctx)
	if err == nil && present != written && info.Mode().IsRegular() {
		written, err = c.Command("cat-file", "--filters", "--path="+change.Path).Names(change.New.ID).Slow().Output(ctx)
	}
	if err != nil || !strings.HasPrefix(written, present) {
		return err
	}
	if err := os.Remove(file); err != nil {
		return err
	}
	for folder := filepath.Dir(file); folder != c.Dir && os.Remove(folder) == nil; {
		folder = filepath.Dir(folder)
	}
	return nil
}

// putBack gives a path its old file again, or reports that it is missing and has no link.
// If the old file and the new one have both been edited, the old one is put beside the new.
func (c *checkout) putBack(path string) (missing bool, err error) {
	file, link := c.full(path), c.own(linkName(path))
	_, existed := c.journal.Stamps[linkName(path)]
	present := lstat(file)
	switch {
	case !existed || c.fileAbove(path) != "":
		return false, nil
	case lstat(link) == nil:
		return present == nil, nil
	case present == nil:
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return false, err
		}
		if os.Link(link, file) == nil { // unlike a rename, this replaces nothing
			return false, nil
		}
	case os.SameFile(present, lstat(link)):
		return false, nil
	}
	if !c.wasEdited(path) {
		return false, nil
	}
	return false, os.Rename(link, file+".saved-"+strings.ToLower(rand.Text()[:6]))
}
