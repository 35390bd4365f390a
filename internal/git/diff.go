package git

import (
	"context"
	"strings"
)

// The modes of a path that is not a plain file.
const (
	ModeAbsent    = "000000"
	ModeLink      = "120000"
	ModeSubmodule = "160000"
)

// An Entry is a path's mode and object.
type Entry struct{ Mode, ID string }

// A Change is a path that differs between two states.
type Change struct {
	Path     string
	Old, New Entry
}

// Diff returns what differs between two commits. A rename is a deletion and an addition.
func (r Repo) Diff(ctx context.Context, from, to string) ([]Change, error) {
	return changes(ctx, r.Command("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none").Names(from, to).Paths(wholeTree...))
}

// Staged returns what differs between a commit and the index.
func (r Repo) Staged(ctx context.Context, commit string) ([]Change, error) {
	return changes(ctx, r.Command("diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none").Names(commit).Paths(wholeTree...))
}

// wholeTree ends a command's names, so that no file can be taken for one.
var wholeTree = []string{"."}

func changes(ctx context.Context, command *Command) ([]Change, error) {
	records, err := command.Records(ctx)
	if err != nil {
		return nil, err
	}
	var all []Change
	for i := 0; i+1 < len(records); i += 2 { // ":MODE MODE ID ID STATUS", then the path
		fields := strings.Fields(records[i][1:])
		all = append(all, Change{records[i+1], Entry{fields[0], fields[2]}, Entry{fields[1], fields[3]}})
	}
	return all, nil
}

// Submodules returns the paths of the submodules in the index.
func (r Repo) Submodules(ctx context.Context) ([]string, error) {
	entries, err := r.Command("ls-files", "-z", "--stage").Records(ctx)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry, ModeSubmodule) {
			paths = append(paths, afterTab(entry))
		}
	}
	return paths, err
}
