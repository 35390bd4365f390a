// Package conversation keeps what this machine knows of agents' conversations, in small files
// under the home folder. Hooks write them, and dispatch mcp reads the last two kinds:
//
//	conversations/ID/seat     the seat that the conversation was seen to hold
//	conversations/ID/place    the worktree in which it works
//	conversations/ID/HASH     one thing that it has been told
//	conversations/at-HASH     the worktree from which a seat last called the room
//	conversations/question    changes whenever a hook wants to learn a seat
//
// None of it is part of a room, and all of it may be lost: a file that cannot be read or written
// counts as absent. A host runs hooks side by side, so each fact has a file of its own.
package conversation

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// keptFor is how long the files of a conversation outlast their last change.
const keptFor = 30 * 24 * time.Hour

// A Store is the conversations of one home folder.
type Store struct{ dir string }

// In returns the store of a home folder. It never makes that folder.
func In(home string) Store { return Store{filepath.Join(home, "conversations")} }

// A Conversation is one agent's context. The zero value, for a host that names none, remembers nothing.
type Conversation struct{ dir string }

// Named returns the conversation that a host knows by an id and, for a subagent, a second one.
func (s Store) Named(id, subagent string) Conversation {
	if id == "" {
		return Conversation{}
	}
	return Conversation{filepath.Join(s.dir, hash(id, subagent))}
}

// A Seat is a handle in a room.
type Seat struct {
	Room   string `json:"room"`
	Handle string `json:"handle"`
}

// Seat returns the seat that the conversation was last seen to hold, if any.
func (c Conversation) Seat() Seat { return read[Seat](c.path("seat")) }

// SetSeat records the conversation's seat.
func (c Conversation) SetSeat(seat Seat) { c.write("seat", seat) }

// A Place is where a conversation works, as the roots of worktrees.
type Place struct {
	// Reported holds the folder that the host last reported as the current one.
	Reported string `json:"reported"`
	// Working differs from it where an agent works in a worktree by naming its paths.
	Working string `json:"working"`
}

// Place returns where the conversation works. It is zero if it has never moved.
func (c Conversation) Place() Place { return read[Place](c.path("place")) }

// SetPlace records where the conversation works.
func (c Conversation) SetPlace(place Place) { c.write("place", place) }

// Note records a fact. Among hooks that race, exactly one finds it fresh. One that cannot be
// recorded is fresh each time, and not kept.
func (c Conversation) Note(fact string) (fresh, kept bool) {
	if !c.make() {
		return true, false
	}
	f, err := os.OpenFile(c.path(hash(fact)), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, true
	}
	return true, err == nil && f.Close() == nil
}

// Has reports whether a fact has been recorded.
func (c Conversation) Has(fact string) bool {
	_, err := os.Stat(c.path(hash(fact)))
	return err == nil
}

// Take removes a fact, and reports whether it was there.
func (c Conversation) Take(fact string) bool {
	return c.dir != "" && os.Remove(c.path(hash(fact))) == nil
}

// Tidy removes what has not changed for a long time.
func (s Store) Tidy() {
	entries, _ := os.ReadDir(s.dir) // there may be none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(s.dir, entry.Name())) // the next start tries again
		}
	}
}

func (c Conversation) path(name string) string {
	if c.dir == "" {
		return ""
	}
	return filepath.Join(c.dir, name)
}

func (c Conversation) make() bool {
	return c.dir != "" && makeFolder(filepath.Dir(c.dir)) && makeFolder(c.dir)
}

func (c Conversation) write(name string, value any) {
	if c.make() {
		write(c.path(name), value)
	}
}

func makeFolder(dir string) bool {
	err := os.Mkdir(dir, 0o700)
	return err == nil || errors.Is(err, fs.ErrExist)
}

func hash(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func read[T any](path string) T {
	var value, none T
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &value) != nil {
		return none
	}
	return value
}

// write replaces a file in one step. It does not sync, which would take longer than all else that a hook does.
func write(path string, value any) {
	f, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return
	}
	err = errors.Join(json.NewEncoder(f).Encode(value), f.Close())
	if err != nil || os.Rename(f.Name(), path) != nil {
		_ = os.Remove(f.Name()) // Tidy removes it otherwise
	}
}
