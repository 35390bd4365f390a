package worktree

import "path/filepath"

// GitDirs returns the folder that holds this worktree's HEAD and index, and the one that all
// worktrees of its repository share. Both are empty outside git.
func (t *Tree) GitDirs() (own, common string) { return t.gitDir, t.commonDir }

// Holding returns the worktree of t's project in which an absolute path lies, and the path as
// relative to it. The path need not exist. The tree is nil for a path outside the project.
func (t *Tree) Holding(path string) (*Tree, string) {
	path = resolveExisting(filepath.Clean(path))
	for top := path; top != filepath.Dir(top); top = filepath.Dir(top) {
		if !t.hasTop(top) {
			continue
		}
		tree, _ := Find(top)                 // nil if it has just been removed
		inside, _ := filepath.Rel(top, path) // both are absolute
		return tree, filepath.ToSlash(inside)
	}
	return nil, ""
}

// Moves returns the worktree to which a seat's agent has moved from the one in which its host started, or nil.
type Moves func(start *Tree, handle string) *Tree

// Follow returns where a seat's agent works now, given where its host started. A nil Moves knows of no move.
func (m Moves) Follow(start Origin, handle string) Origin {
	if m == nil || start.Tree == nil {
		return start
	}
	moved := m(start.Tree, handle)
	if moved == nil {
		return start
	}
	return Origin{Tree: moved, Project: start.Project}
}
