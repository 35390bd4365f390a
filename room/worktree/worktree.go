// Package worktree finds the project that a folder belongs to, and reads from
// it the little that a room needs: the room's name, the branch and commit that
// are checked out, and whether they have another commit's work.
//
// It reads HEAD from git's files, asks the git program about history, and never
// writes into a work tree.
package worktree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrNoProject is returned for the root of a file system and for the user's
// home folder, where agent hosts start servers when they have no project.
var ErrNoProject = errors.New("no project here")

// Tree is one project folder: a git worktree, or any other folder. It is safe
// for concurrent use.
type Tree struct {
	// Root is the project's top folder: absolute, with symbolic links resolved.
	Root string

	gitDir    string // holds this worktree's HEAD; empty outside git
	commonDir string // holds what all worktrees of the repository share

	packed   packedRefs
	reftable reftableHead
}

// Find returns the project that holds dir: the nearest git worktree, or else
// dir itself. The search stops below the home folder, so a repository of
// dotfiles there does not claim the projects under it.
func Find(dir string) (*Tree, error) {
	start, err := Resolve(dir)
	if err != nil {
		return nil, fmt.Errorf("finding the project: %w", err)
	}
	if !isDir(start) {
		return nil, fmt.Errorf("finding the project: %s is not a folder", start)
	}
	isBoundary := boundary()
	if isBoundary(start) {
		return nil, fmt.Errorf("%w (%s)", ErrNoProject, start)
	}
	for root := start; !isBoundary(root); root = filepath.Dir(root) {
		gitDir, err := gitDirOf(root)
		if err != nil {
			return nil, err
		}
		if gitDir == "" {
			continue
		}
		commonDir, err := commonDirOf(gitDir)
		if err != nil {
			return nil, err
		}
		return &Tree{Root: root, gitDir: gitDir, commonDir: commonDir}, nil
	}
	return &Tree{Root: start}, nil
}

// InGit reports whether the tree is part of a git repository.
func (t *Tree) InGit() bool { return t.gitDir != "" }

// SameProject reports whether two trees are one folder, or worktrees of one repository.
func (t *Tree) SameProject(other *Tree) bool { return t.hasTop(other.Root) }

// boundary returns a test for the folders that are never a project. The home
// folder is compared by identity, since a path to it has many spellings.
func boundary() func(dir string) bool {
	var home fs.FileInfo
	if path, err := os.UserHomeDir(); err == nil {
		home, _ = os.Stat(path) // a home that does not exist bounds nothing
	}
	return func(dir string) bool {
		if filepath.Dir(dir) == dir {
			return true
		}
		info, err := os.Stat(dir)
		return err == nil && home != nil && os.SameFile(info, home)
	}
}

// gitDirOf returns the git directory of the worktree or bare repository whose
// top is root, or "" if root is neither.
func gitDirOf(root string) (string, error) {
	dotGit := filepath.Join(root, ".git")
	info, err := os.Stat(dotGit)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if filepath.Base(root) != ".git" && hasHead(root) &&
			isDir(filepath.Join(root, "objects")) && isDir(filepath.Join(root, "refs")) {
			return root, nil
		}
		return "", nil
	case err != nil:
		return "", fmt.Errorf("finding the project: %w", err)
	case info.IsDir() && hasHead(dotGit):
		return dotGit, nil
	case info.IsDir():
		return "", nil
	}

	// Taking a broken link for a plain folder would open an empty room in place
	// of the repository's.
	line, err := readLine(dotGit)
	if err != nil {
		return "", fmt.Errorf("finding the project: %w", err)
	}
	if target, ok := strings.CutPrefix(line, "gitdir:"); ok {
		if gitDir, err := follow(root, strings.TrimSpace(target)); err == nil && hasHead(gitDir) {
			return gitDir, nil
		}
	}
	return "", fmt.Errorf("%s leads to no git repository: if the repository has moved, run `git worktree repair` in it", dotGit)
}

func commonDirOf(gitDir string) (string, error) {
	target, err := readLine(filepath.Join(gitDir, "commondir"))
	if errors.Is(err, fs.ErrNotExist) {
		return gitDir, nil
	}
	if err == nil {
		target, err = follow(gitDir, target)
	}
	if err != nil {
		return "", fmt.Errorf("finding the repository of a linked worktree: %w", err)
	}
	return target, nil
}

// follow resolves a path that a file in the folder base gives.
func follow(base, target string) (string, error) {
	if !filepath.IsAbs(target) {
		target = filepath.Join(base, target)
	}
	return Resolve(target)
}

// Resolve returns a path as absolute, with symbolic links resolved.
func Resolve(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

func hasHead(gitDir string) bool {
	info, err := os.Stat(filepath.Join(gitDir, "HEAD"))
	return err == nil && info.Mode().IsRegular()
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// maxLine bounds the files that hold one path, ref or name.
const maxLine = 8 << 10

// readLine returns the content of a one-line file, without the space and the
// byte order mark that an editor may have put around it.
func readLine(path string) (string, error) {
	// O_NONBLOCK means nothing for a file, and spares Go four system calls.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxLine))
	if err := errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), nil
}
