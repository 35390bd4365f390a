package move

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/moby/sys/atomicwriter"

	"dispatchroom/internal/git"
)

// A journal is on disk from before a move takes its first lock until after it lets the last one go.
type journal struct {
	Step
	// Dir is the worktree that has the branch checked out, if one has.
	Dir string `json:"dir,omitzero"`
	// Begun is set before any file is touched.
	Begun bool `json:"begun,omitzero"`
	// Stamps are those of the files that the step replaces, from before it did.
	Stamps map[string]stamp `json:"stamps,omitempty"`
}

func (m Mover) journalPath() string { return filepath.Join(m.Folder, "move.json") }

func (m Mover) write(j *journal) error {
	content, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(m.journalPath(), content, 0o644)
}

func (m Mover) clear() error { return os.Remove(m.journalPath()) }

// Recover takes back a move that was killed, unless the branch had moved, and removes the locks
// that it left. Call it before [Mover.Move], once the killed process's git commands have ended.
func (m Mover) Recover(ctx context.Context) error {
	content, err := os.ReadFile(m.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var j journal
	if err == nil {
		err = json.Unmarshal(content, &j)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", m.journalPath(), err)
	}
	common, err := m.Repo.CommonDir(ctx)
	if err != nil {
		return err
	}
	removeDeadLock(filepath.Join(common, filepath.FromSlash(j.ref())+".lock"), j.To+"\n")
	removeDeadLock(filepath.Join(common, "reftable", "tables.list.lock"), "")
	if j.Dir == "" || lstat(j.Dir) == nil {
		return m.clear()
	}
	c, err := m.newCheckout(ctx, j.Dir, j.Step)
	if err != nil {
		return err
	}
	c.journal = j
	removeDeadLock(filepath.Join(c.gitDir, "HEAD.lock"), "")
	if !j.Begun || lstat(c.own("")) == nil {
		return c.finish()
	}
	return m.patiently(ctx, func(*git.Worktrees) error {
		if err := c.lockIndex(); err != nil {
			return err
		}
		if err := c.rollBack(context.WithoutCancel(ctx)); err != nil {
			return errors.Join(err, c.unlockIndex())
		}
		return c.finish()
	})
}

// removeDeadLock removes a ref's lock file that a killed update-ref left. That has the move's
// text, or is empty and stays so for longer than a living git would keep it.
func removeDeadLock(path, text string) {
	first := lstat(path)
	if text != "" && holds(path, text) {
		_ = os.Remove(path) // if it stays, the next move names it
		return
	}
	if first == nil || first.Size() > 0 {
		return
	}
	time.Sleep(min(patience, patience-time.Since(first.ModTime())))
	if last := lstat(path); last != nil && os.SameFile(first, last) && stampOf(first) == stampOf(last) {
		_ = os.Remove(path)
	}
}

// holds reports whether a file has exactly this text.
func holds(path, text string) bool {
	if info := lstat(path); info == nil || info.Size() != int64(len(text)) {
		return false
	}
	content, _ := os.ReadFile(path) // what cannot be read is not ours
	return string(content) == text
}
