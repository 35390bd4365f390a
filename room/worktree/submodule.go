package worktree

import (
	"os"
	"path/filepath"
	"regexp"
)

// submodulePath finds the paths in a .gitmodules file.
var submodulePath = regexp.MustCompile(`(?mi)^\s*path\s*=\s*"?(.+?)/?"?\s*$`)

// Superproject returns the worktree that has this one as a submodule, or nil.
func (t *Tree) Superproject() *Tree {
	if !t.InGit() {
		return nil
	}
	above, err := Find(filepath.Dir(t.Root))
	if err != nil || !above.InGit() {
		return nil
	}
	modules, _ := os.ReadFile(filepath.Join(above.Root, ".gitmodules")) // without the file there are none
	for _, match := range submodulePath.FindAllSubmatch(modules, -1) {
		if sameFile(filepath.Join(above.Root, string(match[1])), t.Root) {
			return above
		}
	}
	return nil
}
