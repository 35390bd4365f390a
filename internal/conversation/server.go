package conversation

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"dispatchroom/room/worktree"
)

// A move says that a seat works in another worktree than the one where its host started.
type move struct {
	Worktree string    `json:"worktree"`
	At       time.Time `json:"at"`
}

// movePath tells apart two sessions of one seat, and seats of one name in two projects.
func (s Store) movePath(start, handle string) string {
	return filepath.Join(s.dir, "at-"+hash(start, handle))
}

// SetWorktree records where a seat works whose host started in the worktree start.
func (s Store) SetWorktree(start, handle, working string) {
	if working == start {
		_ = os.Remove(s.movePath(start, handle)) // there seldom is one
		return
	}
	if makeFolder(s.dir) {
		write(s.movePath(start, handle), move{working, time.Now()})
	}
}

// Worktree returns where a seat that started in one worktree has moved to, or "".
func (s Store) Worktree(start, handle string) string {
	return read[move](s.movePath(start, handle)).Worktree
}

// Moves returns the Moved of [room.Options], for a server that starts now. A hook repeats a move
// before each call to the room, so an older one is left from an earlier session.
func (s Store) Moves() worktree.Moves {
	started := time.Now()
	return func(start *worktree.Tree, handle string) *worktree.Tree {
		m := read[move](s.movePath(start.Root, handle))
		if m.Worktree == "" {
			return nil
		}
		if m.At.Before(started) {
			s.SetWorktree(start.Root, handle, start.Root)
			return nil
		}
		tree, inside := start.Holding(m.Worktree)
		if tree == nil || inside != "." {
			return nil // the worktree has been removed
		}
		return tree
	}
}

func (s Store) questionPath() string { return filepath.Join(s.dir, "question") }

// AskForSeats has every server of this home folder name its seat in its next result. A hook
// cannot tell which server is its conversation's, but it sees that conversation's results.
func (s Store) AskForSeats() {
	if makeFolder(s.dir) {
		write(s.questionPath(), rand.Text())
	}
}

// Question returns a mark that changes with each [Store.AskForSeats].
func (s Store) Question() string { return read[string](s.questionPath()) }
