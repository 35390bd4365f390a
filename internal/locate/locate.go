// Package locate answers which room a caller means, and where the caller works.
//
// [Find] reads the options, and makes nothing. For a room in the home folder,
// [Place.Hold] then gives its name and keeps it from being deleted. No empty room
// is ever made in place of one that the caller meant: one that the repository
// names and this home lacks, or one whose name was typed without its last digits.
//
// Refusals are a [*rules.Error].
package locate

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

// Options are what a caller says about its room. Each may be empty.
type Options struct {
	// Home holds rooms and keys.
	Home string
	// Room is a room's name, a project's folder or a database's URL.
	Room string
	// Dir is where the caller works.
	Dir string
}

// A Place is a room's whereabouts and the caller's. It is safe for concurrent use.
type Place struct {
	// Home is absolute.
	Home string
	// URL is set for a room that is not in Home. It may hold a password.
	URL string
	// Origin is where the caller works. Its Tree is nil outside any project.
	Origin worktree.Origin

	named   string         // the room's name, if it was given
	project *worktree.Tree // or else the project that has the room
	asked   string         // the folder in which that project was looked for
}

// Find reads the options.
func Find(opts Options) (*Place, error) {
	home, err := Home(opts.Home)
	if err != nil {
		return nil, err
	}
	room, dir := ExpandHome(strings.TrimSpace(opts.Room)), cmp.Or(opts.Dir, ".")
	p := &Place{Home: home, Origin: OriginOf(dir), asked: dir}
	switch {
	case strings.Contains(room, "://"):
		p.URL = room
	case room == "" && p.Origin.Tree != nil:
		p.project = p.Origin.Tree
	case room == "" || room == "." || room == ".." || strings.ContainsAny(room, `/\`):
		err = p.findProject(room, dir)
	default:
		err = p.findNamed(room, dir)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Checkout returns the worktree of the room's project: the caller's, unless the options name another project. It may be nil.
func (p *Place) Checkout() *worktree.Tree {
	if p.project == nil || p.Origin.Tree != nil && p.project.SameProject(p.Origin.Tree) {
		return p.Origin.Tree
	}
	return p.project
}

// Home returns the home folder, which is ~/.dispatch unless another is given.
func Home(given string) (string, error) {
	if given != "" {
		return filepath.Abs(ExpandHome(given))
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", rules.Refuse(rules.Invalid, "There is no home folder: %v.", err).Then("Set HOME, or pass --home.")
	}
	return filepath.Abs(filepath.Join(user, ".dispatch"))
}

// ExpandHome reads a leading ~ as a shell would. Hosts pass a configuration's
// arguments as they stand, and a shell leaves --home=~/rooms alone.
func ExpandHome(path string) string {
	rest, tilde := strings.CutPrefix(path, "~")
	home, err := os.UserHomeDir()
	if !tilde || err != nil || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	return home + rest
}

// OriginOf returns where a caller works who is in a folder, or by default in the current one.
func OriginOf(dir string) worktree.Origin {
	dir, err := worktree.Resolve(cmp.Or(dir, "."))
	if err != nil {
		return worktree.Origin{}
	}
	tree, err := projectOf(dir)
	if err != nil {
		return worktree.Origin{} // only a project's own room needs the project
	}
	return worktree.Origin{Tree: tree, Dir: dir}
}

// projectOf returns the project that holds a folder. A submodule is part of its superproject, unless it has a room.
func projectOf(dir string) (*worktree.Tree, error) {
	tree, err := worktree.Find(dir)
	if err != nil {
		return nil, err
	}
	for {
		if name, err := tree.RoomName(); name != "" || err != nil {
			return tree, nil // a name that cannot be read is reported when it is needed
		}
		above := tree.Superproject()
		if above == nil {
			return tree, nil
		}
		tree = above
	}
}

func (p *Place) findNamed(room, dir string) error {
	p.named = rules.Name(room)
	if err := rules.CheckName("room name", p.named); err != nil || p.has(p.named) {
		return err
	}
	tree, err := worktree.Find(filepath.Join(dir, room))
	if err != nil || p.Origin.Tree != nil && p.Origin.Tree.Root == tree.Root {
		return nil
	}
	if name, _ := tree.RoomName(); name != "" && p.has(name) { // a project that cannot be read has none to mistake
		return rules.Refuse(rules.Invalid, "There is no room called %s, but the folder of that name has one.", p.named).
			Then("Write --room ./%s for that room, or choose another name for a new one.", room)
	}
	return nil
}

func (p *Place) findProject(room, dir string) (err error) {
	p.asked = room
	if !filepath.IsAbs(room) {
		p.asked = filepath.Join(dir, room)
	}
	p.project, err = projectOf(p.asked)
	if errors.Is(err, worktree.ErrNoProject) {
		return rules.Refuse(rules.NotFound, "dispatch was started in / or the home folder, where there is no project and so no room.").
			Then("Ask your human to add --room with a project's directory or a room's name to this server's arguments.").OrRun("COMMAND --room NAME-OR-DIRECTORY")
	}
	if err != nil {
		return rules.Refuse(rules.NotFound, "The project cannot be read: %v.", err).Then("Give --room a directory that exists, or a room's name.")
	}
	p.Origin = originFor(p.project, p.Origin, dir != "." || !filepath.IsAbs(room))
	return nil
}

// originFor returns where a caller works who uses a project's room. Any repository is a place of work. A
// plain folder may be only where a host starts its servers, so unless someone chose it, the caller works in the project.
func originFor(project *worktree.Tree, own worktree.Origin, chosen bool) worktree.Origin {
	switch {
	case own.Tree == nil:
	case own.Tree.SameProject(project):
		return own
	case !own.Tree.InGit() && contains(project.Root, own.Dir):
		return worktree.Origin{Tree: project, Dir: own.Dir}
	case own.Tree.InGit(), chosen && project.InGit() && !contains(own.Dir, project.Root):
		own.Project = project
		return own
	}
	return worktree.Origin{Tree: project}
}

func contains(top, path string) bool {
	inside, err := filepath.Rel(top, path)
	return err == nil && filepath.IsLocal(inside)
}
