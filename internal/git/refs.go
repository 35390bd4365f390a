package git

import (
	"context"
	"errors"
	"strings"
)

// BranchPrefix begins the ref of a local branch.
const BranchPrefix = "refs/heads/"

// Resolve returns the commit that a revision names, or "" if it names none.
func (r Repo) Resolve(ctx context.Context, revision string) (string, error) {
	id, err := r.Command("rev-parse", "--quiet", "--verify").Names(revision + "^{commit}").Line(ctx)
	if saidNo(err) || err == nil && !IsID(id) { // a revision such as ^main is answered in kind
		return "", nil
	}
	return id, err
}

// Branch returns the branch that is checked out, or "" on a detached HEAD.
func (r Repo) Branch(ctx context.Context) (string, error) {
	ref, err := r.Command("symbolic-ref", "--quiet", "HEAD").Line(ctx)
	if saidNo(err) {
		return "", nil
	}
	return strings.TrimPrefix(ref, BranchPrefix), err
}

// Setting returns the value of a git setting, or "".
func (r Repo) Setting(ctx context.Context, name string) (string, error) {
	value, err := r.Command("config", "--get").Names(name).Line(ctx)
	if saidNo(err) {
		return "", nil
	}
	return value, err
}

// A Tip is a branch and the commit that it is at.
type Tip struct{ Branch, Commit string }

// ErrNoMainBranch is returned for a repository with no commit, or with nothing to tell its main branch by.
var ErrNoMainBranch = errors.New("the repository has no main branch")

// MainBranch returns the branch into which the repository's work is merged.
// That is the first that exists of: origin's default branch, init.defaultBranch,
// main, master, trunk, and the branch that the first worktree has checked out.
// Origin's default is taken from origin only if there is no local branch of that name.
func (r Repo) MainBranch(ctx context.Context) (Tip, error) {
	const originHead, origin = "refs/remotes/origin/HEAD", "refs/remotes/origin/"
	refs, err := r.Command("for-each-ref", "--format=%(refname) %(objectname) %(symref)", BranchPrefix, originHead).Lines(ctx)
	if err != nil {
		return Tip{}, err
	}
	local := map[string]string{}
	var upstream Tip
	for _, line := range refs {
		fields := strings.Split(line, " ")
		if name, ok := strings.CutPrefix(fields[0], BranchPrefix); ok {
			local[name] = fields[1]
		} else if name, ok := strings.CutPrefix(fields[2], origin); ok {
			upstream = Tip{name, fields[1]}
		}
	}
	if upstream.Branch != "" && local[upstream.Branch] == "" {
		return upstream, nil
	}
	configured, err := r.Setting(ctx, "init.defaultBranch")
	if err != nil {
		return Tip{}, err
	}
	for _, name := range []string{upstream.Branch, configured, "main", "master", "trunk"} {
		if local[name] != "" {
			return Tip{name, local[name]}, nil
		}
	}
	// The first worktree's HEAD is in the common directory, as is a bare repository's.
	common, err := r.CommonDir(ctx)
	if err != nil {
		return Tip{}, err
	}
	ref, err := r.Command("symbolic-ref", "--quiet", "HEAD").Env("GIT_DIR=" + common).Line(ctx)
	if err != nil && !saidNo(err) {
		return Tip{}, err
	}
	name := strings.TrimPrefix(ref, BranchPrefix)
	if local[name] == "" {
		return Tip{}, ErrNoMainBranch
	}
	return Tip{name, local[name]}, nil
}

// CommonDir returns the folder that holds what all worktrees of the repository share.
func (r Repo) CommonDir(ctx context.Context) (string, error) {
	return r.path(ctx, "--git-common-dir")
}
