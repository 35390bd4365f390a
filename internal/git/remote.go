package git

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// An Upstream is a branch of a remote.
type Upstream struct {
	Remote string `json:"remote"`
	Branch string `json:"branch"`
}

func (u Upstream) String() string { return u.Remote + "/" + u.Branch }

// UpstreamOf returns the branch that a local one tracks, or else origin's of the same name. It is nil if there is no such remote.
func (r Repo) UpstreamOf(ctx context.Context, branch string) (*Upstream, error) {
	remote, errRemote := r.Setting(ctx, "branch."+branch+".remote")
	merge, errMerge := r.Setting(ctx, "branch."+branch+".merge")
	remotes, errRemotes := r.Command("remote").Lines(ctx)
	if err := errors.Join(errRemote, errMerge, errRemotes); err != nil {
		return nil, err
	}
	switch {
	case slices.Contains(remotes, remote):
		return &Upstream{remote, cmp.Or(strings.TrimPrefix(merge, BranchPrefix), branch)}, nil
	case slices.Contains(remotes, "origin"):
		return &Upstream{"origin", branch}, nil
	}
	return nil, nil
}

// Tracking returns the commit that an upstream branch was at when it was last fetched, or "".
func (r Repo) Tracking(ctx context.Context, u Upstream) (string, error) {
	return r.Resolve(ctx, "refs/remotes/"+u.String())
}

func (r Repo) fetch(options ...string) *Command {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance"}
	return r.Command(append(args, options...)...).Slow()
}

// Fetch returns the commit that an upstream branch is at now, or "" if the remote has no such branch.
func (r Repo) Fetch(ctx context.Context, u Upstream) (string, error) {
	const ref = RefPrefix + "upstream"
	err := r.fetch("--no-prune").Names(u.Remote, "+"+BranchPrefix+u.Branch+":"+ref).Run(ctx)
	if says(err, "couldn't find remote ref") {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return r.Resolve(ctx, ref)
}

// FetchCommits brings those of some commits that a remote has. An error means that the remote could not be asked.
func (r Repo) FetchCommits(ctx context.Context, remote string, commits []string) error {
	commits = onlyIDs(commits)
	if len(commits) == 0 || r.fetch("--stdin").Names(remote).Input(lines(commits)).Run(ctx) == nil {
		return nil
	}
	// It lacks one of them, or gives out only what its branches lead to.
	return r.fetch("--prune", "--refmap=").Names(remote, "+"+BranchPrefix+"*:"+RefPrefix+"fetched/*").Run(ctx)
}

// Push moves an upstream branch forward to a commit, never by force, and with the
// repository's hooks, by which LFS uploads. If the branch has other commits, the error is [ErrRefMoved].
func (r Repo) Push(ctx context.Context, u Upstream, commit string) error {
	out, err := r.Command("push", "--porcelain", "--no-follow-tags").Config("remote."+u.Remote+".mirror=false").
		Names(u.Remote, commit+":"+BranchPrefix+u.Branch).Slow().Output(ctx)
	if err != nil && (strings.Contains(out, "\t[rejected]") || says(err, "but expected")) {
		return ErrRefMoved
	}
	return err
}
