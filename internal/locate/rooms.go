package locate

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
	"dispatchroom/store"
)

// List returns the names of the rooms in a home folder.
func List(home string) ([]string, error) {
	folders, err := os.ReadDir(roomsDir(home))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, folder := range folders {
		if store.ExistsIn(filepath.Join(roomsDir(home), folder.Name())) {
			names = append(names, folder.Name())
		}
	}
	return names, err
}

// ForManaging is [Find] for the commands that manage a home folder's rooms, which may be typed outside any project.
func ForManaging(opts Options) (*Place, error) {
	if opts.Room != "" || OriginOf(opts.Dir).Tree != nil {
		return Find(opts)
	}
	home, err := Home(opts.Home)
	return &Place{Home: home, asked: cmp.Or(opts.Dir, ".")}, err
}

// A Change is a repository's move from one room to another.
type Change struct {
	Repository string `json:"repository"`
	Room       string `json:"room"`
	Before     string `json:"before,omitzero"`
}

// New gives the repository a fresh room, which create makes under the name that it is given.
func (p *Place) New(create func(name string) error) (*Change, error) {
	tree, err := p.repository()
	if err != nil {
		return nil, err
	}
	name := tree.NewRoomName()
	if err := create(name); err != nil {
		_ = removeFolder(p.Folder(name)) // nobody else knows of it
		return nil, err
	}
	return point(tree, name)
}

// Use gives the repository a room of the home folder.
func (p *Place) Use(typed string) (*Change, error) {
	tree, err := p.repository()
	if err != nil {
		return nil, err
	}
	name, err := p.Existing(typed)
	if err != nil {
		return nil, err
	}
	return point(tree, name)
}

func point(tree *worktree.Tree, name string) (*Change, error) {
	change := &Change{Repository: tree.Root, Room: name}
	if before, _ := tree.RoomName(); before != name { // a name that cannot be read is being mended
		change.Before = before
	}
	if err := tree.SetRoomName(name); err != nil {
		return nil, err
	}
	return change, nil
}

// repository returns the repository whose room may be changed. In a submodule, that is the submodule.
func (p *Place) repository() (*worktree.Tree, error) {
	if p.named != "" || p.URL != "" {
		return nil, rules.Refuse(rules.Invalid, "This changes a repository's room, but --room or DISPATCH_ROOM names a room that would be used in its place.").
			Then("Run it without them, or give --room the repository's folder.")
	}
	tree, err := worktree.Find(p.asked)
	if err != nil {
		return nil, rules.Refuse(rules.NotFound, "There is no repository to give a room: %v.", err).Then("Run this in one.")
	}
	if !tree.InGit() {
		return nil, rules.Refuse(rules.Invalid, "%s is no git repository, so its room follows from its path.", tree.Root).
			Then("Name another with --room or DISPATCH_ROOM, or run `git init` first.")
	}
	return tree, nil
}

// Existing returns the name of a room in the home folder as it is spelled there.
func (p *Place) Existing(typed string) (string, error) {
	if p.URL != "" {
		return "", rules.Refuse(rules.Invalid, "This acts on the rooms in the home folder, but --room or DISPATCH_ROOM names one elsewhere.").Then("Run it without them.")
	}
	name := rules.Name(typed)
	if err := rules.CheckName("room name", name); err != nil {
		return "", err
	}
	if p.has(name) {
		return name, nil
	}
	if meant := p.abbreviated(name); meant != "" {
		return "", rules.Refuse(rules.NotFound, "There is no room called %s, but there is %s.", name, meant).Then("Give the whole name.")
	}
	return "", rules.Refuse(rules.NotFound, "There is no room called %s in %s.", name, p.Home).Then("`dispatch rooms` lists them.")
}

// Delete removes a room from the home folder, unless any process has it open.
// If it was this repository's, the next write there makes a new one.
func (p *Place) Delete(typed string) error {
	name, err := p.Existing(typed)
	if err != nil {
		return err
	}
	err = removeFolder(p.Folder(name))
	if errors.Is(err, errInUse) {
		return rules.Refuse(rules.Conflict, "The room %s is in use, and was not deleted.", name).
			Then("Stop its agents, and any `dispatch serve`, `watch` or `wake` on it, then run this again.")
	}
	if err != nil {
		return fmt.Errorf("deleting the room %s: %w", name, err)
	}
	for _, tree := range []*worktree.Tree{p.project, p.Origin.Tree} {
		if keeps(tree, name) {
			return tree.ForgetRoomName()
		}
	}
	return nil
}

var errInUse = errors.New("a process has the room open")

// removeFolder takes a room out of sight in one step, and only then removes its
// files, with those that an earlier removal left when it was killed.
func removeFolder(folder string) error {
	if info, err := os.Lstat(folder); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a link; remove it, and the folder that it leads to, by hand", folder)
	}
	trash := filepath.Join(filepath.Dir(folder), ".deleted")
	if err := os.MkdirAll(trash, 0o700); err != nil {
		return err
	}
	if err := renameUnused(folder, filepath.Join(trash, rand.Text())); err != nil {
		return err
	}
	entries, err := os.ReadDir(trash)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(trash, entry.Name())))
	}
	return err
}
