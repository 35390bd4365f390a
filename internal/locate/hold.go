package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
	"dispatchroom/store"
)

// ErrNoRoom is returned for a room that nobody has made, and that a write would make.
var ErrNoRoom = errors.New("there is no room yet")

// An Absent is the refusal of a room that the home folder lacks, where an empty one would be a mistake.
type Absent struct{ refusal *rules.Error }

func (a Absent) Error() string { return a.refusal.Error() }

func (a Absent) Unwrap() error { return a.refusal }

// Folder returns the folder of a room in the home folder.
func (p *Place) Folder(name string) string { return filepath.Join(roomsDir(p.Home), name) }

func roomsDir(home string) string { return filepath.Join(home, "rooms") }

func (p *Place) has(name string) bool { return store.ExistsIn(p.Folder(name)) }

// Named returns the room's name if it was given as one. A project's room has its name from [Place.Hold].
func (p *Place) Named() string { return p.named }

// Hold returns the name of the room in the home folder, and keeps its folder from
// being deleted until release is called. With create the folder is made if need
// be, and may be empty. With an error comes the name, if the room has one.
func (p *Place) Hold(create bool) (name string, release func(), err error) {
	for {
		if name, err = p.name(); err != nil {
			return "", nil, err
		}
		if err := checkLocal(p.Folder(name)); err != nil {
			return name, nil, err
		}
		if name != "" {
			release, err = holdFolder(p.Folder(name))
			if errors.Is(err, fs.ErrPermission) {
				return name, nil, fmt.Errorf("%s cannot be opened; check its permissions (%w)", p.Folder(name), fs.ErrPermission)
			}
			if !errors.Is(err, fs.ErrNotExist) {
				return name, release, err
			}
			if err := p.checkNew(name); err != nil {
				return name, nil, err
			}
		}
		if !create {
			return name, nil, ErrNoRoom
		}
		if err := p.makeFolder(name); err != nil {
			return name, nil, err
		}
	}
}

// name returns the room's name, or "" for a repository that has no room. A folder that had a room before `git init` keeps it.
func (p *Place) name() (string, error) {
	if p.project == nil {
		return p.named, nil
	}
	name, err := p.project.RoomName()
	if name != "" || err != nil {
		return name, err
	}
	if earlier := p.project.FolderRoomName(); p.has(earlier) {
		return p.project.KeepRoomName(earlier)
	}
	return "", nil
}

// checkNew refuses to take a name that the home folder lacks for a new room's.
func (p *Place) checkNew(name string) error {
	if keeps(p.project, name) || keeps(p.Origin.Tree, name) {
		refusal := rules.Refuse(rules.Unavailable, "This repository works in the room %s, which is not in %s. "+
			"That happens under another HOME, as in a container or with sudo, and after a room is moved or deleted.", name, p.Home).
			Then("Ask your human to run `dispatch doctor` here, which names the ways out.")
		refusal.Run = "Pass the --home that has it, or --room with its URL, or run `dispatch restore BACKUP`. To change the repository's room " +
			"for everyone who uses it, run `dispatch rooms use NAME` or `dispatch rooms new`."
		return Absent{refusal}
	}
	if meant := p.abbreviated(name); meant != "" && p.project == nil {
		refusal := rules.Refuse(rules.NotFound, "There is no room called %s, but there is %s.", name, meant).
			Then("Ask your human to give --room the whole name.")
		refusal.Run = "Give --room the whole name, or another name for a new room."
		return Absent{refusal}
	}
	return nil
}

// keeps reports whether a tree is a repository that has this name recorded.
func keeps(tree *worktree.Tree, name string) bool {
	if tree == nil || !tree.InGit() {
		return false
	}
	kept, _ := tree.RoomName() // what cannot be read names no room
	return kept == name
}

// abbreviated lists the rooms that a name is short for, or returns "".
func (p *Place) abbreviated(name string) string {
	all, _ := List(p.Home) // a folder that cannot be listed has none to mistake
	var meant []string
	for _, other := range all {
		if worktree.Abbreviates(name, other) {
			meant = append(meant, other)
		}
	}
	return strings.Join(meant, " and ")
}

// makeFolder makes a room's folder or, without a name, that of a repository's first room.
//
// The folder is on disk before the repository names it. So a name without a folder
// is never a room that is still being made, or whose maker crashed.
func (p *Place) makeFolder(name string) error {
	if name != "" {
		return makeDurably(p.Folder(name))
	}
	name = p.project.NewRoomName()
	if err := makeDurably(p.Folder(name)); err != nil {
		return err
	}
	kept, err := p.project.KeepRoomName(name)
	if kept != name {
		_ = os.Remove(p.Folder(name)) // another process came first, and an empty folder is no room
	}
	return err
}

func makeDurably(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return fmt.Errorf("%s cannot be written; check its permissions and its disk (%w)", folder, err)
	}
	for range 3 { // the rooms, the home, and what holds that
		folder = filepath.Dir(folder)
		if dir, err := os.Open(folder); err == nil {
			_ = dir.Sync() // Windows cannot sync a folder, and has no need to
			_ = dir.Close()
		}
	}
	return nil
}

// Reserve makes the folder of a room that is [Absent], for a restore to fill. If that
// fails, close the room and call undo, so that no empty room stands in for the lost one.
// It is nil if nothing was made.
func (p *Place) Reserve() (undo func(), err error) {
	name, err := p.name()
	if err != nil || name == "" {
		return nil, err
	}
	if _, err := os.Stat(p.Folder(name)); !errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	undo = func() { _ = removeFolder(p.Folder(name)) } // if another process has it open, it stays
	return undo, makeDurably(p.Folder(name))
}
