// Package checkout holds a done or a release to what git says of its caller's worktree.
package checkout

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/git"
	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Stamp returns the args that say what the caller has checked out. Call it
// before the transaction, so that nobody waits behind the write lock for git.
func Stamp(c *session.Caller) (args record.Args) {
	if git := c.Client().Git; git != nil {
		args.Branch, args.Commit = git.Head()
		args.Branch = strings.ToValidUTF8(args.Branch, "\uFFFD")
	}
	return args
}

// A State is what git says of the caller's worktree. It is asked before the transaction, so that nobody waits for git.
type State struct {
	Stamp       record.Args
	Uncommitted []string
	failure     error           // why those are not known
	landed      map[string]bool // by branch, whether it has the commit already
	named       bool            // the caller has said that the commit is all of its work
}

// Of asks git.
func Of(c *session.Caller) *State {
	w := &State{Stamp: Stamp(c)}
	if w.Stamp.Branch+w.Stamp.Commit != "" {
		w.Uncommitted, w.failure = c.Client().Git.Uncommitted()
	}
	return w
}

// Name takes the commit that a caller without a worktree names. No other may stand in for a worktree's.
func (w *State) Name(commit string) error {
	commit = spelling.Word(commit)
	switch w.named = commit != ""; {
	case commit == "" || len(commit) >= 4 && strings.HasPrefix(w.Stamp.Commit, commit):
	case commit == "none" && w.Stamp.Commit == "":
		w.Stamp.Way = rules.WayNothing
	case w.Stamp.Branch+w.Stamp.Commit != "":
		return rules.Refuse(rules.Invalid, "Your work is what your worktree has checked out, and that is not %.70q.", commit).
			Then("Leave out commit. If your work is in another worktree, run `dispatch done` there.")
	case !git.IsID(commit):
		return rules.Refuse(rules.Invalid, "%.70q is not the full name of a commit.", commit).Then("Give what `git rev-parse HEAD` prints, or none.")
	default:
		w.Stamp.Commit = commit
	}
	return nil
}

// AskBranches finds out, for the held needs that have gained no commit, whether their branch has the one that they are at.
func (w *State) AskBranches(ctx context.Context, c *session.Caller) {
	repo := c.Client().Git
	if repo == nil || w.Stamp.Commit == "" {
		return
	}
	w.landed = map[string]bool{}
	// If the room cannot be read, the call that follows says so.
	_ = c.Engine().Peek(ctx, func(t *engine.Tx) error {
		for _, n := range t.Needs(cmp.Or(t.Seat(c.Handle()), &rules.Seat{}).Holds) {
			if branch := n.LandsOn(t.Settings()); branch != "" && n.Start == w.Stamp.Commit {
				w.landed[branch] = false
			}
		}
		return nil
	})
	for branch := range w.landed {
		_, has := repo.BranchHas(branch, []string{w.Stamp.Commit})
		w.landed[branch] = has[w.Stamp.Commit]
	}
}

// Judge has a done say how many paths are uncommitted and whether there is anything to land, and refuses work that could not land whole.
func (w *State) Judge(t *engine.Tx, e *record.Entry) error {
	a, n := &e.Post.Args, t.Need(e.About())
	branch := n.LandsOn(t.Settings())
	// Others work in the landing branch's checkout too. Without files, only the holder knows which edits there are the need's.
	shared := branch == a.Branch && branch != ""
	unsure := shared && len(n.Paths()) == 0 && !w.named
	if shared && !unsure {
		its := rules.TerritoryOf([]rules.Reservation{{Need: n.N, Paths: n.Paths()}})
		w.Uncommitted = slices.DeleteFunc(w.Uncommitted, func(path string) bool { return its.Clear([]string{path}) })
	}
	a.Uncommitted = len(w.Uncommitted)
	unborn := a.Branch != "" && a.Commit == ""
	switch {
	case branch == "" || !n.HeldBy(e.Seat) || n.State == rules.Paused: // the rules say what is wrong with the last two
	case w.failure != nil:
		return rules.Refuse(rules.Conflict, "git could not say whether your work is committed: %v.", w.failure).Then("Mend that, and call done again.")
	case a.Uncommitted > 0:
		refusal := rules.Refuse(rules.Conflict, "#%d is done only once it is on %s, and these paths are uncommitted: %s.", n.N, branch, git.List(w.Uncommitted))
		if unsure {
			return refusal.Then("Commit those that are its work, and leave the others alone. Then call done with commit: what `git rev-parse HEAD` prints, or none before the first commit.")
		}
		return refusal.Then("Commit them, or remove or ignore those that are no part of the work, and call done again.")
	case !n.Unlanded() && a.Commit == n.Start && (unborn || w.landed[branch]):
		a.Way = rules.WayNothing
	}
	return nil
}
