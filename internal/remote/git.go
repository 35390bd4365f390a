package remote

import (
	"errors"

	"dispatchroom/room"
)

// maxPaths is how many uncommitted paths a request names.
const maxPaths = 2000

// worktreeState is what the server needs to know of a worktree that it cannot see.
type worktreeState struct {
	Uncommitted []string `json:"uncommitted,omitempty"`
	More        int      `json:"more,omitzero"`    // paths past [maxPaths]
	Failure     string   `json:"failure,omitzero"` // why git could not say
}

func stateOf(repo room.Git) *worktreeState {
	paths, err := repo.Uncommitted()
	if err != nil {
		return &worktreeState{Failure: err.Error()}
	}
	named := min(len(paths), maxPaths)
	return &worktreeState{Uncommitted: paths[:named], More: len(paths) - named}
}

// Head implements [room.Git], as the methods below do.
func (c clientInfo) Head() (branch, commit string) { return c.Branch, c.Commit }

// Uncommitted gives the paths that have no name here the last one's, so that the count is right.
func (c clientInfo) Uncommitted() ([]string, error) {
	const most = 1 << 20
	switch w := c.Worktree; {
	case w == nil:
		return nil, nil
	case w.Failure != "":
		return nil, errors.New(w.Failure)
	}
	paths := c.Worktree.Uncommitted
	for range min(c.Worktree.More, most*min(len(paths), 1)) {
		paths = append(paths, paths[len(paths)-1])
	}
	return paths, nil
}

// Lacks knows nothing. The client asks its own repository, with [room.Work.CheckMerged].
func (clientInfo) Lacks([]string) map[string]bool { return nil }

// BranchHas knows nothing, so a remote seat's commit always goes to the lander, which can tell.
func (clientInfo) BranchHas(branch string, _ []string) (string, map[string]bool) { return branch, nil }

// Pin leaves that to the client, with [room.Receipt.Pin].
func (clientInfo) Pin(int64, string) error { return nil }
